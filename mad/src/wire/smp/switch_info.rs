//! What a switch says of itself.

use ib_umad::Lid;

use crate::wire::field::attribute;

attribute! {
    /// A switch's table sizes and abilities (IBA 14.2.5.4).
    #[doc(alias = "IB_ATTR_SWITCH_INFO", alias = "ib_switch_info_t")]
    #[doc(alias = "mad_dump_switchinfo")]
    pub struct SwitchInfo[20] = SUBN, 0x0012 {
        linear_fdb_cap, set_linear_fdb_cap: u16 = 0, 16, "LinearFdbCap", Dec;
        random_fdb_cap, set_random_fdb_cap: u16 = 16, 16, "RandomFdbCap", Dec;
        multicast_fdb_cap, set_multicast_fdb_cap: u16 = 32, 16, "McastFdbCap", Dec;
        /// The highest LID that the switch forwards.
        linear_fdb_top, set_linear_fdb_top: Lid = 48, 16, "LinearFdbTop", Dec;
        default_port, set_default_port: u8 = 64, 8, "DefPort", Dec;
        default_multicast_primary_port, set_default_multicast_primary_port: u8 = 72, 8, "DefMcastPrimPort", Dec;
        default_multicast_not_primary_port, set_default_multicast_not_primary_port: u8 = 80, 8, "DefMcastNotPrimPort", Dec;
        life_time_value, set_life_time_value: u8 = 88, 5, "LifeTime", Dec;
        /// Whether a port went up or down since the subnet manager last cleared this.
        port_state_change, set_port_state_change: bool = 93, 1, "StateChange", Dec;
        optimized_sl_to_vl_mapping, set_optimized_sl_to_vl_mapping: u8 = 94, 2, "OptSLtoVLMapping", Dec;
        lids_per_port, set_lids_per_port: u16 = 96, 16, "LidsPerPort", Dec;
        partition_enforcement_cap, set_partition_enforcement_cap: u16 = 112, 16, "PartEnforceCap", Dec;
        inbound_enforcement_cap, set_inbound_enforcement_cap: bool = 128, 1, "InboundPartEnf", Dec;
        outbound_enforcement_cap, set_outbound_enforcement_cap: bool = 129, 1, "OutboundPartEnf", Dec;
        filter_raw_inbound_cap, set_filter_raw_inbound_cap: bool = 130, 1, "FilterRawInbound", Dec;
        filter_raw_outbound_cap, set_filter_raw_outbound_cap: bool = 131, 1, "FilterRawOutbound", Dec;
        enhanced_port0, set_enhanced_port0: bool = 132, 1, "EnhancedPort0", Dec;
        multicast_fdb_top, set_multicast_fdb_top: Lid = 144, 16, "MulticastFDBTop", Hex;
    }
}
