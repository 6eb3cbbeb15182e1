//! Congestion, and the notices of congestion control.

use crate::wire::field::attribute;

attribute! {
    /// Packets that a switch discarded for congestion on each virtual lane.
    #[doc(alias = "IB_GSI_SW_PORT_VL_CONGESTION")]
    #[doc(alias = "mad_dump_perfcounters_sw_port_vl_congestion")]
    pub struct SwPortVlCongestion[36] = PERF, 0x0030 {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        sw_port_vl_congestion0, set_sw_port_vl_congestion0: u16 = 32, 16, "SWPortVLCongestion0", Dec;
        sw_port_vl_congestion1, set_sw_port_vl_congestion1: u16 = 48, 16, "SWPortVLCongestion1", Dec;
        sw_port_vl_congestion2, set_sw_port_vl_congestion2: u16 = 64, 16, "SWPortVLCongestion2", Dec;
        sw_port_vl_congestion3, set_sw_port_vl_congestion3: u16 = 80, 16, "SWPortVLCongestion3", Dec;
        sw_port_vl_congestion4, set_sw_port_vl_congestion4: u16 = 96, 16, "SWPortVLCongestion4", Dec;
        sw_port_vl_congestion5, set_sw_port_vl_congestion5: u16 = 112, 16, "SWPortVLCongestion5", Dec;
        sw_port_vl_congestion6, set_sw_port_vl_congestion6: u16 = 128, 16, "SWPortVLCongestion6", Dec;
        sw_port_vl_congestion7, set_sw_port_vl_congestion7: u16 = 144, 16, "SWPortVLCongestion7", Dec;
        sw_port_vl_congestion8, set_sw_port_vl_congestion8: u16 = 160, 16, "SWPortVLCongestion8", Dec;
        sw_port_vl_congestion9, set_sw_port_vl_congestion9: u16 = 176, 16, "SWPortVLCongestion9", Dec;
        sw_port_vl_congestion10, set_sw_port_vl_congestion10: u16 = 192, 16, "SWPortVLCongestion10", Dec;
        sw_port_vl_congestion11, set_sw_port_vl_congestion11: u16 = 208, 16, "SWPortVLCongestion11", Dec;
        sw_port_vl_congestion12, set_sw_port_vl_congestion12: u16 = 224, 16, "SWPortVLCongestion12", Dec;
        sw_port_vl_congestion13, set_sw_port_vl_congestion13: u16 = 240, 16, "SWPortVLCongestion13", Dec;
        sw_port_vl_congestion14, set_sw_port_vl_congestion14: u16 = 256, 16, "SWPortVLCongestion14", Dec;
        sw_port_vl_congestion15, set_sw_port_vl_congestion15: u16 = 272, 16, "SWPortVLCongestion15", Dec;
    }
}

attribute! {
    /// Packets received with a forward or a backward congestion notice.
    #[doc(alias = "IB_GSI_PORT_RCV_CON_CTRL", alias = "mad_dump_perfcounters_rcv_con_ctrl")]
    pub struct PortRcvConCtrl[12] = PERF, 0x0031 {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        port_pkt_rcv_fecn, set_port_pkt_rcv_fecn: u32 = 32, 32, "PortPktRcvFECN", Dec;
        port_pkt_rcv_becn, set_port_pkt_rcv_becn: u32 = 64, 32, "PortPktRcvBECN", Dec;
    }
}

