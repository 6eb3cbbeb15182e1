use super::*;
use crate::analysis::health::evidence::congestion;
use crate::analysis::traffic::RootCause;

pub(super) const RULE: Rule = Rule {
    name: "deadlock",
    kind: Kind::Congestion,
    severity: Severity::Critical,
    checks: &[Check::CONGESTION],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: congestion::NUMBERS,
    summary: "links have stopped, each waiting for the next",
    advice: "Look for a credit loop with `ibfabric check --routes`, and use a routing engine that \
        avoids them on this topology.",
    manual: "Ports are waiting for each other in a cycle, and have almost stopped sending.",
    observe: |evidence, out| congestion::observe(evidence, out, RootCause::Deadlock),
    tell: |group| {
        congestion::tell(group, "{near} has stopped, in a circle of ports that wait for each other")
    },
};
