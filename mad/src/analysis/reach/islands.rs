//! Which hosts still have a way into the subnet, when some links pass no traffic.

use std::collections::HashSet;

use crate::analysis::ports::is_inactive;
use crate::analysis::shape::carries_data;
use crate::subnet::fabric::{Fabric, Node, NodeId, Port, PortId};

/// The sets of switches that are connected by working links. The set with the most host links
/// counts as the subnet, and the others are cut off.
pub(crate) struct Islands {
    stopped: HashSet<PortId>,
    /// For each switch, its index in `adapters`.
    island_of: Vec<Option<usize>>,
    /// The adapters of each island, once for each link.
    adapters: Vec<Vec<NodeId>>,
    main: Option<usize>,
}

impl Islands {
    /// `stopped` has both ends of each link that is up but passes nothing.
    pub(crate) fn new(fabric: &Fabric, stopped: HashSet<PortId>) -> Self {
        let island_of = vec![None; fabric.nodes().len()];
        let mut islands = Self { stopped, island_of, adapters: Vec::new(), main: None };
        for start in fabric.switches() {
            let (mut next, mut adapters) = (vec![start], Vec::new());
            while let Some(node) = next.pop() {
                if !node.is_switch() {
                    adapters.extend(carries_data(node).then_some(node.id()));
                } else if islands.island_of[node.id().index()].is_none() {
                    islands.island_of[node.id().index()] = Some(islands.adapters.len());
                    next.extend(node.ports().filter_map(|port| islands.beyond(port)));
                }
            }
            islands.adapters.push(adapters);
        }
        let sizes = islands.adapters.iter().map(Vec::len).enumerate();
        islands.main = sizes.rev().max_by_key(|&(_, size)| size).map(|(index, _)| index);
        islands
    }

    /// The node at the far end of a link that works.
    pub(crate) fn beyond<'a>(&self, port: Port<'a>) -> Option<Node<'a>> {
        let works =
            |&peer: &Port<'_>| !is_inactive(port, peer) && !self.stopped.contains(&port.id());
        Some(port.peer().filter(works)?.node())
    }

    /// Whether an adapter's port has a working link into the subnet.
    pub(crate) fn is_joined(&self, port: Port<'_>) -> bool {
        self.beyond(port).is_some_and(|far| self.island_of[far.id().index()] == self.main)
    }

    /// The index and the adapters of a switch's island, if that is cut off.
    pub(crate) fn cut_off_with(&self, switch: Node<'_>) -> Option<(usize, &[NodeId])> {
        let island = self.island_of[switch.id().index()].filter(|&own| Some(own) != self.main)?;
        Some((island, &self.adapters[island]))
    }
}
