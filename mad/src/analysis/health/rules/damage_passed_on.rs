use super::*;
use crate::analysis::health::evidence::counters::Symptom;
use crate::wire::pma::Counter;

pub(super) const RULE: Rule = Rule {
    name: "damage-passed-on",
    kind: Kind::Errors,
    severity: Severity::Warning,
    checks: &[Check::COUNTERS],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: counters::COUNTS,
    summary: "ports have received packets that were damaged on an earlier hop",
    advice: "These links are not the cause. Repair the links that have SymbolErrorCounter or \
        PortRcvErrors.",
    manual: "PortRcvRemotePhysicalErrors is above its threshold, which is 100 by default. A packet \
        that is damaged on one bad link is counted again at every later hop, so all such ports are \
        reported as one finding.",
    observe,
    tell: |group| format!("{} received packets that were damaged on an earlier hop", group.list()),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let wanted = |own: &Symptom| own.is_high && own.counter == Counter::PortRcvRemotePhysicalErrors;
    counters::observe(evidence, out, wanted, |own, symptoms| {
        counters::mark_harmless_if_not_rising(own.about(Subject::subnet()), symptoms)
    });
}
