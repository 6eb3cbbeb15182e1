//! PortInfo and the codes in it.

use ib_umad::Lid;

use super::{CapabilityMask, CapabilityMask2, spell};
use crate::wire::field::{attribute, wire_enum};

wire_enum! {
    /// The logical state of a port.
    #[doc(alias = "mad_dump_portstate")]
    pub struct PortState(u8) {
        /// In a Set, this leaves the state unchanged.
        NO_CHANGE = 0, "NoChange";
        DOWN = 1, "Down";
        INIT = 2, "Initialize";
        ARMED = 3, "Armed";
        ACTIVE = 4, "Active";
    } else "?({})"
}

wire_enum! {
    /// The physical state of a port.
    #[doc(alias = "mad_dump_physportstate")]
    pub struct PhysicalState(u8) {
        /// In a Set, this leaves the state unchanged.
        NO_CHANGE = 0, "NoChange";
        SLEEP = 1, "Sleep";
        POLLING = 2, "Polling";
        DISABLED = 3, "Disabled";
        TRAINING = 4, "PortConfigurationTraining";
        LINK_UP = 5, "LinkUp";
        LINK_ERROR_RECOVERY = 6, "LinkErrorRecovery";
        PHY_TEST = 7, "PhyTest";
    } else "?({})"
}

wire_enum! {
    /// The code for an MTU, which is the largest payload of a packet.
    #[doc(alias = "mad_dump_mtu")]
    pub struct Mtu(u8) {
        BYTES_256 = 1, "256";
        BYTES_512 = 2, "512";
        BYTES_1024 = 3, "1024";
        BYTES_2048 = 4, "2048";
        BYTES_4096 = 5, "4096";
    } else "?({})"
}

impl Mtu {
    /// The size in bytes, unless the code is reserved.
    pub fn bytes(self) -> Option<u16> {
        (1..=5).contains(&self.0).then(|| 128 << self.0)
    }
}

wire_enum! {
    /// The code for a set of data virtual lanes.
    #[doc(alias = "mad_dump_vlcap")]
    pub struct VirtualLanes(u8) {
        VL0 = 1, "VL0";
        VL0_1 = 2, "VL0-1";
        VL0_3 = 3, "VL0-3";
        VL0_7 = 4, "VL0-7";
        VL0_14 = 5, "VL0-14";
    } else "?({})"
}

