//! Multicast groups and their members.

use ib_mad::Gid;
use ib_mad::sa::McMemberRecord;
use serde_json::Value;

use super::packed;
use crate::output::json;
use crate::tools::saquery::lines::Lines;
use crate::tools::saquery::show::{Record, View};

impl Record for McMemberRecord {
    #[rustfmt::skip]
    fn text(&self, _: &View, out: &mut Lines) {
        out.title("MCMember Record dump");
        out.line("MGID", self.mgid());
        out.line("PortGid", self.port_gid());
        out.lower_hex("qkey", self.q_key());
        out.lower_hex("mlid", self.mlid().0);
        out.lower_hex("mtu", packed!(self, McMemberRecord.mtu, 1));
        out.lower_hex("TClass", self.tclass());
        out.lower_hex("pkey", self.p_key());
        out.lower_hex("rate", packed!(self, McMemberRecord.rate, 1));
        out.lower_hex("pkt_life", packed!(self, McMemberRecord.packet_life_time, 1));
        out.lower_hex("SL", self.sl());
        out.lower_hex("FlowLabel", self.flow_label());
        out.lower_hex("HopLimit", self.hop_limit());
        out.lower_hex("Scope", self.scope());
        out.lower_hex("JoinState", self.join_state());
        out.lower_hex("ProxyJoin", self.is_proxy_join());
    }

    /// A record with no port stands for a group, whose members the SA has withheld.
    fn json(&self, view: &View) -> Value {
        let mut value = json::layout(self, view.show_keys);
        value["proxy_join"] = self.is_proxy_join().into();
        if self.port_gid() == Gid::default() {
            for key in ["port_gid", "join_state", "proxy_join"] {
                value[key].take();
            }
        }
        value
    }
}

/// The form for `-g`.
pub(crate) fn group(record: &McMemberRecord, _: &View, out: &mut Lines) {
    out.title("MCMemberRecord group dump");
    out.line("MGID", record.mgid());
    out.hex("Mlid", record.mlid().0);
    out.hex("Mtu", packed!(record, McMemberRecord.mtu, 1));
    out.hex("pkey", record.p_key());
    out.hex("Rate", packed!(record, McMemberRecord.rate, 1));
    out.hex("SL", record.sl());
}

/// The form for `-m`.
pub(crate) fn member(record: &McMemberRecord, name: &str, out: &mut Lines) {
    out.title("MCMemberRecord member dump");
    out.line("MGID", record.mgid());
    out.hex("Mlid", record.mlid().0);
    out.line("PortGid", record.port_gid());
    out.hex("ScopeState", packed!(record, McMemberRecord.scope, 1));
    out.hex("ProxyJoin", record.is_proxy_join());
    out.line("NodeDescription", name);
}
