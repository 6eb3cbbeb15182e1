//! Finds the counters that are too high or rising, and tells which of them reboots explain.

use std::cmp::Reverse;
use std::time::Duration;

use super::{Derived, Evidence, phy, ports};
use crate::analysis::health::rule::{Observation, Observations, Subject, Worse};
use crate::analysis::health::{Source, words};
use crate::subnet::fabric::{Node, Port, PortId};
use crate::wire::pma::{self, Counter, Movement, Reading, Thresholds};

/// The most times that one reboot takes a link down. It goes down at shutdown, in the boot firmware
/// and when the driver loads.
const MAX_DOWNS_OF_REBOOT: u64 = 5;

/// The default threshold for most counters of physical link errors.
const LINK_ERRORS: u64 = 10;

/// The numbers in an observation about a counter's value.
pub(crate) const COUNTS: &[(&str, Worse)] =
    &[("COUNTER", Worse::Changed), ("COUNTER_rise", Worse::Never), ("threshold", Worse::Never)];

/// The numbers in an observation about a counter's rise.
pub(crate) const RISES: &[(&str, Worse)] = &[
    ("COUNTER", Worse::Changed),
    ("COUNTER_rise", Worse::Never),
    ("seconds", Worse::Never),
    ("times_down", Worse::Never),
    ("links", Worse::Never),
];

pub(crate) fn is_flap(counter: Counter) -> bool {
    matches!(counter, Counter::LinkDownedCounter | Counter::LinkErrorRecoveryCounter)
}

pub(crate) fn default_thresholds() -> Thresholds {
    let mut thresholds = Thresholds::default();
    for &counter in Counter::ALL {
        let threshold = match counter {
            // Each count of these two already means that a burst of errors passed the port's own
            // limit.
            Counter::LocalLinkIntegrityErrors | Counter::ExcessiveBufferOverrunErrors => 0,
            _ if counter.is_of_link() => LINK_ERRORS,
            _ if counter.kind() == pma::Kind::Error => 100,
            _ => u64::MAX,
        };
        thresholds.set(counter, threshold);
    }
    thresholds
}

/// The counters that are checked: those that do not count traffic and have a threshold.
pub(crate) fn judged(evidence: &Evidence<'_>) -> impl Iterator<Item = Counter> {
    let errors = Counter::ALL.iter().copied().filter(|counter| !counter.is_traffic());
    errors.filter(|&counter| evidence.thresholds.get(counter) < u64::MAX)
}

pub(crate) fn has_had_traffic(evidence: &Evidence<'_>, port: Port<'_>) -> bool {
    let mut counters =
        evidence.snapshot.counters.get(port.id()).into_iter().flat_map(|own| own.counters.iter());
    counters.any(|(counter, reading)| counter.is_traffic() && reading.raw() > 0)
}

/// The time over which rises were counted.
pub(crate) fn elapsed(evidence: &Evidence<'_>) -> Duration {
    if let Some(past) = evidence.past {
        return past.period();
    }
    let elapsed = evidence
        .earlier
        .and_then(|earlier| evidence.snapshot.time.duration_since(earlier.time).ok());
    elapsed.unwrap_or_default()
}

/// A counter that is past its threshold, at its ceiling, or rising.
pub(crate) struct Symptom {
    pub(crate) port: PortId,
    pub(crate) counter: Counter,
    pub(crate) reading: Reading,
    /// Whether the counter is above its threshold. With a history, its rise is compared instead.
    pub(crate) is_high: bool,
    /// By how much it rose since the earlier snapshot, if that is known.
    pub(crate) rise: Option<u64>,
    /// The rise, if it is large enough to be a fault. Otherwise 0.
    pub(crate) new_errors: u64,
    /// Whether reboots of the host explain the whole count. The next field says the same of the
    /// rise.
    pub(crate) reboots_explain_count: bool,
    pub(crate) reboots_explain_rise: bool,
}

/// All symptoms, sorted by port. Within a port, the largest rise and then the highest count come
/// first.
struct Symptoms(Vec<Symptom>);

impl Derived for Symptoms {
    fn derive(evidence: &Evidence<'_>) -> Self {
        let (snapshot, judged) = (evidence.snapshot, Vec::from_iter(judged(evidence)));
        let mut symptoms = Vec::new();
        for now in &snapshot.counters.ports {
            let port = evidence.fabric.port(now.id());
            symptoms.extend(judged.iter().filter_map(|&counter| {
                // A counter that is zero now may have risen before it was reset.
                let may_have_risen = |own: &Reading| own.raw() > 0 || evidence.past.is_some();
                let reading = now.counters.get(counter).filter(may_have_risen)?;
                Symptom::of(evidence, port?, counter, reading)
            }));
        }
        symptoms.sort_by_key(|own| (own.port, Reverse((own.new_errors, own.reading.raw()))));
        Self(symptoms)
    }
}

