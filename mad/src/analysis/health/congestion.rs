//! `congestion`: one finding for each tree of ports that wait.

use super::exam::Exam;
use super::finding::Rule;
use super::inputs::Inputs;
use super::{Finding, Kind, Place, Severity, words};
use crate::fabric::PortId;
use crate::traffic::{Cause, Doubt, Figure, HELD_UP, Load, Traffic, Tree};

pub(super) fn check(exam: &mut Exam<'_>, inputs: &Inputs<'_>) {
    let Some(since) = inputs.since else {
        return;
    };
    let traffic = Traffic::between(since, exam.snapshot);
    for tree in traffic.congestion(exam.snapshot, &exam.shape) {
        exam.add(finding(exam, &traffic, &tree));
    }
    if !inputs.checks.ignore.contains(&Kind::Congestion) {
        let places = traffic.loads().iter().filter_map(|load| {
            let reason = format!("PortXmitWait is unknown, since {}", doubt(exam, load)?);
            Some(exam.place(exam.fabric.port(load.port)?).noting(reason))
        });
        exam.skip_at(places.collect(), |ports| {
            format!("the waiting of {}", words::count(ports, "port"))
        });
    }
}

/// Why it is not known whether a port is held up. One that gave no counters is named as such.
fn doubt(exam: &Exam<'_>, load: &Load) -> Option<Doubt> {
    let (waiting, share) = (load.rates.waiting, load.rates.share());
    exam.snapshot.counters.get(load.port)?;
    // A device that never counts waiting leaves nothing to know while it sends next to nothing.
    let is_idle = share.value().is_some_and(|share| share < 0.01);
    let doubt = waiting.doubt().filter(|&doubt| !(doubt == Doubt::Unsupported && is_idle));
    doubt.filter(|_| waiting.at_least() < HELD_UP)
}

fn rule(cause: Cause) -> Rule {
    let advice = match cause {
        Cause::SlowReceiver => {
            "The link has room, so look at the receiver: its PCIe link (ibfabric host), its memory \
             and its load. The other ports only wait behind it."
        }
        Cause::Incast => {
            "Nothing is broken: together, the senders offer more than one link carries. Spread \
             their data over more receivers or adapters, or turn on congestion control."
        }
        Cause::FullLink => {
            "Unless the link is slower than it should be, the routes put too much on it. Look at \
             the spread of the routes and at adaptive routing, or place the job on fewer leaves."
        }
        Cause::Circle | Cause::Deadlock => {
            "Look for a credit loop with `ibfabric check --routes`, and use a routing engine that \
             avoids them on this topology."
        }
        Cause::Bursts => {
            "No link after these ports waits or is full on average, so the busiest is named. See \
             with `ibfabric top` whether it is full at times."
        }
        Cause::Switch => {
            "No exit of the switch waits or carries much. Look at the errors and discards of its \
             ports, and at the arbitration of its virtual lanes."
        }
        Cause::Hidden => {
            "The waiting can be followed no further. Reset the counters that are at their ceiling, \
             or bring back the node that does not answer, and check again over a shorter time."
        }
    };
    let severity = if cause == Cause::Deadlock { Severity::Critical } else { Severity::Warning };
    Rule { name: cause.name(), kind: Kind::Congestion, severity, summary: cause.summary(), advice }
}

fn finding(exam: &Exam<'_>, traffic: &Traffic, tree: &Tree) -> Finding {
    let place = |role: &'static str| move |port| place(exam, traffic, port, role);
    let roots = [tree.root].into_iter().chain(tree.more_roots.iter().copied());
    let mut places: Vec<_> = roots.filter_map(place("root")).collect();
    places.extend(tree.alternatives.iter().copied().filter_map(place("or this root")));
    places.extend(tree.waiting.iter().copied().filter_map(place("behind it")));

    let waiting = tree.ports().filter_map(|port| Some(traffic.get(port)?.waiting.at_least()));
    let ports = waiting.clone().filter(|&share| share >= HELD_UP).count();
    let most = waiting.fold(0.0, f64::max);
    let mut found = format!(
        "{} held up for up to {:.0}% of {}",
        words::count(ports, "port"),
        most * 100.0,
        words::duration(traffic.elapsed())
    );
    if tree.uncertain > 0 {
        found += &format!("; {} may wait for another root", tree.uncertain);
    }
    let expected = format!("waiting for under {:.0}% of the time", HELD_UP * 100.0);
    let finding = rule(tree.cause).finding(expected, found).at(places);
    let finding = match tree.adapters.is_empty() {
        true => finding,
        false => finding.harming(tree.adapters.iter().copied()),
    };
    finding
        .with("seconds", traffic.elapsed().as_secs())
        .with("roots", 1 + tree.more_roots.len() as u64)
        .with("ports_waiting", ports as u64)
        .with("ports_uncertain", tree.uncertain as u64)
}

fn place(exam: &Exam<'_>, traffic: &Traffic, port: PortId, role: &str) -> Option<Place> {
    let rates = traffic.get(port)?;
    let (sent, waiting) = (rates.share(), rates.waiting);
    let note = format!("{role}, sending {}, waiting {}", sent.percent(), waiting.percent());
    let value = |share: Figure| share.value().map(|share| (share * 100.0).round() as u64);
    let place = exam.place(exam.fabric.port(port)?).noting(note);
    Some(place.with("sent_percent", value(sent)).with("waiting_percent", value(waiting)))
}
