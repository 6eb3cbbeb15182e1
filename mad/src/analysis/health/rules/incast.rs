use super::*;
use crate::analysis::health::evidence::congestion;
use crate::analysis::traffic::RootCause;

pub(super) const RULE: Rule = Rule {
    name: "incast",
    kind: Kind::Congestion,
    severity: Severity::Warning,
    checks: &[Check::CONGESTION],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: congestion::NUMBERS,
    summary: "the link to a receiver is full",
    advice: "Nothing is broken: together, the senders offer more than one link carries. Spread \
        their data over more receivers or adapters, or turn on congestion control.",
    manual: "Ports are waiting to send, and the congestion starts at a full link to a host.",
    observe: |evidence, out| congestion::observe(evidence, out, RootCause::Incast),
    tell: |group| congestion::tell(group, "{far} is sent more than its link from {near} can carry"),
};