impl Symptom {
    fn of(
        evidence: &Evidence<'_>,
        port: Port<'_>,
        counter: Counter,
        reading: Reading,
    ) -> Option<Self> {
        let rise = rise_of(evidence, port, counter);
        let new_errors = rise.filter(|&rise| rise > allowed_rise(evidence, counter)).unwrap_or(0);
        let recent = evidence.past.and(rise);
        let is_high = recent.unwrap_or(reading.raw()) > evidence.thresholds.get(counter);
        if !(is_high || new_errors > 0 || reading.is_saturated()) {
            return None;
        }
        let is_down = counter == Counter::LinkDownedCounter;
        let count = |end: Port<'_>| {
            Some(evidence.snapshot.counters.get(end.id())?.counters.get(counter)?.raw())
        };
        let reboots_explain_rise = is_down
            && new_errors > 0
            && (are_reboots(evidence, port, &|end| rise_of(evidence, end, counter))
                || new_errors <= downs_of_restarts(evidence, port));
        Some(Self {
            port: port.id(),
            counter,
            reading,
            is_high,
            rise,
            new_errors,
            reboots_explain_count: match recent {
                Some(_) => reboots_explain_rise,
                None => is_down && are_reboots(evidence, port, &count),
            },
            reboots_explain_rise,
        })
    }
}

/// The largest rise of a counter that is not reported.
fn allowed_rise(evidence: &Evidence<'_>, counter: Counter) -> u64 {
    let threshold = evidence.thresholds.get(counter);
    match (counter, evidence.past) {
        _ if !counter.is_of_link() => u64::MAX,
        // A healthy link has an occasional bit error, so allow one per hour.
        (Counter::SymbolErrorCounter | Counter::PortRcvErrors, None) => {
            elapsed(evidence).as_secs() / 3600
        }
        (_, None) => 0,
        // The default threshold is meant for the whole life of a link, and is too high for one day.
        (Counter::LinkDownedCounter, _) if threshold == LINK_ERRORS => 0,
        (Counter::LinkErrorRecoveryCounter, _) if threshold == LINK_ERRORS => 1,
        _ => threshold,
    }
}

fn rise_of(evidence: &Evidence<'_>, port: Port<'_>, counter: Counter) -> Option<u64> {
    match evidence.past {
        Some(past) => past.rise(port, counter),
        None => evidence.snapshot.since(evidence.earlier?, port.id(), counter).least_rise(),
    }
}

/// How many times a link may have gone down because of the known reboots of its host.
fn downs_of_restarts(evidence: &Evidence<'_>, port: Port<'_>) -> u64 {
    let Some(past) = evidence.past else {
        return if host_was_reset(evidence, port) { MAX_DOWNS_OF_REBOOT } else { 0 };
    };
    let place = evidence.place(port);
    let Some(adapter) = place.ends().find(|end| end.host.is_some()) else {
        return 0;
    };
    // A host that is absent may be in the middle of another reboot. If only one of its links is
    // down, the cable may be bad instead, so allow fewer. Otherwise a cable that has failed
    // completely would get a milder finding than one that flaps.
    let so_far = match evidence.expected.unseen(adapter) {
        Some(unseen) if unseen.is_gone => MAX_DOWNS_OF_REBOOT,
        Some(_) => 2,
        None => 0,
    };
    let restarts = adapter.guid.map_or(0, |guid| past.restarts(guid));
    MAX_DOWNS_OF_REBOOT.saturating_mul(restarts).saturating_add(so_far)
}

/// Whether a host's link went down about as often as comparable links, which points to reboots.
/// Those are the host's other links or, if it has none, the links of the other hosts on its leaf.
/// `downs` gives the count for one port.
fn are_reboots(
    evidence: &Evidence<'_>,
    port: Port<'_>,
    downs: &dyn Fn(Port<'_>) -> Option<u64>,
) -> bool {
    let shape = &evidence.shape;
    let of_link = |end: Port<'_>| ports::both_ends(end).filter_map(downs).max().unwrap_or(0);
    let with_host =
        ports::both_ends(port).find_map(|end| Some((end, shape.host(end.node())?, end.peer()?)));
    let Some((own, host, at_leaf)) = with_host else {
        return false;
    };
    let links =
        host.adapters().iter().flat_map(Node::ports).filter(|other| !other.is_one_with(own));
    let usual = links.map(of_link).min().or_else(|| {
        let beside = at_leaf.node().ports().filter_map(|port| port.peer());
        let beside = beside.filter(|far| far.id() != own.id() && shape.host(far.node()).is_some());
        let mut counts: Vec<_> = beside.map(of_link).collect();
        counts.sort_unstable();
        counts.get(counts.len().checked_sub(1)? / 2).copied()
    });
    // Allow a margin, since a reboot does not take all links of a host down equally often.
    let is_like = |usual: u64| usual > 0 && of_link(own) <= usual + 2 + usual / 10;
    // If the leaf's uplinks went down as often, it was the leaf that restarted.
    usual.is_some_and(is_like)
        && !shape.uplinks(at_leaf.node()).map(of_link).min().is_some_and(is_like)
}

/// Whether the counters were reset at the host's end of this cable, but not at the other end.
fn host_was_reset(evidence: &Evidence<'_>, port: Port<'_>) -> bool {
    let was_reset = |end: Port<'_>| {
        let since = |&counter| Some(evidence.snapshot.since(evidence.earlier?, end.id(), counter));
        Counter::ALL.iter().map(since).any(|movement| movement == Some(Movement::Reset))
    };
    let host = ports::both_ends(port).find(|end| evidence.shape.host(end.node()).is_some());
    host.is_some_and(|host| was_reset(host) && host.peer().is_some_and(|far| !was_reset(far)))
}

