//! Nodes, ports, switches and links.

use ib_mad::Layout;
use ib_mad::field::DumpStyle;
use ib_mad::sa::{LinkRecord, NodeRecord, PortInfoRecord, SwitchInfoRecord};
use ib_mad::smp::SwitchInfo;
use serde_json::{Value, json};

use super::packed;
use crate::output::{json, values};
use crate::tools::saquery::lines::Lines;
use crate::tools::saquery::show::{Record, View};

impl Record for NodeRecord {
    fn text(&self, view: &View, out: &mut Lines) {
        let info = self.node_info();
        out.title("NodeRecord dump");
        out.line("lid", self.lid());
        out.hex("reserved", packed!(self, after NodeRecord.lid, 2));
        out.hex("base_version", info.base_version());
        out.hex("class_version", info.class_version());
        out.line("node_type", info.node_type().name().unwrap_or("UNKNOWN"));
        out.line("num_ports", info.num_ports());
        out.line("sys_guid", info.system_image_guid());
        out.line("node_guid", info.node_guid());
        out.line("port_guid", info.port_guid());
        out.hex("partition_cap", info.partition_cap());
        out.hex("device_id", info.device_id());
        out.hex("revision", info.revision());
        out.line("port_num", info.local_port_num());
        out.hex("vendor_id", info.vendor_id());
        out.line("NodeDescription", view.name(self));
    }

    fn json(&self, view: &View) -> Value {
        let mut value = json::layout(self, view.show_keys);
        value["name"] = view.name(self).into();
        value
    }
}

impl Record for PortInfoRecord {
    fn text(&self, view: &View, out: &mut Lines) {
        out.title("PortInfoRecord dump");
        out.plain("\tRID");
        out.line("EndPortLid", self.lid());
        out.line("PortNum", self.port_num());
        out.lower_hex("Options", self.options());
        out.title("\tPortInfo dump");
        let style = DumpStyle::default().tabs(2).show_keys(view.show_keys);
        self.port_info().dump(style, out.text());
    }

    fn json(&self, view: &View) -> Value {
        json!({
            "lid": self.lid().0,
            "port_num": self.port_num(),
            "options": self.options(),
            "port_info": values::port_info(&self.port_info(), view.show_keys),
        })
    }
}

/// The short form of a port, for `-s`.
pub(crate) fn manager_port(record: &PortInfoRecord, _: &View, out: &mut Lines) {
    let info = record.port_info();
    out.title("PortInfoRecord dump");
    out.line("EndPortLid", record.lid());
    out.line("PortNum", record.port_num());
    out.line("base_lid", info.lid());
    out.line("master_sm_base_lid", info.master_sm_lid());
    out.hex("capability_mask", info.capability_mask().bits());
}

impl Record for SwitchInfoRecord {
    #[rustfmt::skip]
    fn text(&self, _: &View, out: &mut Lines) {
        let info = self.switch_info();
        out.column(40);
        out.title("SwitchInfoRecord dump");
        out.indented("RID");
        out.line("LID", self.lid());
        out.indented("SwitchInfo dump:");
        out.hex("LinearFDBCap", info.linear_fdb_cap());
        out.hex("RandomFDBCap", info.random_fdb_cap());
        out.hex("MulticastFDBCap", info.multicast_fdb_cap());
        out.hex("LinearFDBTop", info.linear_fdb_top().0);
        out.line("DefaultPort", info.default_port());
        out.line("DefaultMulticastPrimaryPort", info.default_multicast_primary_port());
        out.line("DefaultMulticastNotPrimaryPort", info.default_multicast_not_primary_port());
        out.hex("LifeTimeValue/PortStateChange/OpSL2VL", packed!(&info, SwitchInfo.life_time_value, 1));
        out.hex("LIDsPerPort", info.lids_per_port());
        out.hex("PartitionEnforcementCap", info.partition_enforcement_cap());
        out.hex("flags", packed!(&info, SwitchInfo.inbound_enforcement_cap, 1));
    }
}

impl Record for LinkRecord {
    fn text(&self, _: &View, out: &mut Lines) {
        out.column(27);
        out.title("LinkRecord dump");
        out.line("FromLID", self.from_lid());
        out.line("FromPort", self.from_port());
        out.line("ToPort", self.to_port());
        out.line("ToLID", self.to_lid());
    }
}
