//! Which link to probe next.
//!
//! A probe is a NodeInfo request sent to the unknown peer of a port, so the engine cannot pace it
//! by node. Probes from many switches may all arrive at one switch, whose agent can queue about
//! four SMPs and may already be busy. Therefore only three of these *blind* probes are outstanding
//! at once. Two habits of cabling allow more:
//!
//! - Ports far apart, on a switch that has several neighbours, lead to different nodes. A pair of
//!   such probes counts as one, unless this fabric turns out to be cabled otherwise.
//! - A port between two that lead to hosts leads to a host too, which has no other links to be
//!   hit through. While no blind probe is out, each switch may have one such probe out.
//!
//! Blind probes work inwards from a switch's lowest and highest ports, which helps both rules. A
//! wrong guess only risks a dropped SMP, which is sent again.

use std::collections::VecDeque;

use crate::subnet::fabric::{NodeId, PortId};

const MAX_BLIND: usize = 3;
const MAX_BLIND_FROM_ONE: usize = 2;
const FAR_APART: u8 = 8;
const SEVERAL_NEIGHBOURS: usize = 3;

/// How a probe counts against the limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ProbeKind {
    Blind,
    LikelyHost,
}

#[derive(Debug, Default)]
pub(super) struct Frontier {
    nodes: Vec<Edge>,
    /// Nodes that may have a port for each kind of probe, oldest first.
    blind: VecDeque<NodeId>,
    likely: VecDeque<NodeId>,
    /// The blind probes that are out.
    out: Vec<PortId>,
    /// Parallel cables have been seen on ports far apart.
    scattered: bool,
}

/// The part of the frontier at one node.
#[derive(Debug, Default)]
struct Edge {
    /// The ports whose link is up and whose peer is not known, by number.
    unexplored: Vec<u8>,
    /// The first few switches that it leads to, each with the port that first did.
    neighbours: Vec<(NodeId, u8)>,
    /// The lowest and the highest port that lead to hosts.
    hosts: Option<(u8, u8)>,
    /// A switch was found between two hosts, so do not guess that any port here leads to a host.
    mixed: bool,
    /// Which end the next probe takes.
    from_top: bool,
    /// It is in the queue for blind probes.
    in_blind: bool,
    /// It is in the queue of likely hosts, or has such a probe out.
    in_likely: bool,
    /// The port of that probe, while it is out.
    likely_out: Option<u8>,
}

impl Edge {
    fn is_likely_host(&self, port: u8) -> bool {
        !self.mixed && self.hosts.is_some_and(|(low, high)| low < port && port < high)
    }

    /// The lowest and the highest unexplored port that call for this kind of probe,
    /// the next one first.
    fn ends(&self, kind: ProbeKind) -> impl Iterator<Item = u8> + use<> {
        let fits = |port: &u8| self.is_likely_host(*port) == (kind == ProbeKind::LikelyHost);
        let unexplored = || self.unexplored.iter().copied();
        let (low, high) = (unexplored().find(fits), unexplored().rfind(fits));
        if self.from_top { [high, low] } else { [low, high] }.into_iter().flatten()
    }
}

impl Frontier {
    /// Notes a port to be probed.
    pub(super) fn add(&mut self, port: PortId) {
        let edge = self.edge(port.node);
        if let Err(index) = edge.unexplored.binary_search(&port.number) {
            edge.unexplored.insert(index, port.number);
        }
        self.enqueue(port.node);
    }

    /// Notes that `port` leads to this switch, or else to a host.
    pub(super) fn mark_explored(&mut self, port: PortId, switch: Option<NodeId>) {
        let (edge, number) = (self.edge(port.node), port.number);
        edge.unexplored.retain(|&other| other != number);
        if let Some(switch) = switch {
            edge.mixed |= edge.is_likely_host(number);
            match edge.neighbours.iter().find(|(known, _)| *known == switch) {
                Some(&(_, first)) => self.scattered |= first.abs_diff(number) >= FAR_APART,
                None if edge.neighbours.len() < SEVERAL_NEIGHBOURS => {
                    edge.neighbours.push((switch, number))
                }
                None => {}
            }
        } else {
            let (low, high) = edge.hosts.unwrap_or((number, number));
            edge.hosts = Some((low.min(number), high.max(number)));
        }
        self.enqueue(port.node);
    }

