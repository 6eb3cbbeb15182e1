//! `errors`, `counter-saturated` and `link-flapping`. All counters of one cable make one finding.

use std::cmp::Reverse;
use std::time::Duration;

use super::exam::Exam;
use super::finding::Rule;
use super::{Finding, Kind, Place, Severity, words};
use crate::fabric::Port;
use crate::pma::{self, Counter, Counters, Reading, Thresholds};
use crate::snapshot::Snapshot;

const FLAPPING: Rule = Rule {
    kind: Kind::LinkFlapping,
    severity: Severity::Critical,
    summary: "a link keeps going down or retraining",
    advice: "Unless a node was restarted meanwhile, replace the cable. Until then, disable the \
             switch's port (ibportstate disable), so that traffic is routed round it.",
};

const RISING: Rule = Rule {
    severity: Severity::Warning,
    summary: "a link has new errors",
    advice: "Unless a node was restarted meanwhile, reseat and clean the cable at both ends. If \
             the errors still rise, replace it.",
    ..FLAPPING
};

const SATURATED: Rule = Rule {
    kind: Kind::CounterSaturated,
    severity: Severity::Warning,
    summary: "an error counter is at its ceiling, and counts no more",
    advice: "Reset the port's counters, then see with `ibfabric check --watch 60` whether they \
             rise again.",
};

const LINK_ERRORS: Rule = Rule {
    kind: Kind::Errors,
    severity: Severity::Warning,
    summary: "a link has had errors",
    advice: "They may be old: see with `ibfabric check --watch 60` whether they rise. If so, \
             reseat and clean the cable, then replace it.",
};

const DROPS: Rule = Rule {
    summary: "a port has dropped packets",
    advice: "The cable is not the cause. Discards come from congestion or from a link that was \
             down, relay errors from routes (try --routes), and constraint errors from partitions.",
    ..LINK_ERRORS
};

const PASSED_ON: Rule = Rule {
    summary: "ports have received packets that were damaged on an earlier hop",
    advice: "These links are not the cause. Mend those with SymbolErrorCounter or PortRcvErrors.",
    ..LINK_ERRORS
};

const WAS_RESET: Rule = Rule {
    severity: Severity::Hint,
    summary: "counters were reset since the earlier snapshot, so their rise is not known",
    advice: "A restart does that, and so does a tool that clears counters. Take a new snapshot.",
    ..FLAPPING
};

/// The counters of the link's own faults.
fn is_physical(counter: Counter) -> bool {
    is_flap(counter)
        || matches!(
            counter,
            Counter::SymbolErrorCounter
                | Counter::PortRcvErrors
                | Counter::LocalLinkIntegrityErrors
                | Counter::ExcessiveBufferOverrunErrors
        )
}

fn is_flap(counter: Counter) -> bool {
    matches!(counter, Counter::LinkDownedCounter | Counter::LinkErrorRecoveryCounter)
}

pub(super) fn default_threshold(counter: Counter) -> u64 {
    match counter {
        // Each of these is already a burst that passed the port's own limit.
        Counter::LocalLinkIntegrityErrors | Counter::ExcessiveBufferOverrunErrors => 0,
        _ if is_physical(counter) => 10,
        _ if counter.kind() == pma::Kind::Error => 100,
        _ => u64::MAX,
    }
}

/// The counters that an earlier snapshot has for the same port.
fn earlier<'a>(since: &'a Snapshot, port: Port<'_>) -> Option<&'a Counters> {
    let node = since.fabric.node_by_guid(port.node().guid())?;
    Some(&since.counters.get(node.id().port(port.number()))?.counters)
}

/// A counter that is worth a word.
struct Symptom<'a> {
    port: Port<'a>,
    counter: Counter,
    reading: Reading,
    /// By how much it rose since the earlier snapshot, if that is known.
    rise: Option<u64>,
    /// Whether that is a finding by itself.
    is_rising: bool,
}

struct Judge<'a, 'b> {
    snapshot: &'a Snapshot,
    thresholds: &'b Thresholds,
    since: Option<&'b Snapshot>,
    elapsed: Duration,
}

