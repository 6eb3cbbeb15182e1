use super::*;
use crate::analysis::health::evidence::congestion;
use crate::analysis::traffic::RootCause;

pub(super) const RULE: Rule = Rule {
    name: "bursts",
    kind: Kind::Congestion,
    severity: Severity::Warning,
    checks: &[Check::CONGESTION],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: congestion::NUMBERS,
    summary: "a link seems to be full in bursts",
    advice: "No link downstream of these ports is waiting or full on average, so the busiest link \
        is named. Run `ibfabric top` to see whether that link is full at times.",
    manual: "Ports are waiting to send to a switch, but none of that switch's outgoing links is \
        waiting or full on average.",
    observe: |evidence, out| congestion::observe(evidence, out, RootCause::Bursts),
    tell: |group| congestion::tell(group, "{near} seems to be full in bursts"),
};
