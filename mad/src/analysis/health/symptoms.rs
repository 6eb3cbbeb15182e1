//! The counters of a cable that are too high or that rise. All of them make one finding.

use std::cmp::Reverse;
use std::time::Duration;

use super::exam::Exam;
use super::finding::Rule;
use super::inputs::Inputs;
use super::ports::{both_ends, first_ends};
use super::{Finding, Kind, Place, words};
use crate::fabric::Port;
use crate::pma::{self, Counter, Reading, Thresholds};
use crate::snapshot::Snapshot;

/// The counters of the link's own faults.
pub(super) fn is_physical(counter: Counter) -> bool {
    is_flap(counter)
        || matches!(
            counter,
            Counter::SymbolErrorCounter
                | Counter::PortRcvErrors
                | Counter::LocalLinkIntegrityErrors
                | Counter::ExcessiveBufferOverrunErrors
        )
}

pub(super) fn is_flap(counter: Counter) -> bool {
    matches!(counter, Counter::LinkDownedCounter | Counter::LinkErrorRecoveryCounter)
}

/// A counter that is past its threshold, at its ceiling, or rising.
pub(super) struct Symptom<'a> {
    pub(super) port: Port<'a>,
    pub(super) counter: Counter,
    pub(super) reading: Reading,
    /// By how much it rose since the earlier snapshot, if that is known.
    pub(super) rise: Option<u64>,
    /// Whether that is a finding by itself.
    pub(super) is_rising: bool,
}

/// Finds the symptoms in a snapshot.
pub(super) struct Judge<'a> {
    snapshot: &'a Snapshot,
    pub(super) thresholds: &'a Thresholds,
    since: Option<&'a Snapshot>,
    pub(super) elapsed: Duration,
}

impl<'a> Judge<'a> {
    pub(super) fn new(snapshot: &'a Snapshot, inputs: &Inputs<'a>) -> Self {
        let (thresholds, since) = (&inputs.checks.thresholds, inputs.since);
        let elapsed = since.and_then(|since| snapshot.time.duration_since(since.time).ok());
        Self { snapshot, thresholds, since, elapsed: elapsed.unwrap_or_default() }
    }

    /// The counters that are judged.
    pub(super) fn counters(&self) -> impl Iterator<Item = Counter> {
        let errors = Counter::ALL.iter().copied().filter(|counter| !counter.is_traffic());
        errors.filter(|&counter| self.thresholds.get(counter) < u64::MAX)
    }

    /// The symptoms of both ends of each cable that has any. The worst come first.
    pub(super) fn cables(&self) -> Vec<Vec<Symptom<'a>>> {
        let cables = first_ends(&self.snapshot.fabric).filter_map(|port| {
            let mut symptoms: Vec<_> = both_ends(port).flat_map(|end| self.symptoms(end)).collect();
            symptoms.sort_by_key(|symptom| Reverse(symptom.weight()));
            (!symptoms.is_empty()).then_some(symptoms)
        });
        let mut cables: Vec<_> = cables.collect();
        cables.sort_by_key(|symptoms| Reverse(symptoms[0].weight()));
        cables
    }

    fn symptoms(&self, port: Port<'a>) -> impl Iterator<Item = Symptom<'a>> {
        let now = self.snapshot.counters.get(port.id());
        self.counters().filter_map(move |counter| {
            let reading = now?.counters.get(counter).filter(|reading| reading.raw() > 0)?;
            let movement = self.since.map(|since| self.snapshot.since(since, port.id(), counter));
            let rise = movement.and_then(|movement| movement.least_rise());
            let is_rising = rise.is_some_and(|rise| self.is_too_fast(counter, rise));
            let is_high = reading.is_saturated() || reading.raw() > self.thresholds.get(counter);
            (is_rising || is_high).then_some(Symptom { port, counter, reading, rise, is_rising })
        })
    }

    /// A sound link has a bit error now and then, so one an hour is let pass.
    fn is_too_fast(&self, counter: Counter, rise: u64) -> bool {
        match counter {
            Counter::SymbolErrorCounter | Counter::PortRcvErrors => {
                rise > self.elapsed.as_secs() / 3600
            }
            _ => is_physical(counter) && rise > 0,
        }
    }
}

impl Symptom<'_> {
    /// A counter that rises is worst, then one at its ceiling, then one that is only high. Errors
    /// are worse than waiting.
    fn weight(&self) -> impl Ord + use<> {
        let rise = self.rise.filter(|_| self.is_rising);
        let flaps = rise.filter(|&rise| rise > 1 && is_flap(self.counter));
        let (is_full, is_error) =
            (self.reading.is_saturated(), self.counter.kind() == pma::Kind::Error);
        (flaps, rise, is_error, is_full, is_physical(self.counter), self.reading.raw())
    }

    /// The finding about the symptoms of one cable.
    pub(super) fn finding(exam: &Exam<'_>, rule: Rule, expected: String, all: &[Self]) -> Finding {
        let Self { port, reading, .. } = all[0];
        let extended = if reading.bits() == 64 { "-x " } else { "" };
        let reset = if rule.kind == Kind::CounterSaturated { "-R " } else { "" };
        let command =
            port.lid().map(|lid| format!("perfquery {extended}{reset}{lid} {}", port.number()));
        let finding = rule.finding(expected, Self::describe(exam, all));
        let finding = finding.at([Self::place(exam, all)]).with_command(command);
        Finding { command_changes: !reset.is_empty(), ..finding }
    }

    /// The cable, from its worse end, with each symptom's count and rise.
    pub(super) fn place(exam: &Exam<'_>, all: &[Self]) -> Place {
        all.iter().fold(exam.place(all[0].port), |place, symptom| {
            let end = if symptom.port.id() == all[0].port.id() { "" } else { "peer_" };
            let name = format!("{end}{}", symptom.counter.name());
            place.with(&name, symptom.reading.raw()).with(&(name + "_rise"), symptom.rise)
        })
    }

    /// Such as `SymbolErrorCounter 70 (+5) at leaf1 port 2; LinkDownedCounter 11 at gpu1 port 1`.
    pub(super) fn describe(exam: &Exam<'_>, all: &[Self]) -> String {
        let near = all[0].port;
        let at = |end: Port<'_>| {
            let here = all.iter().filter(|symptom| symptom.port.id() == end.id());
            let texts: Vec<_> = here.map(Self::describe_one).collect();
            let state = match end.info() {
                Some(info) if info.is_down() => format!(", which is {} now", words::state(end)),
                _ => String::new(),
            };
            (!texts.is_empty()).then(|| format!("{} at {}{state}", texts.join(", "), exam.end(end)))
        };
        both_ends(near).filter_map(at).collect::<Vec<_>>().join("; ")
    }

    fn describe_one(&self) -> String {
        let remark = match (self.rise, self.reading.is_saturated()) {
            (Some(rise @ 1..), true) => format!(" (+{rise}, at its ceiling)"),
            (_, true) => " (at its ceiling)".into(),
            (Some(0), false) => " (not rising)".into(),
            (Some(rise), false) => format!(" (+{rise})"),
            (None, false) => String::new(),
        };
        format!("{} {}{remark}", self.counter, self.reading.raw())
    }
}
