//! `bit-errors`: what error correction hides from the counters.

use crate::fabric::Port;
use crate::health::exam::Exam;
use crate::health::finding::Rule;
use crate::health::inputs::Inputs;
use crate::health::ports::{both_ends, first_ends};
use crate::health::{BerLimits, Finding, Kind, Severity, physical, words};
use crate::snapshot::Snapshot;
use crate::vendor::register::{Ber, BitErrors, Process};

const SYMBOL: Rule = Rule {
    name: "symbol-ber",
    kind: Kind::BitErrors,
    severity: Severity::Critical,
    summary: "a link has more bit errors than it can correct",
    advice: "Packets are being damaged. Reseat and clean the cable at both ends, then see with \
             `ibfabric check --phy --watch 300` whether it goes on. If so, replace it.",
};

const EFFECTIVE: Rule = Rule {
    name: "effective-ber",
    severity: Severity::Warning,
    summary: "too many bit errors get past a link's error correction",
    advice: "The cable is failing. Reseat and clean it at both ends, then see with `ibfabric \
             check --phy --watch 300` whether it goes on. If so, replace it.",
    ..SYMBOL
};

const RAW: Rule = Rule {
    name: "raw-ber",
    summary: "a link has many bit errors, which it corrects",
    advice: "Nothing is lost, but the link has little margin. Clean the cable when it suits.",
    ..EFFECTIVE
};

const EARLIER: Rule = Rule {
    name: "ber-earlier",
    severity: Severity::Hint,
    summary: "a link has had too many bit errors, but not in this interval",
    advice: "It may have been mended. If not, watch it for longer.",
    ..SYMBOL
};

/// Where the errors are counted, the worst last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Raw,
    Effective,
    Symbol,
}

impl Stage {
    const ALL: [Self; 3] = [Self::Symbol, Self::Effective, Self::Raw];

    fn name(self) -> &'static str {
        ["raw", "effective", "symbol"][self as usize]
    }

    fn limit(self, limits: BerLimits) -> Option<Ber> {
        [limits.raw, limits.effective, limits.symbol][self as usize]
    }

    /// The firmware's own rate and count.
    fn read(self, errors: &BitErrors, process: Option<Process>) -> Option<(Ber, u64)> {
        // These chips have no third stage, and count what is left after FEC as symbol errors.
        let is_old = process == Some(Process::NM_28);
        match self {
            Self::Raw => Some((
                errors.raw_ber()?,
                errors.raw_errors().into_iter().fold(0, u64::saturating_add),
            )),
            Self::Effective if is_old => Some((errors.effective_ber()?, errors.symbol_errors())),
            Self::Effective => Some((errors.effective_ber()?, errors.effective_errors())),
            Self::Symbol if is_old => None,
            Self::Symbol => Some((errors.symbol_ber()?, errors.symbol_errors())),
        }
    }
}

/// The errors of one stage at one port.
#[derive(Clone, Copy)]
struct ErrorRate<'a> {
    port: Port<'a>,
    stage: Stage,
    ber: Ber,
    errors: u64,
    bits: u64,
    seconds: u64,
    limit: Option<Ber>,
}

impl ErrorRate<'_> {
    /// One error is no rate: in a short time it would be past any limit.
    fn is_too_high(&self) -> bool {
        self.errors != 1 && self.limit.is_some_and(|limit| self.ber > limit)
    }
}

/// What one port has counted.
struct PortRates<'a> {
    /// Since its counters were cleared.
    whole: Vec<ErrorRate<'a>>,
    /// Since the earlier snapshot, if that tells.
    recent: Option<Vec<ErrorRate<'a>>>,
}

impl<'a> PortRates<'a> {
    fn of(exam: &Exam<'a>, inputs: &Inputs<'_>, port: Port<'a>) -> Option<Self> {
        let reading = physical::port(exam.snapshot, port)?;
        let (now, fec) = (reading.errors?, reading.status?.fec());
        let node = physical::node(exam.snapshot, port.node());
        let process = node.and_then(|node| Some(node.hardware?.process()));
        let usual = BerLimits::usual(port.speed(), fec, process);
        let whole = Stage::ALL.into_iter().filter_map(|stage| {
            let (ber, errors) = stage.read(&now, process)?;
            let limit = stage.limit(inputs.checks.ber_limits).or(stage.limit(usual));
            let (bits, seconds) = (now.received_bits(), now.milliseconds() / 1000);
            Some(ErrorRate { port, stage, ber, errors, bits, seconds, limit })
        });
        let whole: Vec<_> = whole.collect();
        let recent = inputs.since.and_then(|since| {
            let (before, seconds) = earlier(exam.snapshot, since, port)?;
            let rise = |rate: &ErrorRate<'a>| {
                let errors = rate.errors.checked_sub(rate.stage.read(&before, process)?.1)?;
                let milliseconds = now.milliseconds().checked_sub(before.milliseconds())?;
                let (bits, seconds) = match rate.bits.checked_sub(before.received_bits())? {
                    // A link that is up always receives, so this counter is not kept up to date.
                    0 => ((port.link()?.rate_gbps()? * 1e9 * seconds) as u64, seconds as u64),
                    bits => (bits, milliseconds / 1000),
                };
                let ber = Ber(errors as f64 / bits.max(1) as f64);
                Some(ErrorRate { ber, errors, bits, seconds, ..*rate })
            };
            // Counters that fell were cleared within the interval, so all that they hold is recent.
            Some(whole.iter().map(rise).collect::<Option<_>>().unwrap_or_else(|| whole.clone()))
        });
        Some(Self { whole, recent })
    }

    fn judged(&self) -> &[ErrorRate<'a>] {
        self.recent.as_ref().unwrap_or(&self.whole)
    }

    /// Why they cannot be judged, if they cannot.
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

