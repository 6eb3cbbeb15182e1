use super::*;
use crate::analysis::health::evidence::counters::Symptom;

pub(super) const RULE: Rule = Rule {
    name: "link-errors",
    kind: Kind::Errors,
    severity: Severity::Warning,
    checks: &[Check::COUNTERS],
    blames: Blames::CableOrSwitch,
    harms: Harms::Slows,
    explains: Explains::Here(&["packets-dropped", "waiting-to-send", "damage-passed-on"]),
    numbers: counters::COUNTS,
    summary: "a link has had errors",
    advice: "The errors may be old: see with `ibfabric check --watch 60` whether they rise. If \
        so, reseat and clean the cable, then replace it.",
    manual: "A counter of physical link errors is above its threshold. The default is 10 for \
        SymbolErrorCounter, PortRcvErrors, LinkDownedCounter and LinkErrorRecoveryCounter, and 0 \
        for LocalLinkIntegrityErrors and ExcessiveBufferOverrunErrors. If an earlier snapshot \
        shows that the counters are not rising, no host is listed as slowed.",
    observe,
    tell: |group| format!("{}: {}", group.says("has counted errors"), group.found),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let wanted =
        |own: &Symptom| own.is_high && own.counter.is_of_link() && !own.reboots_explain_count;
    counters::observe(evidence, out, wanted, counters::mark_harmless_if_not_rising);
}
