//! What the checks of the physical layer share, and what it adds to other findings.

use super::exam::Exam;
use super::{Diagnosis, Endpoint, Finding, Kind, Names, Place, Unchecked, silent, words};
use crate::fabric::{Node, Port};
use crate::phy::{Fan, NodeReading, PortReading};
use crate::shape::{Role, Wiring};
use crate::snapshot::Snapshot;

pub(super) fn port<'a>(snapshot: &'a Snapshot, port: Port<'_>) -> Option<&'a PortReading> {
    snapshot.phy.as_ref()?.port(port.id())
}

pub(super) fn node<'a>(snapshot: &'a Snapshot, node: Node<'_>) -> Option<&'a NodeReading> {
    snapshot.phy.as_ref()?.node(node.id())
}

/// Each link once, as its known ends, a switch's first. A port with no known peer stands alone.
pub(super) fn links<'a>(exam: &Exam<'a>) -> impl Iterator<Item = Vec<Port<'a>>> + use<'a> {
    let order = |port: &Port<'_>| (!port.node().is_switch(), port.id());
    exam.fabric.ports().filter_map(move |port| {
        let peer = port.peer().filter(|peer| peer.id() != port.id());
        let is_first = peer.is_none_or(|peer| order(&port) < order(&peer));
        is_first.then(|| std::iter::once(port).chain(peer).collect())
    })
}

pub(super) fn is_up(port: Port<'_>) -> bool {
    port.info().is_some_and(|info| info.is_link_up())
}

/// Whether a register and PortInfo disagree on a port's link, so that neither is believed.
pub(super) fn is_disputed(snapshot: &Snapshot, at: Port<'_>) -> bool {
    port(snapshot, at).is_some_and(|reading| reading.contradicts(at))
}

/// Such as `AOC-200G-15M, serial SN123`.
pub(super) fn module_name(snapshot: &Snapshot, at: Port<'_>) -> Option<String> {
    let module = port(snapshot, at)?.module.filter(|module| module.is_present())?;
    let (part, serial) = (module.part_text(), module.serial_text());
    let parts: Vec<_> =
        part.into_iter().chain(serial.map(|text| format!("serial {text}"))).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// A link from this end, with what is plugged into it as the note.
pub(super) fn place_with_modules(exam: &Exam<'_>, near: Port<'_>) -> Place {
    let name = |end| module_name(exam.snapshot, end);
    let note = match (name(near), near.peer().and_then(name)) {
        (Some(near), Some(far)) if near != far => Some(format!("modules {near}, and {far}")),
        (near, far) => near.or(far).map(|name| format!("cable {name}")),
    };
    Place { note, ..exam.place(near) }
}

/// The nodes of which a snapshot's physical layer lacks something that a check judges.
pub fn unread_phy(snapshot: &Snapshot, names: Option<&Names>) -> Vec<Unchecked> {
    let mut exam = Exam::new(snapshot, names);
    name_gaps(&mut exam);
    exam.unchecked
}

/// Names the nodes of which something that a check judges was not read.
pub(super) fn name_gaps(exam: &mut Exam<'_>) {
    let nodes = exam.fabric.nodes();
    let nodes =
        nodes.filter(|&node| exam.shape.role(node) != Role::BuiltIn && !silent::is_mute(node));
    let places = nodes.filter_map(|node| gap(exam, node));
    exam.skip_at(places.collect(), |nodes| {
        format!("the physical layer of {}", words::count(nodes, "node"))
    });
}

fn gap(exam: &Exam<'_>, at: Node<'_>) -> Option<Place> {
    let reading = node(exam.snapshot, at);
    let is_whole = |fan: &Fan| fan.speed.is_some() && fan.limits.is_some();
    let has_health = |switch: &NodeReading| {
        switch.temperature.is_some()
            && switch.fans.as_ref().is_some_and(|fans| fans.iter().all(is_whole))
    };
    let is_read =
        |node: &NodeReading| node.general.is_some() && (!at.is_switch() || has_health(node));
    let reason = reading.and_then(|node| node.gap.as_deref()).unwrap_or("not in the snapshot");

    let unread: Vec<_> = at.ports().filter(|&port| is_unread(exam, port)).collect();
    let first = unread.iter().min_by_key(|&&port| !is_disputed(exam.snapshot, port));
    let own = first.and_then(|&first| Some((first, port(exam.snapshot, first)?.gap.as_deref()?)));
    let place = match own {
        Some((port, reason)) if unread.len() > 1 => exam
            .place(port)
            .noting(format!("{reason}; {} in all", words::count(unread.len(), "port"))),
        Some((port, reason)) => exam.place(port).noting(reason),
        None if unread.is_empty() && reading.is_some_and(is_read) => return None,
        None => exam.place_in(at, None).noting(reason),
    };
    Some(place.with("ports", unread.len() as u64))
}

fn is_unread(exam: &Exam<'_>, at: Port<'_>) -> bool {
    let wiring = exam.shape.wiring(at);
    let is_read = |port: &PortReading| {
        port.errors.is_some() && (port.module.is_some() || wiring != Wiring::Cable)
    };
    let is_judged = at.number() > 0 && is_up(at) && wiring != Wiring::BuiltIn;
    is_disputed(exam.snapshot, at) || is_judged && !port(exam.snapshot, at).is_some_and(is_read)
}

/// Names a finding's cages, and says in the firmware's words why its links are or were down.
pub(super) fn explain(exam: &Exam<'_>, finding: &mut Finding) {
    name_cages(finding.places.iter_mut(), exam.snapshot);
    let went_down =
        |place: &Place| place.values.keys().any(|name| name.ends_with("link_downed_counter"));
    let is_about_down = matches!(finding.kind, Kind::CableMissing | Kind::PortNotActive);
    let is_flapping = finding.kind == Kind::LinkFlapping;
    for place in &mut finding.places {
        let wants_history = is_flapping || went_down(place);
        let reasons = place.ends().filter_map(|end| {
            let at = exam.fabric.port(end.port_id()?)?;
            let reading = port(exam.snapshot, at)?;
            let now = reading.trouble.as_ref().and_then(|trouble| trouble.text());
            let now = now.map(|text| format!("its firmware says \"{text}\""));
            let last = reading.last_down.and_then(|last| last.text());
            let last = last.map(|text| format!("it last went down for this: {text}"));
            let said: Vec<_> = now.into_iter().chain(last).collect();
            let is_wanted = wants_history || is_about_down && !is_up(at);
            (is_wanted && !said.is_empty()).then(|| format!("at {end} {}", said.join(", and ")))
        });
        let notes: Vec<_> = place.note.iter().cloned().chain(reasons).collect();
        place.note = (!notes.is_empty()).then(|| notes.join("; "));
    }
}

impl Diagnosis {
    /// Gives each end of a finding or hint its [cage](Endpoint::cage), if the snapshot has that.
    /// [`check`](super::check) does so, and [`read_cages`](crate::Client::read_cages) calls for it again.
    pub fn name_cages(&mut self, snapshot: &Snapshot) {
        let findings = self.findings.iter_mut().chain(&mut self.hints);
        name_cages(findings.flat_map(|finding| &mut finding.places), snapshot);
    }
}

pub(super) fn name_cages<'a>(places: impl Iterator<Item = &'a mut Place>, snapshot: &Snapshot) {
    let label = |end: &Endpoint| snapshot.phy.as_ref()?.port(end.port_id()?)?.cage?.label();
    for end in places.flat_map(|place| std::iter::once(&mut place.end).chain(&mut place.peer)) {
        end.cage = label(end);
    }
}
