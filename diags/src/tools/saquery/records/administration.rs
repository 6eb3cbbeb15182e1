//! The SA itself, subnet managers, paths, services and subscriptions.

use ib_mad::field::{Field, HIDDEN};
use ib_mad::sa::{InformInfoRecord, PathRecord, ServiceRecord, SmInfoRecord};
use ib_mad::{ClassPortInfo, Guid, Layout};
use serde_json::{Value, json};

use super::packed;
use crate::output::json;
use crate::text;
use crate::tools::saquery::lines::Lines;
use crate::tools::saquery::show::{Record, View};

impl Record for ClassPortInfo {
    #[rustfmt::skip]
    fn text(&self, _: &View, out: &mut Lines) {
        out.column(25);
        out.title("SA ClassPortInfo");
        out.line("Base version", self.base_version());
        out.line("Class version", self.class_version());
        out.padded_hex("Capability mask", self.capability_mask(), 4);
        out.padded_hex("Capability mask 2", self.capability_mask2(), 8);
        out.padded_hex("Response time value", self.resp_time_value(), 2);
        out.line("Redirect GID", self.redirect_gid());
        out.padded_hex("Redirect TC/SL/FL", packed!(self, ClassPortInfo.redirect_tc, 4), 8);
        out.line("Redirect LID", self.redirect_lid());
        out.padded_hex("Redirect PKey", self.redirect_p_key(), 4);
        out.padded_hex("Redirect QP", packed!(self, after ClassPortInfo.redirect_p_key, 4), 8);
        out.padded_hex("Redirect QKey", self.redirect_q_key(), 8);
        out.line("Trap GID", self.trap_gid());
        out.padded_hex("Trap TC/SL/FL", packed!(self, ClassPortInfo.trap_tc, 4), 8);
        out.line("Trap LID", self.trap_lid());
        out.padded_hex("Trap PKey", self.trap_p_key(), 4);
        out.padded_hex("Trap HL/QP", packed!(self, ClassPortInfo.trap_hl, 4), 8);
        out.padded_hex("Trap QKey", self.trap_q_key(), 8);
    }
}

impl Record for SmInfoRecord {
    fn text(&self, view: &View, out: &mut Lines) {
        let info = self.sm_info();
        out.column(22);
        out.title("SMInfoRecord dump");
        out.indented("RID");
        out.line("LID", self.lid());
        out.indented("SMInfo dump:");
        out.line("GUID", info.guid());
        // The C tool always prints it. A key of zero is no secret, so that line stays the same.
        match view.show_keys || info.sm_key() == 0 {
            true => out.line("SM_Key", Guid(info.sm_key())),
            false => out.line("SM_Key", HIDDEN),
        }
        out.line("ActCount", info.act_count());
        out.line("Priority", info.priority());
        out.line("SMState", info.sm_state().0);
    }
}

impl Record for PathRecord {
    fn text(&self, _: &View, out: &mut Lines) {
        out.title("PathRecord dump");
        out.line("service_id", Guid(self.service_id()));
        out.line("dgid", self.dgid());
        out.line("sgid", self.sgid());
        out.line("dlid", self.dlid());
        out.line("slid", self.slid());
        out.hex("hop_flow_raw", packed!(self, PathRecord.raw_traffic, 4));
        out.hex("tclass", self.tclass());
        out.hex("num_path_revers", packed!(self, PathRecord.reversible, 1));
        out.hex("pkey", self.p_key());
        out.hex("qos_class", self.qos_class());
        out.hex("sl", self.sl());
        out.hex("mtu", packed!(self, PathRecord.mtu, 1));
        out.hex("rate", packed!(self, PathRecord.rate, 1));
        out.hex("pkt_life", packed!(self, PathRecord.packet_life_time, 1));
        out.hex("preference", self.preference());
        out.padded_hex("resv2", packed!(self, after PathRecord.preference, 6), 12);
    }
}

impl Record for ServiceRecord {
    fn text(&self, view: &View, out: &mut Lines) {
        const KEY: &Field = ServiceRecord::field("service_key").unwrap();
        out.title("ServiceRecord dump");
        out.line("ServiceID", Guid(self.service_id()));
        out.line("ServiceGID", self.service_gid());
        out.hex("ServiceP_Key", self.service_p_key());
        out.hex("ServiceLease", self.service_lease());
        match view.show_keys {
            true => out.line("ServiceKey", format!("0x{}", KEY.text(self.as_bytes()))),
            false => out.line("ServiceKey", HIDDEN),
        }
        out.line("ServiceName", text::plain(&text::until_nul(&self.service_name())));
        service_data(self.service_data8(), out);
        service_data(self.service_data16(), out);
        service_data(self.service_data32(), out);
        for (number, entry) in (1..).zip(self.service_data64()) {
            out.line(&format!("ServiceData64.{number}"), Guid(entry));
        }
    }

    fn json(&self, view: &View) -> Value {
        let mut value = json::layout(self, view.show_keys);
        value["service_data"] = json!({
            "data8": self.service_data8(),
            "data16": self.service_data16(),
            "data32": self.service_data32(),
            "data64": self.service_data64().map(|entry| json::string(Guid(entry))),
        });
        value
    }
}

fn service_data<T: Into<u64>>(entries: impl IntoIterator<Item = T>, out: &mut Lines) {
    for (number, entry) in (1..).zip(entries) {
        out.hex(&format!("ServiceData{}.{number}", size_of::<T>() * 8), entry);
    }
}

impl Record for InformInfoRecord {
    fn text(&self, view: &View, out: &mut Lines) {
        let info = self.inform_info();
        let is_generic = info.is_generic() != 0;
        out.title("InformInfoRecord dump");
        out.indented("RID");
        out.line("SubscriberGID", self.subscriber_gid());
        out.hex("SubscriberEnum", self.subscriber_enum());
        out.indented("InformInfo dump:");
        out.line("gid", info.gid());
        out.line("lid_range_begin", info.lid_range_begin());
        out.line("lid_range_end", info.lid_range_end());
        out.hex("is_generic", info.is_generic());
        out.hex("subscribe", info.subscribe());
        out.hex("trap_type", info.trap_type());
        match is_generic {
            true => out.line("trap_num", info.trap_number()),
            false => out.hex("dev_id", info.trap_number()),
        }
        match view.show_keys {
            true => out.padded_hex("qpn", info.qpn(), 6),
            false => out.line("qpn", HIDDEN),
        }
        out.hex("resp_time_val", info.resp_time_value());
        let producer = if is_generic { "node_type" } else { "vendor_id" };
        out.padded_hex(producer, info.producer_type(), 6);
    }
}
