use super::*;
use crate::analysis::health::expected::planes::DeadPlane;

pub(super) const RULE: Rule = Rule {
    name: "cable-plane-down",
    kind: Kind::PlaneMissing,
    severity: Severity::Warning,
    checks: &[Check::PLAN],
    blames: Blames::Cable,
    harms: Harms::Slows,
    explains: Explains::Here(&["link-lost", "link-flapping", "packets-dropped", "uplinks-missing"]),
    numbers: &[("planes", Lower), ("expected_planes", Never)],
    summary: "a cable between two switches lacks a plane",
    advice: "The planes of a port share one cable: reseat and clean it, then replace it. If all \
        cables of a switch lack the same plane, look at that chip.",
    manual: "A cable between two multi-chip (XDR) switches has a link on some of the chips, but \
        not on all. The rule applies when the plan names the two switches, and not their \
        individual chips.",
    observe,
    tell: |group| {
        format!("{}: the cable should have {}", group.says("lacks a plane"), group.expected)
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for DeadPlane { place, planes: [planes, expected], causes } in
        &evidence.expected.plan.dead_planes
    {
        let observation = out
            .at(place.clone(), format_args!("{expected} planes, as in the plan"), planes)
            .from(Source::Plan);
        observation
            .with("planes", *planes as u64)
            .with("expected_planes", *expected as u64)
            .causes
            .clone_from(causes);
    }
}
