//! A switch's forwarding tables, one block at a time.

use super::tables::entries;
use crate::wire::field::attribute;

attribute! {
    /// One block of a switch's unicast table: the exit ports for 64 LIDs (IBA 14.2.5.10). The
    /// block's first LID is 64 times the modifier.
    #[doc(alias = "IB_ATTR_LINEARFORWTBL")]
    pub struct LinearForwardingTable[64] = SUBN, 0x0019 {
        ports, set_ports: [u8; 64] = 0, 512, "LinearForwTbl", Bytes;
    }
}

impl LinearForwardingTable {
    /// The number of LIDs in a block.
    pub const ENTRIES: usize = 64;

    /// The entry of a LID that the switch does not forward.
    pub const NO_PORT: u8 = 255;
}

attribute! {
    /// One block of a switch's multicast table (IBA 14.2.5.12). For each of 32 multicast LIDs, it
    /// says which of 16 ports get a copy.
    #[doc(alias = "IB_ATTR_MULTICASTFORWTBL")]
    pub struct MulticastForwardingTable[64] = SUBN, 0x001b {
        block, set_block: [u8; 64] = 0, 512, "MulticastForwTbl", Bytes;
    }
}

impl MulticastForwardingTable {
    /// The number of LIDs in a block.
    pub const ENTRIES: usize = 32;

    /// The modifier for the LIDs from 0xC000 + 32 × `block`, and the ports from 16 × `position`.
    pub fn modifier(block: u16, position: u8) -> u32 {
        u32::from(position) << 28 | u32::from(block)
    }

    /// Each LID's mask of ports, with the lowest port in bit 0.
    pub fn port_masks(&self) -> [u16; Self::ENTRIES] {
        entries(&self.0)
    }
}
