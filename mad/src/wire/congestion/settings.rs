//! When switches mark packets, and how adapters slow down.

use crate::wire::field::{Layout, attribute};

attribute! {
    /// When a switch marks packets. A mask is one big-endian number, with a bit for each port.
    #[doc(alias = "ib_sw_cong_setting_t", alias = "mad_dump_cc_switchcongestionsetting")]
    pub struct SwitchCongestionSetting[76] = CONGESTION, 0x0014 {
        /// Which fields a Set changes. Bit 0 selects the victim mask, bit 1 the credit mask, bit 2
        /// the threshold and packet size, bit 3 the two credit starvation fields, and bit 4 the
        /// marking rate.
        control_map, set_control_map: u32 = 0, 32, "Control_Map", Hex;
        victim_mask, set_victim_mask: [u8; 32] = 32, 256, "Victim_Mask", Bytes;
        credit_mask, set_credit_mask: [u8; 32] = 288, 256, "Credit_Mask", Bytes;
        threshold, set_threshold: u8 = 544, 4, "Threshold", Hex;
        packet_size, set_packet_size: u8 = 552, 8, "Packet_Size", Dec;
        cs_threshold, set_cs_threshold: u8 = 560, 4, "CS_Threshold", Hex;
        /// The bits of a [`CongestionControlEntry`].
        cs_return_delay, set_cs_return_delay: u16 = 576, 16, "CS_ReturnDelay", Hex;
        marking_rate, set_marking_rate: u16 = 592, 16, "Marking_Rate", Dec;
    }
}

attribute! {
    /// The settings of the block of ports that the modifier names. IBA 1.3 has 48 in a block, and
    /// 1.2.1 had 32.
    #[doc(alias = "ib_sw_port_cong_setting_t")]
    pub struct SwitchPortCongestionSetting[192] = CONGESTION, 0x0015 {
        ports, set_ports: [SwitchPortCongestionElement; 48] = 0, 1536, "Port", Nested(SwitchPortCongestionElement::FIELDS);
    }
}

impl SwitchPortCongestionSetting {
    /// The modifier of the block that holds a port, and its index there.
    pub const fn locate(port: u8) -> (u32, usize) {
        let per_block = Self::LEN / SwitchPortCongestionElement::LEN;
        ((port as usize / per_block) as u32, port as usize % per_block)
    }
}

attribute! {
    /// The setting of one port of a switch.
    #[doc(alias = "ib_sw_port_cong_setting_element_t")]
    #[doc(alias = "mad_dump_cc_switchportcongestionsettingelement")]
    pub struct SwitchPortCongestionElement[4] {
        valid, set_valid: bool = 0, 1, "Valid", Dec;
        /// Whether the other fields configure credit starvation instead of packet marking.
        control_type, set_control_type: bool = 1, 1, "Control_Type", Dec;
        threshold, set_threshold: u8 = 4, 4, "Threshold", Hex;
        packet_size, set_packet_size: u8 = 8, 8, "Packet_Size", Dec;
        marking_rate, set_marking_rate: u16 = 16, 16, "Cong_Parm_Marking_Rate", Dec;
    }
}

attribute! {
    /// How an adapter's port reacts to marked packets.
    #[doc(alias = "ib_ca_cong_setting_t", alias = "mad_dump_cc_cacongestionsetting")]
    pub struct CaCongestionSetting[132] = CONGESTION, 0x0016 {
        /// Bit 0: whether it slows a whole service level down, instead of one QP.
        port_control, set_port_control: u16 = 0, 16, "Port_Control", Hex;
        /// A bit for each service level that a Set changes.
        control_map, set_control_map: u16 = 16, 16, "Control_Map", Hex;
        /// One entry for each service level.
        entries, set_entries: [CaCongestionEntry; 16] = 32, 1024, "SL", Nested(CaCongestionEntry::FIELDS);
    }
}

attribute! {
    /// How one service level moves through the [`CongestionControlTable`].
    #[doc(alias = "ib_ca_cong_entry_t", alias = "mad_dump_cc_cacongestionentry")]
    pub struct CaCongestionEntry[8] {
        ccti_timer, set_ccti_timer: u16 = 0, 16, "CCTI_Timer", Dec;
        ccti_increase, set_ccti_increase: u8 = 16, 8, "CCTI_Increase", Dec;
        trigger_threshold, set_trigger_threshold: u8 = 24, 8, "Trigger_Threshold", Dec;
        ccti_min, set_ccti_min: u8 = 32, 8, "CCTI_Min", Dec;
    }
}

attribute! {
    /// One block of an adapter's table of delays between packets. The modifier selects the block.
    #[doc(alias = "ib_cc_tbl_t", alias = "CCT", alias = "mad_dump_cc_congestioncontroltable")]
    pub struct CongestionControlTable[132] = CONGESTION, 0x0017 {
        /// The index of the last entry of the whole table.
        ccti_limit, set_ccti_limit: u16 = 0, 16, "CCTI_Limit", Dec;
        entries, set_entries: [CongestionControlEntry; 64] = 32, 1024, "Entry", Nested(CongestionControlEntry::FIELDS);
    }
}

impl CongestionControlTable {
    /// How many entries a block has.
    pub const ENTRIES: usize = 64;
}

attribute! {
    /// One delay.
    #[doc(alias = "ib_cc_tbl_entry_t", alias = "mad_dump_cc_congestioncontroltableentry")]
    pub struct CongestionControlEntry[2] {
        shift, set_shift: u8 = 0, 2, "CCT_Shift", Dec;
        multiplier, set_multiplier: u16 = 2, 14, "CCT_Multiplier", Dec;
    }
}