/// Makes one observation for each port that has `wanted` symptoms, with their counts and rises.
/// `finish` is then called with the observation and those symptoms.
pub(crate) fn observe(
    evidence: &Evidence<'_>,
    out: &mut Observations,
    wanted: impl Fn(&Symptom) -> bool,
    finish: impl Fn(&mut Observation, &[&Symptom]),
) {
    let symptoms = evidence.get::<Symptoms>();
    let symptoms: Vec<_> = symptoms.0.iter().filter(|own| wanted(own)).collect();
    for symptoms in symptoms.chunk_by(|a, b| a.port == b.port) {
        let Symptom { port, counter, reading, new_errors, .. } = *symptoms[0];
        let Some(port) = evidence.fabric.port(port) else {
            continue;
        };
        let mut place = evidence.place(port);
        if symptoms.iter().any(|own| is_flap(own.counter)) {
            place = phy::with_reasons(evidence, place);
        }
        let found = symptoms.iter().map(|own| describe(own)).collect::<Vec<_>>().join(", ");
        let most = evidence.thresholds.get(counter).min(reading.ceiling() - 1);
        let expected = match evidence.past {
            Some(_) => format!("{counter} to rise by at most {most} in a day"),
            None => format!("{counter} at most {most}"),
        };
        let observation = out.at_end(place, expected, found);
        observation.only_counts_downs = symptoms
            .iter()
            .all(|own| own.counter == Counter::LinkDownedCounter && !own.reading.is_saturated());
        let extended = if reading.bits() == 64 { "-x " } else { "" };
        observation
            .trying(port.lid().map(|lid| format!("perfquery {extended}{lid} {}", port.number())));
        observation
            .ranked(if new_errors > 0 { new_errors } else { reading.raw() })
            .with("threshold", most);
        for own in symptoms {
            let name = own.counter.name();
            observation.with(name, own.reading.raw()).with(&format!("{name}_rise"), own.rise);
        }
        finish(observation, symptoms);
    }
}

/// Rewrites an observation so that it describes the rise of the counters instead of their values.
pub(crate) fn describe_as_rise(
    evidence: &Evidence<'_>,
    observation: &mut Observation,
    symptoms: &[&Symptom],
) {
    let downs = symptoms.iter().find(|own| own.counter == Counter::LinkDownedCounter);
    observation.expected = format!("no rise in {}", words::duration(elapsed(evidence)));
    observation.values.remove("threshold");
    observation.with("seconds", elapsed(evidence).as_secs()).from(Source::Earlier);
    observation.with("times_down", downs.map_or(0, |downs| downs.new_errors));
}

/// Blames the host at one end of the observation's link.
pub(crate) fn blame_host(observation: &mut Observation) {
    let adapter = observation.ends().find(|end| end.host.is_some()).cloned();
    if let Some(adapter) = adapter {
        observation.blaming_device(&adapter).about(Subject::host(&adapter));
    }
}

/// If none of these counters has risen since the earlier snapshot, marks the observation as
/// harmless and advises a reset.
pub(crate) fn mark_harmless_if_not_rising(observation: &mut Observation, symptoms: &[&Symptom]) {
    if symptoms.iter().all(|own| own.rise == Some(0) && !own.reading.is_saturated()) {
        observation.slowing([]).advising(
            "These counters have not risen since the earlier sweep, so they do no harm now. Reset \
             them (perfquery -R), so that new errors stand out.",
        );
    }
}

/// Such as `SymbolErrorCounter 70 (+5)`.
fn describe(symptom: &Symptom) -> String {
    let remark = match (symptom.rise, symptom.reading.is_saturated()) {
        (Some(rise @ 1..), true) => format!(" (+{rise}, at its ceiling)"),
        (_, true) => " (at its ceiling)".into(),
        (Some(0), false) => " (not rising)".into(),
        (Some(rise), false) => format!(" (+{rise})"),
        (None, false) => String::new(),
    };
    format!("{} {}{remark}", symptom.counter, symptom.reading.raw())
}
