//! One cause, one finding.

use std::collections::HashMap;
use std::hash::Hash;

use super::exam::{Exam, is_unstable};
use super::finding::Rule;
use super::rising::{MAX_DOWNS_OF_RESTART, RESTARTED, TIMES_DOWN, WENT_DOWN};
use super::{Finding, Kind, Severity, counters, silent, states, words};
use crate::fabric::{Node, NodeId, Port};
use crate::shape::Wiring;

const SWITCH_FLAPPING: Rule = Rule {
    name: "switch-links-flapping",
    kind: Kind::LinkFlapping,
    severity: Severity::Warning,
    summary: "every link of a switch has the same fault",
    advice: "Look at the switch before its cables: its uptime, power, temperature, firmware and \
             port settings.",
};

/// The faults that a switch can cause on all its links.
const OF_SWITCH: [Rule; 4] = [
    SWITCH_FLAPPING,
    Rule { name: "switch-links-narrow", kind: Kind::LinkWidth, ..SWITCH_FLAPPING },
    Rule { name: "switch-links-slow", kind: Kind::LinkSpeed, ..SWITCH_FLAPPING },
    Rule { name: "switch-links-not-active", summary: SWITCH_FLAPPING.summary, ..states::WAITING },
];

/// A switch with fewer links than this may have the same fault on all of them by chance.
const MIN_SWITCH_LINKS: usize = 3;
const MIN_HOST_LINKS: usize = 2;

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

/// Whether a finding rests on something that is itself in doubt: a link that changed during
/// discovery, or the identity of a node that shares its GUID. Those are told in its stead.
pub(super) fn is_unfounded(exam: &Exam<'_>, finding: &Finding, ignore: &[Kind]) -> bool {
    let leads_to_twin = |port: Port<'_>| {
        port.node().shares_guid() || port.peer().is_some_and(|peer| peer.node().shares_guid())
    };
    match finding.kind {
        Kind::CableMissing | Kind::CableMoved | Kind::CableExtra
            if !ignore.contains(&Kind::DuplicateGuid)
                && exam.each_link(&finding.places, leads_to_twin) =>
        {
            true
        }
        Kind::CableMissing
        | Kind::CableMoved
        | Kind::CableExtra
        | Kind::SilentNode
        | Kind::PortNotActive
        | Kind::LinkWidth
        | Kind::LinkSpeed => exam.each_link(&finding.places, is_unstable),
        _ => false,
    }
}

/// A port counts errors when its cable is pulled or its peer hangs. Makes those a part of the
/// finding about that, unless it is to be ignored.
pub(super) fn into_causes(mut findings: Vec<Finding>, ignore: &[Kind]) -> Vec<Finding> {
    let mut causes = HashMap::new();
    for (index, finding) in findings.iter().enumerate() {
        let is_cause =
            matches!(finding.kind, Kind::SilentNode | Kind::CableMissing | Kind::CableMoved);
        if is_cause && !ignore.contains(&finding.kind) {
            for (place, at) in finding.places.iter().zip(0..) {
                causes.extend(place.ends().filter_map(|end| Some((end.port_id()?, (index, at)))));
            }
        }
    }
    let mut is_explained = vec![false; findings.len()];
    for index in 0..findings.len() {
        let finding = &findings[index];
        let cause = match &finding.places[..] {
            [place] if !ignore.contains(&finding.kind) => {
                place.ends().find_map(|end| causes.get(&end.port_id()?))
            }
            _ => None,
        };
        let Some(&(cause, at)) = cause.filter(|&&(cause, _)| explains(&findings[cause], finding))
        else {
            continue;
        };
        is_explained[index] = true;
        let (effect, cause) = (finding.clone(), &mut findings[cause]);
        cause.severity = cause.severity.min(effect.severity);
        // That the link went down is no news.
        if effect.rule != WENT_DOWN.name {
            let note: &mut Option<String> = &mut cause.places[at].note;
            *note =
                Some(note.iter().chain([&effect.found]).cloned().collect::<Vec<_>>().join("; "));
        }
    }
    let kept = findings.into_iter().zip(is_explained).filter(|(_, is_explained)| !is_explained);
    kept.map(|(finding, _)| finding).collect()
}

fn explains(cause: &Finding, effect: &Finding) -> bool {
    effect.kind == Kind::LinkFlapping
        || effect.rule == counters::DROPS.name
        || (effect.kind == Kind::Errors && cause.rule == silent::DEAD_CABLE.name)
}

/// A fault of one kind at a switch, or at the host with this first adapter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Suspect {
    kind: Kind,
    node: NodeId,
}

