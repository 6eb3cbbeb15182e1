//! Block and symbol errors of links at FDR and above.

use crate::wire::field::attribute;

attribute! {
    /// Errors on each physical lane, while Reed-Solomon error correction is off.
    #[doc(alias = "IB_GSI_PORT_EXT_SPEEDS_COUNTERS")]
    #[doc(alias = "mad_dump_port_ext_speeds_counters")]
    pub struct PortExtendedSpeedsCounters[140] = PERF, 0x001f {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u64 = 64, 64, "CounterSelect", Hex;
        sync_header_error_counter, set_sync_header_error_counter: u16 = 128, 16, "SyncHeaderErrorCounter", Dec;
        unknown_block_counter, set_unknown_block_counter: u16 = 144, 16, "UnknownBlockCounter", Dec;
        error_detection_counter_lane0, set_error_detection_counter_lane0: u16 = 160, 16, "ErrorDetectionCounterLane0", Dec;
        error_detection_counter_lane1, set_error_detection_counter_lane1: u16 = 176, 16, "ErrorDetectionCounterLane1", Dec;
        error_detection_counter_lane2, set_error_detection_counter_lane2: u16 = 192, 16, "ErrorDetectionCounterLane2", Dec;
        error_detection_counter_lane3, set_error_detection_counter_lane3: u16 = 208, 16, "ErrorDetectionCounterLane3", Dec;
        error_detection_counter_lane4, set_error_detection_counter_lane4: u16 = 224, 16, "ErrorDetectionCounterLane4", Dec;
        error_detection_counter_lane5, set_error_detection_counter_lane5: u16 = 240, 16, "ErrorDetectionCounterLane5", Dec;
        error_detection_counter_lane6, set_error_detection_counter_lane6: u16 = 256, 16, "ErrorDetectionCounterLane6", Dec;
        error_detection_counter_lane7, set_error_detection_counter_lane7: u16 = 272, 16, "ErrorDetectionCounterLane7", Dec;
        error_detection_counter_lane8, set_error_detection_counter_lane8: u16 = 288, 16, "ErrorDetectionCounterLane8", Dec;
        error_detection_counter_lane9, set_error_detection_counter_lane9: u16 = 304, 16, "ErrorDetectionCounterLane9", Dec;
        error_detection_counter_lane10, set_error_detection_counter_lane10: u16 = 320, 16, "ErrorDetectionCounterLane10", Dec;
        error_detection_counter_lane11, set_error_detection_counter_lane11: u16 = 336, 16, "ErrorDetectionCounterLane11", Dec;
        fec_correctable_block_counter_lane0, set_fec_correctable_block_counter_lane0: u32 = 352, 32, "FECCorrectableBlockCtrLane0", Dec;
        fec_correctable_block_counter_lane1, set_fec_correctable_block_counter_lane1: u32 = 384, 32, "FECCorrectableBlockCtrLane1", Dec;
        fec_correctable_block_counter_lane2, set_fec_correctable_block_counter_lane2: u32 = 416, 32, "FECCorrectableBlockCtrLane2", Dec;
        fec_correctable_block_counter_lane3, set_fec_correctable_block_counter_lane3: u32 = 448, 32, "FECCorrectableBlockCtrLane3", Dec;
        fec_correctable_block_counter_lane4, set_fec_correctable_block_counter_lane4: u32 = 480, 32, "FECCorrectableBlockCtrLane4", Dec;
        fec_correctable_block_counter_lane5, set_fec_correctable_block_counter_lane5: u32 = 512, 32, "FECCorrectableBlockCtrLane5", Dec;
        fec_correctable_block_counter_lane6, set_fec_correctable_block_counter_lane6: u32 = 544, 32, "FECCorrectableBlockCtrLane6", Dec;
        fec_correctable_block_counter_lane7, set_fec_correctable_block_counter_lane7: u32 = 576, 32, "FECCorrectableBlockCtrLane7", Dec;
        fec_correctable_block_counter_lane8, set_fec_correctable_block_counter_lane8: u32 = 608, 32, "FECCorrectableBlockCtrLane8", Dec;
        fec_correctable_block_counter_lane9, set_fec_correctable_block_counter_lane9: u32 = 640, 32, "FECCorrectableBlockCtrLane9", Dec;
        fec_correctable_block_counter_lane10, set_fec_correctable_block_counter_lane10: u32 = 672, 32, "FECCorrectableBlockCtrLane10", Dec;
        fec_correctable_block_counter_lane11, set_fec_correctable_block_counter_lane11: u32 = 704, 32, "FECCorrectableBlockCtrLane11", Dec;
        fec_uncorrectable_block_counter_lane0, set_fec_uncorrectable_block_counter_lane0: u32 = 736, 32, "FECUncorrectableBlockCtrLane0", Dec;
        fec_uncorrectable_block_counter_lane1, set_fec_uncorrectable_block_counter_lane1: u32 = 768, 32, "FECUncorrectableBlockCtrLane1", Dec;
        fec_uncorrectable_block_counter_lane2, set_fec_uncorrectable_block_counter_lane2: u32 = 800, 32, "FECUncorrectableBlockCtrLane2", Dec;
        fec_uncorrectable_block_counter_lane3, set_fec_uncorrectable_block_counter_lane3: u32 = 832, 32, "FECUncorrectableBlockCtrLane3", Dec;
        fec_uncorrectable_block_counter_lane4, set_fec_uncorrectable_block_counter_lane4: u32 = 864, 32, "FECUncorrectableBlockCtrLane4", Dec;
        fec_uncorrectable_block_counter_lane5, set_fec_uncorrectable_block_counter_lane5: u32 = 896, 32, "FECUncorrectableBlockCtrLane5", Dec;
        fec_uncorrectable_block_counter_lane6, set_fec_uncorrectable_block_counter_lane6: u32 = 928, 32, "FECUncorrectableBlockCtrLane6", Dec;
        fec_uncorrectable_block_counter_lane7, set_fec_uncorrectable_block_counter_lane7: u32 = 960, 32, "FECUncorrectableBlockCtrLane7", Dec;
        fec_uncorrectable_block_counter_lane8, set_fec_uncorrectable_block_counter_lane8: u32 = 992, 32, "FECUncorrectableBlockCtrLane8", Dec;
        fec_uncorrectable_block_counter_lane9, set_fec_uncorrectable_block_counter_lane9: u32 = 1024, 32, "FECUncorrectableBlockCtrLane9", Dec;
        fec_uncorrectable_block_counter_lane10, set_fec_uncorrectable_block_counter_lane10: u32 = 1056, 32, "FECUncorrectableBlockCtrLane10", Dec;
        fec_uncorrectable_block_counter_lane11, set_fec_uncorrectable_block_counter_lane11: u32 = 1088, 32, "FECUncorrectableBlockCtrLane11", Dec;
    }
}