    /// The port for the next probe of this kind, if there is room for it.
    pub(super) fn take(&mut self, kind: ProbeKind) -> Option<PortId> {
        let port = match kind {
            ProbeKind::Blind => self.second_of_pair().or_else(|| self.oldest_blind())?,
            ProbeKind::LikelyHost if self.out.is_empty() => self.next_likely()?,
            ProbeKind::LikelyHost => return None,
        };
        let edge = &mut self.nodes[port.node.index()];
        edge.unexplored.retain(|&other| other != port.number);
        edge.from_top ^= true;
        match kind {
            ProbeKind::Blind => self.out.push(port),
            ProbeKind::LikelyHost => edge.likely_out = Some(port.number),
        }
        Some(port)
    }

    /// Frees the slot of the probe through `port`, if it still holds one.
    pub(super) fn release(&mut self, port: PortId) {
        self.out.retain(|&out| out != port);
        let edge = self.edge(port.node);
        if edge.likely_out.take_if(|number| *number == port.number).is_some() {
            edge.in_likely = false;
            self.enqueue(port.node);
        }
    }

    fn out_from(&self, node: NodeId) -> usize {
        self.out.iter().filter(|port| port.node == node).count()
    }

    /// Whether two ports can be trusted to lead to different nodes.
    fn lead_apart(&self, a: PortId, b: PortId) -> bool {
        !self.scattered
            && a.node == b.node
            && a.number.abs_diff(b.number) >= FAR_APART
            && self.nodes[a.node.index()].neighbours.len() == SEVERAL_NEIGHBOURS
    }

    /// The most blind probes that may be at one node.
    fn worst_load(&self) -> usize {
        let is_paired = |a: PortId| self.out.iter().any(|&b| a < b && self.lead_apart(a, b));
        self.out.iter().filter(|&&port| !is_paired(port)).count()
    }

    fn second_of_pair(&self) -> Option<PortId> {
        self.out.iter().filter(|first| self.out_from(first.node) == 1).find_map(|first| {
            let ends = self.nodes[first.node.index()].ends(ProbeKind::Blind);
            ends.map(|number| first.node.port(number))
                .find(|&second| self.lead_apart(*first, second))
        })
    }

    fn oldest_blind(&mut self) -> Option<PortId> {
        let mut index = 0;
        while self.worst_load() < MAX_BLIND {
            let node = *self.blind.get(index)?;
            match self.nodes[node.index()].ends(ProbeKind::Blind).next() {
                Some(number) if self.out_from(node) < MAX_BLIND_FROM_ONE => {
                    return Some(node.port(number));
                }
                Some(_) => index += 1,
                None => {
                    self.nodes[node.index()].in_blind = false;
                    self.blind.remove(index);
                }
            }
        }
        None
    }

    fn next_likely(&mut self) -> Option<PortId> {
        loop {
            let node = self.likely.pop_front()?;
            let edge = &mut self.nodes[node.index()];
            match edge.ends(ProbeKind::LikelyHost).next() {
                Some(number) => return Some(node.port(number)),
                None => edge.in_likely = false,
            }
        }
    }

    fn edge(&mut self, node: NodeId) -> &mut Edge {
        if self.nodes.len() <= node.index() {
            self.nodes.resize_with(node.index() + 1, Edge::default);
        }
        &mut self.nodes[node.index()]
    }

    fn enqueue(&mut self, node: NodeId) {
        let edge = &mut self.nodes[node.index()];
        if !edge.in_blind && edge.ends(ProbeKind::Blind).next().is_some() {
            edge.in_blind = true;
            self.blind.push_back(node);
        }
        if !edge.in_likely && edge.ends(ProbeKind::LikelyHost).next().is_some() {
            edge.in_likely = true;
            self.likely.push_back(node);
        }
    }
}
