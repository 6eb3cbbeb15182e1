//! Which hosts have fewer adapters than their like, and which were built with fewer.
//!
//! A storage or login host often has the first adapters of a GPU host, by name, and may share its
//! leaves. So a host with many fewer is alike only if it is also named alike.

use std::collections::{HashMap, HashSet};

use crate::analysis::grouping::counts;
use crate::fabric::NodeId;
use crate::names::stem;
use crate::shape::{Family, Group, MAX_FAMILIES, Member, Shape, switches_of};

/// A host that lacks adapters.
pub(super) struct Shortage<'s, 'a> {
    pub(super) host: &'s Member<'a>,
    pub(super) like: &'s Family<'a>,
    /// The group of its like with which it shares leaves.
    pub(super) group: Option<&'s Group>,
    /// Indices in the names of its like.
    pub(super) missing: Vec<usize>,
}

impl Shortage<'_, '_> {
    /// The leaf that a missing adapter should be on.
    pub(super) fn leaf(&self, rank: usize) -> Option<NodeId> {
        self.group?.leaves[rank].first().copied()
    }
}

/// The families that are large enough to be a norm.
pub(super) struct Census<'s, 'a> {
    all: &'s [Family<'a>],
    norms: Vec<Norm<'s, 'a>>,
}

struct Norm<'s, 'a> {
    family: &'s Family<'a>,
    /// The [`stem`]s that several of its hosts have.
    stems: HashSet<String>,
    groups: HashMap<NodeId, &'s Group>,
    leaves: HashSet<NodeId>,
}

impl<'s, 'a> Census<'s, 'a> {
    pub(super) fn of(shape: &'s Shape<'a>) -> Self {
        let all = shape.families();
        let norms = all.iter().filter(|family| family.members.len() > 1 && family.names.len() > 1);
        Self { all, norms: norms.take(MAX_FAMILIES).map(Norm::of).collect() }
    }

    pub(super) fn shortages(&self) -> Vec<Shortage<'s, 'a>> {
        let mut shortages = Vec::new();
        for family in self.all {
            let larger = self.norms.iter().filter(|norm| {
                norm.family.model == family.model && norm.family.names.len() > family.names.len()
            });
            if larger.clone().next().is_none() {
                continue;
            }
            let namesakes = counts(family.members.iter().map(|host| stem(&host.name)));
            for host in &family.members {
                shortages.extend(larger.clone().find_map(|norm| {
                    let stem = stem(&host.name);
                    let suspect = Suspect {
                        host,
                        family,
                        is_named_alike: norm.stems.contains(&stem),
                        namesakes: namesakes[&stem],
                    };
                    norm.judge(&suspect)
                }));
            }
        }
        shortages
    }
}

/// A host with fewer adapters than those of a [`Norm`].
struct Suspect<'s, 'a> {
    host: &'s Member<'a>,
    family: &'s Family<'a>,
    is_named_alike: bool,
    /// The hosts of its family with its stem, itself among them.
    namesakes: usize,
}

impl<'s, 'a> Norm<'s, 'a> {
    fn of(family: &'s Family<'a>) -> Self {
        let mut seen = HashSet::new();
        let stems = family.members.iter().map(|member| stem(&member.name));
        let groups = family
            .groups
            .iter()
            .flat_map(|group| group.leaves.iter().flatten().map(move |&leaf| (leaf, group)));
        let adapters = family.members.iter().flat_map(|member| &member.adapters);
        Self {
            family,
            stems: stems.filter(|stem| !seen.insert(stem.clone())).collect(),
            groups: groups.collect(),
            leaves: adapters.flat_map(|&adapter| switches_of(adapter)).collect(),
        }
    }

    fn judge(&self, suspect: &Suspect<'s, 'a>) -> Option<Shortage<'s, 'a>> {
        let &Suspect { host, family, .. } = suspect;
        let mut leaves = host.adapters.iter().flat_map(|&adapter| switches_of(adapter));
        let group = leaves.find_map(|leaf| self.groups.get(&leaf).copied());
        let missing = self.missing(suspect, group)?;
        let is_alike = match group {
            Some(group) => self.is_like_neighbours(suspect, group, &missing),
            None => family.is_part_of(self.family) && self.is_like_others(suspect, &missing),
        };
        is_alike.then_some(Shortage { host, like: self.family, group, missing })
    }

