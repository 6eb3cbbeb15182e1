//! The leaf that each adapter should be on, going by the hosts that are built alike.

use std::collections::{HashMap, HashSet};

use crate::analysis::grouping::commonest;
use crate::analysis::shape::{Family, Group, switches_of};
use crate::subnet::fabric::{Node, NodeId, Port};
use crate::subnet::names::stem;

/// An adapter on a leaf where its peers have another of their adapters.
pub(crate) struct Stray<'f, 'a> {
    /// Its host's index in the family.
    pub(crate) member: usize,
    pub(crate) port: Port<'a>,
    pub(crate) leaf: NodeId,
    /// The group of hosts that this leaf serves.
    pub(crate) there: &'f Group,
    /// The leaf that the adapter should be on, judging by its host's other adapters.
    pub(crate) home: Option<NodeId>,
}

pub(crate) fn strays<'f, 'a>(family: &'f Family<'a>) -> Vec<Stray<'f, 'a>> {
    let mut groups = HashMap::new();
    for (index, group) in family.groups.iter().enumerate().filter(|(_, group)| group.has_rails()) {
        groups.extend(group.leaves.iter().flatten().map(|&leaf| (leaf, index)));
    }
    // If the grouped hosts are named alike, a host with a different name has another purpose, so
    // leave it out.
    let stems = family.groups.iter().filter_map(|group| {
        let stems = group.members.iter().map(|&member| stem(&family.members[member].name));
        commonest(stems).filter(|&(_, hosts)| hosts > 1).map(|(stem, _)| stem)
    });
    let stems: HashSet<_> = stems.collect();

    let mut strays = Vec::new();
    for (index, member) in family.members.iter().enumerate() {
        let is_alike = stems.is_empty() || stems.contains(&stem(&member.name));
        if member.group.is_some() || !is_alike || member.adapters.iter().any(Node::shares_guid) {
            continue;
        }
        let leaves = member.adapters.iter().flat_map(|&adapter| switches_of(adapter));
        let own = commonest(leaves.filter_map(|leaf| groups.get(&leaf)));
        for (rank, adapter) in member.adapters.iter().enumerate() {
            let astray = |port: Port<'a>| {
                let leaf = port.peer().filter(|peer| !peer.node().shares_guid())?.node().id();
                let there = &family.groups[*groups.get(&leaf)?];
                let home =
                    own.and_then(|(&own, _)| family.groups[own].leaves[rank].first().copied());
                let stray = Stray { member: index, port, leaf, there, home };
                (!there.leaves[rank].contains(&leaf)).then_some(stray)
            };
            // Report the adapter only if all its ports are misplaced. A single misplaced plane has
            // its own rule.
            let ports: Option<Vec<_>> = adapter.ports().map(astray).collect();
            strays.extend(ports.and_then(|ports| ports.into_iter().next()));
        }
    }
    strays
}
