//! `silent-node`.
//!
//! A node that does not answer does not say who it is, so the links that lead to one hung switch
//! must be told from those that lead to many hung hosts. A plan or an earlier snapshot settles
//! that. Otherwise it is inferred from what the ports around each link lead to.

use std::collections::HashMap;

use ib_umad::{Guid, Lid};

use super::exam::{Exam, is_inner};
use super::finding::Rule;
use super::{Finding, Kind, Place, Severity, fold, plan, words};
use crate::fabric::{Fabric, Fault, FaultKind, Node, NodeId, Port};

const NODE: Rule = Rule {
    kind: Kind::SilentNode,
    severity: Severity::Critical,
    summary: "a link is up, but the node at its end does not answer",
    advice: "Look at that node: it is hung or still starting, its driver is not loaded, or it \
             wants an M_Key (give it with -y).",
};

const SWITCH: Rule = Rule {
    summary: "several links are up, but what they lead to does not answer",
    advice: "Follow any one of these cables, and look at the console of the device there; it may \
             need a restart, or an M_Key (give it with -y). Nodes behind it cannot be seen.",
    ..NODE
};

const LIAR: Rule = Rule {
    summary: "the node at the end of a link gives an answer that cannot be true",
    advice: "Restart that node, or update its firmware. It and what is behind it were left out.",
    ..NODE
};

const MUTE: Rule = Rule {
    summary: "a node answered once, and then no more",
    advice: "Check again. If it is the same, look at the node's console, and for errors on the \
             links that lead to it.",
    ..NODE
};

const EXPECTED: &str = "an answer";

/// What silent links have in common if they have one cause.
#[derive(PartialEq, Eq, Hash)]
enum Cause {
    Host(String),
    Device(Option<Guid>, String),
    /// An unknown switch, on this side of a fabric of tiers.
    Switch(u32),
    /// The switch that they all start at.
    At(NodeId),
}

struct Link<'a> {
    port: Port<'a>,
    fault: &'a Fault,
    place: Place,
}

pub(super) fn check(exam: &mut Exam<'_>) {
    let links = links(exam, FaultKind::SilentPeer);
    if !links.is_empty() {
        let layout = Layout::of(exam.fabric);
        let mut groups = fold::groups(links, |link| layout.cause(link));
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
        let findings = groups.into_iter().map(silent);
        exam.findings.extend(findings);
    }
    for link in self::links(exam, FaultKind::BadPeer) {
        let finding = LIAR.finding("a valid NodeInfo", &link.fault.detail);
        exam.add(finding.at([link.place]).with_command(probe(link.port)));
    }
    for node in exam.fabric.nodes().filter(|&node| is_mute(node)) {
        let finding = MUTE.finding(EXPECTED, "none for any of its ports");
        exam.add(finding.at([exam.locate(node)]));
    }
}

/// Whether a node gave its NodeInfo, but none of its ports.
pub(super) fn is_mute(node: Node<'_>) -> bool {
    node.ports().all(|port| port.info().is_none())
}

fn links<'a>(exam: &Exam<'a>, kind: FaultKind) -> Vec<Link<'a>> {
    let faults = exam.fabric.faults().iter();
    let links = faults.filter(|it| it.kind == kind).filter_map(|fault| {
        let port = exam.fabric.port(fault.node.port(fault.port?))?;
        let place = exam.place(port);
        Some(Link { port, fault, place })
    });
    links.collect()
}