pub(super) fn check(exam: &mut Exam<'_>, thresholds: &Thresholds, since: Option<&Snapshot>) {
    let snapshot = exam.snapshot;
    let since = since.filter(|since| is_comparable(exam, since));
    let elapsed = since.and_then(|since| snapshot.time.duration_since(since.time).ok());
    let judge = Judge { snapshot, thresholds, since, elapsed: elapsed.unwrap_or_default() };
    let first_ends = exam.fabric.ports();
    let first_ends = first_ends.filter(|port| port.peer().is_none_or(|it| port.id() <= it.id()));
    let mut cables: Vec<_> = first_ends.filter_map(|it| judge.cable(it)).collect();
    cables.sort_by_key(|symptoms| Reverse(symptoms[0].weight()));

    let (passed_on, own): (Vec<_>, Vec<_>) = cables.into_iter().partition(|symptoms| {
        let is_remote = |it: &Symptom<'_>| it.counter == Counter::PortRcvRemotePhysicalErrors;
        symptoms.iter().all(|it| is_remote(it) && !it.reading.is_saturated())
    });
    for symptoms in own {
        exam.add(judge.finding(exam, &symptoms));
    }
    exam.findings.extend(judge.passed_on(exam, &passed_on));
    if let Some(since) = since {
        check_baseline(exam, since);
    }
}

fn is_comparable(exam: &mut Exam<'_>, since: &Snapshot) -> bool {
    let reason = if since.time > exam.snapshot.time {
        "the snapshot to compare with is the later of the two"
    } else if exam.fabric.ports().all(|port| earlier(since, port).is_none()) {
        "the earlier snapshot has no counters of this fabric"
    } else {
        return true;
    };
    exam.skip("whether errors rise", reason);
    false
}

/// Names the nodes whose rise cannot be told. One that is new has no rise to tell.
fn check_baseline(exam: &mut Exam<'_>, since: &Snapshot) {
    let (mut unread, mut reset) = (Vec::new(), Vec::<Place>::new());
    for node in exam.fabric.nodes() {
        let Some(old) = since.fabric.node_by_guid(node.guid()) else {
            continue;
        };
        let (mut is_unread, mut was_reset) = (false, false);
        for now in exam.snapshot.counters.of(node.id()) {
            let before = since.counters.get(old.id().port(now.port));
            is_unread |= before.is_none() && old.port(now.port).is_some();
            was_reset |= before.is_some_and(|before| fell(&before.counters, &now.counters));
        }
        let place = || exam.place_in(node, None);
        unread.extend(is_unread.then(|| place().noting("the earlier snapshot lacks its counters")));
        reset.extend(was_reset.then(place));
    }
    exam.skip_at(unread, |nodes| format!("whether errors rise at {}", words::count(nodes, "node")));
    if !reset.is_empty() {
        let found = format!("lower counts at {}", words::count(reset.len(), "node"));
        exam.add(WAS_RESET.finding("counters that only rise", found).at(reset));
    }
}

fn fell(before: &Counters, now: &Counters) -> bool {
    let mut errors = before.iter().filter(|it| is_physical(it.0) && it.1.raw() > 0);
    errors.any(|(counter, old)| now.get(counter).is_some_and(|new| new.raw() < old.raw()))
}

impl Symptom<'_> {
    /// What rises outweighs what is full, and that what is merely high.
    fn weight(&self) -> impl Ord + use<> {
        let rise = self.rise.filter(|_| self.is_rising);
        let flaps = rise.filter(|&rise| rise > 1 && is_flap(self.counter));
        let (is_full, raw) = (self.reading.is_saturated(), self.reading.raw());
        (flaps, rise, is_full, is_physical(self.counter), raw)
    }

    fn rule(&self) -> Rule {
        match self.rise {
            Some(2..) if self.is_rising && is_flap(self.counter) => FLAPPING,
            _ if self.is_rising => RISING,
            _ if self.reading.is_saturated() => SATURATED,
            _ if is_physical(self.counter) => LINK_ERRORS,
            _ => DROPS,
        }
    }

    fn command(&self) -> Option<String> {
        let extended = if self.reading.bits() == 64 { "-x " } else { "" };
        let must_reset = self.rule().kind == Kind::CounterSaturated;
        let reset = if must_reset { "-R " } else { "" };
        let (lid, number) = (self.port.lid()?, self.port.number());
        Some(format!("perfquery {extended}{reset}{lid} {number}"))
    }
}

