//! The record of a path between two ports.

use ib_umad::{Gid, Lid};

use crate::wire::field::attribute;

attribute! {
    /// What a sender needs to reach a port (IBA 15.2.5.16).
    ///
    /// In a query, a selector says how the value is compared: 0 means greater than, 1 less than, 2
    /// equal to, and 3 the best available.
    #[doc(alias = "ib_path_rec_t")]
    pub struct PathRecord[64] = SUBN_ADM, 0x0035 {
        service_id, set_service_id: u64 = 0, 64, "service_id", Hex => 0b11;
        dgid, set_dgid: Gid = 64, 128, "dgid", Ipv6 => 1 << 2;
        sgid, set_sgid: Gid = 192, 128, "sgid", Ipv6 => 1 << 3;
        dlid, set_dlid: Lid = 320, 16, "dlid", Dec => 1 << 4;
        slid, set_slid: Lid = 336, 16, "slid", Dec => 1 << 5;
        raw_traffic, set_raw_traffic: bool = 352, 1, "raw_traffic", Dec => 1 << 6;
        flow_label, set_flow_label: u32 = 356, 20, "flow_label", Hex => 1 << 8;
        hop_limit, set_hop_limit: u8 = 376, 8, "hop_limit", Dec => 1 << 9;
        tclass, set_tclass: u8 = 384, 8, "tclass", Hex => 1 << 10;
        reversible, set_reversible: bool = 392, 1, "reversible", Dec => 1 << 11;
        num_path, set_num_path: u8 = 393, 7, "num_path", Dec => 1 << 12;
        p_key, set_p_key: u16 = 400, 16, "pkey", Hex => 1 << 13;
        qos_class, set_qos_class: u16 = 416, 12, "qos_class", Hex => 1 << 14;
        sl, set_sl: u8 = 428, 4, "sl", Dec => 1 << 15;
        mtu_selector, set_mtu_selector: u8 = 432, 2, "mtu_selector", Dec => 1 << 16;
        mtu, set_mtu: u8 = 434, 6, "mtu", Dec => 1 << 17;
        rate_selector, set_rate_selector: u8 = 440, 2, "rate_selector", Dec => 1 << 18;
        rate, set_rate: u8 = 442, 6, "rate", Dec => 1 << 19;
        packet_life_time_selector, set_packet_life_time_selector: u8 = 448, 2, "pkt_life_selector", Dec => 1 << 20;
        packet_life_time, set_packet_life_time: u8 = 450, 6, "pkt_life", Dec => 1 << 21;
        preference, set_preference: u8 = 456, 8, "preference", Dec => 1 << 22;
    }
}
