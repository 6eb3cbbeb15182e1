//! The record of a multicast group's member.

use ib_umad::{Gid, Lid};

use super::Query;
use crate::wire::field::{attribute, get_bits, put_bits};

attribute! {
    /// A port's membership of a multicast group (IBA 15.2.5.17). If a request lacks the SA's key,
    /// the SA returns one record for each group instead, with no port.
    ///
    /// The selectors are those of a [`PathRecord`](super::PathRecord).
    #[doc(alias = "ib_member_rec_t", alias = "umad_sa_mcmember_record")]
    pub struct McMemberRecord[52] = SUBN_ADM, 0x0038 {
        mgid, set_mgid: Gid = 0, 128, "MGID", Ipv6 => 1 << 0;
        port_gid, set_port_gid: Gid = 128, 128, "PortGid", Ipv6 => 1 << 1;
        q_key, set_q_key: u32 = 256, 32, "qkey", Hex => 1 << 2;
        mlid, set_mlid: Lid = 288, 16, "mlid", Hex => 1 << 3;
        mtu_selector, set_mtu_selector: u8 = 304, 2, "mtu_selector", Dec => 1 << 4;
        mtu, set_mtu: u8 = 306, 6, "mtu", Dec => 1 << 5;
        tclass, set_tclass: u8 = 312, 8, "TClass", Hex => 1 << 6;
        p_key, set_p_key: u16 = 320, 16, "pkey", Hex => 1 << 7;
        rate_selector, set_rate_selector: u8 = 336, 2, "rate_selector", Dec => 1 << 8;
        rate, set_rate: u8 = 338, 6, "rate", Dec => 1 << 9;
        packet_life_time_selector, set_packet_life_time_selector: u8 = 344, 2, "pkt_life_selector", Dec => 1 << 10;
        packet_life_time, set_packet_life_time: u8 = 346, 6, "pkt_life", Dec => 1 << 11;
        sl, set_sl: u8 = 352, 4, "SL", Dec => 1 << 12;
        flow_label, set_flow_label: u32 = 356, 20, "FlowLabel", Hex => 1 << 13;
        hop_limit, set_hop_limit: u8 = 376, 8, "HopLimit", Dec => 1 << 14;
        scope, set_scope: u8 = 384, 4, "Scope", Hex => 1 << 15;
        /// From bit 0: full member, non-member, send-only non-member, send-only full member.
        join_state, set_join_state: u8 = 388, 4, "JoinState", Hex => 1 << 16;
        /// In a reply, prefer [`is_proxy_join`](Self::is_proxy_join).
        proxy_join, set_proxy_join: bool = 392, 1, "ProxyJoin", Dec => 1 << 17;
    }
}

/// OpenSM on a little-endian host has ProxyJoin at the other end of its byte.
const OPENSM_PROXY_JOIN: usize = McMemberRecord::field("proxy_join").unwrap().offset() + 7;

impl McMemberRecord {
    /// Whether another port joined for this one, by the specification's bit or by OpenSM's.
    pub fn is_proxy_join(&self) -> bool {
        self.proxy_join() || get_bits(&self.0, OPENSM_PROXY_JOIN, 1) != 0
    }
}

impl Query<McMemberRecord> {
    /// As [`set_proxy_join`](Self::set_proxy_join), but so that OpenSM understands it too.
    pub fn set_is_proxy_join(&mut self, proxy: bool) -> &mut Self {
        self.set_proxy_join(proxy).select(0, |record| {
            put_bits(&mut record.0, OPENSM_PROXY_JOIN, 1, proxy.into());
        })
    }
}
