use super::*;

pub(super) const RULE: Rule = Rule {
    name: "device-unseen-in-plan",
    kind: Kind::CableExtra,
    severity: Severity::Hint,
    checks: &[Check::PLAN],
    blames: Blames::Cable,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: &[("cables", Never)],
    summary: "a device did not answer when the plan was saved",
    advice: "Save the plan again, so that it includes this device.",
    manual: "The plan is a snapshot. When it was saved, a link was up but the device at its far \
        end did not answer. That device answers now.",
    observe: |evidence, out| evidence.expected.plan.observe_extra(evidence, out, true),
    tell: |group| {
        format!(
            "{} did not answer when the plan was saved, and has {}",
            group.subject.clone(),
            group.count("cable")
        )
    },
};
