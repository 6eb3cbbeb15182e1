//! Which tier each switch is in. Nothing in a fabric says so, so it follows from the cabling.

use std::cmp::Reverse;

use ib_mad::fabric::{Fabric, Node};

pub(super) fn neighbours<'a>(node: Node<'a>) -> impl Iterator<Item = Node<'a>> {
    node.ports().filter_map(|port| Some(port.peer()?.node()))
}

/// Whether it is the adapter within a switch that does in-network reductions, and so no host.
pub(super) fn is_aggregation_node(node: Node<'_>) -> bool {
    node.description().is_some_and(|it| it.text().contains("Aggregation Node"))
}

fn hosts(switch: Node<'_>) -> usize {
    neighbours(switch).filter(|&node| !node.is_switch() && !is_aggregation_node(node)).count()
}

/// The switches of each tier, leaves first. A switch is a leaf if it has hosts, unless it is next
/// to a leaf with twice as many: spines often have a management host. The other tiers follow by
/// their distance from the leaves.
pub(super) fn tiers(fabric: &Fabric) -> Vec<Vec<Node<'_>>> {
    let mut by_hosts: Vec<_> = fabric.switches().map(|switch| (hosts(switch), switch)).collect();
    by_hosts.sort_by_key(|&(hosts, _)| Reverse(hosts));
    let mut leaf_hosts = vec![0; fabric.nodes().len()];
    for &(hosts, switch) in &by_hosts {
        if neighbours(switch).all(|other| leaf_hosts[other.id().index()] < 2 * hosts) {
            leaf_hosts[switch.id().index()] = hosts;
        }
    }

    let mut placed: Vec<bool> = leaf_hosts.iter().map(|&hosts| hosts > 0).collect();
    let mut tier: Vec<_> = fabric.switches().filter(|it| placed[it.id().index()]).collect();
    let mut tiers = Vec::new();
    while !tier.is_empty() {
        let above = tier.iter().flat_map(|&switch| neighbours(switch)).filter(|node| {
            node.is_switch() && !std::mem::replace(&mut placed[node.id().index()], true)
        });
        let above = above.collect();
        tiers.push(std::mem::replace(&mut tier, above));
    }
    let rest: Vec<_> = fabric.switches().filter(|it| !placed[it.id().index()]).collect();
    tiers.extend((!rest.is_empty()).then_some(rest));
    tiers
}
