use super::*;
use crate::analysis::health::evidence::congestion;
use crate::analysis::traffic::RootCause;

pub(super) const RULE: Rule = Rule {
    name: "waiting-in-circle",
    kind: Kind::Congestion,
    severity: Severity::Warning,
    checks: &[Check::CONGESTION],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: congestion::NUMBERS,
    summary: "links wait for each other in a circle",
    advice: "Look for a credit loop with `ibfabric check --routes`, and use a routing engine that \
        avoids them on this topology.",
    manual: "Ports are waiting for each other in a cycle, but are still sending.",
    observe: |evidence, out| congestion::observe(evidence, out, RootCause::Circle),
    tell: |group| {
        congestion::tell(group, "{near} is in a circle of ports that wait for each other")
    },
};
