//! The host model as JSON, the same for every tool.

use ib_mad::smp::NodeType;
use ib_umad::Lid;
use serde_json::{Value, json};

use super::{Device, Port};
use crate::output::json::{node_kind, string};

impl Device {
    pub(crate) fn json(&self) -> Value {
        json!({
            "name": self.name,
            "node_kind": self.node_type.and_then(kind),
            "hca_type": self.hca_type,
            "firmware_version": self.firmware_version,
            "hardware_version": self.hardware_version,
            "node_guid": self.node_guid.map(string),
            "system_image_guid": self.system_image_guid.map(string),
            "port_count": self.port_count,
            "ports": self.ports.iter().map(Port::json).collect::<Value>(),
        })
    }
}

/// The kernel also has a type for iWARP adapters, which no InfiniBand node has.
fn kind(node_type: ib_umad::NodeType) -> Option<&'static str> {
    match node_type {
        ib_umad::NodeType::Rnic => Some("iwarp"),
        other => node_kind(NodeType(other.into())),
    }
}

impl Port {
    /// A Down port has no rate or addresses. The kernel makes up lanes and a speed for an
    /// Ethernet port, so only its rate is given.
    fn json(&self) -> Value {
        let linked = self.is_infiniband() && !self.is_down();
        let rate = self.rate.as_ref().filter(|_| !self.is_down());
        let link = rate.filter(|_| linked);
        let assigned =
            |lid: Option<Lid>| lid.filter(|lid| linked && lid.is_unicast()).map(|lid| lid.0);
        json!({
            "port": self.number,
            "state": self.state.map(string),
            "physical_state": self.physical_state.map(string),
            "link_layer": self.link_layer.map(string),
            "rate_gbps": rate.map(|rate| rate.gbps),
            "width": link.and_then(|rate| rate.lanes),
            "speed": link.and_then(|rate| rate.speed_name.as_deref()),
            "fdr10": link.and_then(|rate| rate.fdr10),
            "lid": assigned(self.lid),
            "lmc": assigned(self.lid).and(self.lmc),
            "sm_lid": assigned(self.sm_lid),
            "capability_mask": self.capability_mask,
            "port_guid": self.guid().filter(|guid| guid.0 != 0).map(string),
            "gid": self.gid.filter(|gid| gid.0 != [0; 16]).map(string),
        })
    }
}
