//! Decides whether the node that answered a probe is known, new, or giving an invalid answer.

use std::collections::VecDeque;

use ib_umad::Guid;

use super::compare::Outcome;
use super::{Discovery, Read};
use crate::requests::error::{Cause, Failure};
use crate::requests::request::Request;
use crate::subnet::fabric::{FaultKind, NodeId, PortId};
use crate::wire::route::Route;
use crate::wire::smp::NodeInfo;

/// The most switches with one GUID that are told apart. Each adds requests for every link to them.
const MAX_NAMESAKES: usize = 16;

/// A node seen through a port.
#[derive(Debug)]
pub(super) struct Sighting {
    pub(super) from: PortId,
    pub(super) info: NodeInfo,
    /// The node's port at the other end of the cable.
    pub(super) number: u8,
    /// How many of the known nodes with its GUID it has been compared with.
    compared: usize,
    /// A comparison with one of those nodes was inconclusive.
    is_doubtful: bool,
}

impl Discovery {
    /// Takes the NodeInfo of the first node.
    pub(super) fn start(&mut self, info: NodeInfo) -> Result<PortId, Failure> {
        if !info.has_port(info.local_port_num()) {
            return Err(
                self.no_start("the node says that it was reached by a port that it does not have")
            );
        }
        let port = self.add_node(info, Some(self.scan.from), 0).port(info.local_port_num());
        self.add_port(port, &info);
        Ok(port)
    }

    pub(super) fn no_start(&self, reason: &'static str) -> Failure {
        Failure::new(&Request::get::<NodeInfo>(self.scan.from, 0), Cause::Invalid(reason))
    }

    pub(super) fn probed(&mut self, from: PortId, answer: Result<NodeInfo, Failure>) {
        let info = match answer {
            Ok(info) => info,
            Err(failure) => return self.unanswered(from, &failure),
        };
        let number = self.last_hop_to_adapter(from.node).unwrap_or(info.local_port_num());
        if number == 0 || !info.has_port(number) {
            let (guid, ports) = (info.node_guid(), info.num_ports());
            let detail =
                format!("the node beyond, {guid}, says this is its port {number} of {ports}");
            return self.fault(from.node, Some(from.number), FaultKind::BadPeer, detail);
        }
        self.identify(Sighting { from, info, number, compared: 0, is_doubtful: false });
    }

    /// The port by which the route to a remote adapter leaves its neighbour. A probe from such an
    /// adapter goes one hop back, so it arrives by another port than this.
    pub(super) fn last_hop_to_adapter(&self, node: NodeId) -> Option<u8> {
        let node = &self.graph.store[node];
        match node.route.filter(|_| !node.info.is_switch())? {
            Route::Directed(path) | Route::Combined { path, .. } => path.ports().last().copied(),
            Route::Lid(_) => None,
        }
    }

    pub(super) fn guid(&self, node: NodeId) -> Guid {
        self.graph.store[node].info.node_guid()
    }

    pub(super) fn namesakes(&self, info: &NodeInfo) -> &[NodeId] {
        self.graph.by_guid.get(&info.node_guid()).map_or(&[], Vec::as_slice)
    }

    fn is_same_model(&self, node: NodeId, sighting: &Sighting) -> bool {
        let model = |info: &NodeInfo| (info.node_type(), info.num_ports(), info.device_id());
        model(&self.graph.store[node].info) == model(&sighting.info)
    }

    /// Whether `port` could take a new cable: it has no known peer and is not known to be down.
    pub(super) fn is_free_and_up(&self, port: PortId) -> bool {
        let data = self.graph.store.port(port);
        data.is_none_or(|data| {
            data.peer.is_none() && data.info.is_none_or(|info| info.is_link_up())
        })
    }

    fn identify(&mut self, mut sighting: Sighting) {
        let (is_switch, guid) = (sighting.info.is_switch(), sighting.info.node_guid());
        // A probe from the other end may have come first.
        if let Some(peer) = self.graph.store.peer(sighting.from) {
            if (self.guid(peer.node), peer.number) != (guid, sighting.number) {
                self.contradict(sighting.from);
            }
            return;
        }
        let namesakes = self.namesakes(&sighting.info);
        let count = namesakes.len();
        // A cloned image can give thousands of adapters one GUID, so only the last is considered.
        let first = sighting.compared.max(if is_switch { 0 } else { count.saturating_sub(1) });
        let Some(index) =
            (first..count).find(|&index| self.is_same_model(namesakes[index], &sighting))
        else {
            return self.add_sighted(&sighting);
        };
        let known = namesakes[index];
        sighting.compared = index + 1;
        match (is_switch, self.is_free_and_up(known.port(sighting.number))) {
            (true, _) if self.careful => self.compare(sighting, known),
            (_, true) => self.link(known, &sighting),
            (true, false) => self.must_restart = true,
            (false, false) if count > 1 => self.add_sighted(&sighting),
            (false, false) => self.compare(sighting, known),
        }
    }

