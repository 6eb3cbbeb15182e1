//! The labels that say which port a sample is of, and what is at the other end of its cable.

use std::collections::{HashMap, HashSet};

use ib_mad::Guid;
use ib_mad::fabric::{Fabric, Node, Port};
use ib_mad::names::NameMap;
use prometheus::proto::LabelPair;

use crate::output::json;

/// One end of a cable.
#[derive(Clone, PartialEq, Eq, Hash)]
struct End {
    name: String,
    guid: Guid,
    port: u8,
}

#[derive(Clone, Default)]
pub(super) struct Labeller {
    pub(super) names: NameMap,
    /// The last peer of each port. A link that goes down keeps its labels, so its series go on,
    /// and an alert can say what was there.
    peers: HashMap<(Guid, u8), End>,
}

pub(super) fn label(name: &str, value: impl ToString) -> LabelPair {
    let mut pair = LabelPair::default();
    pair.set_name(name.to_owned());
    pair.set_value(value.to_string());
    pair
}

pub(super) fn kind(node: Node<'_>) -> &'static str {
    json::node_kind(node.node_type()).unwrap_or("adapter")
}

impl Labeller {
    pub(super) fn new(names: NameMap) -> Self {
        Self { names, ..Self::default() }
    }

    pub(super) fn node(&self, node: Node<'_>) -> Vec<LabelPair> {
        vec![
            label("node", self.name(node)),
            label("node_guid", node.guid()),
            label("node_type", kind(node)),
        ]
    }

    /// The labels of these ports. Of two that nothing tells apart, as nodes with one GUID may have,
    /// the second is left out: Prometheus would refuse it.
    pub(super) fn ports<'a>(
        &mut self,
        fabric: &'a Fabric,
        wanted: impl Fn(&Port<'a>) -> bool,
    ) -> Vec<(Port<'a>, Vec<LabelPair>)> {
        let (earlier, mut seen) = (std::mem::take(&mut self.peers), HashSet::new());
        let mut labelled = Vec::new();
        for port in fabric.ports().filter(wanted) {
            let key = (port.node().guid(), port.number());
            let peer =
                port.peer().map(|peer| self.end(peer)).or_else(|| earlier.get(&key).cloned());
            let mut labels = self.node(port.node());
            labels.push(label("port", port.number()));
            if let Some(peer) = &peer {
                labels.extend([
                    label("peer", &peer.name),
                    label("peer_guid", peer.guid),
                    label("peer_port", peer.port),
                ]);
                self.peers.insert(key, peer.clone());
            }
            if seen.insert((self.end(port), peer)) {
                labelled.push((port, labels));
            }
        }
        labelled
    }

    fn end(&self, port: Port<'_>) -> End {
        End { name: self.name(port.node()), guid: port.node().guid(), port: port.number() }
    }

    fn name(&self, node: Node<'_>) -> String {
        self.names.label(node).trim().to_owned()
    }
}
