use super::*;
use crate::analysis::health::evidence::congestion;
use crate::analysis::traffic::RootCause;

pub(super) const RULE: Rule = Rule {
    name: "link-full",
    kind: Kind::Congestion,
    severity: Severity::Warning,
    checks: &[Check::CONGESTION],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: congestion::NUMBERS,
    summary: "a link is full",
    advice: "Unless the link is slower than it should be, too much traffic is routed over it. \
        Check the balance of the routes and adaptive routing, or place the job on fewer leaves.",
    manual: "Ports are waiting to send, and the congestion starts at a full link between two \
        switches.",
    observe: |evidence, out| congestion::observe(evidence, out, RootCause::FullLink),
    tell: |group| congestion::tell(group, "{near} is full on its link to {far}"),
};
