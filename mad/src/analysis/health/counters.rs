//! `errors` and `counter-saturated`.

use super::exam::Exam;
use super::finding::Rule;
use super::inputs::Inputs;
use super::symptoms::{Judge, Symptom, is_physical};
use super::{Kind, Severity, words};
use crate::pma::{self, Counter};

const SATURATED: Rule = Rule {
    name: "counter-at-ceiling",
    kind: Kind::CounterSaturated,
    severity: Severity::Warning,
    summary: "a counter is at its ceiling, and counts no more",
    advice: "Reset the port's counters, then see with `ibfabric check --watch 60` whether they \
             rise again.",
};

pub(super) const LINK_ERRORS: Rule = Rule {
    name: "link-errors",
    kind: Kind::Errors,
    severity: Severity::Warning,
    summary: "a link has had errors",
    advice: "They may be old: see with `ibfabric check --watch 60` whether they rise. If so, \
             reseat and clean the cable, then replace it.",
};

pub(super) const DROPS: Rule = Rule {
    name: "packets-dropped",
    summary: "a port has dropped packets",
    advice: "The cable is not the cause. Discards come from congestion or from a link that was \
             down, relay errors from routes (try --routes), and constraint errors from partitions.",
    ..LINK_ERRORS
};

const WAITING: Rule = Rule {
    name: "waiting-to-send",
    summary: "a port has had to wait before it could send",
    advice: "Nothing was lost, and the cable is not the cause. The link was full, or something \
             beyond it took data more slowly than it came.",
    ..LINK_ERRORS
};

const PASSED_ON: Rule = Rule {
    name: "damage-passed-on",
    summary: "ports have received packets that were damaged on an earlier hop",
    advice: "These links are not the cause. Mend those with SymbolErrorCounter or PortRcvErrors.",
    ..LINK_ERRORS
};

pub(super) fn default_threshold(counter: Counter) -> u64 {
    match counter {
        // Each of these is already a burst that passed the port's own limit.
        Counter::LocalLinkIntegrityErrors | Counter::ExcessiveBufferOverrunErrors => 0,
        _ if is_physical(counter) => 10,
        _ if counter.kind() == pma::Kind::Error => 100,
        _ => u64::MAX,
    }
}

pub(super) fn check(exam: &mut Exam<'_>, inputs: &Inputs<'_>) {
    let judge = Judge::new(exam.snapshot, inputs);
    let limit = |symptom: &Symptom<'_>| {
        let most = judge.thresholds.get(symptom.counter).min(symptom.reading.ceiling() - 1);
        (format!("{} at most {most}", symptom.counter), most)
    };
    let steady = judge.cables().into_iter().filter(|symptoms| !symptoms[0].is_rising);
    let (passed_on, own): (Vec<_>, Vec<_>) =
        steady.partition(|symptoms| symptoms.iter().all(is_passed_on));
    for symptoms in own {
        let (expected, most) = limit(&symptoms[0]);
        let finding = Symptom::finding(exam, rule(&symptoms[0]), expected, &symptoms);
        exam.add(finding.with("threshold", most));
    }
    if let Some(worst) = passed_on.first() {
        let (expected, most) = limit(&worst[0]);
        let found = format!("more on {}", words::count(passed_on.len(), "link"));
        let places = passed_on.iter().map(|symptoms| {
            Symptom::place(exam, symptoms).noting(Symptom::describe(exam, symptoms))
        });
        exam.add(PASSED_ON.finding(expected, found).at(places).with("threshold", most));
    }
}

/// One bad link marks packets that every later hop counts.
fn is_passed_on(symptom: &Symptom<'_>) -> bool {
    symptom.counter == Counter::PortRcvRemotePhysicalErrors && !symptom.reading.is_saturated()
}

fn rule(symptom: &Symptom<'_>) -> Rule {
    match symptom.counter {
        _ if symptom.reading.is_saturated() => SATURATED,
        counter if is_physical(counter) => LINK_ERRORS,
        counter if counter.kind() == pma::Kind::Wait => WAITING,
        _ => DROPS,
    }
}
