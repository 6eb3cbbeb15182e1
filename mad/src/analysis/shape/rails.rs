//! Which hosts are built alike and cabled alike, and the rails that follow from that.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::{Host, Model, Shape, model};
use crate::analysis::graph::neighbours;
use crate::analysis::grouping::{commonest, majority};
use crate::subnet::fabric::{Node, NodeId};
use crate::subnet::names::stem;

/// When looking for a family that has all the adapters of another, only this many of the largest
/// are searched.
const MAX_FAMILIES: usize = 64;

/// Named hosts whose adapters have the same names, and are mostly of one model.
#[derive(Clone, Debug)]
pub(crate) struct Family<'a> {
    /// The adapters' names, such as `mlx5_3`, in the order of their numbers.
    pub(crate) names: Vec<String>,
    pub(crate) model: Model,
    pub(crate) members: Vec<Member<'a>>,
    /// The groups of members that are cabled alike. This is empty unless most members are in a
    /// group.
    pub(crate) groups: Vec<Group>,
}

/// A host of a [`Family`].
#[derive(Clone, Debug)]
pub(crate) struct Member<'a> {
    pub(crate) name: String,
    /// In the order of [`Family::names`].
    pub(crate) adapters: Vec<Node<'a>>,
    /// Its index in [`Family::groups`], or `None` if it is cabled unlike any group.
    pub(crate) group: Option<usize>,
}

/// Members of a family that are cabled alike, and that are the majority of that family on each of
/// their leaves.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    /// Indices in [`Family::members`].
    pub(crate) members: Vec<usize>,
    /// For each adapter, the switches that its ports are on.
    pub(crate) leaves: Vec<Vec<NodeId>>,
}

impl Group {
    /// Whether a host's adapters are on different leaves.
    pub(crate) fn has_rails(&self) -> bool {
        self.leaves.iter().any(|leaves| *leaves != self.leaves[0])
    }
}

impl<'a> Shape<'a> {
    /// How many rails there are: 0 unless the fabric is rail-optimised, which is when most hosts
    /// with the same adapters have the first on one leaf, the second on another, and so on.
    pub fn rails(&self) -> usize {
        self.facts.iter().filter_map(|facts| facts.rail).max().map_or(0, |last| last + 1)
    }

    /// The [rail](Self::rails) of an adapter or a leaf, from 0.
    ///
    /// An adapter's rail is its position among its host's adapters, sorted by the numbers in their
    /// names, wherever it is plugged in. If the host has fewer adapters than its neighbours, or no
    /// name, the adapter takes the rail of its leaf. A leaf's rail is that of most of its adapters.
    pub fn rail(&self, node: Node<'_>) -> Option<usize> {
        self.facts(node).rail
    }

    /// The families of hosts, the largest first.
    pub(crate) fn families(&self) -> &[Family<'a>] {
        &self.families
    }

    pub(super) fn find_rails(&mut self) {
        self.families = families(self);
        let railed = self.families.iter().filter(|family| family.has_rails());
        let mut on_leaf = HashMap::<NodeId, Vec<usize>>::new();
        for family in railed.clone() {
            // Hosts that lack an adapter use the rail numbers of the family that has all the
            // adapters.
            let whole = railed.clone().take(MAX_FAMILIES).find(|other| family.is_part_of(other));
            for (rank, name) in family.names.iter().enumerate() {
                let rail = whole.and_then(|whole| whole.rank(name)).unwrap_or(rank);
                for adapter in family.members.iter().map(|member| member.adapters[rank]) {
                    self.facts[adapter.id().index()].rail = Some(rail);
                    switches_of(adapter)
                        .for_each(|leaf| on_leaf.entry(leaf).or_default().push(rail));
                }
            }
        }
        for (leaf, rails) in on_leaf {
            let most = majority(rails.len(), rails).pop_first();
            let facts = &mut self.facts[leaf.index()];
            facts.rail = most.filter(|_| facts.tier == Some(0));
        }
        for &adapter in self.hosts.iter().flat_map(Host::adapters) {
            let of_leaf = switches_of(adapter).find_map(|leaf| self.facts[leaf.index()].rail);
            let rail = &mut self.facts[adapter.id().index()].rail;
            *rail = rail.or(of_leaf);
        }
    }
}

