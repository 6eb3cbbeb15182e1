//! What a subnet manager says of itself.

use ib_umad::Guid;

use crate::wire::field::{attribute, wire_enum};

wire_enum! {
    /// The state of a subnet manager.
    pub struct SmState(u8) {
        NOT_ACTIVE = 0, "NotActive";
        DISCOVERING = 1, "Discovering";
        STANDBY = 2, "Standby";
        MASTER = 3, "Master";
    } else "?({})"
}

attribute! {
    /// A subnet manager's identity and state (IBA 14.2.5.13).
    #[doc(alias = "IB_ATTR_SMINFO", alias = "ib_sm_info_t")]
    pub struct SmInfo[21] = SUBN, 0x0020 {
        guid, set_guid: Guid = 0, 64, "SmInfoGuid", Hex;
        sm_key, set_sm_key: u64 = 64, 64, "SmInfoKey", Hex, secret;
        act_count, set_act_count: u32 = 128, 32, "SmActivity", Dec;
        priority, set_priority: u8 = 160, 4, "SmPriority", Dec;
        sm_state, set_sm_state: SmState = 164, 4, "SmState", Dec;
    }
}