fn silent(group: Vec<Link<'_>>) -> Finding {
    let (first, links) = (&group[0], group.len());
    let is_one_switch = group.iter().all(|it| it.port.node().id() == first.port.node().id());
    let found = match &first.place.peer {
        // The fault's detail starts by saying that the node is unknown.
        _ if links == 1 => {
            let why = first.fault.detail.split_once(": ");
            format!("none ({})", why.map_or(&*first.fault.detail, |it| it.1))
        }
        Some(peer) => {
            let name = plan::host_of_adapter(&peer.name).unwrap_or(&peer.name);
            format!("none from {name}, on {links} links")
        }
        None if is_one_switch => format!("none on {links} links of {}", first.place.end.name),
        None => format!("none on {links} links, which seem to lead to one hung switch, or a few"),
    };
    let rule = if links == 1 { NODE } else { SWITCH };
    let finding = rule.finding(EXPECTED, found).with_command(probe(first.port));
    finding.at(group.into_iter().map(|link| link.place))
}

fn probe(port: Port<'_>) -> Option<String> {
    let beyond = port.node().route()?.through(port.number(), Lid::PERMISSIVE);
    Some(format!("smpquery -D nodeinfo {}", words::path(beyond)?))
}

/// The habits of a fabric's cabling.
struct Layout {
    /// For each port number, on switches with hosts: how many more lead to hosts than to switches.
    host_votes: [i64; 256],
    /// Whether there are spines, and cables join only switches at different depths, as in a fat
    /// tree. Then the neighbours of one switch are all at even depths, or all at odd ones.
    has_tiers: bool,
    silent_ports: HashMap<NodeId, usize>,
}

impl Layout {
    /// This many silent hosts on one switch are taken to have one cause, such as their rack.
    const MANY_HOSTS: usize = 4;

    fn of(fabric: &Fabric) -> Self {
        let mut host_votes = [0; 256];
        for port in fabric.switches().filter(has_hosts).flat_map(|it| it.ports()) {
            let vote = to_switch(port).map_or(0, |is_switch| if is_switch { -1 } else { 1 });
            host_votes[usize::from(port.number())] += vote;
        }
        let mut silent_ports = HashMap::new();
        for fault in fabric.faults().iter().filter(|it| it.kind == FaultKind::SilentPeer) {
            *silent_ports.entry(fault.node).or_default() += 1;
        }
        let has_tiers = fabric.cables().all(|(a, b)| {
            let (a, b) = (a.node(), b.node());
            a.id() == b.id() || !(a.is_switch() && b.is_switch()) || a.depth() != b.depth()
        });
        let has_tiers = has_tiers && !fabric.switches().all(|it| has_hosts(&it));
        Self { host_votes, has_tiers, silent_ports }
    }

    fn cause(&self, link: &Link<'_>) -> Option<Cause> {
        let node = link.port.node();
        match &link.place.peer {
            Some(peer) => Some(match plan::host_of_adapter(&peer.name) {
                Some(host) => Cause::Host(host.into()),
                None => Cause::Device(peer.guid, peer.name.clone()),
            }),
            None if self.faces_switch(link.port) => {
                Some(Cause::Switch(node.depth() % 2 * u32::from(self.has_tiers)))
            }
            None if self.silent_ports.get(&node.id()) >= Some(&Self::MANY_HOSTS) => {
                Some(Cause::At(node.id()))
            }
            None => None,
        }
    }

    /// Ports of one use lie side by side, and have the same numbers on all leaves.
    fn faces_switch(&self, port: Port<'_>) -> bool {
        let (node, number) = (port.node(), port.number());
        let side =
            |is_above: bool| node.ports().filter(move |it| (it.number() > number) == is_above);
        let below = side(false).rev().find_map(to_switch);
        match (below, side(true).find_map(to_switch)) {
            _ if !has_hosts(&node) => true,
            (Some(below), Some(above)) if below == above => below,
            _ => self.host_votes[usize::from(number)] <= 0,
        }
    }
}

fn has_hosts(switch: &Node<'_>) -> bool {
    switch.ports().any(|port| to_switch(port) == Some(false))
}

/// Whether a port's cable leads to a switch, if its end is known.
fn to_switch(port: Port<'_>) -> Option<bool> {
    let peer = port.peer().filter(|_| !is_inner(port))?;
    Some(peer.node().is_switch())
}
