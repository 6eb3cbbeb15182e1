//! The log of congestion events. It starts right after the CC_Key, at a lower offset than other
//! attributes.

use ib_umad::Lid;

use crate::wire::field::attribute;

attribute! {
    /// The latest events, in a form that depends on the kind of node.
    #[doc(alias = "ib_cong_log_t", alias = "mad_dump_cc_congestionlog")]
    pub struct CongestionLog[220] = CONGESTION, 0x0013, data_offset = 32 {
        log_type, set_log_type: u8 = 0, 8, "LogType", Dec;
        congestion_flags, set_congestion_flags: u8 = 8, 8, "CongestionFlags", Hex;
    }
}

impl CongestionLog {
    /// The log, if it is a switch's.
    pub fn of_switch(&self) -> Option<SwitchCongestionLog> {
        (self.log_type() == 1).then(|| self.0.into())
    }

    /// The log, if it is an adapter's.
    pub fn of_adapter(&self) -> Option<CaCongestionLog> {
        (self.log_type() == 2).then(|| self.0.into())
    }
}

attribute! {
    /// A switch's [`CongestionLog`].
    #[doc(alias = "mad_dump_cc_congestionlogswitch")]
    pub struct SwitchCongestionLog[220] {
        log_type, set_log_type: u8 = 0, 8, "LogType", Dec;
        congestion_flags, set_congestion_flags: u8 = 8, 8, "CongestionFlags", Hex;
        log_events_counter, set_log_events_counter: u16 = 16, 16, "LogEventsCounter", Dec;
        current_timestamp, set_current_timestamp: u32 = 32, 32, "CurrentTimeStamp", Dec;
        /// One big-endian number, with a bit for each port.
        port_map, set_port_map: [u8; 32] = 64, 256, "PortMap", Bytes;
        /// An unused one is all zeros.
        events, set_events: [SwitchLogEvent; 15] = 320, 1440, "Event", Nested(SwitchLogEvent::FIELDS);
    }
}

attribute! {
    /// A packet that a switch marked.
    #[doc(alias = "ib_cong_log_event_sw_t", alias = "mad_dump_cc_congestionlogentryswitch")]
    pub struct SwitchLogEvent[12] {
        slid, set_slid: Lid = 0, 16, "SLID", Dec;
        dlid, set_dlid: Lid = 16, 16, "DLID", Dec;
        sl, set_sl: u8 = 32, 4, "SL", Dec;
        timestamp, set_timestamp: u32 = 64, 32, "Timestamp", Dec;
    }
}

attribute! {
    /// An adapter's [`CongestionLog`], as libibmad lays it out: the timestamp is aligned to a word,
    /// and there are as many events as then fit a MAD.
    #[doc(alias = "mad_dump_cc_congestionlogca")]
    pub struct CaCongestionLog[220] {
        log_type, set_log_type: u8 = 0, 8, "LogType", Dec;
        congestion_flags, set_congestion_flags: u8 = 8, 8, "CongestionFlags", Hex;
        threshold_event_counter, set_threshold_event_counter: u16 = 16, 16, "ThresholdEventCounter", Dec;
        threshold_event_map, set_threshold_event_map: u16 = 32, 16, "ThresholdCongestionEventMap", Hex;
        current_timestamp, set_current_timestamp: u32 = 64, 32, "CurrentTimeStamp", Dec;
        /// An unused one is all zeros.
        events, set_events: [CaLogEvent; 13] = 96, 1664, "Event", Nested(CaLogEvent::FIELDS);
    }
}

attribute! {
    /// A flow that reached an adapter's trigger threshold.
    #[doc(alias = "ib_cong_log_event_ca_t", alias = "mad_dump_cc_congestionlogentryca")]
    pub struct CaLogEvent[16] {
        local_qp, set_local_qp: u32 = 0, 24, "Local_QP_CN_Entry", Dec;
        sl, set_sl: u8 = 24, 4, "SL_CN_Entry", Dec;
        service_type, set_service_type: u8 = 28, 4, "Service_Type_CN_Entry", Hex;
        remote_qp, set_remote_qp: u32 = 32, 24, "Remote_QP_Number_CN_Entry", Dec;
        local_lid, set_local_lid: Lid = 64, 16, "Local_LID_CN", Dec;
        remote_lid, set_remote_lid: Lid = 80, 16, "Remote_LID_CN_Entry", Dec;
        timestamp, set_timestamp: u32 = 96, 32, "Timestamp_CN_Entry", Dec;
    }
}
