//! What a subnet manager does to a fake fabric.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::node::{ACTIVE, DOWN, MASTER, NO_PORT, Place};
use super::{Network, planes};
use crate::wire::vendor::devices::AGGREGATION_NODE;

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
    for &end in &ends {
        network[end].sm_lid = network[master].lid;
    }
    route(network, &ends);
    planes::route(network);
}

fn route(network: &mut Network, ends: &[Place]) {
    let mut by_switch = BTreeMap::<usize, Vec<(Place, u8)>>::new();
    for &end in ends {
        let last_hop = if end.1 == 0 { Some(end) } else { network.peer(end, ACTIVE) };
        if let Some((switch, port)) = last_hop.filter(|hop| network.nodes[hop.0].is_switch()) {
            by_switch.entry(switch).or_default().push((end, port));
        }
    }
    let mut turns = vec![0; network.nodes.len()];
    for (root, ends) in by_switch {
        let ways = ways_to(network, root);
        let ways: Vec<_> = ways.chunk_by(|a, b| a.0 == b.0).collect();
        for (end, last_port) in ends {
            let lids = network[end].lids();
            let is_host = end.1 != 0 && network.nodes[end.0].device_id != AGGREGATION_NODE.1;
            for choices in &ways {
                let turn = &mut turns[choices[0].0];
                let (switch, port) = choices[*turn % choices.len()];
                *turn += usize::from(is_host && choices.len() > 1);
                network.nodes[switch].unicast[lids.clone()].fill(port);
            }
            network.nodes[root].unicast[lids].fill(last_port);
        }
    }
}

fn assign_lids(network: &mut Network, ends: &[Place]) {
    let ports = network.nodes.iter().flat_map(|node| &node.ports);
    let mut taken: BTreeSet<usize> = ports.flat_map(|port| port.lids()).collect();
    let mut lowest = 1;
    for &end in ends {
        if let Some(address) = planes::address(network, end).filter(|_| network[end].lid == 0) {
            (network[end].lid, network[end].lmc) = address;
        }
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

/// Each other switch's ports on shortest ways to the switch `root`, by switch: the first that is
/// found, or all if routes are spread.
fn ways_to(network: &Network, root: usize) -> Vec<Place> {
    let mut depths = vec![None; network.nodes.len()];
    depths[root] = Some(0);
    let (mut ways, mut queue) = (Vec::new(), VecDeque::from([(root, 1)]));
    while let Some((index, depth)) = queue.pop_front() {
        let ports = 1..=network.nodes[index].port_count();
        let peers = ports.filter_map(|port| network.peer((index, port), ACTIVE));
        for peer in peers.filter(|peer| network.nodes[peer.0].is_switch()) {
            if depths[peer.0].is_none() {
                depths[peer.0] = Some(depth);
                queue.push_back((peer.0, depth + 1));
                ways.push(peer);
            } else if network.spreads_routes && depths[peer.0] == Some(depth) {
                ways.push(peer);
            }
        }
    }
    ways.sort_unstable();
    ways
}
