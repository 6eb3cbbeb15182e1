//! Traffic by service level, virtual lane and opcode.

use crate::wire::field::attribute;

attribute! {
    /// Data sent on each service level.
    #[doc(alias = "IB_GSI_PORT_XMIT_DATA_SL", alias = "mad_dump_perfcounters_xmt_sl")]
    pub struct PortXmitDataSl[68] = PERF, 0x0036 {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        xmit_data_sl0, set_xmit_data_sl0: u32 = 32, 32, "XmtDataSL0", Dec;
        xmit_data_sl1, set_xmit_data_sl1: u32 = 64, 32, "XmtDataSL1", Dec;
        xmit_data_sl2, set_xmit_data_sl2: u32 = 96, 32, "XmtDataSL2", Dec;
        xmit_data_sl3, set_xmit_data_sl3: u32 = 128, 32, "XmtDataSL3", Dec;
        xmit_data_sl4, set_xmit_data_sl4: u32 = 160, 32, "XmtDataSL4", Dec;
        xmit_data_sl5, set_xmit_data_sl5: u32 = 192, 32, "XmtDataSL5", Dec;
        xmit_data_sl6, set_xmit_data_sl6: u32 = 224, 32, "XmtDataSL6", Dec;
        xmit_data_sl7, set_xmit_data_sl7: u32 = 256, 32, "XmtDataSL7", Dec;
        xmit_data_sl8, set_xmit_data_sl8: u32 = 288, 32, "XmtDataSL8", Dec;
        xmit_data_sl9, set_xmit_data_sl9: u32 = 320, 32, "XmtDataSL9", Dec;
        xmit_data_sl10, set_xmit_data_sl10: u32 = 352, 32, "XmtDataSL10", Dec;
        xmit_data_sl11, set_xmit_data_sl11: u32 = 384, 32, "XmtDataSL11", Dec;
        xmit_data_sl12, set_xmit_data_sl12: u32 = 416, 32, "XmtDataSL12", Dec;
        xmit_data_sl13, set_xmit_data_sl13: u32 = 448, 32, "XmtDataSL13", Dec;
        xmit_data_sl14, set_xmit_data_sl14: u32 = 480, 32, "XmtDataSL14", Dec;
        xmit_data_sl15, set_xmit_data_sl15: u32 = 512, 32, "XmtDataSL15", Dec;
    }
}

attribute! {
    /// Data received on each service level.
    #[doc(alias = "IB_GSI_PORT_RCV_DATA_SL", alias = "mad_dump_perfcounters_rcv_sl")]
    pub struct PortRcvDataSl[68] = PERF, 0x0037 {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        rcv_data_sl0, set_rcv_data_sl0: u32 = 32, 32, "RcvDataSL0", Dec;
        rcv_data_sl1, set_rcv_data_sl1: u32 = 64, 32, "RcvDataSL1", Dec;
        rcv_data_sl2, set_rcv_data_sl2: u32 = 96, 32, "RcvDataSL2", Dec;
        rcv_data_sl3, set_rcv_data_sl3: u32 = 128, 32, "RcvDataSL3", Dec;
        rcv_data_sl4, set_rcv_data_sl4: u32 = 160, 32, "RcvDataSL4", Dec;
        rcv_data_sl5, set_rcv_data_sl5: u32 = 192, 32, "RcvDataSL5", Dec;
        rcv_data_sl6, set_rcv_data_sl6: u32 = 224, 32, "RcvDataSL6", Dec;
        rcv_data_sl7, set_rcv_data_sl7: u32 = 256, 32, "RcvDataSL7", Dec;
        rcv_data_sl8, set_rcv_data_sl8: u32 = 288, 32, "RcvDataSL8", Dec;
        rcv_data_sl9, set_rcv_data_sl9: u32 = 320, 32, "RcvDataSL9", Dec;
        rcv_data_sl10, set_rcv_data_sl10: u32 = 352, 32, "RcvDataSL10", Dec;
        rcv_data_sl11, set_rcv_data_sl11: u32 = 384, 32, "RcvDataSL11", Dec;
        rcv_data_sl12, set_rcv_data_sl12: u32 = 416, 32, "RcvDataSL12", Dec;
        rcv_data_sl13, set_rcv_data_sl13: u32 = 448, 32, "RcvDataSL13", Dec;
        rcv_data_sl14, set_rcv_data_sl14: u32 = 480, 32, "RcvDataSL14", Dec;
        rcv_data_sl15, set_rcv_data_sl15: u32 = 512, 32, "RcvDataSL15", Dec;
    }
}

attribute! {
    /// Packets and data received with one opcode.
    #[doc(alias = "IB_GSI_PORT_PORT_OP_RCV_COUNTERS")]
    #[doc(alias = "mad_dump_perfcounters_port_op_rcv_counters")]
    pub struct PortOpRcvCounters[12] = PERF, 0x0017 {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        port_op_rcv_pkts, set_port_op_rcv_pkts: u32 = 32, 32, "PortOpRcvPkts", Dec;
        port_op_rcv_data, set_port_op_rcv_data: u32 = 64, 32, "PortOpRcvData", Dec;
    }
}

