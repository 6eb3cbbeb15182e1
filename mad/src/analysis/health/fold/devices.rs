//! Findings about links that are better told of the device that they share.

use crate::analysis::grouping::{counts, groups};
use crate::fabric::{Node, NodeId};
use crate::health::exam::Exam;
use crate::health::finding::Rule;
use crate::health::rising::{MAX_DOWNS_OF_RESTART, RESTARTED, TIMES_DOWN};
use crate::health::{Blame, Finding, Kind, Severity, states, words};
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
    Rule { name: "switch-links-not-active", summary: SWITCH_FLAPPING.summary, ..states::INACTIVE },
];

/// A switch with fewer links than this may have the same fault on all of them by chance.
const MIN_SWITCH_LINKS: usize = 3;
const MIN_HOST_LINKS: usize = 2;

/// A fault of one kind at a switch, or at the host with this first adapter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Suspect {
    kind: Kind,
    node: NodeId,
}

/// Where all links of a switch have one fault, or all links of a host went down, makes that one
/// finding about the device.
pub(crate) fn by_device(exam: &Exam<'_>, findings: Vec<Finding>) -> Vec<Finding> {
    let mut links = counts(findings.iter().flat_map(|finding| suspects(exam, finding)));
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

fn merge<'a>(exam: &Exam<'a>, group: Vec<Finding>, mut devices: Vec<Node<'a>>) -> Option<Finding> {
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
    let blamed = exam.shape.with_siblings(devices.clone());
    let blame = Blame::Devices(blamed.into_iter().map(|node| exam.node_end(node)).collect());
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
    Some(Finding {
        severity,
        command: first.command,
        command_changes: first.command_changes,
        blame,
        ..finding
    })
}
