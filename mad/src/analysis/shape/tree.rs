//! The fabric as a job scheduler wants it: a tree in which each host has one place.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Host, Shape, switches_of};
use crate::analysis::graph::neighbours;
use crate::analysis::grouping::{counts, groups};
use crate::subnet::fabric::{Node, NodeId};

/// A group of switches that a scheduler should treat as one switch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Branch<'a> {
    /// At the lowest level, the switches that its hosts are on. Higher up, the switches of the
    /// highest tier that it reaches.
    pub switches: Vec<Node<'a>>,
    /// Its hosts, as indices in [`Shape::hosts`]. Only the lowest level has any.
    pub hosts: Vec<usize>,
    /// The indices of the branches that it joins, in the level below.
    pub children: Vec<usize>,
}

impl<'a> Shape<'a> {
    /// The levels of a tree, from the leaves up to a single root.
    ///
    /// Leaves that share most of their hosts, as those of a rail-optimised group do, are one
    /// branch. A host is in the branch that has most of its links, so one wrong cable moves no host
    /// and joins no groups. Each higher level joins the branches that the next tier connects.
    pub fn tree(&self) -> Vec<Vec<Branch<'a>>> {
        let mut levels = vec![self.leaf_groups()];
        for top in 1..self.tiers().len().max(2) {
            let below = &levels[levels.len() - 1];
            if below.len() <= 1 && (top > 1 || self.tiers().len() < 2) {
                break;
            }
            levels.push(self.join(below, top));
        }
        levels
    }

    fn leaf_groups(&self) -> Vec<Branch<'a>> {
        let links = |host: &Host<'a>| {
            Vec::from_iter(host.adapters().iter().flat_map(|&adapter| switches_of(adapter)))
        };
        let (mut hosts_on, mut shared) = (BTreeMap::<_, usize>::new(), HashMap::<_, usize>::new());
        for leaves in self.hosts().iter().map(|host| BTreeSet::from_iter(links(host))) {
            for &leaf in &leaves {
                *hosts_on.entry(leaf).or_default() += 1;
                leaves.range(..leaf).for_each(|&own| *shared.entry((own, leaf)).or_default() += 1);
            }
        }
        let mut partners = HashMap::<NodeId, Vec<NodeId>>::new();
        for ((one, other), hosts) in shared {
            if 2 * hosts > hosts_on[&one].max(hosts_on[&other]) {
                partners.entry(one).or_default().push(other);
            }
        }
        let with_partners = |leaf: &NodeId| {
            Vec::from_iter(partners.get(leaf).into_iter().flatten().chain([leaf]).copied())
        };
        let (mut branches, mut branch_of) = (Vec::new(), HashMap::new());
        for leaves in groups(hosts_on.keys().copied().collect(), with_partners) {
            branch_of.extend(leaves.iter().map(|&leaf| (leaf, branches.len())));
            let switches = leaves.iter().filter_map(|&leaf| self.fabric.node(leaf)).collect();
            branches.push(Branch { switches, hosts: Vec::new(), children: Vec::new() });
        }
        let votes = |host: &Host<'a>| counts(links(host).iter().map(|leaf| branch_of[leaf]));
        let mut hosts: Vec<_> = self.hosts().iter().enumerate().collect();
        hosts.sort_by_key(|(_, host)| host.name().map(|name| (name.len(), name)));
        for (at, &(index, host)) in hosts.iter().enumerate() {
            let beside = &hosts[at.saturating_sub(1)..hosts.len().min(at + 2)];
            let beside: Vec<_> = beside.iter().map(|(_, host)| votes(host)).collect();
            // Break ties by the hosts with neighbouring names, and finally by GUID, so that the
            // result does not depend on the local port.
            let rank = |&(branch, links): &(usize, usize)| {
                let near: usize = beside.iter().filter_map(|votes| votes.get(&branch)).sum();
                let switches = &branches[branch].switches;
                (links, near, switches.len(), Reverse(switches.iter().map(Node::guid).min()))
            };
            if let Some((branch, _)) = votes(host).into_iter().max_by_key(rank) {
                branches[branch].hosts.push(index);
            }
        }
        branches.retain(|branch| !branch.hosts.is_empty());
        branches
    }

    /// Joins the branches that are connected by the switches up to this tier.
    fn join(&self, below: &[Branch<'a>], top: usize) -> Vec<Branch<'a>> {
        let is_within = |node: &Node<'_>| self.tier(*node).is_some_and(|tier| tier <= top);
        let mut parts: Vec<_> =
            (0..).zip(below).map(|(at, own)| (Some(at), own.switches.clone())).collect();
        for switch in self.fabric.switches().filter(is_within) {
            parts.push((None, neighbours(switch).filter(is_within).chain([switch]).collect()));
        }
        let joined = groups(parts, |(_, switches)| Vec::from_iter(switches.iter().map(Node::id)));
        let branches = joined.into_iter().map(|parts| {
            let all = parts.iter().flat_map(|(_, switches)| switches);
            let highest = all.clone().map(|&switch| self.tier(switch)).max().flatten();
            let top = all.filter(|&&switch| self.tier(switch) == highest);
            let top: BTreeMap<_, _> = top.map(|&switch| (switch.id(), switch)).collect();
            let children = parts.iter().filter_map(|&(child, _)| child).collect();
            Branch { switches: top.into_values().collect(), hosts: Vec::new(), children }
        });
        branches.filter(|branch| !branch.children.is_empty()).collect()
    }
}