attribute! {
    /// Packets received with one opcode on each virtual lane.
    #[doc(alias = "IB_GSI_PORT_PORT_VL_OP_PACKETS")]
    #[doc(alias = "mad_dump_perfcounters_port_vl_op_packet")]
    pub struct PortVlOpPackets[36] = PERF, 0x0019 {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        port_vl_op_packets0, set_port_vl_op_packets0: u16 = 32, 16, "PortVLOpPackets0", Dec;
        port_vl_op_packets1, set_port_vl_op_packets1: u16 = 48, 16, "PortVLOpPackets1", Dec;
        port_vl_op_packets2, set_port_vl_op_packets2: u16 = 64, 16, "PortVLOpPackets2", Dec;
        port_vl_op_packets3, set_port_vl_op_packets3: u16 = 80, 16, "PortVLOpPackets3", Dec;
        port_vl_op_packets4, set_port_vl_op_packets4: u16 = 96, 16, "PortVLOpPackets4", Dec;
        port_vl_op_packets5, set_port_vl_op_packets5: u16 = 112, 16, "PortVLOpPackets5", Dec;
        port_vl_op_packets6, set_port_vl_op_packets6: u16 = 128, 16, "PortVLOpPackets6", Dec;
        port_vl_op_packets7, set_port_vl_op_packets7: u16 = 144, 16, "PortVLOpPackets7", Dec;
        port_vl_op_packets8, set_port_vl_op_packets8: u16 = 160, 16, "PortVLOpPackets8", Dec;
        port_vl_op_packets9, set_port_vl_op_packets9: u16 = 176, 16, "PortVLOpPackets9", Dec;
        port_vl_op_packets10, set_port_vl_op_packets10: u16 = 192, 16, "PortVLOpPackets10", Dec;
        port_vl_op_packets11, set_port_vl_op_packets11: u16 = 208, 16, "PortVLOpPackets11", Dec;
        port_vl_op_packets12, set_port_vl_op_packets12: u16 = 224, 16, "PortVLOpPackets12", Dec;
        port_vl_op_packets13, set_port_vl_op_packets13: u16 = 240, 16, "PortVLOpPackets13", Dec;
        port_vl_op_packets14, set_port_vl_op_packets14: u16 = 256, 16, "PortVLOpPackets14", Dec;
        port_vl_op_packets15, set_port_vl_op_packets15: u16 = 272, 16, "PortVLOpPackets15", Dec;
    }
}

attribute! {
    /// Data received with one opcode on each virtual lane.
    #[doc(alias = "IB_GSI_PORT_PORT_VL_OP_DATA")]
    #[doc(alias = "mad_dump_perfcounters_port_vl_op_data")]
    pub struct PortVlOpData[68] = PERF, 0x001a {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect", Hex;
        port_vl_op_data0, set_port_vl_op_data0: u32 = 32, 32, "PortVLOpData0", Dec;
        port_vl_op_data1, set_port_vl_op_data1: u32 = 64, 32, "PortVLOpData1", Dec;
        port_vl_op_data2, set_port_vl_op_data2: u32 = 96, 32, "PortVLOpData2", Dec;
        port_vl_op_data3, set_port_vl_op_data3: u32 = 128, 32, "PortVLOpData3", Dec;
        port_vl_op_data4, set_port_vl_op_data4: u32 = 160, 32, "PortVLOpData4", Dec;
        port_vl_op_data5, set_port_vl_op_data5: u32 = 192, 32, "PortVLOpData5", Dec;
        port_vl_op_data6, set_port_vl_op_data6: u32 = 224, 32, "PortVLOpData6", Dec;
        port_vl_op_data7, set_port_vl_op_data7: u32 = 256, 32, "PortVLOpData7", Dec;
        port_vl_op_data8, set_port_vl_op_data8: u32 = 288, 32, "PortVLOpData8", Dec;
        port_vl_op_data9, set_port_vl_op_data9: u32 = 320, 32, "PortVLOpData9", Dec;
        port_vl_op_data10, set_port_vl_op_data10: u32 = 352, 32, "PortVLOpData10", Dec;
        port_vl_op_data11, set_port_vl_op_data11: u32 = 384, 32, "PortVLOpData11", Dec;
        port_vl_op_data12, set_port_vl_op_data12: u32 = 416, 32, "PortVLOpData12", Dec;
        port_vl_op_data13, set_port_vl_op_data13: u32 = 448, 32, "PortVLOpData13", Dec;
        port_vl_op_data14, set_port_vl_op_data14: u32 = 480, 32, "PortVLOpData14", Dec;
        port_vl_op_data15, set_port_vl_op_data15: u32 = 512, 32, "PortVLOpData15", Dec;
    }
}
