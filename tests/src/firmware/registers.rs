//! The bytes of each register.

use super::{Node, Port};

const MGIR: u16 = 0x9020;
const MSGI: u16 = 0x9021;
const MTMP: u16 = 0x900a;
const MFCR: u16 = 0x9001;
const MFSM: u16 = 0x9003;
const MFSL: u16 = 0x9004;
const MSPS: u16 = 0x900d;
const MPEIN: u16 = 0x9050;
const PMLP: u16 = 0x5002;
const PLIB: u16 = 0x500a;
const PLLP: u16 = 0x504a;
const PPHCR: u16 = 0x503e;
const PPCNT: u16 = 0x5008;
const PDDR: u16 = 0x5031;

fn put<const N: usize>(data: &mut [u8], at: usize, bytes: [u8; N]) {
    data[at..at + N].copy_from_slice(&bytes);
}

fn text(data: &mut [u8], at: usize, size: usize, text: &str) {
    data[at..].iter_mut().zip(text.bytes().take(size)).for_each(|(place, byte)| *place = byte);
}

impl Node {
    /// Fills in GeneralInfo, and returns the status.
    pub(super) fn general_info(&self, data: &mut [u8]) -> u8 {
        text(data, 0x30, 16, &self.psid);
        for (part, at) in self.version.into_iter().zip([0x44, 0x48, 0x4c]) {
            put(data, at, part.to_be_bytes());
        }
        data[0x81] = u8::from(self.has_registers) << 4;
        0
    }

    /// Fills in a register that holds its index, and returns the status.
    pub(super) fn register(&self, id: u16, data: &mut [u8]) -> u8 {
        // A switch's chip numbers its ports 1, 3, 5 and so on.
        let is_mapped = self.is_switch && !(data[2] >> 6 == 1 && self.knows_numbering);
        let number = if is_mapped { data[1].div_ceil(2) * (data[1] % 2) } else { data[1] };
        let plane = match id {
            PPCNT => data[6] & 15,
            PDDR | PMLP => data[2] & 15,
            PPHCR => data[3] >> 4,
            _ => 0,
        };
        // An adapter's planes belong to its port 1, and nothing else has any.
        let number = match plane {
            0 => number,
            _ if self.is_switch || number != 1 => return 0x1c,
            plane => plane,
        };
        let empty = Port::new(None);
        let port = self.ports.get(&number).filter(|_| number > 0).unwrap_or(&empty);
        match (id, data[3], data[7]) {
            (MGIR, ..) => {
                self.general_info(data);
                put(data, 4, [0, 40, self.process << 3, 0, 0, 0, 0x02, 0x4d]);
            }
            (MSGI, ..) => {
                let first = self.ports.values().find(|port| port.is_up).unwrap_or(&empty);
                text(
                    data,
                    0,
                    24,
                    &first.serial.replace("SN", if self.is_switch { "SW" } else { "CA" }),
                );
                text(data, 0x20, 20, if self.is_switch { "SWITCH-40" } else { "CARD-200G" });
            }
            (MTMP, ..) => {
                put(data, 6, (self.celsius * 8).to_be_bytes());
                put(data, 14, (105_u16 * 8).to_be_bytes());
            }
            (MFCR, ..) => put(data, 4, ((2_u16 << self.rpm.len()) - 2).to_be_bytes()),
            (MFSM, ..) => match self.rpm.get(usize::from(data[0]).wrapping_sub(1)) {
                Some(rpm) => put(data, 6, rpm.to_be_bytes()),
                None => return 0x1c,
            },
            (MFSL, ..) => {
                put(data, 6, 2000_u16.to_be_bytes());
                put(data, 10, 25_000_u16.to_be_bytes());
            }
            (MSPS, ..) => {
                for (supply, [state, power, fan]) in data.chunks_mut(80).zip(self.supplies) {
                    put(supply, 0, [state, 0, 0, power, 0, 0, 0, fan, 0x80, 0, 0, 165]);
                    text(supply, 16, 12, "PS0001");
                    text(supply, 48, 16, "SUPPLY-AC");
                }
            }
            (MPEIN, ..) => {
                let speed = |generation: u8| [0, 1, 2, 4, 16, 32, 64][usize::from(generation)];
                put(data, 0x08, [0, 16, 0, speed(4), 0, self.pcie.0, 0, speed(self.pcie.1)]);
                data[0x1d] = speed(self.slot_generation);
            }
            (PMLP, ..) => {
                data[3] = port.lanes.len() as u8;
                (5..).step_by(4).zip(&port.lanes).for_each(|(at, &lane)| data[at] = lane);
            }
            (PLIB, ..) => data[3] = number,
            (PLLP, ..) => (data[3], data[6]) = (number.div_ceil(2), 2 - number % 2),
            (PPHCR, ..) => {
                (data[0], data[5]) = (0x20, 8);
                (0..8).for_each(|bin| put(data, 0x10 + 4 * usize::from(bin), [0, bin, 0, bin]));
            }
            (PPCNT, 0x16, _) => port.statistics(data),
            (PPCNT, 0x23, _) => (0..5)
                .for_each(|bin| put(data, 8 + 8 * bin, 1000_u64.pow(4 - bin as u32).to_be_bytes())),
            (PDDR, _, 0) => {
                data[0x0c] = if port.is_up { 3 } else { 2 };
                put(data, 0x08, [0, 0x11]);
                put(data, 0x1c, [0, 4, 0, 0x40]);
                put(data, 0x24, port.fec.to_be_bytes());
            }
            (PDDR, _, 1) => {
                put(data, 0x0e, port.trouble.0.to_be_bytes());
                text(data, 0x14, 200, &port.trouble.1);
            }
            (PDDR, _, 3) => port.module(self.knows_microwatts && data[4] >> 5 == 1, data),
            (PDDR, _, 6) => data[0x0f] = port.down_reason,
            // The rest is for mstlink: speeds and states. Other registers repeat their index.
            (0x5004, ..) => put(data, 0x28, [0, 4, 0, 0x40]),
            (0x5006 | 0x5012, ..) => put(data, 2, [1, 1]),
            (0x5027 | 0x5028, ..) => data[0] = 3,
            _ => {}
        }
        0
    }
}

