//! What a subnet manager does to a fake fabric.

use std::collections::{BTreeSet, VecDeque};

use super::Network;
use super::node::{ACTIVE, DOWN, MASTER, NO_PORT, Place};

pub(super) fn sweep(network: &mut Network) {
    let ends = network.end_ports();
    let is_master = |place: &&Place| network.nodes[place.0].sm_state == Some(MASTER);
    let Some(&master) = ends.iter().find(is_master) else {
        return;
    };
    assign_lids(network, &ends);
    let top = ends.iter().map(|end| network[*end].lids().end).max();
    for node in &mut network.nodes {
        let size = top.filter(|_| node.is_switch()).unwrap_or(0);
        node.unicast = vec![NO_PORT; size];
        node.port_state_change = false;
        for port in node.ports.iter_mut().filter(|port| port.state != DOWN) {
            port.state = ACTIVE;
        }
    }
    for end in ends {
        network[end].sm_lid = network[master].lid;
        route_to(network, end);
    }
}

fn assign_lids(network: &mut Network, ends: &[Place]) {
    let ports = network.nodes.iter().flat_map(|node| &node.ports);
    let mut taken: BTreeSet<usize> = ports.flat_map(|port| port.lids()).collect();
    let mut lowest = 1;
    for &end in ends {
        let port = &mut network[end];
        if port.lid == 0 {
            let count = 1 << port.lmc;
            let mut bases = (usize::next_multiple_of(lowest, count)..0xc000).step_by(count);
            let base = bases.find(|base| taken.range(base..&(base + count)).next().is_none());
            port.lid = base.expect("a free LID") as u16;
            taken.extend(port.lids());
            while taken.contains(&lowest) {
                lowest += 1;
            }
        }
    }
}

/// Spreads out from `end`, and points each switch back the way it was first reached.
fn route_to(network: &mut Network, end: Place) {
    let lids = network[end].lids();
    let first = if end.1 == 0 {
        Some(end)
    } else {
        network.peer(end, ACTIVE)
    };
    let mut queue: VecDeque<Place> = first.into_iter().collect();
    while let Some((index, way_back)) = queue.pop_front() {
        let node = &mut network.nodes[index];
        if node.is_switch() && node.unicast[lids.start] == NO_PORT {
            node.unicast[lids.clone()].fill(way_back);
            let ports = 1..=node.port_count();
            queue.extend(ports.filter_map(|port| network.peer((index, port), ACTIVE)));
        }
    }
}
