//! Which tier each switch is in.

use super::carries_data;
use crate::analysis::graph::neighbours;
use crate::fabric::{Fabric, Node};

pub(super) fn of(fabric: &Fabric) -> Vec<Vec<Node<'_>>> {
    let mut is_leaf = leaves(fabric);
    let tiers = above(fabric, is_leaf.clone());
    let empty =
        tiers.get(2).into_iter().flatten().filter(|&&switch| is_empty_leaf(switch, &is_leaf));
    let empty: Vec<_> = empty.collect();
    // If they outnumber the leaves, they are more likely cores.
    if empty.is_empty() || empty.len() > tiers[0].len() {
        return tiers;
    }
    empty.into_iter().for_each(|switch| is_leaf[switch.id().index()] = true);
    above(fabric, is_leaf)
}

/// Whether a switch two cables from the leaves is itself a leaf, whose hosts are off or yet to
/// come. A core joins spines that have different leaves.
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
    let mut by_hosts = vec![Vec::new(); usize::from(u8::MAX) + 1];
    for switch in fabric.switches() {
        by_hosts[neighbours(switch).filter(|&node| carries_data(node)).count()].push(switch);
    }
    let mut leaf_hosts = vec![0; fabric.nodes().len()];
    for (hosts, switches) in by_hosts.into_iter().enumerate().rev() {
        for switch in switches {
            if neighbours(switch).all(|other| leaf_hosts[other.id().index()] < 2 * hosts) {
                leaf_hosts[switch.id().index()] = hosts;
            }
        }
    }
    leaf_hosts.into_iter().map(|hosts| hosts > 0).collect()
}
