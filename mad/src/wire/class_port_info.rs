//! The attribute with which every general service describes itself.

use ib_umad::{Gid, Lid};

use crate::wire::field::attribute;

attribute! {
    /// What an agent supports, and where it redirects requests to (IBA 13.4.8.1). This attribute is
    /// not tied to one class, so read it with
    /// [`Request::class_port_info`](crate::Request::class_port_info).
    #[doc(alias = "ib_class_port_info_t", alias = "mad_dump_classportinfo")]
    pub struct ClassPortInfo[72] {
        base_version, set_base_version: u8 = 0, 8, "BaseVersion", Dec;
        class_version, set_class_version: u8 = 8, 8, "ClassVersion", Dec;
        capability_mask, set_capability_mask: u16 = 16, 16, "CapabilityMask", Hex;
        capability_mask2, set_capability_mask2: u32 = 32, 27, "CapabilityMask2", Hex;
        resp_time_value, set_resp_time_value: u8 = 59, 5, "RespTimeVal", Dec;
        redirect_gid, set_redirect_gid: Gid = 64, 128, "RedirectGID", Ipv6;
        redirect_tc, set_redirect_tc: u8 = 192, 8, "RedirectTC", Hex;
        redirect_sl, set_redirect_sl: u8 = 200, 4, "RedirectSL", Dec;
        redirect_fl, set_redirect_fl: u32 = 204, 20, "RedirectFL", Hex;
        redirect_lid, set_redirect_lid: Lid = 224, 16, "RedirectLID", Dec;
        redirect_p_key, set_redirect_p_key: u16 = 240, 16, "RedirectPKey", Hex;
        redirect_qp, set_redirect_qp: u32 = 264, 24, "RedirectQP", Hex;
        redirect_q_key, set_redirect_q_key: u32 = 288, 32, "RedirectQKey", Hex;
        trap_gid, set_trap_gid: Gid = 320, 128, "TrapGID", Ipv6;
        trap_tc, set_trap_tc: u8 = 448, 8, "TrapTC", Hex;
        trap_sl, set_trap_sl: u8 = 456, 4, "TrapSL", Dec;
        trap_fl, set_trap_fl: u32 = 460, 20, "TrapFL", Hex;
        trap_lid, set_trap_lid: Lid = 480, 16, "TrapLID", Dec;
        trap_p_key, set_trap_p_key: u16 = 496, 16, "TrapPKey", Hex;
        trap_hl, set_trap_hl: u8 = 512, 8, "TrapHL", Dec;
        trap_qp, set_trap_qp: u32 = 520, 24, "TrapQP", Hex;
        trap_q_key, set_trap_q_key: u32 = 544, 32, "TrapQKey", Hex;
    }
}

impl ClassPortInfo {
    /// Its AttributeID, in every class.
    pub const ID: u16 = 0x0001;
}
