//! The bit error rates of each port, which show the errors that FEC hides from the port counters.

use std::collections::HashSet;
use std::time::Duration;

use super::{BerLimits, Derived, Evidence, phy};
use crate::analysis::health::rule::{Observation, Observations, Worse};
use crate::analysis::health::{Severity, words};
use crate::subnet::fabric::{Port, PortId};
use crate::subnet::phy::plane;
use crate::subnet::snapshot::Snapshot;
use crate::wire::vendor::register::{Ber, BitErrors, ErrorStage as Stage};

/// The numbers in a bit error observation. The counts keep rising while a known bad link is up, so
/// only a higher rate counts as worse.
pub(crate) const NUMBERS: &[(&str, Worse)] = &[
    ("errors_per_exabit", Worse::Doubled),
    ("limit_per_exabit", Worse::Never),
    ("ber_magnitude", Worse::Never),
    ("seconds", Worse::Never),
    ("bits", Worse::Never),
    ("raw_errors", Worse::Never),
    ("effective_errors", Worse::Never),
    ("symbol_errors", Worse::Never),
];

/// A rate is critical if it is this many times its limit, and at least this many errors were
/// counted.
const FAR_PAST_LIMIT: f64 = 100.0;

/// The errors of one stage at one port.
#[derive(Clone, Copy)]
struct ErrorRate {
    stage: Stage,
    ber: Ber,
    errors: u64,
    bits: u64,
    seconds: u64,
    limit: Option<Ber>,
}

impl ErrorRate {
    /// A single error is ignored, since over a short time it would exceed any limit.
    fn is_too_high(&self) -> bool {
        self.errors != 1 && self.limit.is_some_and(|limit| self.ber > limit)
    }

    /// The rate divided by its limit, or `None` if there is no limit or the limit is 0.
    fn times_limit(&self) -> Option<f64> {
        self.limit.filter(|&limit| limit > Ber::NONE).map(|limit| (self.ber.0 / limit.0).round())
    }

    fn is_far_too_high(&self) -> bool {
        let errors = self.ber.0 * self.bits as f64;
        self.stage != Stage::Raw
            && self.times_limit().is_some_and(|own| own.min(errors) >= FAR_PAST_LIMIT)
    }
}

/// What one port has counted.
struct PortRates {
    port: PortId,
    /// The rates since the port's counters were cleared.
    whole: Vec<ErrorRate>,
    /// The rates since the earlier snapshot, if that snapshot has this port's counters.
    recent: Option<Vec<ErrorRate>>,
}

impl PortRates {
    fn of(evidence: &Evidence<'_>, port: Port<'_>) -> Option<Self> {
        let reading = phy::port(evidence.snapshot, port)?;
        let (now, fec) = (reading.errors?, reading.status?.fec());
        let process = evidence.snapshot.phy.as_ref()?.process(port.node().id());
        let usual = BerLimits::usual(port.speed(), fec, process);
        let whole = Stage::ALL.into_iter().rev().filter_map(|stage| {
            let (ber, errors) = now.at(stage, process)?;
            let limit = evidence.ber_limits.at(stage).or(usual.at(stage));
            let (bits, seconds) = (now.received_bits(), now.milliseconds() / 1000);
            Some(ErrorRate { stage, ber, errors, bits, seconds, limit })
        });
        let whole: Vec<_> = whole.collect();
        let recent = evidence.earlier.and_then(|since| {
            let (before, seconds) = earlier(evidence.snapshot, since, port)?;
            let rise = |rate: &ErrorRate| {
                let errors = rate.errors.checked_sub(before.at(rate.stage, process)?.1)?;
                let milliseconds = now.milliseconds().checked_sub(before.milliseconds())?;
                let (bits, seconds) = match rate.bits.checked_sub(before.received_bits())? {
                    // A link that is up always receives bits, so the device is not updating this
                    // counter. Estimate the bits from the link rate.
                    0 => ((port.link()?.rate_gbps()? * 1e9 * seconds) as u64, seconds as u64),
                    bits => (bits, milliseconds / 1000),
                };
                let ber = Ber(errors as f64 / bits.max(1) as f64);
                Some(ErrorRate { ber, errors, bits, seconds, ..*rate })
            };
            // Counters that fell were cleared within the interval, so all that they hold is recent.
            Some(whole.iter().map(rise).collect::<Option<_>>().unwrap_or_else(|| whole.clone()))
        });
        Some(Self { port: port.id(), whole, recent })
    }

    fn judged(&self) -> &[ErrorRate] {
        self.recent.as_ref().unwrap_or(&self.whole)
    }

