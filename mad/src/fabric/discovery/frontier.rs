//! Which link to probe next.
//!
//! A probe is a NodeInfo sent to whatever is beyond a port, so the engine cannot know which node
//! it burdens. Probes from many switches may all land on one, whose agent has room for about four
//! SMPs. Hence only three *blind* probes are out at once. But a port that lies between two that
//! lead to hosts very likely leads to a host too, which has no other links to be hit through; so
//! each switch may also have one such probe out. Blind probes work inwards from both ends of a
//! switch, to find those two hosts early.

use std::collections::VecDeque;

use crate::fabric::{NodeId, PortId};

const MAX_BLIND: usize = 3;

/// How a probe counts against the limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lane {
    Blind,
    LikelyHost,
}

#[derive(Debug, Default)]
pub(super) struct Frontier {
    nodes: Vec<Edge>,
    /// Nodes that may have a port for each lane, oldest first.
    blind: VecDeque<NodeId>,
    likely: VecDeque<NodeId>,
    blind_out: usize,
}

/// The part of the frontier at one node.
#[derive(Debug, Default)]
struct Edge {
    /// The ports whose link is up and leads nobody knows where, by number.
    open: Vec<u8>,
    /// The lowest and the highest port that lead to hosts.
    hosts: Option<(u8, u8)>,
    /// A switch turned up between hosts, so nothing is likely here.
    mixed: bool,
    from_top: bool,
    in_blind: bool,
    /// It is in the queue of likely hosts, or has such a probe out.
    in_likely: bool,
}

impl Edge {
    fn is_likely_host(&self, port: u8) -> bool {
        !self.mixed
            && self
                .hosts
                .is_some_and(|(low, high)| low < port && port < high)
    }

    fn position(&self, lane: Lane) -> Option<usize> {
        let fits = |&port: &u8| self.is_likely_host(port) == (lane == Lane::LikelyHost);
        let mut open = self.open.iter();
        if self.from_top {
            open.rposition(fits)
        } else {
            open.position(fits)
        }
    }
}

impl Frontier {
    /// Notes a port to be probed.
    pub(super) fn open(&mut self, port: PortId) {
        let edge = self.edge(port.node);
        if let Err(index) = edge.open.binary_search(&port.number) {
            edge.open.insert(index, port.number);
        }
        self.enlist(port.node);
    }

    /// Notes that it is now known what `port` leads to.
    pub(super) fn close(&mut self, port: PortId, leads_to_host: bool) {
        let (edge, number) = (self.edge(port.node), port.number);
        edge.open.retain(|&open| open != number);
        if leads_to_host {
            let (low, high) = edge.hosts.unwrap_or((number, number));
            edge.hosts = Some((low.min(number), high.max(number)));
        } else {
            edge.mixed |= edge.is_likely_host(number);
        }
        self.enlist(port.node);
    }

    /// The next port to probe in this lane, if the lane has room.
    pub(super) fn take(&mut self, lane: Lane) -> Option<PortId> {
        loop {
            let node = match lane {
                Lane::Blind if self.blind_out == MAX_BLIND => return None,
                Lane::Blind => *self.blind.front()?,
                Lane::LikelyHost => self.likely.pop_front()?,
            };
            let edge = &mut self.nodes[node.index()];
            match (edge.position(lane), lane) {
                (Some(index), _) => {
                    edge.from_top ^= true;
                    self.blind_out += usize::from(lane == Lane::Blind);
                    return Some(node.port(edge.open.remove(index)));
                }
                (None, Lane::Blind) => {
                    edge.in_blind = false;
                    self.blind.pop_front();
                }
                (None, Lane::LikelyHost) => edge.in_likely = false,
            }
        }
    }

    /// Gives back the place of a probe from `node` that is answered or overdue.
    pub(super) fn release(&mut self, node: NodeId, lane: Lane) {
        match lane {
            Lane::Blind => self.blind_out -= 1,
            Lane::LikelyHost => {
                self.edge(node).in_likely = false;
                self.enlist(node);
            }
        }
    }

    fn edge(&mut self, node: NodeId) -> &mut Edge {
        if self.nodes.len() <= node.index() {
            self.nodes.resize_with(node.index() + 1, Edge::default);
        }
        &mut self.nodes[node.index()]
    }

    fn enlist(&mut self, node: NodeId) {
        let edge = &mut self.nodes[node.index()];
        if !edge.in_blind && edge.position(Lane::Blind).is_some() {
            edge.in_blind = true;
            self.blind.push_back(node);
        }
        if !edge.in_likely && edge.position(Lane::LikelyHost).is_some() {
            edge.in_likely = true;
            self.likely.push_back(node);
        }
    }
}
