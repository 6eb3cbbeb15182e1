//! What a subnet manager does for adapters whose ports are planes.

use std::collections::VecDeque;

use super::Network;
use super::node::{ACTIVE, Place};

/// The LID and LMC that another plane of this port has been given.
pub(super) fn address(network: &Network, (index, _): Place) -> Option<(u16, u8)> {
    let node = Some(&network.nodes[index]).filter(|node| node.has_planes)?;
    node.ports.iter().find(|port| port.lid != 0).map(|port| (port.lid, port.lmc))
}

/// Has each switch send an adapter's packets to the nearest of its planes.
pub(super) fn route(network: &mut Network) {
    for index in 0..network.nodes.len() {
        let node = &network.nodes[index];
        let Some(port) = node.ports.iter().find(|port| node.has_planes && port.lid != 0) else {
            continue;
        };
        let (lids, mut is_seen) = (port.lids(), vec![false; network.nodes.len()]);
        let mut next = VecDeque::from([index]);
        while let Some(here) = next.pop_front() {
            for number in 1..=network.nodes[here].port_count() {
                if let Some((far, port)) = network.peer((here, number), ACTIVE)
                    && network.nodes[far].is_switch()
                    && !std::mem::replace(&mut is_seen[far], true)
                {
                    network.nodes[far].unicast[lids.clone()].fill(port);
                    next.push_back(far);
                }
            }
        }
    }
}
