//! The labels that say which port a sample is of, and what is at the other end of its cable.

use std::collections::{HashMap, HashSet};
use std::fmt;

use ib_mad::Guid;
use ib_mad::fabric::{Fabric, Node, Port};
use ib_mad::health::{Endpoint, Place};
use ib_mad::names::NameMap;

use super::page::Labels;
use crate::output::json;

/// One end of a cable, or a whole node.
#[derive(Clone)]
pub(super) struct End {
    pub(super) name: String,
    pub(super) guid: Option<Guid>,
    pub(super) port: Option<u8>,
}

impl Labels {
    pub(super) fn with_peer(self, peer: Option<End>) -> Self {
        let Some(End { name, guid, port }) = peer else {
            return self;
        };
        self.with("peer", name).with_known("peer_guid", guid).with_known("peer_port", port)
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.port.map_or(Ok(()), |port| write!(f, " port {port}"))
    }
}

#[derive(Default)]
pub(super) struct Labeller {
    pub(super) names: NameMap,
    /// The last peer of each port. A link that goes down keeps its labels, so its series go on,
    /// and an alert can say what was there.
    peers: HashMap<(Guid, u8), End>,
}

fn kind(node: Node<'_>) -> &'static str {
    json::node_kind(node.node_type()).unwrap_or("adapter")
}

impl Labeller {
    pub(super) fn new(names: NameMap) -> Self {
        Self { names, ..Self::default() }
    }

    /// Records each port's current peer, and forgets the ports that are no longer in the fabric.
    pub(super) fn remember(&mut self, fabric: &Fabric) {
        let mut earlier = std::mem::take(&mut self.peers);
        let peers = fabric.ports().filter_map(|port| {
            let key = (port.node().guid(), port.number());
            Some((key, port.peer().map(|peer| self.end(peer)).or_else(|| earlier.remove(&key))?))
        });
        self.peers = peers.collect();
    }

    pub(super) fn node(&self, node: Node<'_>) -> Labels {
        Labels::of("node", self.name(node))
            .with("node_guid", node.guid())
            .with("node_type", kind(node))
    }

    /// The wanted ports with their labels. If nodes share a GUID, two ports can get the same
    /// labels; the second is left out, because Prometheus would refuse it.
    pub(super) fn ports<'a>(
        &self,
        fabric: &'a Fabric,
        wanted: impl Fn(&Port<'a>) -> bool,
    ) -> Vec<(Port<'a>, Labels)> {
        let mut seen = HashSet::new();
        let labelled = fabric.ports().filter(wanted).map(|port| {
            let labels = self.node(port.node()).with("port", port.number());
            (port, labels.with_peer(self.peer(port)))
        });
        labelled
            .filter(|(port, labels)| !port.node().shares_guid() || seen.insert(labels.clone()))
            .collect()
    }

    /// The port's peer, or its last known peer if the link is down.
    pub(super) fn peer(&self, port: Port<'_>) -> Option<End> {
        let last = || self.peers.get(&(port.node().guid(), port.number())).cloned();
        port.peer().map(|peer| self.end(peer)).or_else(last)
    }

    /// The ends of a finding's place, named as they are in the series of their ports.
    pub(super) fn ends(&self, place: &Place, fabric: &Fabric) -> (End, Option<End>) {
        let node =
            |end: &Endpoint| fabric.node_by_guid(end.guid?).filter(|node| !node.shares_guid());
        let end = |end: &Endpoint| End {
            name: node(end).map_or_else(|| end.name.trim().to_owned(), |node| self.name(node)),
            guid: end.guid,
            port: end.port,
        };
        let last = || self.peer(node(&place.end)?.port(place.end.port?)?);
        (end(&place.end), place.peer.as_ref().map(end).or_else(last))
    }

    fn end(&self, port: Port<'_>) -> End {
        End {
            name: self.name(port.node()),
            guid: Some(port.node().guid()),
            port: Some(port.number()),
        }
    }

    fn name(&self, node: Node<'_>) -> String {
        self.names.label(node).trim().to_owned()
    }
}
