//! One cause, one finding.

use std::collections::HashMap;
use std::hash::Hash;

use super::exam::{Exam, is_inner};
use super::{Finding, Kind, Severity, words};
use crate::fabric::NodeId;

/// A switch with fewer links than this may have the same fault on all of them by chance.
const MIN_LINKS: usize = 3;

/// Sorts items into groups, in which each shares a key with another. All keep their order.
pub(super) fn groups<T, K: Hash + Eq, Keys: IntoIterator<Item = K>>(
    items: Vec<T>,
    keys: impl Fn(&T) -> Keys,
) -> Vec<Vec<T>> {
    fn root(parents: &mut [usize], mut index: usize) -> usize {
        while parents[index] != index {
            parents[index] = parents[parents[index]];
            index = parents[index];
        }
        index
    }

    let mut parents: Vec<usize> = (0..items.len()).collect();
    let mut first_with = HashMap::new();
    for (index, item) in items.iter().enumerate() {
        for key in keys(item) {
            let first = *first_with.entry(key).or_insert(index);
            let (a, b) = (root(&mut parents, first), root(&mut parents, index));
            parents[a.max(b)] = a.min(b);
        }
    }
    let mut groups: Vec<Vec<T>> = items.iter().map(|_| Vec::new()).collect();
    for (index, item) in items.into_iter().enumerate() {
        groups[root(&mut parents, index)].push(item);
    }
    groups.retain(|group| !group.is_empty());
    groups
}

/// Where all links of a switch have one fault, makes that one finding about the switch.
pub(super) fn by_switch(exam: &Exam<'_>, findings: Vec<Finding>) -> Vec<Finding> {
    let mut links = HashMap::<_, usize>::new();
    for key in findings.iter().flat_map(nodes) {
        *links.entry(key).or_default() += 1;
    }
    links.retain(|&(_, node), &mut affected| affected >= link_count(exam, node).max(MIN_LINKS));
    let whole = |finding: &Finding| -> Vec<_> {
        let nodes = nodes(finding);
        nodes.filter(|key| links.contains_key(key)).collect()
    };
    let groups = groups(findings, whole).into_iter();
    groups
        .flat_map(|group| {
            let mut switches: Vec<_> = group.iter().flat_map(whole).map(|key| key.1).collect();
            switches.sort_unstable();
            switches.dedup();
            merge(exam, group, &switches)
        })
        .collect()
}

/// The ends of a finding about one link that a switch may cause, each with what the fault is.
fn nodes(finding: &Finding) -> impl Iterator<Item = (&'static str, NodeId)> {
    let can_fold = matches!(
        finding.kind,
        Kind::PortNotActive | Kind::LinkFlapping | Kind::LinkWidth | Kind::LinkSpeed
    );
    let place = finding
        .places
        .first()
        .filter(|place| can_fold && finding.severity != Severity::Hint && place.peer.is_some());
    let ends = place.into_iter().flat_map(|place| place.ends());
    ends.filter_map(|end| Some((finding.summary, end.node?)))
}

/// The number of a switch's cables. Other nodes never have enough.
fn link_count(exam: &Exam<'_>, node: NodeId) -> usize {
    let switch = exam.fabric.node(node).filter(|node| node.is_switch());
    switch.map_or(usize::MAX, |switch| {
        let cabled = switch.ports().filter(|port| port.peer().is_some());
        cabled.filter(|&port| !is_inner(port)).count()
    })
}

fn merge(exam: &Exam<'_>, group: Vec<Finding>, switches: &[NodeId]) -> Option<Finding> {
    if switches.is_empty() {
        return group.into_iter().next();
    }
    let first = group.first()?.clone();
    let switches = switches.iter().filter_map(|&id| exam.fabric.node(id));
    let names = words::list(switches.map(|switch| exam.name(switch)));
    let is_alike = |it: &Finding| (&it.expected, &it.found) == (&first.expected, &first.found);
    let (all_alike, links) = (group.iter().all(is_alike), group.len());
    let places = group.into_iter().flat_map(|finding| {
        let note = format!("expected {}, found {}", finding.expected, finding.found);
        let place = finding.places.into_iter().next()?;
        Some(if all_alike { place } else { place.noting(note) })
    });
    Some(Finding {
        summary: "every link of a switch has the same fault",
        places: places.collect(),
        found: match all_alike {
            true => format!("{}, on all {links} links of {names}", first.found),
            false => format!("{}, on all {links} links of {names}", first.summary),
        },
        advice: match first.kind {
            Kind::PortNotActive => first.advice,
            _ => {
                "Look at the switch before its cables: its uptime, power, temperature, firmware \
                  and port settings."
            }
        },
        ..first
    })
}
