use super::*;
use crate::analysis::health::evidence::counters::Symptom;
use crate::wire::pma;

pub(super) const RULE: Rule = Rule {
    name: "waiting-to-send",
    kind: Kind::Errors,
    severity: Severity::Warning,
    checks: &[Check::COUNTERS],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: counters::COUNTS,
    summary: "a port has had to wait before it could send",
    advice: "Nothing was lost, and the cable is not the cause. The link was full, or something \
        downstream accepted data more slowly than it arrived.",
    manual: "PortXmitWait is above its threshold. This counter has no default threshold, so the \
        rule applies only if you set one.",
    observe,
    tell: |group| format!("{}: {}", group.says("has had to wait"), group.found),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let wanted = |own: &Symptom| own.is_high && own.counter.kind() == pma::Kind::Wait;
    counters::observe(evidence, out, wanted, counters::mark_harmless_if_not_rising);
}
