//! What the snapshot lacks, so that no silence passes for health.

use super::exam::Exam;
use super::{Place, ports, silent, words};
use crate::fabric::{FaultKind, Node, Port};
use crate::pma::{self, Counter, PortReading, Sweep};
use crate::snapshot::Part;

/// Whether the local port has a link. Without one there is no fabric to judge.
pub(super) fn has_local_link(exam: &mut Exam<'_>) -> bool {
    let origin = exam.fabric.origin();
    let is_cut_off = !origin.node().is_switch() && origin.peer().is_none() && !ports::is_up(origin);
    if is_cut_off {
        let reason = format!(
            "the local port is {}, so nothing beyond it can be seen; look at its cable, or \
             choose another port",
            words::state(origin)
        );
        let place = exam.place(origin).noting(reason);
        exam.skip_at(vec![place], |_| "the fabric".into());
    }
    !is_cut_off
}

/// Names the holes in the graph, but for those that are findings.
pub(super) fn topology(exam: &mut Exam<'_>) {
    let unstable = faults(exam, &[FaultKind::Unstable]);
    exam.skip_at(unstable, |ports| {
        format!("{} whose link changed meanwhile", words::count(ports, "port"))
    });
    let unread = faults(exam, &[FaultKind::Unread]);
    exam.skip_at(unread, |_| "ports or nodes that could not be read".into());
    let mut beyond = faults(exam, &[FaultKind::HopLimit, FaultKind::SizeLimit]);
    // With a port, such a fault is a switch that was left out for its GUID.
    let twins = faults(exam, &[FaultKind::DuplicateGuid]).into_iter();
    beyond.extend(twins.filter(|place| place.end.port.is_some()));
    exam.skip_at(beyond, beyond_links);
}

/// Names the holes that are findings of `silent-node`, for those who do not get to see them.
pub(super) fn silent_nodes(exam: &mut Exam<'_>) {
    let beyond = faults(exam, &[FaultKind::SilentPeer, FaultKind::BadPeer]);
    exam.skip_at(beyond, beyond_links);
    let mute = exam.fabric.nodes().filter(|&node| silent::is_mute(node));
    let mute = mute.map(|node| exam.place_in(node, None).noting("no answer"));
    exam.skip_at(mute.collect(), |nodes| format!("the ports of {}", words::count(nodes, "node")));
}

pub(super) fn beyond_links(links: usize) -> String {
    format!("what is beyond {}", words::count(links, "link"))
}

pub(super) fn managers(exam: &mut Exam<'_>) {
    exam.skip_at(of(exam, Part::Manager), |count| {
        format!("the state of {}", words::count(count, "subnet manager"))
    });
}

/// Names the switches that lack a table, if the snapshot has tables.
pub(super) fn tables(exam: &mut Exam<'_>) {
    if let Some(tables) = &exam.snapshot.tables {
        let lacks = |node: Node<'_>| node.is_switch() && tables.get(node.id()).is_none();
        exam.skip_at(nodes(exam, Part::Table, lacks), |switches| {
            format!("the routes through {}", words::count(switches, "switch"))
        });
    }
}

/// The gaps of one part, each with its reason.
pub(super) fn of(exam: &Exam<'_>, part: Part) -> Vec<Place> {
    let places = exam.snapshot.gaps_in(part).filter_map(|gap| {
        let place = exam.place_in(exam.fabric.node(gap.node)?, gap.port);
        Some(place.noting(&gap.detail))
    });
    places.collect()
}

/// The nodes for which `lacks` holds, each with the first of its gaps in `part` as the reason.
fn nodes(exam: &Exam<'_>, part: Part, lacks: impl Fn(Node<'_>) -> bool) -> Vec<Place> {
    let mut reasons = vec![None; exam.fabric.nodes().len()];
    for gap in exam.snapshot.gaps_in(part) {
        if let Some(reason) = reasons.get_mut(gap.node.index()) {
            reason.get_or_insert(gap.detail.as_str());
        }
    }
    let nodes = exam.fabric.nodes().zip(reasons);
    nodes
        .filter(|&(node, _)| !silent::is_mute(node) && lacks(node))
        .map(|(node, reason)| {
            let place = exam.place_in(node, None);
            place.noting(reason.unwrap_or("not in the snapshot"))
        })
        .collect()
}

fn faults(exam: &Exam<'_>, kinds: &[FaultKind]) -> Vec<Place> {
    let faults = exam.fabric.faults().iter();
    let places = faults.filter(|fault| kinds.contains(&fault.kind)).filter_map(|fault| {
        let node = exam.fabric.node(fault.node)?;
        let place = exam.place_in(node, fault.port).noting(&fault.detail);
        (!silent::is_mute(node)).then_some(place)
    });
    places.collect()
}

/// Traffic counters are not judged, so only missing error counters count.
pub(super) fn counters(exam: &mut Exam<'_>) {
    let is_unread = |port: Port<'_>| {
        let Some(PortReading { counters, .. }) = exam.snapshot.counters.get(port.id()) else {
            return true;
        };
        let mut errors = Counter::ALL.iter().filter(|counter| counter.kind() == pma::Kind::Error);
        errors.any(|&counter| {
            counter.is_supported(counters.capabilities()) && counters.get(counter).is_none()
        })
    };
    let places = nodes(exam, Part::Counters, |node| Sweep::ports_of(node).any(is_unread));
    exam.skip_at(places, |nodes| format!("the counters of {}", words::count(nodes, "node")));
}