attribute! {
    /// Forward congestion notices received on each service level.
    #[doc(alias = "IB_GSI_PORT_SL_RCV_FECN", alias = "mad_dump_perfcounters_sl_rcv_fecn")]
    pub struct PortSlRcvFecn[68] = PERF, 0x0032 {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        port_sl_rcv_fecn0, set_port_sl_rcv_fecn0: u32 = 32, 32, "PortSLRcvFECN0", Dec;
        port_sl_rcv_fecn1, set_port_sl_rcv_fecn1: u32 = 64, 32, "PortSLRcvFECN1", Dec;
        port_sl_rcv_fecn2, set_port_sl_rcv_fecn2: u32 = 96, 32, "PortSLRcvFECN2", Dec;
        port_sl_rcv_fecn3, set_port_sl_rcv_fecn3: u32 = 128, 32, "PortSLRcvFECN3", Dec;
        port_sl_rcv_fecn4, set_port_sl_rcv_fecn4: u32 = 160, 32, "PortSLRcvFECN4", Dec;
        port_sl_rcv_fecn5, set_port_sl_rcv_fecn5: u32 = 192, 32, "PortSLRcvFECN5", Dec;
        port_sl_rcv_fecn6, set_port_sl_rcv_fecn6: u32 = 224, 32, "PortSLRcvFECN6", Dec;
        port_sl_rcv_fecn7, set_port_sl_rcv_fecn7: u32 = 256, 32, "PortSLRcvFECN7", Dec;
        port_sl_rcv_fecn8, set_port_sl_rcv_fecn8: u32 = 288, 32, "PortSLRcvFECN8", Dec;
        port_sl_rcv_fecn9, set_port_sl_rcv_fecn9: u32 = 320, 32, "PortSLRcvFECN9", Dec;
        port_sl_rcv_fecn10, set_port_sl_rcv_fecn10: u32 = 352, 32, "PortSLRcvFECN10", Dec;
        port_sl_rcv_fecn11, set_port_sl_rcv_fecn11: u32 = 384, 32, "PortSLRcvFECN11", Dec;
        port_sl_rcv_fecn12, set_port_sl_rcv_fecn12: u32 = 416, 32, "PortSLRcvFECN12", Dec;
        port_sl_rcv_fecn13, set_port_sl_rcv_fecn13: u32 = 448, 32, "PortSLRcvFECN13", Dec;
        port_sl_rcv_fecn14, set_port_sl_rcv_fecn14: u32 = 480, 32, "PortSLRcvFECN14", Dec;
        port_sl_rcv_fecn15, set_port_sl_rcv_fecn15: u32 = 512, 32, "PortSLRcvFECN15", Dec;
    }
}

attribute! {
    /// Backward congestion notices received on each service level.
    #[doc(alias = "IB_GSI_PORT_SL_RCV_BECN", alias = "mad_dump_perfcounters_sl_rcv_becn")]
    pub struct PortSlRcvBecn[68] = PERF, 0x0033 {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        port_sl_rcv_becn0, set_port_sl_rcv_becn0: u32 = 32, 32, "PortSLRcvBECN0", Dec;
        port_sl_rcv_becn1, set_port_sl_rcv_becn1: u32 = 64, 32, "PortSLRcvBECN1", Dec;
        port_sl_rcv_becn2, set_port_sl_rcv_becn2: u32 = 96, 32, "PortSLRcvBECN2", Dec;
        port_sl_rcv_becn3, set_port_sl_rcv_becn3: u32 = 128, 32, "PortSLRcvBECN3", Dec;
        port_sl_rcv_becn4, set_port_sl_rcv_becn4: u32 = 160, 32, "PortSLRcvBECN4", Dec;
        port_sl_rcv_becn5, set_port_sl_rcv_becn5: u32 = 192, 32, "PortSLRcvBECN5", Dec;
        port_sl_rcv_becn6, set_port_sl_rcv_becn6: u32 = 224, 32, "PortSLRcvBECN6", Dec;
        port_sl_rcv_becn7, set_port_sl_rcv_becn7: u32 = 256, 32, "PortSLRcvBECN7", Dec;
        port_sl_rcv_becn8, set_port_sl_rcv_becn8: u32 = 288, 32, "PortSLRcvBECN8", Dec;
        port_sl_rcv_becn9, set_port_sl_rcv_becn9: u32 = 320, 32, "PortSLRcvBECN9", Dec;
        port_sl_rcv_becn10, set_port_sl_rcv_becn10: u32 = 352, 32, "PortSLRcvBECN10", Dec;
        port_sl_rcv_becn11, set_port_sl_rcv_becn11: u32 = 384, 32, "PortSLRcvBECN11", Dec;
        port_sl_rcv_becn12, set_port_sl_rcv_becn12: u32 = 416, 32, "PortSLRcvBECN12", Dec;
        port_sl_rcv_becn13, set_port_sl_rcv_becn13: u32 = 448, 32, "PortSLRcvBECN13", Dec;
        port_sl_rcv_becn14, set_port_sl_rcv_becn14: u32 = 480, 32, "PortSLRcvBECN14", Dec;
        port_sl_rcv_becn15, set_port_sl_rcv_becn15: u32 = 512, 32, "PortSLRcvBECN15", Dec;
    }
}

