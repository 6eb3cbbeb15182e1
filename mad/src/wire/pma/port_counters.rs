//! The two attributes that hold a port's error and traffic counters.

use crate::wire::field::attribute;

attribute! {
    /// The counters that every agent has, which are 4 to 32 bits wide. Data is in units of four
    /// bytes. [`Counters`](super::Counters) knows which of the optional counters are valid.
    #[doc(alias = "IB_GSI_PORT_COUNTERS", alias = "mad_dump_perfcounters")]
    pub struct PortCounters[44] = PERF, 0x0012 {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        symbol_error_counter, set_symbol_error_counter: u16 = 32, 16, "SymbolErrorCounter", Dec;
        link_error_recovery_counter, set_link_error_recovery_counter: u8 = 48, 8, "LinkErrorRecoveryCounter", Dec;
        link_downed_counter, set_link_downed_counter: u8 = 56, 8, "LinkDownedCounter", Dec;
        port_rcv_errors, set_port_rcv_errors: u16 = 64, 16, "PortRcvErrors", Dec;
        port_rcv_remote_physical_errors, set_port_rcv_remote_physical_errors: u16 = 80, 16, "PortRcvRemotePhysicalErrors", Dec;
        port_rcv_switch_relay_errors, set_port_rcv_switch_relay_errors: u16 = 96, 16, "PortRcvSwitchRelayErrors", Dec;
        port_xmit_discards, set_port_xmit_discards: u16 = 112, 16, "PortXmitDiscards", Dec;
        port_xmit_constraint_errors, set_port_xmit_constraint_errors: u8 = 128, 8, "PortXmitConstraintErrors", Dec;
        port_rcv_constraint_errors, set_port_rcv_constraint_errors: u8 = 136, 8, "PortRcvConstraintErrors", Dec;
        counter_select2, set_counter_select2: u8 = 144, 8, "CounterSelect2", Hex;
        local_link_integrity_errors, set_local_link_integrity_errors: u8 = 152, 4, "LocalLinkIntegrityErrors", Dec;
        excessive_buffer_overrun_errors, set_excessive_buffer_overrun_errors: u8 = 156, 4, "ExcessiveBufferOverrunErrors", Dec;
        // libibmad 44 reads this from VL15Dropped's place.
        qp1_dropped, set_qp1_dropped: u16 = 160, 16, "QP1Dropped", Dec;
        vl15_dropped, set_vl15_dropped: u16 = 176, 16, "VL15Dropped", Dec;
        port_xmit_data, set_port_xmit_data: u32 = 192, 32, "PortXmitData", Dec;
        port_rcv_data, set_port_rcv_data: u32 = 224, 32, "PortRcvData", Dec;
        port_xmit_pkts, set_port_xmit_pkts: u32 = 256, 32, "PortXmitPkts", Dec;
        port_rcv_pkts, set_port_rcv_pkts: u32 = 288, 32, "PortRcvPkts", Dec;
        port_xmit_wait, set_port_xmit_wait: u32 = 320, 32, "PortXmitWait", Dec;
    }
}

attribute! {
    /// The 64-bit counters. The agent's [`Capabilities`](super::Capabilities) say which of them it
    /// supports. Data is in units of four bytes.
    #[doc(alias = "IB_GSI_PORT_COUNTERS_EXT", alias = "mad_dump_perfcounters_ext")]
    pub struct PortCountersExtended[184] = PERF, 0x001d {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        port_xmit_data, set_port_xmit_data: u64 = 64, 64, "PortXmitData", Dec;
        port_rcv_data, set_port_rcv_data: u64 = 128, 64, "PortRcvData", Dec;
        port_xmit_pkts, set_port_xmit_pkts: u64 = 192, 64, "PortXmitPkts", Dec;
        port_rcv_pkts, set_port_rcv_pkts: u64 = 256, 64, "PortRcvPkts", Dec;
        port_unicast_xmit_pkts, set_port_unicast_xmit_pkts: u64 = 320, 64, "PortUnicastXmitPkts", Dec;
        port_unicast_rcv_pkts, set_port_unicast_rcv_pkts: u64 = 384, 64, "PortUnicastRcvPkts", Dec;
        port_multicast_xmit_pkts, set_port_multicast_xmit_pkts: u64 = 448, 64, "PortMulticastXmitPkts", Dec;
        port_multicast_rcv_pkts, set_port_multicast_rcv_pkts: u64 = 512, 64, "PortMulticastRcvPkts", Dec;
        counter_select2, set_counter_select2: u32 = 32, 32, "CounterSelect2", Hex;
        symbol_error_counter, set_symbol_error_counter: u64 = 576, 64, "SymbolErrorCounter", Dec;
        link_error_recovery_counter, set_link_error_recovery_counter: u64 = 640, 64, "LinkErrorRecoveryCounter", Dec;
        link_downed_counter, set_link_downed_counter: u64 = 704, 64, "LinkDownedCounter", Dec;
        port_rcv_errors, set_port_rcv_errors: u64 = 768, 64, "PortRcvErrors", Dec;
        port_rcv_remote_physical_errors, set_port_rcv_remote_physical_errors: u64 = 832, 64, "PortRcvRemotePhysicalErrors", Dec;
        port_rcv_switch_relay_errors, set_port_rcv_switch_relay_errors: u64 = 896, 64, "PortRcvSwitchRelayErrors", Dec;
        port_xmit_discards, set_port_xmit_discards: u64 = 960, 64, "PortXmitDiscards", Dec;
        port_xmit_constraint_errors, set_port_xmit_constraint_errors: u64 = 1024, 64, "PortXmitConstraintErrors", Dec;
        port_rcv_constraint_errors, set_port_rcv_constraint_errors: u64 = 1088, 64, "PortRcvConstraintErrors", Dec;
        local_link_integrity_errors, set_local_link_integrity_errors: u64 = 1152, 64, "LocalLinkIntegrityErrors", Dec;
        excessive_buffer_overrun_errors, set_excessive_buffer_overrun_errors: u64 = 1216, 64, "ExcessiveBufferOverrunErrors", Dec;
        vl15_dropped, set_vl15_dropped: u64 = 1280, 64, "VL15Dropped", Dec;
        port_xmit_wait, set_port_xmit_wait: u64 = 1344, 64, "PortXmitWait", Dec;
        qp1_dropped, set_qp1_dropped: u64 = 1408, 64, "QP1Dropped", Dec;
    }
}
