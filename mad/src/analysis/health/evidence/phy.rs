//! What the physical layer says about a port or a node, and what of it was not read.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::Evidence;
use super::ports::{both_ends, is_mute, is_up};
use crate::analysis::health::rule::{Observation, Observations};
use crate::analysis::health::{Place, words};
use crate::analysis::shape::{Role, Wiring, is_built_in};
use crate::subnet::fabric::{Node, Port, PortId};
use crate::subnet::phy::{Fan, NodeReading, PortReading, module_neighbours, plane};
use crate::subnet::snapshot::Snapshot;
use crate::wire::vendor::register::Module;

pub(crate) fn port<'a>(snapshot: &'a Snapshot, port: Port<'_>) -> Option<&'a PortReading> {
    snapshot.phy.as_ref()?.port(port.id())
}

pub(crate) fn node<'a>(snapshot: &'a Snapshot, node: Node<'_>) -> Option<&'a NodeReading> {
    snapshot.phy.as_ref()?.node(node.id())
}

pub(crate) fn cage(snapshot: &Snapshot, port: PortId) -> Option<String> {
    snapshot.phy.as_ref()?.port(port)?.cage?.label()
}

/// Whether a vendor register and PortInfo disagree about a port's link, so that neither can be
/// trusted.
pub(crate) fn is_disputed(evidence: &Evidence<'_>, at: Port<'_>) -> bool {
    evidence.judges_phy
        && port(evidence.snapshot, at).is_some_and(|reading| reading.contradicts(at))
}

fn module(snapshot: &Snapshot, at: Port<'_>) -> Option<Module> {
    port(snapshot, at)?.module.filter(Module::is_present)
}

/// Whether a port has a module that carries no link at all. One module may serve several ports, and
/// then some of those may be spare.
pub(crate) fn has_idle_module(evidence: &Evidence<'_>, at: Port<'_>) -> bool {
    let serial = |port| module(evidence.snapshot, port)?.serial_text();
    let own = serial(at).filter(|_| evidence.judges_phy);
    own.is_some()
        && !module_neighbours(at)
            .any(|other| is_up(other) && serial(other).is_none_or(|serial| Some(serial) == own))
}

/// Such as `AOC-200G-15M, serial SN123`.
pub(crate) fn module_name(snapshot: &Snapshot, at: Port<'_>) -> Option<String> {
    let module = module(snapshot, at)?;
    let (part, serial) = (module.part_text(), module.serial_text());
    let parts: Vec<_> =
        part.into_iter().chain(serial.map(|text| format!("serial {text}"))).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// Adds a fault that shows at one end of a cable. Those on the planes of one cable are one finding.
pub(crate) fn at_cable_end<'o>(
    evidence: &Evidence<'_>,
    out: &'o mut Observations,
    port: Port<'_>,
    expected: impl Display,
    found: impl Display,
) -> &'o mut Observation {
    let observation = out.at_end(place_with_modules(evidence, port), expected, found);
    observation.caused_by(cable_key(evidence, port))
}

/// A key that identifies a cable. It is the same for both ends and for all planes.
pub(crate) fn cable_key(evidence: &Evidence<'_>, port: Port<'_>) -> String {
    let adapter = both_ends(port).find(|&end| !end.node().is_switch() && plane(end).is_some());
    // A cable has the same port number on each chip of a switch.
    let key = |end: Port<'_>| match plane(end).and(evidence.shape.chassis(end.node())) {
        Some(switch) => format!("{switch:?} {}", end.number()),
        None => format!("{:?}", end.id()),
    };
    match adapter {
        Some(end) => format!("{:?}", end.node().id()),
        None => format!("{:?}", BTreeSet::from_iter(both_ends(port).map(key))),
    }
}

/// The place for a port's link, with a note that names its cable or modules.
fn place_with_modules(evidence: &Evidence<'_>, near: Port<'_>) -> Place {
    let name = |end| module_name(evidence.snapshot, end);
    let mut names: Vec<_> = name(near).into_iter().chain(near.peer().and_then(name)).collect();
    names.sort();
    names.dedup();
    let note = match &names[..] {
        [one, other] => format!("modules {one}, and {other}"),
        [cable] => format!("cable {cable}"),
        _ => String::new(),
    };
    evidence.place(near).noting(note)
}

