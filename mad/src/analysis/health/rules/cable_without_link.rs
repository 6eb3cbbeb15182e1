use super::*;

pub(super) const RULE: Rule = Rule {
    name: "cable-without-link",
    kind: Kind::CableMissing,
    severity: Severity::Warning,
    checks: &[Check::PLAN],
    blames: Blames::Cable,
    harms: Harms::Stops,
    explains: LOST_PLANES_AND_THEIR_ERRORS,
    numbers: &[],
    summary: "a cable of the plan has no link",
    advice: "See that the far device is on, and reseat or replace the cable.",
    manual: "The plan has a cable between two ports, but those ports have no link. The cables of \
        one host are reported as one finding.",
    observe: |evidence, out| {
        evidence.expected.observe_lost(evidence, out, |source| source == Source::Plan)
    },
    tell: |group| format!("{} lacks {}: {}", group.subject, group.links(), group.found),
};