attribute! {
    /// What [`PortExtendedSpeedsCounters`] holds while Reed-Solomon error correction is on, as
    /// [`Client::uses_rs_fec`](crate::Client::uses_rs_fec) tells.
    #[doc(alias = "IB_PESC_RSFEC_FIRST_F")]
    #[doc(alias = "mad_dump_port_ext_speeds_counters_rsfec_active")]
    pub struct PortExtendedSpeedsCountersRsFec[152] = PERF, 0x001f {
        port_select, set_port_select: u8 = 8, 8, "PortSelect", Dec;
        counter_select, set_counter_select: u64 = 64, 64, "CounterSelect", Hex;
        sync_header_error_counter, set_sync_header_error_counter: u16 = 128, 16, "SyncHeaderErrorCounter", Dec;
        unknown_block_counter, set_unknown_block_counter: u16 = 144, 16, "UnknownBlockCounter", Dec;
        fec_correctable_symbol_counter_lane0, set_fec_correctable_symbol_counter_lane0: u32 = 352, 32, "FECCorrectableSymbolCtrLane0", Dec;
        fec_correctable_symbol_counter_lane1, set_fec_correctable_symbol_counter_lane1: u32 = 384, 32, "FECCorrectableSymbolCtrLane1", Dec;
        fec_correctable_symbol_counter_lane2, set_fec_correctable_symbol_counter_lane2: u32 = 416, 32, "FECCorrectableSymbolCtrLane2", Dec;
        fec_correctable_symbol_counter_lane3, set_fec_correctable_symbol_counter_lane3: u32 = 448, 32, "FECCorrectableSymbolCtrLane3", Dec;
        fec_correctable_symbol_counter_lane4, set_fec_correctable_symbol_counter_lane4: u32 = 480, 32, "FECCorrectableSymbolCtrLane4", Dec;
        fec_correctable_symbol_counter_lane5, set_fec_correctable_symbol_counter_lane5: u32 = 512, 32, "FECCorrectableSymbolCtrLane5", Dec;
        fec_correctable_symbol_counter_lane6, set_fec_correctable_symbol_counter_lane6: u32 = 544, 32, "FECCorrectableSymbolCtrLane6", Dec;
        fec_correctable_symbol_counter_lane7, set_fec_correctable_symbol_counter_lane7: u32 = 576, 32, "FECCorrectableSymbolCtrLane7", Dec;
        fec_correctable_symbol_counter_lane8, set_fec_correctable_symbol_counter_lane8: u32 = 608, 32, "FECCorrectableSymbolCtrLane8", Dec;
        fec_correctable_symbol_counter_lane9, set_fec_correctable_symbol_counter_lane9: u32 = 640, 32, "FECCorrectableSymbolCtrLane9", Dec;
        fec_correctable_symbol_counter_lane10, set_fec_correctable_symbol_counter_lane10: u32 = 672, 32, "FECCorrectableSymbolCtrLane10", Dec;
        fec_correctable_symbol_counter_lane11, set_fec_correctable_symbol_counter_lane11: u32 = 704, 32, "FECCorrectableSymbolCtrLane11", Dec;
        port_fec_correctable_block_counter, set_port_fec_correctable_block_counter: u32 = 1120, 32, "PortFECCorrectableBlockCtr", Dec;
        port_fec_uncorrectable_block_counter, set_port_fec_uncorrectable_block_counter: u32 = 1152, 32, "PortFECUncorrectableBlockCtr", Dec;
        port_fec_corrected_symbol_counter, set_port_fec_corrected_symbol_counter: u32 = 1184, 32, "PortFECCorrectedSymbolCtr", Dec;
    }
}
