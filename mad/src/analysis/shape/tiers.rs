//! Which tier each switch is in.

use super::carries_data;
use crate::analysis::graph::neighbours;
use crate::subnet::fabric::{Fabric, Node};

pub(super) fn of(fabric: &Fabric) -> Vec<Vec<Node<'_>>> {
    let mut is_leaf = leaves(fabric);
    let tiers = above(fabric, is_leaf.clone());
    let empty =
        tiers.get(2).into_iter().flatten().filter(|&&switch| is_empty_leaf(switch, &is_leaf));
    let empty: Vec<_> = empty.collect();
    // If the empty switches outnumber the leaves, they are more likely core switches.
    if empty.is_empty() || empty.len() > tiers[0].len() {
        return tiers;
    }
    empty.into_iter().for_each(|switch| is_leaf[switch.id().index()] = true);
    above(fabric, is_leaf)
}

/// Whether a switch two hops from the leaves is itself a leaf, whose hosts are off or not yet
/// installed. It is if some leaf is cabled to all its spines. A core switch instead joins spines
/// that serve different leaves.
fn is_empty_leaf(switch: Node<'_>, is_leaf: &[bool]) -> bool {
    let spines = distinct_switches(switch);
    let [first, _, ..] = spines[..] else {
        return false;
    };
    let mut leaves = neighbours(first).filter(|node| is_leaf[node.id().index()]);
    leaves.any(|leaf| spines.iter().all(|spine| neighbours(leaf).any(|own| own.id() == spine.id())))
}

fn distinct_switches(switch: Node<'_>) -> Vec<Node<'_>> {
    let mut switches: Vec<_> = neighbours(switch).filter(Node::is_switch).collect();
    switches.sort_unstable_by_key(Node::id);
    switches.dedup_by_key(|switch| switch.id());
    switches
}

/// The tiers, given for each node whether it is a leaf.
fn above(fabric: &Fabric, mut placed: Vec<bool>) -> Vec<Vec<Node<'_>>> {
    let mut tier: Vec<_> = fabric.switches().filter(|node| placed[node.id().index()]).collect();
    let mut tiers = Vec::new();
    while !tier.is_empty() {
        let above = tier.iter().flat_map(|&switch| neighbours(switch)).filter(|node| {
            node.is_switch() && !std::mem::replace(&mut placed[node.id().index()], true)
        });
        let above = above.collect();
        tiers.push(std::mem::replace(&mut tier, above));
    }
    let rest: Vec<_> = fabric.switches().filter(|node| !placed[node.id().index()]).collect();
    tiers.extend((!rest.is_empty()).then_some(rest));
    tiers
}

/// For each node, whether it is a leaf. Switches with the most hosts are decided first.
fn leaves(fabric: &Fabric) -> Vec<bool> {
    let hosts_of = |node: Node<'_>| neighbours(node).filter(|&node| carries_data(node)).count();
    let hosts: Vec<_> = fabric.nodes().map(hosts_of).collect();
    // In a fat tree, all leaves are an even number of hops apart, and each spine is an odd number
    // of hops from them. So if the switches are split into two sides by even and odd depth, most
    // hosts are on one side.
    let side = |switch: Node<'_>| switch.depth() as usize % 2;
    let mut on_side = [0; 2];
    fabric.switches().for_each(|switch| on_side[side(switch)] += hosts[switch.id().index()]);
    // A mesh has two sides too, but has hosts on most switches of both.
    let has_few_hosts = [0, 1].map(|own| {
        let switches = || fabric.switches().filter(move |&switch| side(switch) == own);
        2 * switches().filter(|switch| hosts[switch.id().index()] > 0).count() <= switches().count()
    });
    let is_above_leaves = |switch: Node<'_>| {
        let below = distinct_switches(switch).into_iter().filter(|&far| side(far) != side(switch));
        has_few_hosts[side(switch)]
            && 2 * on_side[side(switch)] <= on_side[1 - side(switch)]
            && 2 * hosts[switch.id().index()] <= below.map(|far| hosts[far.id().index()]).sum()
    };

    let mut switches: Vec<_> = fabric.switches().filter(|&own| !is_above_leaves(own)).collect();
    switches.sort_by_key(|switch| std::cmp::Reverse(hosts[switch.id().index()]));
    let mut leaf_hosts = vec![0; hosts.len()];
    for switch in switches {
        let own = hosts[switch.id().index()];
        if neighbours(switch).all(|other| leaf_hosts[other.id().index()] < 2 * own) {
            leaf_hosts[switch.id().index()] = own;
        }
    }
    leaf_hosts.into_iter().map(|hosts| hosts > 0).collect()
}