    /// The reason why these rates cannot be judged, if there is one.
    fn doubt(&self, wants_recent: bool) -> Option<&'static str> {
        let mut corrected = self.judged().iter().filter(|rate| rate.stage != Stage::Raw).peekable();
        if corrected.peek().is_none() {
            Some("its firmware keeps no rate of the errors that are left after correction")
        } else if corrected.any(|rate| rate.limit.is_none() && rate.ber != Ber::NONE) {
            Some("it has errors, and no limit is published for its speed; give one (--ber-limit)")
        } else if wants_recent && self.recent.is_none() {
            Some("the earlier snapshot lacks them, so only the rate since clearing was judged")
        } else {
            None
        }
    }
}

/// A port's errors in the earlier snapshot, and the seconds since.
fn earlier(now: &Snapshot, since: &Snapshot, port: Port<'_>) -> Option<(BitErrors, f64)> {
    let (new, old) = (now.phy.as_ref()?, since.phy.as_ref()?);
    let before = old.port(now.same_port(since, port.id())?)?.errors?;
    Some((before, new.time.duration_since(old.time).ok()?.as_secs_f64()))
}

/// The rates of every port that has them.
struct Rates(Vec<PortRates>);

impl Derived for Rates {
    fn derive(evidence: &Evidence<'_>) -> Self {
        Self(evidence.fabric.ports().filter_map(|port| PortRates::of(evidence, port)).collect())
    }
}

/// Observes each port whose rate at this stage is past its limit.
pub(crate) fn observe_stage(
    evidence: &Evidence<'_>,
    out: &mut Observations,
    stage: Stage,
    is_hint: bool,
) {
    let rates = evidence.get::<Rates>();
    let high = rates.0.iter().filter_map(|own| {
        let high = own.judged().iter().find(|rate| rate.stage == stage && rate.is_too_high())?;
        Some((own, high, phy::cable_key(evidence, evidence.fabric.port(own.port)?)))
    });
    // Both ends and all planes of a cable get one severity, so that they stay one finding.
    let worst = high.clone().filter(|(_, high, _)| high.is_far_too_high());
    let critical: HashSet<_> = worst.map(|(.., cable)| cable).collect();
    for (own, high, cable) in high {
        if let Some(observation) = observe(evidence, out, own.port, high, own.judged()) {
            if critical.contains(&cable) {
                observation.severity = Severity::Critical;
            }
            observation.hint(is_hint);
        }
    }
}

/// Observes each port whose rate is above a limit since its counters were cleared, but not since
/// the earlier snapshot.
pub(crate) fn observe_past(evidence: &Evidence<'_>, out: &mut Observations) {
    let is_fault = |rate: &&ErrorRate| {
        rate.is_too_high() && (rate.stage != Stage::Raw || evidence.ber_limits.raw.is_some())
    };
    for own in evidence
        .get::<Rates>()
        .0
        .iter()
        .filter(|own| !own.judged().iter().any(|rate| is_fault(&rate)))
    {
        own.whole
            .iter()
            .find(is_fault)
            .and_then(|high| observe(evidence, out, own.port, high, &own.whole));
    }
}

/// Reports the ports whose rates cannot be judged as unchecked.
pub(crate) fn skip_doubtful(evidence: &Evidence<'_>, out: &mut Observations) {
    let rates = evidence.get::<Rates>();
    let places = rates.0.iter().filter_map(|own| {
        let doubt = own.doubt(evidence.earlier.is_some())?;
        Some(evidence.place(evidence.fabric.port(own.port)?).noting(doubt))
    });
    out.skip_at("the bit errors of {}", "port", places);
}

fn observe<'o>(
    evidence: &Evidence<'_>,
    out: &'o mut Observations,
    port: PortId,
    high: &ErrorRate,
    all: &[ErrorRate],
) -> Option<&'o mut Observation> {
    let (port, limit, stage) = (evidence.fabric.port(port)?, high.limit?, high.stage.name());
    let expected = format!(
        "{stage} bit error rate at most {}",
        if limit == Ber::NONE { "0".into() } else { limit.to_string() }
    );
    let time = words::duration(Duration::from_secs(high.seconds));
    let mut found = format!("{stage} bit error rate {} over {time}", high.ber);
    found.extend(plane(port).map(|plane| format!(" on plane {plane}")));
    if let Some(times) = high.times_limit().filter(|&times| times >= 2.0) {
        found += &format!(", {times} times the limit");
    }
    let per_exabit = |ber: Ber| (ber.0 * 1e18).round() as u64;
    let observation = phy::at_cable_end(evidence, out, port, expected, found)
        .ranked((1e3 * high.ber.0 / limit.0) as u64);
    observation
        .with("errors_per_exabit", per_exabit(high.ber))
        .with("limit_per_exabit", per_exabit(limit));
    observation.with("ber_magnitude", (-high.ber.0.log10()).ceil() as u64);
    for rate in all {
        observation.with(&format!("{}_errors", rate.stage.name()), rate.errors);
    }
    Some(observation.with("seconds", high.seconds).with("bits", high.bits))
}