impl<'a> Judge<'a, '_> {
    /// The symptoms of both ends of a port's cable, worst first, if there are any.
    fn cable(&self, port: Port<'a>) -> Option<Vec<Symptom<'a>>> {
        let peer = port.peer().filter(|peer| peer.id() != port.id());
        let ends = std::iter::once(port).chain(peer);
        let mut symptoms: Vec<_> = ends.flat_map(|end| self.symptoms(end)).collect();
        symptoms.sort_by_key(|symptom| Reverse(symptom.weight()));
        Some(symptoms).filter(|symptoms| !symptoms.is_empty())
    }

    fn symptoms(&self, port: Port<'a>) -> impl Iterator<Item = Symptom<'a>> {
        let now = self.snapshot.counters.get(port.id());
        let counters = Counter::ALL.iter().copied();
        let judged = counters.filter(|&it| !it.is_traffic() && self.thresholds.get(it) < u64::MAX);
        judged.filter_map(move |counter| {
            let reading = now?.counters.get(counter).filter(|it| it.raw() > 0)?;
            let before = self.since.and_then(|since| earlier(since, port)?.get(counter));
            let rise = before.and_then(|before| reading.raw().checked_sub(before.raw()));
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

    fn finding(&self, exam: &Exam<'_>, symptoms: &[Symptom<'_>]) -> Finding {
        let worst = &symptoms[0];
        let expected = match worst.is_rising {
            true => format!("no rise in {}", words::duration(self.elapsed)),
            false => self.limit(worst),
        };
        let finding = worst.rule().finding(expected, describe(exam, symptoms));
        finding.at([exam.place(worst.port)]).with_command(worst.command())
    }

    fn limit(&self, symptom: &Symptom<'_>) -> String {
        let most = self.thresholds.get(symptom.counter);
        let most = most.min(symptom.reading.ceiling() - 1);
        format!("{} at most {most}", symptom.counter)
    }

    /// One bad link marks packets that every later hop counts.
    fn passed_on(&self, exam: &Exam<'_>, cables: &[Vec<Symptom<'_>>]) -> Option<Finding> {
        let expected = self.limit(&cables.first()?[0]);
        let found = format!("more on {}", words::count(cables.len(), "link"));
        let places = cables.iter().map(|it| exam.place(it[0].port).noting(describe(exam, it)));
        Some(PASSED_ON.finding(expected, found).at(places))
    }
}

/// Such as `SymbolErrorCounter 70 (+5), PortRcvErrors 12 at leaf1; LinkDownedCounter 11 at gpu1`.
fn describe(exam: &Exam<'_>, symptoms: &[Symptom<'_>]) -> String {
    let near = symptoms[0].port;
    let at = |end: Port<'_>| {
        let here = symptoms.iter().filter(|it| it.port.id() == end.id());
        let texts: Vec<_> = here.map(describe_one).collect();
        let state = match end.info() {
            Some(info) if info.is_down() => format!(", which is {} now", words::state(end)),
            _ => String::new(),
        };
        (!texts.is_empty()).then(|| format!("{} at {}{state}", texts.join(", "), exam.end(end)))
    };
    let ends = std::iter::once(near).chain(near.peer());
    ends.filter_map(at).collect::<Vec<_>>().join("; ")
}

fn describe_one(symptom: &Symptom<'_>) -> String {
    let remark = match (symptom.rise, symptom.reading.is_saturated()) {
        (Some(rise @ 1..), true) => format!(" (+{rise}, at its ceiling)"),
        (_, true) => " (at its ceiling)".into(),
        (Some(0), false) => " (not rising)".into(),
        (Some(rise), false) => format!(" (+{rise})"),
        (None, false) => String::new(),
    };
    format!("{} {}{remark}", symptom.counter, symptom.reading.raw())
}
