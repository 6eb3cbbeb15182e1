//! Which routes are not needed in a fabric with planes.

use std::collections::HashSet;

use super::channels::hosts;
use super::is_host;
use crate::analysis::shape::Shape;
use crate::subnet::fabric::{Node, NodeId, Port};

/// The plane of each switch, identified by the first switch in that plane. It is empty if no
/// adapter has planes.
pub(super) struct Planes(Vec<Option<NodeId>>);

impl Planes {
    pub(super) fn of(shape: &Shape<'_>) -> Self {
        let switch = |port: Port<'_>| Some(port.peer()?.node().id());
        let mut of_one_port = HashSet::new();
        for port in shape.fabric.end_ports().filter(Port::is_plane) {
            of_one_port.extend(port.planes().map(|other| (switch(port), switch(other))));
        }
        if of_one_port.is_empty() {
            return Self(Vec::new());
        }
        let crosses = |port: Port<'_>| {
            shape.is_for_management(port)
                || of_one_port.contains(&(Some(port.node().id()), switch(port)))
        };
        let mut planes = vec![None; shape.fabric.nodes().len()];
        for first in shape.fabric.switches() {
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

    /// Whether a switch needs a route to a port. It needs one to each port in its own plane. If it
    /// has a host without planes, which cannot use another plane, it also needs one to every host.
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
