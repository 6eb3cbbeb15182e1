//! The port that each LID of a forwarding table belongs to.

use ib_mad::fabric::Fabric;
use ib_mad::smp::{NodeInfo, NodeType, PortInfo};
use ib_mad::{Guid, Lid};

use crate::context::Context;

/// The port that has a LID.
#[derive(Clone)]
pub(crate) struct Destination {
    pub(super) node_type: NodeType,
    pub(super) node_guid: Guid,
    pub(super) port_guid: Guid,
    pub(super) base_lid: Lid,
    pub(super) lmc: u8,
    pub(super) name: String,
}

impl Destination {
    pub(crate) fn new(node: &NodeInfo, port_guid: Guid, port: &PortInfo, name: &str) -> Self {
        Self {
            node_type: node.node_type(),
            node_guid: node.node_guid(),
            port_guid,
            base_lid: port.lid(),
            lmc: port.lmc(),
            name: name.into(),
        }
    }
}

/// The destination port of each LID.
pub(crate) struct Destinations {
    pub(super) by_lid: Vec<Option<Destination>>,
    /// The text to print for a LID whose port is unknown.
    pub(super) unknown: &'static str,
}

impl Destinations {
    pub(crate) fn new(unknown: &'static str) -> Self {
        Self { by_lid: Vec::new(), unknown }
    }

    /// Adds every end port of a fabric.
    pub(crate) fn with_fabric(mut self, cx: &Context, fabric: &Fabric) -> Self {
        for port in fabric.end_ports().rev() {
            let (node, Some(info)) = (port.node(), port.info()) else {
                continue;
            };
            let name = cx.names.name_of(node);
            for lid in port.lids() {
                self.insert(lid, Destination::new(node.info(), port.guid(), info, &name));
            }
        }
        self
    }

    pub(crate) fn insert(&mut self, lid: Lid, destination: Destination) {
        let index = usize::from(lid.0);
        self.by_lid.resize(self.by_lid.len().max(index + 1), None);
        self.by_lid[index] = Some(destination);
    }
}
