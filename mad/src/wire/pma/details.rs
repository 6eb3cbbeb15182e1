//! The causes behind two of the error counters.

use crate::wire::field::attribute;

attribute! {
    /// Why received packets were bad or could not be forwarded.
    #[doc(alias = "IB_GSI_PORT_RCV_ERROR_DETAILS", alias = "mad_dump_perfcounters_rcv_err")]
    pub struct PortRcvErrorDetails[16] = PERF, 0x0015 {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        port_local_physical_errors, set_port_local_physical_errors: u16 = 32, 16, "PortLocalPhysicalErrors", Dec;
        port_malformed_pkt_errors, set_port_malformed_pkt_errors: u16 = 48, 16, "PortMalformedPktErrors", Dec;
        port_buffer_overrun_errors, set_port_buffer_overrun_errors: u16 = 64, 16, "PortBufferOverrunErrors", Dec;
        port_dlid_mapping_errors, set_port_dlid_mapping_errors: u16 = 80, 16, "PortDLIDMappingErrors", Dec;
        port_vl_mapping_errors, set_port_vl_mapping_errors: u16 = 96, 16, "PortVLMappingErrors", Dec;
        port_looping_errors, set_port_looping_errors: u16 = 112, 16, "PortLoopingErrors", Dec;
    }
}

attribute! {
    /// Why outbound packets were discarded.
    #[doc(alias = "IB_GSI_PORT_XMIT_DISCARD_DETAILS", alias = "mad_dump_perfcounters_xmt_disc")]
    pub struct PortXmitDiscardDetails[12] = PERF, 0x0016 {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        port_inactive_discards, set_port_inactive_discards: u16 = 32, 16, "PortInactiveDiscards", Dec;
        port_neighbor_mtu_discards, set_port_neighbor_mtu_discards: u16 = 48, 16, "PortNeighborMTUDiscards", Dec;
        port_sw_lifetime_limit_discards, set_port_sw_lifetime_limit_discards: u16 = 64, 16, "PortSwLifetimeLimitDiscards", Dec;
        port_sw_hoq_lifetime_limit_discards, set_port_sw_hoq_lifetime_limit_discards: u16 = 80, 16, "PortSwHOQLifetimeLimitDiscards", Dec;
    }
}
