use super::*;
use crate::analysis::health::evidence::congestion;
use crate::analysis::traffic::Cause;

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
    advice: "Unless the link is slower than it should be, the routes put too much on it. Look at \
        the spread of the routes and at adaptive routing, or place the job on fewer leaves.",
    manual: "Ports wait, and at their root is a full link between two switches.",
    observe: |evidence, out| congestion::observe(evidence, out, Cause::FullLink),
    tell: |group| congestion::tell(group, "{near} is full on its link to {far}"),
};
