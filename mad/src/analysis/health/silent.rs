//! `silent-node`.
//!
//! A node that does not answer does not say who it is, so the links that lead to one hung switch
//! must be told from those that lead to many hung hosts, and from the two ends of one dead cable.
//! A plan or an earlier snapshot settles that. Otherwise [`Habits`] infers what it can.

use std::cmp::Reverse;

use ib_umad::{Guid, Lid};

use super::exam::Exam;
use super::finding::Rule;
use super::habits::{Habits, Use};
use super::{Finding, Kind, Place, Severity, words};
use crate::analysis::grouping::{self, counts};
use crate::fabric::{Fault, FaultKind, Node, NodeId, Port, PortId};
use crate::shape::host_of_adapter;

const NODE: Rule = Rule {
    name: "peer-silent",
    kind: Kind::SilentNode,
    severity: Severity::Critical,
    summary: "a link is up, but the node at its end does not answer",
    advice: "Look at that node: it is hung or still starting, its driver is not loaded, or it \
             wants an M_Key (give it with -y).",
};

const SEVERAL: Rule = Rule {
    name: "peers-silent",
    summary: "several links are up, but what they lead to does not answer",
    advice: "Follow any one of these cables, and look at the console of the device there; it may \
             need a restart, or an M_Key (give it with -y). Nodes behind it cannot be seen.",
    ..NODE
};

pub(super) const DEAD_CABLE: Rule = Rule {
    name: "cable-dead",
    summary: "a link is up, but nothing passes it",
    advice: "Follow the cable. If both its ends are named here, their nodes are alive: disable the \
             link (ibportstate disable), so that traffic is routed round it, and replace the cable.",
    ..NODE
};

const INVALID: Rule = Rule {
    name: "peer-invalid",
    summary: "the node at the end of a link gives an answer that cannot be true",
    advice: "Restart that node, or update its firmware. It and what is behind it were left out.",
    ..NODE
};

pub(super) const NO_PORTS: Rule = Rule {
    name: "ports-unanswered",
    summary: "a node answers, but not for any of its ports",
    advice: "Check again. If it is the same, look at the node's console, and for errors on the \
             links that lead to it.",
    ..NODE
};

const EXPECTED: &str = "an answer";

/// This many silent hosts on one switch are taken to have one cause, such as their rack.
const MANY_HOSTS: usize = 4;

/// What silent links have in common if they have one cause.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Cause {
    Host(String),
    Device(Option<Guid>, String),
    /// A cable whose ends are both silent links, by the lower end.
    Cable(PortId),
    /// Something unknown that may be a switch, seen from this [side](Habits::side).
    Beyond(u32),
    /// The switch that they all start at.
    At(NodeId),
}

struct Link<'a> {
    port: Port<'a>,
    fault: &'a Fault,
    place: Place,
}

pub(super) fn check(exam: &mut Exam<'_>) {
    exam.findings.extend(unanswered(exam));
    for link in links(exam, FaultKind::BadPeer) {
        let finding = INVALID.finding("a valid NodeInfo", &link.fault.detail);
        exam.add(finding.at([link.place]).with_command(probe(link.port)));
    }
    for node in exam.fabric.nodes().filter(|&node| is_mute(node)) {
        let finding = NO_PORTS.finding(EXPECTED, "none for any of its ports");
        exam.add(finding.at([exam.locate(node)]));
    }
}

/// Whether a node gave its NodeInfo, but none of its ports.
pub(super) fn is_mute(node: Node<'_>) -> bool {
    node.ports().all(|port| port.info().is_none())
}

fn links<'a>(exam: &Exam<'a>, kind: FaultKind) -> Vec<Link<'a>> {
    let faults = exam.fabric.faults().iter().filter(|fault| fault.kind == kind);
    let links = faults.filter_map(|fault| {
        let port = exam.fabric.port(fault.port_id()?)?;
        Some(Link { port, fault, place: exam.place(port) })
    });
    links.collect()
}

fn unanswered(exam: &Exam<'_>) -> Vec<Finding> {
    let links = links(exam, FaultKind::SilentPeer);
    if links.is_empty() {
        return Vec::new();
    }
    let habits = Habits::of(exam);
    let at_node = counts(links.iter().map(|link| link.port.node().id()));
    let cause = |link: &Link<'_>| {
        let node = link.port.node();
        match &link.place.peer {
            Some(peer) => Some(match (peer.port_id(), host_of_adapter(&peer.name)) {
                (Some(far), _) if at_node.contains_key(&far.node) => {
                    Cause::Cable(far.min(link.port.id()))
                }
                (_, Some(host)) => Cause::Host(host.into()),
                _ => Cause::Device(peer.guid, peer.name.clone()),
            }),
            None if habits.use_of(link.port) != Some(Use::Host) => {
                Some(Cause::Beyond(habits.side(node)))
            }
            None => (at_node[&node.id()] >= MANY_HOSTS).then_some(Cause::At(node.id())),
        }
    };
    let mut groups = grouping::groups(links, cause);
    groups.sort_by_key(|group| Reverse(group.len()));

    // A hung switch is seen from one side. One link from each is a cable, seen from both its ends.
    let is_lone =
        |group: &[Link<'_>]| group.len() == 1 && matches!(cause(&group[0]), Some(Cause::Beyond(_)));
    let mut findings = Vec::new();
    if groups.iter().filter(|group| is_lone(group)).count() == 2 {
        let ends: Vec<_> = groups.extract_if(.., |group| is_lone(group)).flatten().collect();
        let found = "none at two ports, which seem to be the ends of one cable";
        findings.push(at(DEAD_CABLE.finding(EXPECTED, found), ends));
    }
    findings.extend(groups.into_iter().map(|mut group| match cause(&group[0]) {
        Some(Cause::Cable(_)) if group.len() == 2 => {
            group.truncate(1);
            at(DEAD_CABLE.finding(EXPECTED, "none in either direction"), group)
        }
        _ => silent(&habits, group),
    }));
    findings
}

fn silent(habits: &Habits<'_>, group: Vec<Link<'_>>) -> Finding {
    let (first, links) = (&group[0], group.len());
    let is_at_one_node = group.iter().all(|link| link.port.node().id() == first.port.node().id());
    let face_switches = group.iter().all(|link| habits.use_of(link.port) == Some(Use::Switch));
    let found = match &first.place.peer {
        // The fault's detail starts by saying that the node is unknown.
        _ if links == 1 => {
            let detail = &first.fault.detail;
            format!("none ({})", detail.split_once(": ").map_or(&**detail, |(_, why)| why))
        }
        Some(peer) => {
            let name = host_of_adapter(&peer.name).unwrap_or(&peer.name);
            format!("none from {name}, on {links} links")
        }
        None if is_at_one_node => format!("none on {links} links of {}", first.place.end.name),
        None if face_switches && (links > 2 || habits.has_sides()) => {
            format!("none on {links} links, which seem to lead to one hung switch, or a few")
        }
        None => format!("none on {links} links; --plan or --since would tell what they lead to"),
    };
    let rule = if links == 1 { NODE } else { SEVERAL };
    at(rule.finding(EXPECTED, found).with("links", links as u64), group)
}

fn at(finding: Finding, links: Vec<Link<'_>>) -> Finding {
    finding.with_command(probe(links[0].port)).at(links.into_iter().map(|link| link.place))
}

fn probe(port: Port<'_>) -> Option<String> {
    let beyond = port.node().route()?.through(port.number(), Lid::PERMISSIVE);
    Some(format!("smpquery -D nodeinfo {}", words::path(beyond)?))
}