    /// Takes the outcome of a comparison. Other answers may have taken either port meanwhile.
    pub(super) fn settle(&mut self, mut sighting: Sighting, known: NodeId, outcome: Outcome) {
        let is_free = |port| self.graph.store.peer(port).is_none();
        match outcome {
            Outcome::Same if !is_free(sighting.from) => {}
            Outcome::Same if is_free(known.port(sighting.number)) => {
                return self.link(known, &sighting);
            }
            Outcome::Same => return self.compare(sighting, known),
            Outcome::Different => {}
            Outcome::Doubtful => sighting.is_doubtful = true,
        }
        self.identify(sighting);
    }

    /// Records that `port` was seen with two different peers.
    fn contradict(&mut self, port: PortId) {
        self.must_restart = !self.careful;
        let detail = "the link led to two different ports during the discovery".into();
        self.fault(port.node, Some(port.number), FaultKind::Unstable, detail);
    }

    /// Adds a node that was not found to be a known one, if it is sure to be new.
    fn add_sighted(&mut self, sighting: &Sighting) {
        let (from, guid) = (sighting.from, sighting.info.node_guid());
        let switches =
            if sighting.info.is_switch() { self.namesakes(&sighting.info).len() } else { 0 };
        if !self.careful && (sighting.is_doubtful || switches > 0) {
            self.must_restart = true;
        } else if switches >= MAX_NAMESAKES {
            let detail = format!(
                "the switch beyond is left out: {MAX_NAMESAKES} others have its GUID, {guid}"
            );
            self.fault(from.node, Some(from.number), FaultKind::DuplicateGuid, detail);
        } else if sighting.is_doubtful {
            let detail = format!(
                "the link to {guid} could not be confirmed: a link changed during the discovery, \
                 or two nodes have that GUID"
            );
            self.doubt(from, detail);
        } else if !self.is_full() {
            let store = &self.graph.store;
            let route = store.route_beyond(from, self.scan.source);
            let node = self.add_node(sighting.info, route, store[from.node].depth + 1);
            self.link(node, sighting);
        }
    }

    fn add_node(&mut self, info: NodeInfo, route: Option<Route>, depth: u32) -> NodeId {
        let graph = &mut self.graph;
        let node = graph.store.add_node(info);
        (graph.store[node].route, graph.store[node].depth) = (route, depth);
        graph.ports += graph.store[node].ports.len();
        graph.by_guid.entry(info.node_guid()).or_insert_with(|| Vec::with_capacity(1)).push(node);
        match info.is_switch() {
            true => graph.switch_reads.push_back((node, Read::Port(0))),
            false => graph.reads.push_back((node, Read::Description)),
        }
        node
    }

    /// Adds the port of an adapter or router. A switch has all of its own from the start.
    fn add_port(&mut self, port: PortId, info: &NodeInfo) {
        if self.graph.store.port(port).is_none() {
            self.graph.store.add_port(port, info.port_guid());
            self.graph.ports += 1;
            self.graph.reads.push_back((port.node, Read::Port(port.number)));
        }
    }

    fn link(&mut self, node: NodeId, sighting: &Sighting) {
        let (near, far) = (sighting.from, node.port(sighting.number));
        self.add_port(far, &sighting.info);
        self.graph.store.connect(near, far);
        for (here, there) in [(near, far), (far, near)] {
            if self.graph.store[here.node].info.is_switch() {
                let beyond =
                    Some(there.node).filter(|&node| self.graph.store[node].info.is_switch());
                self.graph.frontier.mark_explored(here, beyond);
                self.shorten_routes(here);
            }
        }
    }

    /// If `port` gives a shorter route to its peer switch, updates the routes of that switch and of
    /// those behind it. Links that were beyond the hop limit may then come within reach.
    fn shorten_routes(&mut self, port: PortId) {
        let mut ways = VecDeque::from([port]);
        while let Some(way) = ways.pop_front() {
            let (store, depth) = (&self.graph.store, self.graph.store[way.node].depth + 1);
            let is_shorter =
                |node: &NodeId| store[*node].info.is_switch() && store[*node].depth > depth;
            let Some(node) = store.peer(way).map(|peer| peer.node).filter(is_shorter) else {
                continue;
            };
            let Some(route) = store.route_beyond(way, self.scan.source) else {
                continue;
            };
            let was_too_far = self.route_beyond(node.port(1)).is_none();
            (self.graph.store[node].route, self.graph.store[node].depth) = (Some(route), depth);
            for port in
                (1..=self.graph.store[node].info.num_ports()).map(|number| node.port(number))
            {
                ways.push_back(port);
                if was_too_far && self.is_unexplored(port) {
                    self.graph.frontier.add(port);
                }
            }
        }
    }
}
