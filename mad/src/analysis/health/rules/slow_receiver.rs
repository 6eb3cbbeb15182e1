use super::*;
use crate::analysis::health::evidence::congestion;
use crate::analysis::traffic::RootCause;

pub(super) const RULE: Rule = Rule {
    name: "slow-receiver",
    kind: Kind::Congestion,
    severity: Severity::Warning,
    checks: &[Check::CONGESTION],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: congestion::NUMBERS,
    summary: "a receiver takes data in slowly",
    advice: "The link has room, so look at the receiver: its PCIe link (`ibfabric host`), its \
        memory and its load. The other ports only wait behind it.",
    manual: "Ports are waiting to send, and the congestion starts at a link to a host. That link \
        is not full, but the host accepts data too slowly.",
    observe: |evidence, out| congestion::observe(evidence, out, RootCause::SlowReceiver),
    tell: |group| congestion::tell(group, "{far} takes data in slowly from {near}"),
};
