//! Deciding whether the node that answered a probe is a known one, a new one, or a lie.

use super::{Discovery, Purpose, Read};
use crate::fabric::{FaultKind, NodeId, PortId};
use crate::smp::NodeInfo;
use crate::{Cause, Failure, Request, Route};

/// The most switches with one GUID that are told apart. Each makes every link to them dearer.
const MAX_NAMESAKES: usize = 16;

/// A node seen through a port.
#[derive(Debug)]
pub(super) struct Sighting {
    from: PortId,
    info: NodeInfo,
    /// The node's port at the other end of the cable.
    number: u8,
    /// How many of the known nodes with its GUID it is not.
    ruled_out: usize,
}

impl Discovery {
    /// Takes the NodeInfo of the first node.
    pub(super) fn start(&mut self, info: NodeInfo) -> Result<PortId, Failure> {
        if !info.has_port(info.local_port_num()) {
            return Err(self.no_start("the node says that it was reached by a port that it lacks"));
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
            Err(failure) => {
                let detail =
                    format!("the node beyond is unknown: {}", failure.without_destination());
                return self.fault(from.node, Some(from.number), FaultKind::SilentPeer, detail);
            }
        };
        // From a remote adapter the probe went one hop back, so it arrived by another port.
        let source = &self.graph.store[from.node];
        let last_hop = match source.route.filter(|_| !source.info.is_switch()) {
            Some(Route::Directed(path) | Route::Combined { path, .. }) => {
                path.ports().last().copied()
            }
            _ => None,
        };
        let number = last_hop.unwrap_or(info.local_port_num());
        if number == 0 || !info.has_port(number) {
            let (guid, ports) = (info.node_guid(), info.num_ports());
            let detail =
                format!("the node beyond, {guid}, says this is its port {number} of {ports}");
            return self.fault(from.node, Some(from.number), FaultKind::BadPeer, detail);
        }
        self.identify(Sighting { from, info, number, ruled_out: 0 });
    }

    fn namesakes(&self, info: &NodeInfo) -> &[NodeId] {
        self.graph.by_guid.get(&info.node_guid()).map_or(&[], Vec::as_slice)
    }

    /// Whether nothing that is known of `node` says that it is not the one sighted.
    fn could_be(&self, node: NodeId, sighting: &Sighting) -> bool {
        let known = &self.graph.store[node];
        let identity = |info: &NodeInfo| (info.node_type(), info.num_ports(), info.device_id());
        let port = known.port(sighting.number);
        identity(&known.info) == identity(&sighting.info)
            && port.is_none_or(|port| port.peer.is_none())
            && (self.careful
                || port.and_then(|port| port.info).is_none_or(|info| info.is_link_up()))
    }

    fn identify(&mut self, mut sighting: Sighting) {
        let is_switch = sighting.info.is_switch();
        // A probe from the other end may have come first.
        if let Some(peer) = self.graph.store.peer(sighting.from) {
            let agrees = self.graph.store[peer.node].info.node_guid() == sighting.info.node_guid()
                && peer.number == sighting.number;
            self.muddled = !agrees && !self.careful;
            return;
        }
        let namesakes = self.namesakes(&sighting.info);
        // Adapters cannot be asked to confirm, and a cloned image can give thousands one GUID.
        let first = if is_switch { sighting.ruled_out } else { namesakes.len().saturating_sub(1) };
        let found =
            (first..namesakes.len()).find(|&index| self.could_be(namesakes[index], &sighting));
        match found {
            Some(index) if is_switch && self.careful => {
                sighting.ruled_out = index;
                self.graph.confirmations.push_back(Box::new(sighting));
            }
            Some(index) => self.link(namesakes[index], &sighting),
            None if is_switch && !namesakes.is_empty() && !self.careful => self.muddled = true,
            None if is_switch && namesakes.len() >= MAX_NAMESAKES => {
                let guid = sighting.info.node_guid();
                let detail = format!(
                    "the switch beyond is left out: {MAX_NAMESAKES} others have its GUID, {guid}"
                );
                self.fault(
                    sighting.from.node,
                    Some(sighting.from.number),
                    FaultKind::DuplicateGuid,
                    detail,
                );
            }
            None if self.is_full() => {}
            None => {
                let (store, from) = (&self.graph.store, sighting.from);
                let (route, depth) =
                    (store.route_beyond(from, self.scan.source), store[from.node].depth + 1);
                let node = self.add_node(sighting.info, route, depth);
                self.link(node, &sighting);
            }
        }
    }

    /// The known port that a sighting is about to be checked against.
    fn candidate(&self, sighting: &Sighting) -> PortId {
        self.namesakes(&sighting.info)[sighting.ruled_out].port(sighting.number)
    }

    /// Looks back through the candidate's port: the right one sees the port that the probe left by.
    pub(super) fn next_confirmation(&mut self) -> Option<(Purpose, Request)> {
        loop {
            let sighting = self.graph.confirmations.pop_front()?;
            let (candidate, from) = (self.candidate(&sighting), sighting.from.node);
            match self.graph.store.route_beyond(candidate, self.scan.source) {
                Some(route) => {
                    let request = Request::get::<NodeInfo>(route, 0).at_node(from.0.into());
                    return Some((Purpose::Confirm(sighting), request));
                }
                // At the hop limit there is only the GUID to go by.
                None => self.settle(*sighting, true),
            }
        }
    }

    pub(super) fn confirmed(&mut self, sighting: Sighting, answer: Result<NodeInfo, Failure>) {
        let (from, guid) = (sighting.from, self.graph.store[sighting.from.node].info.node_guid());
        let looks_back =
            |info: NodeInfo| (info.node_guid(), info.local_port_num()) == (guid, from.number);
        self.settle(sighting, answer.is_ok_and(looks_back));
    }

    fn settle(&mut self, mut sighting: Sighting, is_candidate: bool) {
        let node = self.candidate(&sighting).node;
        let is_free = self.graph.store.peer(sighting.from).is_none();
        if is_candidate && is_free && self.could_be(node, &sighting) {
            self.link(node, &sighting);
        } else {
            sighting.ruled_out += 1;
            self.identify(sighting);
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
                self.graph.frontier.close(here, beyond);
                self.shorten_routes(here);
            }
        }
    }

    /// If `port` is a shorter way to the switch beyond it, and so to others, takes that way. What
    /// was too far may then be in reach.
    fn shorten_routes(&mut self, port: PortId) {
        let mut ways = std::collections::VecDeque::from([port]);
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
                if was_too_far && self.is_open(port) {
                    self.graph.frontier.open(port);
                }
            }
        }
    }
}
