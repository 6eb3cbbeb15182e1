use super::*;
use crate::analysis::health::evidence::congestion;
use crate::analysis::traffic::Cause;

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
    advice: "No link after these ports waits or is full on average, so the busiest is named. See \
        with `ibfabric top` whether it is full at times.",
    manual: "Ports wait for a switch, and no exit of that switch waits or is full on average.",
    observe: |evidence, out| congestion::observe(evidence, out, Cause::Bursts),
    tell: |group| congestion::tell(group, "{near} seems to be full in bursts"),
};