/// Adds to a place's note why its link is down or last went down, in the firmware's words.
pub(crate) fn with_reasons(evidence: &Evidence<'_>, mut place: Place) -> Place {
    let ends =
        place.ends().filter_map(|end| Some((end, port(evidence.snapshot, evidence.port(end)?)?)));
    let mut notes = Vec::new();
    for (end, reading) in ends {
        let now = reading.trouble.as_ref().and_then(|trouble| trouble.text());
        notes.extend(now.map(|text| format!("the firmware of {end} says \"{text}\"")));
        let last = reading.last_down.and_then(|last| last.text());
        notes.extend(last.map(|text| format!("{end} last went down for this reason: {text}")));
    }
    notes.iter().for_each(|note| place.add_note(note));
    place
}

/// Whether the physical layer was read from every node, and not only from a selection.
pub(crate) fn is_of_all_nodes(snapshot: &Snapshot) -> bool {
    snapshot.fabric.nodes().all(|own| is_built_in(own) || node(snapshot, own).is_some())
}

/// Whether the snapshot says anything about the adapters' PCIe links.
pub(crate) fn has_pcie(snapshot: &Snapshot) -> bool {
    let has_link = |node: &NodeReading| node.pcie.is_some_and(|link| link != Default::default());
    let mut nodes = snapshot.phy.iter().flat_map(|phy| &phy.nodes);
    nodes.any(|node| has_link(node) || node.pcie_gap().is_some())
}

/// Reports as unchecked each node whose physical layer lacks something that a rule needs.
pub(crate) fn name_gaps(evidence: &Evidence<'_>, out: &mut Observations) {
    let is_judged = |&node: &Node<'_>| evidence.shape.role(node) != Role::BuiltIn && !is_mute(node);
    let places = evidence.fabric.nodes().filter(is_judged).filter_map(|node| gap(evidence, node));
    out.skip_at("the physical layer of {}", "node", places);
}

fn gap(evidence: &Evidence<'_>, at: Node<'_>) -> Option<Place> {
    let reading = node(evidence.snapshot, at);
    let is_whole = |fan: &Fan| !fan.exists() || (fan.speed.is_some() && fan.limits.is_some());
    let has_health = |switch: &NodeReading| {
        switch.temperature.is_some()
            && switch.fans.as_ref().is_some_and(|fans| fans.iter().all(is_whole))
    };
    let is_read =
        |node: &NodeReading| node.general.is_some() && (!at.is_switch() || has_health(node));
    let reason = reading.and_then(|node| node.gap.as_deref()).unwrap_or("not in the snapshot");

    let unread: Vec<_> = at.ports().filter(|&port| is_unread(evidence, port)).collect();
    let first = unread.iter().min_by_key(|&&port| !is_disputed(evidence, port));
    let own =
        first.and_then(|&first| Some((first, port(evidence.snapshot, first)?.gap.as_deref()?)));
    let mut place = match own {
        Some((port, reason)) if unread.len() > 1 => evidence
            .place(port)
            .noting(format!("{reason}; {} in all", words::count(unread.len(), "port"))),
        Some((port, reason)) => evidence.place(port).noting(reason),
        None if unread.is_empty() && reading.is_some_and(is_read) => return None,
        None => evidence.place_in(at, None).noting(reason),
    };
    place.values.insert("ports".into(), unread.len() as u64);
    Some(place)
}

fn is_unread(evidence: &Evidence<'_>, at: Port<'_>) -> bool {
    let wiring = evidence.shape.wiring(at);
    let is_read = |port: &PortReading| {
        port.status.is_some()
            && port.errors.is_some()
            && (port.module.is_some() || wiring != Wiring::Cable)
    };
    let is_judged = at.number() > 0 && is_up(at) && wiring != Wiring::BuiltIn;
    is_disputed(evidence, at) || is_judged && !port(evidence.snapshot, at).is_some_and(is_read)
}
