//! `duplicate-guid` and `duplicate-lid`.

use std::collections::HashSet;

use ib_umad::{Guid, Lid};

use super::exam::Exam;
use super::finding::Rule;
use super::inputs::Inputs;
use super::{Finding, Kind, Severity};
use crate::analysis::grouping;
use crate::fabric::{Fabric, Node, NodeId, Port};

const GUID: Rule = Rule {
    name: "node-guid-shared",
    kind: Kind::DuplicateGuid,
    severity: Severity::Critical,
    summary: "a GUID is used more than once",
    advice: "Unplug all but one, and give each its own GUID. Cloned firmware images and virtual \
             functions are the usual causes.",
};

const PORT_GUID: Rule = Rule { name: "port-guid-shared", ..GUID };

const LID: Rule = Rule {
    name: "lid-shared",
    kind: Kind::DuplicateLid,
    severity: Severity::Critical,
    summary: "a LID is used more than once",
    advice: "Make sure that one subnet manager is master and manages these ports, then have it \
             sweep again (for OpenSM, send it SIGHUP). Look for a LID that was set by hand.",
};

pub(super) fn check(exam: &mut Exam<'_>, _: &Inputs<'_>) {
    check_node_guids(exam);
    check_port_guids(exam);
    check_lids(exam);
}

/// The nodes that share a GUID. A subnet manager cannot configure those, which explains the rest.
pub(super) fn twins(fabric: &Fabric) -> HashSet<NodeId> {
    let by_port = sharing_guids(fabric).into_iter().flatten().map(|port| port.node());
    fabric.nodes().filter(Node::shares_guid).chain(by_port).map(|node| node.id()).collect()
}

fn sharing_guids(fabric: &Fabric) -> Vec<Vec<Port<'_>>> {
    shared(fabric.end_ports().filter(Port::is_first_plane), Port::guid)
}

/// The groups of several items with one GUID.
fn shared<T>(items: impl Iterator<Item = T>, guid: impl Fn(&T) -> Guid) -> Vec<Vec<T>> {
    let mut shared = grouping::groups(items.collect(), |item| [guid(item)]);
    shared.retain(|group| group.len() > 1);
    shared
}

fn check_node_guids(exam: &mut Exam<'_>) {
    for nodes in shared(exam.fabric.nodes().filter(Node::shares_guid), Node::guid) {
        let found = format!("{} nodes with node GUID {}", nodes.len(), nodes[0].guid());
        let places = nodes.into_iter().map(|node| exam.locate(node));
        exam.add(GUID.finding("a GUID for each", found).at(places));
    }
}

fn check_port_guids(exam: &mut Exam<'_>) {
    for ports in sharing_guids(exam.fabric) {
        if !ports.iter().all(|port| port.node().shares_guid()) {
            let found = format!("{} ports with port GUID {}", ports.len(), ports[0].guid());
            let places = ports.into_iter().map(|port| exam.place(port));
            exam.add(PORT_GUID.finding("a GUID for each", found).at(places));
        }
    }
}

fn check_lids(exam: &mut Exam<'_>) {
    let twins = twins(exam.fabric);
    let mut clashes = exam.fabric.lid_clashes();
    clashes.retain(|ports| !ports.iter().all(|port| twins.contains(&port.node().id())));
    // Rival masters each hand out the same LIDs.
    if exam.snapshot.masters().count() > 1 && clashes.len() > 1 {
        let ports = clashes.concat();
        let found = format!("{} ports with LIDs that others have too", ports.len());
        return exam.add(lid_finding(exam, &ports, found));
    }
    for ports in clashes {
        let highest = ports.iter().filter_map(Port::lid).max().unwrap_or(Lid(0));
        let found = format!("{} ports with LID {highest}", ports.len());
        exam.add(lid_finding(exam, &ports, found).with("lid", u64::from(highest.0)));
    }
}

fn lid_finding(exam: &Exam<'_>, ports: &[Port<'_>], found: String) -> Finding {
    let places = ports.iter().filter_map(|&port| {
        let note = match (port.lid()?, port.lids().last()?) {
            (first, last) if first == last => format!("LID {first}"),
            (first, last) => format!("LIDs {first} to {last}"),
        };
        Some(exam.place(port).noting(note).with("lmc", port.lmc().map(u64::from)))
    });
    LID.finding("a LID for each", found).at(places)
}
