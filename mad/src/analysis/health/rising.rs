//! `link-flapping`: errors that have risen since an earlier snapshot.

use super::exam::Exam;
use super::finding::Rule;
use super::inputs::Inputs;
use super::symptoms::{Judge, Symptom, is_flap, is_physical};
use super::{Finding, Kind, Severity, words};
use crate::fabric::{Node, Port};
use crate::pma::{Counter, Movement};
use crate::shape::Role;
use crate::snapshot::Snapshot;

const FLAPPING: Rule = Rule {
    name: "link-keeps-going-down",
    kind: Kind::LinkFlapping,
    severity: Severity::Critical,
    summary: "a link keeps going down or retraining",
    advice: "Unless a node was restarted meanwhile, replace the cable. Until then, disable the \
             switch's port (ibportstate disable), so that traffic is routed round it.",
};

const RISING: Rule = Rule {
    name: "errors-rising",
    severity: Severity::Warning,
    summary: "a link has new errors",
    advice: "Unless a node was restarted meanwhile, reseat and clean the cable at both ends. If \
             the errors still rise, replace it.",
    ..FLAPPING
};

pub(super) const WENT_DOWN: Rule =
    Rule { name: "link-went-down", summary: "a link has gone down once", ..RISING };

pub(super) const RESTARTED: Rule = Rule {
    name: "host-restarted",
    summary: "a host's links went down, as when it is restarted",
    advice: "If nobody restarted it or reloaded its driver, read its log. Its cables are not the \
             likely cause.",
    ..RISING
};

/// A restart takes a link down at shutdown, in the firmware and when the driver loads. More than
/// this is no single restart.
pub(super) const MAX_DOWNS_OF_RESTART: u64 = 5;

/// The value that says how often a finding's link went down.
pub(super) const TIMES_DOWN: &str = "times_down";

pub(super) fn check(exam: &mut Exam<'_>, inputs: &Inputs<'_>) {
    let Some(since) = inputs.since else {
        return;
    };
    let judge = Judge::new(exam.snapshot, inputs);
    for symptoms in judge.cables().iter().filter(|symptoms| symptoms[0].is_rising) {
        exam.add(finding(exam, &judge, since, symptoms));
    }
    let places = exam.fabric.nodes().filter_map(|node| {
        let reason = why_unknown(exam.snapshot, since, &judge, node)?;
        Some(exam.place_in(node, None).noting(reason))
    });
    exam.skip_at(places.collect(), |nodes| {
        format!("whether errors rise at {}", words::count(nodes, "node"))
    });
}

fn finding(
    exam: &Exam<'_>,
    judge: &Judge<'_>,
    since: &Snapshot,
    symptoms: &[Symptom<'_>],
) -> Finding {
    let is_down = |symptom: &&Symptom<'_>| symptom.counter == Counter::LinkDownedCounter;
    let downs = symptoms.iter().filter(is_down).filter_map(|symptom| symptom.rise);
    let (worst, times_down) = (&symptoms[0], downs.max().unwrap_or(0));
    let rule = match times_down {
        1..=MAX_DOWNS_OF_RESTART if host_was_reset(exam, since, worst.port) => RESTARTED,
        _ if is_flap(worst.counter) && worst.rise > Some(1) => FLAPPING,
        _ if symptoms.iter().all(|symptom| is_down(&symptom)) => WENT_DOWN,
        _ => RISING,
    };
    let expected = format!("no rise in {}", words::duration(judge.elapsed));
    let finding = Symptom::finding(exam, rule, expected, symptoms);
    finding.with("seconds", judge.elapsed.as_secs()).with(TIMES_DOWN, times_down)
}

/// Whether a host's end of this cable counts from 0 again, while the other end went on.
fn host_was_reset(exam: &Exam<'_>, since: &Snapshot, port: Port<'_>) -> bool {
    let was_reset = |end: Port<'_>| {
        let movement = |&counter| exam.snapshot.since(since, end.id(), counter);
        Counter::ALL.iter().map(movement).any(|movement| movement == Movement::Reset)
    };
    port.peer().is_some_and(|peer| {
        [(port, peer), (peer, port)].into_iter().any(|(near, far)| {
            exam.shape.role(near.node()) == Role::Adapter && was_reset(near) && !was_reset(far)
        })
    })
}

/// Why a node's counters, though they were read, do not tell whether its errors rise.
fn why_unknown(
    now: &Snapshot,
    since: &Snapshot,
    judge: &Judge<'_>,
    node: Node<'_>,
) -> Option<&'static str> {
    now.counters.of(node.id()).iter().find_map(|port| {
        let judged = judge.counters().filter(|&counter| is_physical(counter));
        let mut read = judged.filter(|&counter| port.counters.get(counter).is_some());
        read.find_map(|counter| match now.since(since, port.id(), counter) {
            Movement::Unknown => Some(match since.fabric.node_by_guid(node.guid()) {
                None => "the earlier snapshot lacks it",
                Some(old) if old.shares_guid() || node.shares_guid() => "it shares its GUID",
                Some(_) => "the earlier snapshot lacks its counters",
            }),
            Movement::Reset => Some("its counters were reset meanwhile, by a restart or a tool"),
            Movement::Saturated { at_least: 0 } => Some("a counter was at its ceiling already"),
            Movement::Rose(_) | Movement::Saturated { .. } => None,
        })
    })
}