/// Where all links of a switch have one fault, or all links of a host went down, makes that one
/// finding about the device.
pub(super) fn by_device(exam: &Exam<'_>, findings: Vec<Finding>) -> Vec<Finding> {
    let mut links = HashMap::<Suspect, usize>::new();
    for suspect in findings.iter().flat_map(|finding| suspects(exam, finding)) {
        *links.entry(suspect).or_default() += 1;
    }
    links.retain(|suspect, &mut affected| {
        exam.fabric.node(suspect.node).is_some_and(|node| affected >= links_needed(exam, node))
    });
    let culprits = |finding: &Finding| -> Vec<_> {
        suspects(exam, finding).filter(|suspect| links.contains_key(suspect)).collect()
    };
    let merged = groups(findings, culprits).into_iter().filter_map(|group| {
        let mut devices: Vec<_> = group.iter().flat_map(culprits).collect();
        devices.sort_unstable();
        devices.dedup();
        let devices = devices.iter().filter_map(|device| exam.fabric.node(device.node));
        merge(exam, group, devices.collect())
    });
    merged.collect()
}

/// The devices at the ends of a finding about one link, as far as they can be its cause.
fn suspects(exam: &Exam<'_>, finding: &Finding) -> impl Iterator<Item = Suspect> {
    let kind = finding.kind;
    let can_fold =
        finding.severity != Severity::Hint && OF_SWITCH.iter().any(|rule| rule.kind == kind);
    let place = finding.places.first().filter(|place| can_fold && place.peer.is_some());
    let went_down = finding.values.get(TIMES_DOWN) > Some(&0);
    place.into_iter().flat_map(|place| place.ends()).filter_map(move |end| {
        let node = exam.fabric.node(end.node?)?;
        let device = match node.is_switch() {
            true => node,
            false => exam.shape.host(node).filter(|_| went_down)?.adapters()[0],
        };
        Some(Suspect { kind, node: device.id() })
    })
}

/// How many links of a switch, or of an adapter's host, must have a fault for it to be blamed.
fn links_needed(exam: &Exam<'_>, node: Node<'_>) -> usize {
    let links = |node: &Node<'_>| {
        let cabled = node.ports().filter(|port| port.peer().is_some());
        cabled.filter(|&port| exam.shape.wiring(port) != Wiring::BuiltIn).count()
    };
    match exam.shape.host(node) {
        Some(host) => host.adapters().iter().map(links).sum::<usize>().max(MIN_HOST_LINKS),
        None => links(&node).max(MIN_SWITCH_LINKS),
    }
}

fn merge(exam: &Exam<'_>, group: Vec<Finding>, mut devices: Vec<Node<'_>>) -> Option<Finding> {
    if devices.is_empty() {
        return group.into_iter().next();
    }
    let first = group.first()?.clone();
    let times_down =
        group.iter().filter_map(|finding| finding.values.get(TIMES_DOWN)).max().copied();
    let mut severity = group.iter().map(|finding| finding.severity).min()?;
    // A switch that restarts also takes down all links of the hosts that only it serves.
    let rule = if devices.iter().any(Node::is_switch) {
        devices.retain(Node::is_switch);
        *OF_SWITCH.iter().find(|rule| rule.kind == first.kind)?
    } else {
        if times_down <= Some(MAX_DOWNS_OF_RESTART) {
            severity = RESTARTED.severity;
        }
        RESTARTED
    };
    let names = words::list(devices.into_iter().map(|node| {
        let host = exam.shape.host(node).filter(|host| host.adapters().len() > 1);
        host.and_then(|host| host.name()).map_or_else(|| exam.name(node), str::to_owned)
    }));
    let is_alike =
        |other: &Finding| (&other.expected, &other.found) == (&first.expected, &first.found);
    let (all_alike, links) = (group.iter().all(is_alike), group.len());
    let fault = match all_alike {
        true => &first.found,
        false if rule.name == RESTARTED.name => "a link that went down",
        false => first.summary,
    };
    let places = group.into_iter().filter_map(|finding| {
        let mut place = finding.places.into_iter().next()?;
        place.values.extend(finding.values);
        let note = format!("expected {}, found {}", finding.expected, finding.found);
        Some(if all_alike { place } else { place.noting(note) })
    });
    let finding =
        rule.finding(&first.expected, format!("{fault}, on all {links} links of {names}"));
    let finding = finding.at(places).with("links", links as u64).with(TIMES_DOWN, times_down);
    Some(Finding { severity, command: first.command, ..finding })
}