attribute! {
    /// The state and settings of the port that the modifier names (IBA 14.2.5.6).
    ///
    /// The widths and speeds here are raw masks; [`link`](crate::link) interprets them. While the
    /// port is Down, only its logical and physical state are reliable (IBA C14-24.2.1). To get the
    /// text that the C tools print for one field, look it up with [`field`](Self::field) and call
    /// [`Field::text`](crate::field::Field::text).
    #[doc(alias = "IB_ATTR_PORT_INFO", alias = "ib_port_info_t", alias = "mad_dump_portinfo")]
    #[doc(alias = "mad_dump_portstates")]
    pub struct PortInfo[64] = SUBN, 0x0015 {
        m_key, set_m_key: u64 = 0, 64, "Mkey", Hex, secret;
        gid_prefix, set_gid_prefix: u64 = 64, 64, "GidPrefix", Hex;
        lid, set_lid: Lid = 128, 16, "Lid", Dec;
        master_sm_lid, set_master_sm_lid: Lid = 144, 16, "SMLid", Dec;
        capability_mask, set_capability_mask: CapabilityMask = 160, 32, "CapMask", CapabilityMask::FORMAT;
        diag_code, set_diag_code: u16 = 192, 16, "DiagCode", Hex;
        m_key_lease_period, set_m_key_lease_period: u16 = 208, 16, "MkeyLeasePeriod", Dec;
        /// The port by which the request arrived.
        local_port_num, set_local_port_num: u8 = 224, 8, "LocalPort", Dec;
        #[doc(alias = "mad_dump_linkwidthen")]
        link_width_enabled, set_link_width_enabled: u8 = 232, 8, "LinkWidthEnabled", Mask(spell::widths_enabled);
        #[doc(alias = "mad_dump_linkwidthsup")]
        link_width_supported, set_link_width_supported: u8 = 240, 8, "LinkWidthSupported", Mask(spell::widths_supported);
        #[doc(alias = "mad_dump_linkwidth")]
        link_width_active, set_link_width_active: u8 = 248, 8, "LinkWidthActive", Mask(spell::width);
        #[doc(alias = "mad_dump_linkspeedsup")]
        link_speed_supported, set_link_speed_supported: u8 = 256, 4, "LinkSpeedSupported", Mask(spell::speeds);
        port_state, set_port_state: PortState = 260, 4, "LinkState", PortState::FORMAT;
        physical_state, set_physical_state: PhysicalState = 264, 4, "PhysLinkState", PhysicalState::FORMAT;
        #[doc(alias = "mad_dump_linkdowndefstate")]
        link_down_default_state, set_link_down_default_state: PhysicalState = 268, 4, "LinkDownDefState", Name(spell::link_down_default);
        m_key_protect_bits, set_m_key_protect_bits: u8 = 272, 2, "ProtectBits", Dec;
        lmc, set_lmc: u8 = 277, 3, "LMC", Dec;
        #[doc(alias = "mad_dump_linkspeed")]
        link_speed_active, set_link_speed_active: u8 = 280, 4, "LinkSpeedActive", Mask(spell::speed);
        #[doc(alias = "mad_dump_linkspeeden")]
        link_speed_enabled, set_link_speed_enabled: u8 = 284, 4, "LinkSpeedEnabled", Mask(spell::speeds);
        neighbor_mtu, set_neighbor_mtu: Mtu = 288, 4, "NeighborMTU", Mtu::FORMAT;
        master_sm_sl, set_master_sm_sl: u8 = 292, 4, "SMSL", Dec;
        vl_cap, set_vl_cap: VirtualLanes = 296, 4, "VLCap", VirtualLanes::FORMAT;
        init_type, set_init_type: u8 = 300, 4, "InitType", Hex;
        vl_high_limit, set_vl_high_limit: u8 = 304, 8, "VLHighLimit", Dec;
        vl_arbitration_high_cap, set_vl_arbitration_high_cap: u8 = 312, 8, "VLArbHighCap", Dec;
        vl_arbitration_low_cap, set_vl_arbitration_low_cap: u8 = 320, 8, "VLArbLowCap", Dec;
        init_type_reply, set_init_type_reply: u8 = 328, 4, "InitReply", Hex;
        mtu_cap, set_mtu_cap: Mtu = 332, 4, "MtuCap", Mtu::FORMAT;
        vl_stall_count, set_vl_stall_count: u8 = 336, 3, "VLStallCount", Dec;
        hoq_life, set_hoq_life: u8 = 339, 5, "HoqLife", Dec;
        #[doc(alias = "mad_dump_opervls")]
        operational_vls, set_operational_vls: VirtualLanes = 344, 4, "OperVLs", Name(spell::operational_vls);
        partition_enforcement_inbound, set_partition_enforcement_inbound: bool = 348, 1, "PartEnforceInb", Dec;
        partition_enforcement_outbound, set_partition_enforcement_outbound: bool = 349, 1, "PartEnforceOutb", Dec;
        filter_raw_inbound, set_filter_raw_inbound: bool = 350, 1, "FilterRawInb", Dec;
        filter_raw_outbound, set_filter_raw_outbound: bool = 351, 1, "FilterRawOutb", Dec;
        m_key_violations, set_m_key_violations: u16 = 352, 16, "MkeyViolations", Dec;
        p_key_violations, set_p_key_violations: u16 = 368, 16, "PkeyViolations", Dec;
        q_key_violations, set_q_key_violations: u16 = 384, 16, "QkeyViolations", Dec;
        guid_cap, set_guid_cap: u8 = 400, 8, "GuidCap", Dec;
        client_reregister, set_client_reregister: bool = 408, 1, "ClientReregister", Dec;
        multicast_p_key_trap_suppression, set_multicast_p_key_trap_suppression: u8 = 409, 2, "McastPkeyTrapSuppressionEnabled", Dec;
        subnet_timeout, set_subnet_timeout: u8 = 411, 5, "SubnetTimeout", Dec;
        resp_time_value, set_resp_time_value: u8 = 419, 5, "RespTimeVal", Dec;
        local_phy_errors, set_local_phy_errors: u8 = 424, 4, "LocalPhysErr", Dec;
        overrun_errors, set_overrun_errors: u8 = 428, 4, "OverrunErr", Dec;
        max_credit_hint, set_max_credit_hint: u16 = 432, 16, "MaxCreditHint", Dec;
        link_round_trip_latency, set_link_round_trip_latency: u32 = 456, 24, "RoundTrip", Dec;
        capability_mask2, set_capability_mask2: CapabilityMask2 = 480, 16, "CapabilityMask2", CapabilityMask2::FORMAT;
        #[doc(alias = "mad_dump_linkspeedext")]
        link_speed_ext_active, set_link_speed_ext_active: u8 = 496, 4, "LinkSpeedExtActive", Mask(spell::ext_speed);
        #[doc(alias = "mad_dump_linkspeedextsup")]
        link_speed_ext_supported, set_link_speed_ext_supported: u8 = 500, 4, "LinkSpeedExtSupported", Mask(spell::ext_speeds);
        #[doc(alias = "mad_dump_linkspeedexten")]
        link_speed_ext_enabled, set_link_speed_ext_enabled: u8 = 507, 5, "LinkSpeedExtEnabled", Mask(spell::ext_speeds_enabled);
        link_speed_ext_active2, set_link_speed_ext_active2: u8 = 449, 2, "LinkSpeedExtActive2", Mask(spell::ext2_speeds), recent;
        link_speed_ext_supported2, set_link_speed_ext_supported2: u8 = 451, 2, "LinkSpeedExtSupported2", Mask(spell::ext2_speeds), recent;
        link_speed_ext_enabled2, set_link_speed_ext_enabled2: u8 = 453, 3, "LinkSpeedExtEnabled2", Mask(spell::ext2_speeds), recent;
    }
}

