//! The tables of a port, one block at a time.

use ib_umad::Guid;

use crate::wire::field::{Wire, attribute};

/// A block as an array that fills it.
pub(super) fn entries<T: Wire, const N: usize>(block: &[u8]) -> [T; N] {
    Wire::get(block, 0, block.len() * 8)
}

attribute! {
    /// The block of a port's GUIDs that the modifier names (IBA 14.2.5.5).
    #[doc(alias = "IB_ATTR_GUID_INFO", alias = "ib_guid_info_t")]
    pub struct GuidInfo[64] = SUBN, 0x0014 {
        block, set_block: [u8; 64] = 0, 512, "GUIDBlock", Bytes;
    }
}

impl GuidInfo {
    /// The GUIDs of this block. Unused ones are zero.
    pub fn guids(&self) -> [Guid; 8] {
        entries(&self.0)
    }
}

attribute! {
    /// A block of a port's partition table (IBA 14.2.5.7).
    #[doc(alias = "IB_ATTR_PKEY_TBL", alias = "ib_pkey_table_t")]
    pub struct PKeyTable[64] = SUBN, 0x0016 {
        block, set_block: [u8; 64] = 0, 512, "PKeyBlock", Bytes;
    }
}

impl PKeyTable {
    /// The modifier for a block of a port. Only switches look at the port.
    pub fn modifier(port: u8, block: u16) -> u32 {
        u32::from(port) << 16 | u32::from(block)
    }

    /// The P_Keys of this block.
    pub fn p_keys(&self) -> [u16; 32] {
        entries(&self.0)
    }
}

attribute! {
    /// The virtual lane for each service level between two ports (IBA 14.2.5.8).
    #[doc(alias = "IB_ATTR_SLVL_TABLE", alias = "ib_slvl_table_t", alias = "mad_dump_sltovl")]
    pub struct SlToVlMappingTable[8] = SUBN, 0x0017 {
        block, set_block: [u8; 8] = 0, 64, "SLToVLMap", Bytes;
    }
}

impl SlToVlMappingTable {
    /// The modifier for a pair of ports. Only switches look at it.
    pub fn modifier(in_port: u8, out_port: u8) -> u32 {
        u32::from(in_port) << 8 | u32::from(out_port)
    }

    /// The virtual lane of each service level.
    pub fn vls(&self) -> [u8; 16] {
        entries(&self.0)
    }
}

attribute! {
    /// A block of a port's arbitration tables (IBA 14.2.5.9).
    #[doc(alias = "IB_ATTR_VL_ARBITRATION", alias = "ib_vl_arb_table_t")]
    #[doc(alias = "mad_dump_vlarbitration")]
    pub struct VlArbitrationTable[64] = SUBN, 0x0018 {
        block, set_block: [u8; 64] = 0, 512, "VLArbTbl", Bytes;
    }
}

impl VlArbitrationTable {
    /// The modifier for a block of a port. Blocks 1 and 2 are the low-priority table, 3 and 4
    /// the high-priority one.
    pub fn modifier(port: u8, block: u8) -> u32 {
        u32::from(block) << 16 | u32::from(port)
    }

    /// Each entry's virtual lane and weight.
    pub fn entries(&self) -> [(u8, u8); 32] {
        entries(&self.0).map(|[lane, weight]: [u8; 2]| (lane & 0xf, weight))
    }
}
