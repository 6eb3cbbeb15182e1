//! Link-level flow control.

use crate::wire::field::attribute;

attribute! {
    /// Flow control packets sent and received.
    #[doc(alias = "IB_GSI_PORT_PORT_FLOW_CTL_COUNTERS")]
    #[doc(alias = "mad_dump_perfcounters_port_flow_ctl_counters")]
    pub struct PortFlowCtlCounters[12] = PERF, 0x0018 {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        port_xmit_flow_pkts, set_port_xmit_flow_pkts: u32 = 32, 32, "PortXmitFlowPkts", Dec;
        port_rcv_flow_pkts, set_port_rcv_flow_pkts: u32 = 64, 32, "PortRcvFlowPkts", Dec;
    }
}

attribute! {
    /// Flow control update errors on each virtual lane.
    #[doc(alias = "IB_GSI_PORT_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS")]
    #[doc(alias = "mad_dump_perfcounters_port_vl_xmit_flow_ctl_update_errors")]
    pub struct PortVlXmitFlowCtlUpdateErrors[8] = PERF, 0x001b {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        port_vl_xmit_flow_ctl_update_errors0, set_port_vl_xmit_flow_ctl_update_errors0: u8 = 32, 2, "PortVLXmitFlowCtlUpdateErrors0", Dec;
        port_vl_xmit_flow_ctl_update_errors1, set_port_vl_xmit_flow_ctl_update_errors1: u8 = 34, 2, "PortVLXmitFlowCtlUpdateErrors1", Dec;
        port_vl_xmit_flow_ctl_update_errors2, set_port_vl_xmit_flow_ctl_update_errors2: u8 = 36, 2, "PortVLXmitFlowCtlUpdateErrors2", Dec;
        port_vl_xmit_flow_ctl_update_errors3, set_port_vl_xmit_flow_ctl_update_errors3: u8 = 38, 2, "PortVLXmitFlowCtlUpdateErrors3", Dec;
        port_vl_xmit_flow_ctl_update_errors4, set_port_vl_xmit_flow_ctl_update_errors4: u8 = 40, 2, "PortVLXmitFlowCtlUpdateErrors4", Dec;
        port_vl_xmit_flow_ctl_update_errors5, set_port_vl_xmit_flow_ctl_update_errors5: u8 = 42, 2, "PortVLXmitFlowCtlUpdateErrors5", Dec;
        port_vl_xmit_flow_ctl_update_errors6, set_port_vl_xmit_flow_ctl_update_errors6: u8 = 44, 2, "PortVLXmitFlowCtlUpdateErrors6", Dec;
        port_vl_xmit_flow_ctl_update_errors7, set_port_vl_xmit_flow_ctl_update_errors7: u8 = 46, 2, "PortVLXmitFlowCtlUpdateErrors7", Dec;
        port_vl_xmit_flow_ctl_update_errors8, set_port_vl_xmit_flow_ctl_update_errors8: u8 = 48, 2, "PortVLXmitFlowCtlUpdateErrors8", Dec;
        port_vl_xmit_flow_ctl_update_errors9, set_port_vl_xmit_flow_ctl_update_errors9: u8 = 50, 2, "PortVLXmitFlowCtlUpdateErrors9", Dec;
        port_vl_xmit_flow_ctl_update_errors10, set_port_vl_xmit_flow_ctl_update_errors10: u8 = 52, 2, "PortVLXmitFlowCtlUpdateErrors10", Dec;
        port_vl_xmit_flow_ctl_update_errors11, set_port_vl_xmit_flow_ctl_update_errors11: u8 = 54, 2, "PortVLXmitFlowCtlUpdateErrors11", Dec;
        port_vl_xmit_flow_ctl_update_errors12, set_port_vl_xmit_flow_ctl_update_errors12: u8 = 56, 2, "PortVLXmitFlowCtlUpdateErrors12", Dec;
        port_vl_xmit_flow_ctl_update_errors13, set_port_vl_xmit_flow_ctl_update_errors13: u8 = 58, 2, "PortVLXmitFlowCtlUpdateErrors13", Dec;
        port_vl_xmit_flow_ctl_update_errors14, set_port_vl_xmit_flow_ctl_update_errors14: u8 = 60, 2, "PortVLXmitFlowCtlUpdateErrors14", Dec;
        port_vl_xmit_flow_ctl_update_errors15, set_port_vl_xmit_flow_ctl_update_errors15: u8 = 62, 2, "PortVLXmitFlowCtlUpdateErrors15", Dec;
    }
}

attribute! {
    /// Ticks in which each virtual lane had data to send and sent none.
    #[doc(alias = "IB_GSI_PORT_PORT_VL_XMIT_WAIT_COUNTERS")]
    #[doc(alias = "mad_dump_perfcounters_port_vl_xmit_wait_counters")]
    pub struct PortVlXmitWaitCounters[36] = PERF, 0x001c {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        port_vl_xmit_wait0, set_port_vl_xmit_wait0: u16 = 32, 16, "PortVLXmitWait0", Dec;
        port_vl_xmit_wait1, set_port_vl_xmit_wait1: u16 = 48, 16, "PortVLXmitWait1", Dec;
        port_vl_xmit_wait2, set_port_vl_xmit_wait2: u16 = 64, 16, "PortVLXmitWait2", Dec;
        port_vl_xmit_wait3, set_port_vl_xmit_wait3: u16 = 80, 16, "PortVLXmitWait3", Dec;
        port_vl_xmit_wait4, set_port_vl_xmit_wait4: u16 = 96, 16, "PortVLXmitWait4", Dec;
        port_vl_xmit_wait5, set_port_vl_xmit_wait5: u16 = 112, 16, "PortVLXmitWait5", Dec;
        port_vl_xmit_wait6, set_port_vl_xmit_wait6: u16 = 128, 16, "PortVLXmitWait6", Dec;
        port_vl_xmit_wait7, set_port_vl_xmit_wait7: u16 = 144, 16, "PortVLXmitWait7", Dec;
        port_vl_xmit_wait8, set_port_vl_xmit_wait8: u16 = 160, 16, "PortVLXmitWait8", Dec;
        port_vl_xmit_wait9, set_port_vl_xmit_wait9: u16 = 176, 16, "PortVLXmitWait9", Dec;
        port_vl_xmit_wait10, set_port_vl_xmit_wait10: u16 = 192, 16, "PortVLXmitWait10", Dec;
        port_vl_xmit_wait11, set_port_vl_xmit_wait11: u16 = 208, 16, "PortVLXmitWait11", Dec;
        port_vl_xmit_wait12, set_port_vl_xmit_wait12: u16 = 224, 16, "PortVLXmitWait12", Dec;
        port_vl_xmit_wait13, set_port_vl_xmit_wait13: u16 = 240, 16, "PortVLXmitWait13", Dec;
        port_vl_xmit_wait14, set_port_vl_xmit_wait14: u16 = 256, 16, "PortVLXmitWait14", Dec;
        port_vl_xmit_wait15, set_port_vl_xmit_wait15: u16 = 272, 16, "PortVLXmitWait15", Dec;
    }
}
