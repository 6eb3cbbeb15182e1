use super::*;
use crate::analysis::health::evidence::counters::Symptom;
use crate::wire::pma::Counter;

pub(super) const RULE: Rule = Rule {
    name: "link-went-down",
    kind: Kind::LinkFlapping,
    severity: Severity::Warning,
    checks: &[Check::RISING_ERRORS],
    blames: Blames::CableOrSwitch,
    harms: Harms::Slows,
    explains: Explains::Here(&["errors", "counter-saturated"]),
    numbers: counters::RISES,
    summary: "a link has gone down once",
    advice: "Unless someone touched the cable or restarted a device, reseat and clean the cable \
        at both ends.",
    manual: "LinkDownedCounter has risen by one since the earlier snapshot, and a reboot of the \
        host does not explain that. With a history this is only a hint, since repairing a cable \
        also takes its link down once.",
    observe,
    tell: |group| format!("{} in the last {}", group.says("went down once"), group.interval()),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let wanted = |own: &Symptom| {
        own.counter == Counter::LinkDownedCounter
            && own.new_errors == 1
            && !own.reboots_explain_rise
    };
    counters::observe(evidence, out, wanted, |own, symptoms| {
        counters::describe_as_rise(evidence, own, symptoms);
        own.hint(evidence.past.is_some());
    });
}
