//! The parts of a chip's memory that NVIDIA's tools read and write before they read a register.

use std::collections::HashMap;

/// A Quantum switch's ID, and a mailbox that answers one command.
#[derive(Clone, Debug, Default)]
pub(super) struct Memory(HashMap<u32, u32>);

impl Memory {
    const MAILBOX: u32 = 0x30_0000;

    pub(super) fn access(&mut self, mad: &mut [u8]) {
        let (is_get, start) = (mad[3] == 1, u32::from_be_bytes([0, mad[20], mad[22], mad[23]]));
        let count = usize::from(mad[21] & 63);
        for (word, address) in mad[32..].chunks_exact_mut(4).take(count).zip((start..).step_by(4)) {
            let value = u32::from_be_bytes((&*word).try_into().unwrap());
            let held = match address {
                0xf_0014 => 0x24d,
                0x10_0000 => 1 << 24 | Self::MAILBOX,
                _ => self.0.get(&address).copied().unwrap_or(0),
            };
            if is_get {
                word.copy_from_slice(&held.to_be_bytes());
            } else if address == Self::MAILBOX + 0x3fc && value & 1 == 1 {
                self.0 = [(Self::MAILBOX, u32::from(value >> 16 == 0x8400) << 29)].into();
            } else if address >> 16 == Self::MAILBOX >> 16 {
                self.0.insert(address, value);
            }
        }
    }
}
