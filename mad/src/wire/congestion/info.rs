//! What a congestion control agent says of itself.

use crate::wire::field::attribute;

attribute! {
    /// What the agent supports.
    #[doc(alias = "ib_cong_info_t", alias = "mad_dump_cc_congestioninfo")]
    pub struct CongestionInfo[4] = CONGESTION, 0x0011 {
        congestion_info, set_congestion_info: u16 = 0, 16, "CongestionInfo", Hex;
        /// How many blocks its [`CongestionControlTable`](super::CongestionControlTable) can have.
        control_table_cap, set_control_table_cap: u8 = 16, 8, "ControlTableCap", Dec;
    }
}

attribute! {
    /// The key that guards the agent.
    #[doc(alias = "ib_cong_key_info_t", alias = "mad_dump_cc_congestionkeyinfo")]
    pub struct CongestionKeyInfo[16] = CONGESTION, 0x0012 {
        cc_key, set_cc_key: u64 = 0, 64, "CC_Key", Hex, secret;
        protect_bit, set_protect_bit: bool = 64, 1, "CC_KeyProtectBit", Dec;
        /// In seconds.
        lease_period, set_lease_period: u16 = 80, 16, "CC_KeyLeasePeriod", Dec;
        /// A Set of 0 clears the count, and any other value leaves it alone.
        violations, set_violations: u16 = 96, 16, "CC_KeyViolations", Dec;
    }
}

attribute! {
    /// The clock by which the agent's log is kept.
    #[doc(alias = "ib_time_stamp_t", alias = "mad_dump_cc_timestamp")]
    pub struct Timestamp[4] = CONGESTION, 0x0018 {
        timestamp, set_timestamp: u32 = 0, 32, "Timestamp", Dec;
    }
}