impl PortInfo {
    /// The bit of the modifier by which a sender says that it understands extended speeds.
    pub const EXTENDED_SPEEDS_MODIFIER: u32 = 1 << 31;

    /// The value of LinkSpeedExtEnabled that turns extended speeds off.
    pub const EXTENDED_SPEEDS_DISABLED: u8 = 30;

    /// A copy that changes nothing when sent in a Set. Modify the fields that you want to change.
    ///
    /// A Set writes every field, and a PortInfo cannot be sent back as it was read: an agent refuses
    /// the states Active and LinkUp from a port that has them. So the two states and the enabled
    /// widths and speeds become 0, which means "no change" (IBA 14.2.5.6), and ClientReregister is
    /// cleared. [`Link::modifier_for_set`](crate::link::Link::modifier_for_set) gives the modifier.
    ///
    /// All other fields are written back as they were read. Start from a fresh reading, never from
    /// a saved one, whose M_Key is zeroed. LinkDownDefaultState and OperationalVLs also keep their
    /// values, as with the C `ibportstate`, because ibsim would store a 0 in OperationalVLs. An
    /// agent may refuse a LID or MasterSMLID of 0, so set both in the first Set to an unconfigured
    /// port.
    #[must_use]
    pub fn for_set(mut self) -> Self {
        self.set_port_state(PortState::NO_CHANGE);
        self.set_physical_state(PhysicalState::NO_CHANGE);
        self.set_link_width_enabled(0);
        self.set_link_speed_enabled(0);
        self.set_link_speed_ext_enabled(0);
        self.set_link_speed_ext_enabled2(0);
        self.set_client_reregister(false);
        self
    }

    /// Whether the port is Down, so that only its two states can be trusted.
    pub fn is_down(&self) -> bool {
        self.port_state() == PortState::DOWN
    }

    /// Whether the physical link is up.
    pub fn is_link_up(&self) -> bool {
        self.physical_state() == PhysicalState::LINK_UP
    }

    /// Whether CapabilityMask2 is valid and has these bits.
    pub fn has_capability2(&self, bits: CapabilityMask2) -> bool {
        self.capability_mask().contains(CapabilityMask::CAPABILITY_MASK2)
            && self.capability_mask2().contains(bits)
    }

    /// The LIDs that the port answers to: 2^LMC of them, or none if it has no LID yet.
    pub fn lids(&self) -> impl Iterator<Item = Lid> + use<> {
        let count = if self.lid().is_unicast() { 1 << self.lmc() } else { 0 };
        (self.lid().0..=u16::MAX).take(count).map(Lid).filter(|lid| lid.is_unicast())
    }
}