impl Port {
    fn statistics(&self, data: &mut [u8]) {
        let ([effective, symbol], bits) = (self.errors, self.seconds * 200_000_000_000);
        for (at, count) in
            [(0x08, self.seconds * 1000), (0x10, bits), (0x18, symbol), (0x84, effective)]
        {
            put(data, at, count.to_be_bytes());
        }
        let (coefficient, magnitude) = self.rates[0];
        let raw = bits as f64 * f64::from(coefficient) / 10_f64.powi(magnitude.into());
        (0..4).for_each(|lane| put(data, 0x28 + 8 * lane, (raw as u64 / 4).to_be_bytes()));
        for ((coefficient, magnitude), at) in self.rates.into_iter().zip([0x6a, 0x6e, 0x72]) {
            put(data, at, [magnitude, coefficient]);
        }
    }

    fn module(&self, in_microwatts: bool, data: &mut [u8]) {
        let power = |microwatts: u16| match in_microwatts {
            true => microwatts.to_be_bytes(),
            false => ((10.0 * (f64::from(microwatts) / 1e3).log10()).round() as i16).to_be_bytes(),
        };
        (data[0x0c], data[0x0d]) = (self.cable_type << 4, 15);
        for (at, value) in [(0x1c, "MadeUp Inc"), (0x2c, "AOC-200G-15M"), (0x44, &self.serial)] {
            text(data, at, 16, &format!("{value:16}"));
        }
        put(data, 0x40, self.module_firmware.to_be_bytes());
        for (at, celsius) in [(0x54, self.celsius), (0x88, 80), (0x8a, -10)] {
            put(data, at, (celsius * 256).to_be_bytes());
        }
        for (at, microwatts) in [(0x90, 2512), (0x92, 50), (0x94, 2512), (0x96, 100)] {
            put(data, at, power(microwatts));
        }
        for (lane, &microwatts) in self.rx_microwatts.iter().enumerate() {
            put(data, 0x58 + 2 * lane, power(microwatts));
            put(data, 0x68 + 2 * lane, power(1000));
        }
    }
}
