//! The worst finding at each node and port.

use std::collections::HashMap;

use ib_mad::fabric::{NodeId, PortId};
use ib_mad::health::{Diagnosis, Kind, Severity};

pub(super) type Mark = (Severity, Kind);

#[derive(Default)]
pub(super) struct Marks {
    nodes: HashMap<NodeId, Mark>,
    ports: HashMap<PortId, Mark>,
}

impl Marks {
    pub(super) fn new(diagnosis: &Diagnosis) -> Self {
        let mut marks = Self::default();
        // The worst come first, so the first mark stays.
        for finding in &diagnosis.findings {
            let mark = (finding.severity, finding.kind);
            for end in finding.places.iter().flat_map(|place| place.ends()) {
                end.node.map(|node| marks.nodes.entry(node).or_insert(mark));
                end.port_id().map(|port| marks.ports.entry(port).or_insert(mark));
            }
        }
        marks
    }

    pub(super) fn node(&self, node: NodeId) -> Option<Mark> {
        self.nodes.get(&node).copied()
    }

    pub(super) fn port(&self, port: PortId) -> Option<Mark> {
        self.ports.get(&port).copied()
    }
}

/// The style sheet's name for a mark.
pub(super) fn class(mark: Option<Mark>) -> &'static str {
    mark.map_or("fine", |(severity, _)| severity.name())
}
