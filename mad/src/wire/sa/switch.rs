//! The records of a switch and of its forwarding tables.

use ib_umad::Lid;

use crate::wire::field::attribute;
use crate::wire::smp::{LinearForwardingTable, MulticastForwardingTable, SwitchInfo};

attribute! {
    /// A switch, as the subnet manager last saw it (IBA 15.2.5.5).
    #[doc(alias = "ib_switch_info_record_t")]
    pub struct SwitchInfoRecord[24] = SUBN_ADM, 0x0014 {
        lid, set_lid: Lid = 0, 16, "LID", Dec => 1 << 0;
        switch_info, set_switch_info: SwitchInfo = 32, 160, "SwitchInfo", Nested(SwitchInfo::FIELDS);
    }
}

impl SwitchInfoRecord {
    /// The bit of the SA's [`capability_mask2`](crate::ClassPortInfo::capability_mask2) that says
    /// that a record's MulticastFDBTop is valid.
    #[doc(alias = "UMAD_SA_CAP_MASK2_IS_MCAST_TOP_SUP")]
    pub const MULTICAST_FDB_TOP_SUPPORTED: u32 = 1 << 3;
}

attribute! {
    /// A block of a switch's unicast table (IBA 15.2.5.6).
    #[doc(alias = "ib_lft_record_t")]
    pub struct LinearForwardingTableRecord[72] = SUBN_ADM, 0x0015 {
        lid, set_lid: Lid = 0, 16, "LID", Dec => 1 << 0;
        block_num, set_block_num: u16 = 16, 16, "Block", Dec => 1 << 1;
        table, set_table: LinearForwardingTable = 64, 512, "LFT", Bytes;
    }
}

impl LinearForwardingTableRecord {
    /// The LID of the block's first entry. An invalid block number can make this exceed 16 bits.
    pub fn first_lid(&self) -> u32 {
        u32::from(self.block_num()) * LinearForwardingTable::ENTRIES as u32
    }
}

attribute! {
    /// A block of a switch's multicast table (IBA 15.2.5.8).
    #[doc(alias = "ib_mft_record_t")]
    pub struct MulticastForwardingTableRecord[72] = SUBN_ADM, 0x0017 {
        lid, set_lid: Lid = 0, 16, "LID", Dec => 1 << 0;
        /// Which 16 ports the masks cover. The first of them is 16 times this value.
        position, set_position: u8 = 16, 4, "Position", Dec => 1 << 1;
        block_num, set_block_num: u16 = 23, 9, "Block", Dec => 1 << 3;
        table, set_table: MulticastForwardingTable = 64, 512, "MFT", Bytes;
    }
}

impl MulticastForwardingTableRecord {
    /// The multicast LID of the block's first entry.
    pub fn first_lid(&self) -> Lid {
        Lid(0xc000 + self.block_num() * MulticastForwardingTable::ENTRIES as u16)
    }
}
