//! What was not read of the physical layer.

use super::{is_disputed, node, port};
use crate::fabric::{Node, Port};
use crate::health::exam::Exam;
use crate::health::ports::is_up;
use crate::health::{Names, Place, Unchecked, silent, words};
use crate::phy::{Fan, NodeReading, PortReading};
use crate::shape::{Role, Wiring};
use crate::snapshot::Snapshot;

/// The nodes of which a snapshot's physical layer lacks something that a check judges.
pub fn unread_phy(snapshot: &Snapshot, names: Option<&Names>) -> Vec<Unchecked> {
    let mut exam = Exam::new(snapshot, names);
    name_gaps(&mut exam);
    exam.unchecked
}

/// Names the nodes of which something that a check judges was not read.
pub(crate) fn name_gaps(exam: &mut Exam<'_>) {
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
        port.status.is_some()
            && port.errors.is_some()
            && (port.module.is_some() || wiring != Wiring::Cable)
    };
    let is_judged = at.number() > 0 && is_up(at) && wiring != Wiring::BuiltIn;
    is_disputed(exam.snapshot, at) || is_judged && !port(exam.snapshot, at).is_some_and(is_read)
}