    /// When a card is gone, the kernel gives its name to the next one. So leaves count before names.
    fn missing(&self, suspect: &Suspect<'_, '_>, group: Option<&Group>) -> Option<Vec<usize>> {
        let mut missing = Vec::from_iter(0..self.family.names.len());
        let mut unmatched = Vec::from_iter(suspect.host.adapters.iter().zip(&suspect.family.names));
        for (by_leaf, by_name) in [(true, true), (true, false), (false, true)] {
            unmatched.retain(|&(&adapter, name)| {
                let fits = |&rank: &usize| {
                    let is_there = |group: &Group| {
                        switches_of(adapter).any(|leaf| group.leaves[rank].contains(&leaf))
                    };
                    (!by_leaf || group.is_some_and(is_there))
                        && (!by_name || self.family.names[rank] == *name)
                };
                missing.iter().position(fits).map(|index| missing.remove(index)).is_none()
            });
        }
        unmatched.is_empty().then_some(missing)
    }

    /// Whether a host has at least three quarters of these adapters.
    fn has_most(&self, suspect: &Suspect<'_, '_>) -> bool {
        4 * suspect.host.adapters.len() >= 3 * self.family.names.len()
    }

    /// Whether so few hosts are like the suspect that they are hardly a design of their own.
    fn is_rare(&self, suspect: &Suspect<'_, '_>) -> bool {
        let (whole, short) = (self.family.members.len(), suspect.namesakes);
        4 * short <= whole || (short == 1 && whole > 2)
    }

    /// For a host that shares a leaf with a group of these. The less it resembles them by name and
    /// by its number of adapters, the fewer others may be like it.
    fn is_like_neighbours(
        &self,
        suspect: &Suspect<'_, '_>,
        group: &Group,
        missing: &[usize],
    ) -> bool {
        let (whole, short) = (self.family.members.len(), suspect.namesakes);
        let lacks_one_rail = missing.len() == 1 && group.has_rails();
        match (suspect.is_named_alike, self.has_most(suspect)) {
            (true, true) => short <= whole,
            (true, false) => self.is_rare(suspect) || (lacks_one_rail && short <= whole),
            (false, true) => short == 1 && suspect.family.members.len() <= whole,
            (false, false) => false,
        }
    }

    /// For a host with no whole group on its leaves.
    fn is_like_others(&self, suspect: &Suspect<'_, '_>, missing: &[usize]) -> bool {
        let &Suspect { host, family, is_named_alike, namesakes, .. } = suspect;
        let whole = self.family.members.len();
        let Some(own) = host.group.map(|group| &family.groups[group]) else {
            let mut leaves = host.adapters.iter().flat_map(|&adapter| switches_of(adapter));
            let is_among = leaves.any(|leaf| self.leaves.contains(&leaf));
            return is_named_alike && self.is_rare(suspect) && (self.has_most(suspect) || is_among);
        };
        // A whole group can only have lost whole leaves.
        let Some(usual) = self.family.groups.iter().find(|group| group.has_rails()) else {
            return false;
        };
        let lost: HashSet<_> = missing.iter().map(|&rank| &usual.leaves[rank]).collect();
        let on_lost = usual.leaves.iter().filter(|leaves| lost.contains(leaves)).count();
        let kept: HashSet<_> =
            usual.leaves.iter().filter(|leaves| !lost.contains(leaves)).collect();
        if on_lost != missing.len() || HashSet::<_>::from_iter(&own.leaves).len() != kept.len() {
            return false;
        }
        // A host that was built with fewer has the first names.
        let has_gap = missing[0] < host.adapters.len();
        let has_half = 2 * host.adapters.len() >= self.family.names.len();
        let is_one_group = namesakes <= own.members.len() && namesakes <= whole;
        match (is_named_alike, self.has_most(suspect)) {
            (true, true) => {
                namesakes <= 4 * whole
                    && (has_gap || namesakes <= whole || family.groups.len() == 1)
            }
            (true, false) => {
                has_half && namesakes <= whole && (has_gap || (lost.len() == 1 && is_one_group))
            }
            (false, true) => lost.len() == 1 && has_gap && family.members.len() <= whole,
            (false, false) => false,
        }
    }
}