attribute! {
    /// The time that the port was congested.
    #[doc(alias = "IB_GSI_PORT_XMIT_CON_CTRL", alias = "mad_dump_perfcounters_xmit_con_ctrl")]
    pub struct PortXmitConCtrl[8] = PERF, 0x0034 {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        port_xmit_time_cong, set_port_xmit_time_cong: u32 = 32, 32, "PortXmitTimeCong", Dec;
    }
}

attribute! {
    /// The time that each data lane was congested.
    #[doc(alias = "IB_GSI_PORT_VL_XMIT_TIME_CONG")]
    #[doc(alias = "mad_dump_perfcounters_vl_xmit_time_cong")]
    pub struct PortVlXmitTimeCong[64] = PERF, 0x0035 {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        port_vl_xmit_time_cong0, set_port_vl_xmit_time_cong0: u32 = 32, 32, "PortVLXmitTimeCong0", Dec;
        port_vl_xmit_time_cong1, set_port_vl_xmit_time_cong1: u32 = 64, 32, "PortVLXmitTimeCong1", Dec;
        port_vl_xmit_time_cong2, set_port_vl_xmit_time_cong2: u32 = 96, 32, "PortVLXmitTimeCong2", Dec;
        port_vl_xmit_time_cong3, set_port_vl_xmit_time_cong3: u32 = 128, 32, "PortVLXmitTimeCong3", Dec;
        port_vl_xmit_time_cong4, set_port_vl_xmit_time_cong4: u32 = 160, 32, "PortVLXmitTimeCong4", Dec;
        port_vl_xmit_time_cong5, set_port_vl_xmit_time_cong5: u32 = 192, 32, "PortVLXmitTimeCong5", Dec;
        port_vl_xmit_time_cong6, set_port_vl_xmit_time_cong6: u32 = 224, 32, "PortVLXmitTimeCong6", Dec;
        port_vl_xmit_time_cong7, set_port_vl_xmit_time_cong7: u32 = 256, 32, "PortVLXmitTimeCong7", Dec;
        port_vl_xmit_time_cong8, set_port_vl_xmit_time_cong8: u32 = 288, 32, "PortVLXmitTimeCong8", Dec;
        port_vl_xmit_time_cong9, set_port_vl_xmit_time_cong9: u32 = 320, 32, "PortVLXmitTimeCong9", Dec;
        port_vl_xmit_time_cong10, set_port_vl_xmit_time_cong10: u32 = 352, 32, "PortVLXmitTimeCong10", Dec;
        port_vl_xmit_time_cong11, set_port_vl_xmit_time_cong11: u32 = 384, 32, "PortVLXmitTimeCong11", Dec;
        port_vl_xmit_time_cong12, set_port_vl_xmit_time_cong12: u32 = 416, 32, "PortVLXmitTimeCong12", Dec;
        port_vl_xmit_time_cong13, set_port_vl_xmit_time_cong13: u32 = 448, 32, "PortVLXmitTimeCong13", Dec;
        port_vl_xmit_time_cong14, set_port_vl_xmit_time_cong14: u32 = 480, 32, "PortVLXmitTimeCong14", Dec;
    }
}
