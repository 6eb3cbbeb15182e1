//! The records of a port and of its tables.

use ib_umad::Lid;

use super::Query;
use crate::wire::field::attribute;
use crate::wire::smp::{
    CapabilityMask, GuidInfo, PKeyTable, PortInfo, SlToVlMappingTable, VlArbitrationTable,
};

attribute! {
    /// A port, as the subnet manager last saw it (IBA 15.2.5.3).
    #[doc(alias = "ib_portinfo_record_t")]
    pub struct PortInfoRecord[68] = SUBN_ADM, 0x0012 {
        /// On a switch, the LID of port 0.
        lid, set_lid: Lid = 0, 16, "EndPortLid", Dec => 1 << 0;
        port_num, set_port_num: u8 = 16, 8, "PortNum", Dec => 1 << 1;
        /// Bit 7 of a query says that the sender understands extended speeds. Without it, OpenSM
        /// reports QDR in the base speed fields of a faster port.
        options, set_options: u8 = 24, 8, "Options", Hex => 1 << 2;
        port_info, set_port_info: PortInfo = 32, 512, "PortInfo", Nested(PortInfo::FIELDS);
    }
}

impl Query<PortInfoRecord> {
    /// Asks for ports that have these capabilities, whatever others they have.
    pub fn set_capabilities(&mut self, capabilities: CapabilityMask) -> &mut Self {
        const MATCH_BITS: u32 = 1 << 31;
        self.set_modifier(self.modifier() | MATCH_BITS).select(1 << 7, |record| {
            let mut info = record.port_info();
            info.set_capability_mask(capabilities);
            record.set_port_info(info);
        })
    }
}

attribute! {
    /// The virtual lanes between two ports of a switch, or of an adapter's port (IBA 15.2.5.4).
    #[doc(alias = "ib_slvl_table_record_t")]
    pub struct SlToVlMappingTableRecord[16] = SUBN_ADM, 0x0013 {
        lid, set_lid: Lid = 0, 16, "LID", Dec => 1 << 0;
        in_port, set_in_port: u8 = 16, 8, "InPort", Dec => 1 << 1;
        out_port, set_out_port: u8 = 24, 8, "OutPort", Dec => 1 << 2;
        table, set_table: SlToVlMappingTable = 64, 64, "SLToVLMap", Bytes;
    }
}

attribute! {
    /// A block of a port's arbitration tables (IBA 15.2.5.9).
    #[doc(alias = "ib_vl_arb_table_record_t")]
    pub struct VlArbitrationTableRecord[72] = SUBN_ADM, 0x0036 {
        lid, set_lid: Lid = 0, 16, "LID", Dec => 1 << 0;
        port_num, set_port_num: u8 = 16, 8, "Port", Dec => 1 << 1;
        /// 1 and 2 are the low-priority table, 3 and 4 the high-priority one.
        block_num, set_block_num: u8 = 24, 8, "Block", Dec => 1 << 2;
        table, set_table: VlArbitrationTable = 64, 512, "VLArbTbl", Bytes;
    }
}

attribute! {
    /// A block of a port's partition table (IBA 15.2.5.13).
    #[doc(alias = "ib_pkey_table_record_t")]
    pub struct PKeyTableRecord[72] = SUBN_ADM, 0x0033 {
        lid, set_lid: Lid = 0, 16, "LID", Dec => 1 << 0;
        /// In a reply, prefer [`block`](Self::block).
        block_num, set_block_num: u16 = 16, 16, "Block", Dec => 1 << 1;
        port_num, set_port_num: u8 = 32, 8, "Port", Dec => 1 << 2;
        table, set_table: PKeyTable = 64, 512, "PKeyBlock", Bytes;
    }
}

impl PKeyTableRecord {
    /// The block number. OpenSM sends it in its host's byte order, so this uses whichever byte
    /// order gives the smaller number. That is correct for any table of up to 8,192 keys.
    pub fn block(&self) -> u16 {
        self.block_num().min(self.block_num().swap_bytes())
    }
}

attribute! {
    /// A block of a port's GUIDs (IBA 15.2.5.18).
    #[doc(alias = "ib_guidinfo_record_t")]
    pub struct GuidInfoRecord[72] = SUBN_ADM, 0x0030 {
        lid, set_lid: Lid = 0, 16, "LID", Dec => 1 << 0;
        block_num, set_block_num: u8 = 16, 8, "Block", Dec => 1 << 1;
        table, set_table: GuidInfo = 64, 512, "GUIDBlock", Bytes;
    }
}
