use super::*;
use crate::analysis::health::evidence::congestion;
use crate::analysis::traffic::RootCause;

pub(super) const RULE: Rule = Rule {
    name: "root-hidden",
    kind: Kind::Congestion,
    severity: Severity::Warning,
    checks: &[Check::CONGESTION],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: congestion::NUMBERS,
    summary: "ports wait, and unknown counters hide the cause",
    advice: "The congestion cannot be traced any further. Reset the counters that are at their \
        maximum, or bring back the node that does not answer. Then check again over a shorter \
        time.",
    manual: "Ports are waiting to send, but the cause cannot be found because counters further \
        downstream are unknown. A port whose PortXmitWait is unknown is reported as unchecked.",
    observe,
    tell: |group| congestion::tell(group, "{near} is as far as the congestion can be traced"),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    congestion::observe(evidence, out, RootCause::Hidden);
    congestion::skip_unknown(evidence, out);
}