impl Family<'_> {
    pub(crate) fn has_rails(&self) -> bool {
        self.groups.iter().any(Group::has_rails)
    }

    pub(crate) fn rank(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|own| own == name)
    }

    /// Whether the hosts of `other` have all of this family's adapters, and more.
    fn is_part_of(&self, other: &Self) -> bool {
        self.model == other.model
            && self.names.len() < other.names.len()
            && self.names.iter().all(|name| other.names.contains(name))
    }

    fn find_groups(&mut self) {
        let mut hosts_on = HashMap::<NodeId, usize>::new();
        let mut cablings = HashMap::<_, Vec<usize>>::new();
        for (index, member) in self.members.iter().enumerate() {
            let first = member.adapters.iter().map(|&adapter| switches_of(adapter).next());
            let Some(mut leaves) = first.collect::<Option<Vec<_>>>() else {
                continue;
            };
            cablings.entry(leaves.clone()).or_default().push(index);
            leaves.sort_unstable();
            leaves.dedup();
            leaves.into_iter().for_each(|leaf| *hosts_on.entry(leaf).or_default() += 1);
        }
        let mut usual: Vec<_> = cablings
            .into_iter()
            .filter(|(leaves, hosts)| {
                hosts.len() > 1 && leaves.iter().all(|leaf| 2 * hosts.len() > hosts_on[leaf])
            })
            .map(|(_, hosts)| hosts)
            .collect();
        usual.sort_unstable();
        // At least three in five hosts must be in groups. Hosts with two adapters are often cabled
        // alike by chance, so for them it must be three in four.
        let (part, of) = if self.names.len() == 2 { (3, 4) } else { (3, 5) };
        if usual.iter().map(Vec::len).sum::<usize>() * of < self.members.len() * part {
            return;
        }
        for members in usual {
            let leaves_of = |rank: usize| {
                let adapters = members.iter().map(|&member| self.members[member].adapters[rank]);
                let leaves =
                    commonest(adapters.map(|adapter| Vec::from_iter(switches_of(adapter))));
                leaves.map(|(leaves, _)| leaves).unwrap_or_default()
            };
            let leaves = (0..self.names.len()).map(leaves_of).collect();
            members.iter().for_each(|&member| self.members[member].group = Some(self.groups.len()));
            self.groups.push(Group { members, leaves });
        }
    }
}

/// The switch at each port of an adapter.
pub(crate) fn switches_of(adapter: Node<'_>) -> impl Iterator<Item = NodeId> {
    neighbours(adapter).filter(Node::is_switch).map(|switch| switch.id())
}

fn families<'a>(shape: &Shape<'a>) -> Vec<Family<'a>> {
    let (mut families, mut indices) = (Vec::<Family<'a>>::new(), HashMap::new());
    for host in &shape.hosts {
        let models = host.adapters().iter().map(|&adapter| model(adapter));
        let (Some(name), Some((model, _))) = (host.name(), commonest(models)) else {
            continue;
        };
        let named = |&adapter: &Node<'a>| Some((shape.adapter_name(adapter)?.to_owned(), adapter));
        let Some(mut adapters) = host.adapters().iter().map(named).collect::<Option<Vec<_>>>()
        else {
            continue;
        };
        adapters.sort_by_cached_key(|(name, _)| (numbers(name), name.clone()));
        let (names, adapters): (Vec<_>, _) = adapters.into_iter().unzip();
        // Nearly all storage and login hosts have two adapters, so tell such hosts apart by name.
        let stem = (host.adapters().len() == 2).then(|| stem(name));
        let index = *indices.entry((names.clone(), model, stem)).or_insert(families.len());
        if index == families.len() {
            families.push(Family { names, model, members: Vec::new(), groups: Vec::new() });
        }
        families[index].members.push(Member { name: name.to_owned(), adapters, group: None });
    }
    families.iter_mut().for_each(Family::find_groups);
    families.sort_by_key(|family| Reverse((family.members.len(), family.names.len())));
    families
}

/// The numbers in a name, by which `mlx5_10` comes after `mlx5_9`.
fn numbers(name: &str) -> Vec<u64> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}
