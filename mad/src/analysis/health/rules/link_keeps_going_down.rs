use super::*;
use crate::analysis::health::evidence::counters::Symptom;

pub(super) const RULE: Rule = Rule {
    name: "link-keeps-going-down",
    kind: Kind::LinkFlapping,
    severity: Severity::Critical,
    checks: &[Check::RISING_ERRORS],
    blames: Blames::CableOrSwitch,
    harms: Harms::Slows,
    explains: Explains::Here(&["errors-rising", "link-went-down", "errors", "counter-saturated"]),
    numbers: counters::RISES,
    summary: "a link keeps going down or retraining",
    advice: "Replace the cable. Until then, disable the switch's port (ibportstate disable), so \
        that traffic is routed around it.",
    manual: "LinkDownedCounter or LinkErrorRecoveryCounter has risen by two or more since the \
        earlier snapshot, and reboots of the host do not explain that.",
    observe,
    tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let wanted = |own: &Symptom| {
        counters::is_flap(own.counter) && own.new_errors > 1 && !own.reboots_explain_rise
    };
    counters::observe(evidence, out, wanted, |own, symptoms| {
        counters::describe_as_rise(evidence, own, symptoms)
    });
}

fn tell(group: &mut Group<'_>) -> String {
    let verb = if group.value("times_down") > 1 { "keeps going down" } else { "keeps retraining" };
    format!("{}: {} in {}", group.says(verb), group.found, group.interval())
}