pub(crate) fn check(exam: &mut Exam<'_>, inputs: &Inputs<'_>) {
    let (mut findings, mut doubts) = (Vec::new(), Vec::new());
    for first in first_ends(exam.fabric) {
        let ends =
            both_ends(first).filter_map(|end| Some((end, PortRates::of(exam, inputs, end)?)));
        let (ports, rates): (Vec<_>, Vec<_>) = ends.unzip();
        for (&port, rates) in ports.iter().zip(&rates) {
            let doubt = rates.doubt(inputs.since.is_some());
            doubts.extend(doubt.map(|reason| exam.place(port).noting(reason)));
        }
        let judged: Vec<_> = rates.iter().flat_map(PortRates::judged).copied().collect();
        let whole: Vec<_> = rates.iter().flat_map(|rates| &rates.whole).copied().collect();
        let is_fault = |rate: &ErrorRate<'_>| {
            rate.stage != Stage::Raw || inputs.checks.ber_limits.raw.is_some()
        };
        let (rule, worst, rates) = match (worst(&judged), worst(&whole)) {
            (Some(now), _) if is_fault(&now) => {
                ([RAW, EFFECTIVE, SYMBOL][now.stage as usize], now, &judged)
            }
            (_, Some(before)) if is_fault(&before) => (EARLIER, before, &whole),
            (Some(now), _) => (Rule { severity: Severity::Hint, ..RAW }, now, &judged),
            (None, _) => continue,
        };
        findings.push((worst.ber.0, finding(exam, rule, worst, rates)));
    }
    findings.sort_by(|a, b| b.0.total_cmp(&a.0));
    findings.into_iter().for_each(|(_, finding)| exam.add(finding));
    exam.skip_at(doubts, |ports| format!("the bit errors of {}", words::count(ports, "port")));
}

fn worst<'a>(rates: &[ErrorRate<'a>]) -> Option<ErrorRate<'a>> {
    let high = rates.iter().rev().filter(|rate| rate.is_too_high());
    high.max_by(|a, b| a.stage.cmp(&b.stage).then(a.ber.0.total_cmp(&b.ber.0))).copied()
}

fn finding(exam: &Exam<'_>, rule: Rule, worst: ErrorRate<'_>, rates: &[ErrorRate<'_>]) -> Finding {
    let near = worst.port;
    let describe = |end: Port<'_>| {
        let own: Vec<_> = rates.iter().filter(|rate| rate.port.id() == end.id()).collect();
        let seconds = own.iter().find(|rate| rate.is_too_high())?.seconds;
        let texts: Vec<_> =
            own.iter().map(|rate| format!("{} {}", rate.stage.name(), rate.ber)).collect();
        let time = words::duration(std::time::Duration::from_secs(seconds));
        Some(format!("{} at {}, over {time}", texts.join(", "), exam.end(end)))
    };
    let found: Vec<_> = both_ends(near).filter_map(describe).collect();
    let place = rates.iter().fold(physical::place_with_modules(exam, near), |place, rate| {
        let end = if rate.port.id() == near.id() { "" } else { "peer_" };
        let place = place.with(&format!("{end}{}_errors", rate.stage.name()), rate.errors);
        place.with(&format!("{end}bits"), rate.bits)
    });
    let limit = worst.limit.unwrap_or(Ber::NONE);
    let expected = format!("{} bit error rate at most {limit}", worst.stage.name());
    let per_exabit = |ber: Ber| (ber.0 * 1e18).round() as u64;
    rule.finding(expected, found.join("; "))
        .at([place])
        .with("errors_per_exabit", per_exabit(worst.ber))
        .with("ber_magnitude", (-worst.ber.0.log10()).ceil() as u64)
        .with("limit_per_exabit", per_exabit(limit))
        .with("seconds", worst.seconds)
}
