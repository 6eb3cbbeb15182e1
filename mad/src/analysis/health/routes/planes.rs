//! Which routes a fabric with planes can do without.

use std::collections::HashSet;

use super::channels::hosts;
use super::is_host;
use crate::fabric::{Node, NodeId, Port};
use crate::health::exam::Exam;
use crate::shape::Wiring;

/// The plane of each switch, as the first switch that cables join it to. It is empty if no adapter
/// has planes.
pub(super) struct Planes(Vec<Option<NodeId>>);

impl Planes {
    pub(super) fn of(exam: &Exam<'_>) -> Self {
        let switch = |port: Port<'_>| Some(port.peer()?.node().id());
        let mut of_one_port = HashSet::new();
        for port in exam.fabric.end_ports().filter(Port::is_plane) {
            of_one_port.extend(port.planes().map(|other| (switch(port), switch(other))));
        }
        if of_one_port.is_empty() {
            return Self(Vec::new());
        }
        let crosses = |port: Port<'_>| {
            let is_director = exam.shape.director(port.node()).is_some();
            (exam.shape.wiring(port) == Wiring::Backplane && !is_director)
                || of_one_port.contains(&(Some(port.node().id()), switch(port)))
        };
        let mut planes = vec![None; exam.fabric.nodes().len()];
        for first in exam.fabric.switches() {
            let mut next = vec![first];
            while let Some(node) = next.pop() {
                if node.is_switch() && planes[node.id().index()].is_none() {
                    planes[node.id().index()] = Some(first.id());
                    let within = node.ports().filter(|&port| !crosses(port));
                    next.extend(within.filter_map(|port| Some(port.peer()?.node())));
                }
            }
        }
        Self(planes)
    }

    /// A switch needs a route to each port in its plane. If it has a host without planes, which can
    /// send by no other, it needs one to every host.
    pub(super) fn needs_route(&self, switch: Node<'_>, to: Port<'_>) -> bool {
        let plane = |node: Node<'_>| self.0[node.id().index()];
        let is_in_plane = |end: Port<'_>| {
            plane(end.peer().map_or(end.node(), |peer| peer.node())) == plane(switch)
        };
        self.0.is_empty()
            || to.planes().any(is_in_plane)
            || (is_host(to) && hosts(switch).any(|host| !host.is_plane()))
    }
}
