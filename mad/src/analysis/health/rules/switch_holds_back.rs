use super::*;
use crate::analysis::health::evidence::congestion;
use crate::analysis::traffic::RootCause;

pub(super) const RULE: Rule = Rule {
    name: "switch-holds-back",
    kind: Kind::Congestion,
    severity: Severity::Warning,
    checks: &[Check::CONGESTION],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: congestion::NUMBERS,
    summary: "a switch takes data in slowly",
    advice: "None of the switch's outgoing links is waiting or busy. Look at the errors and \
        discards of its ports, and at the arbitration of its virtual lanes.",
    manual: "Ports are waiting to send to a switch, although that switch's outgoing links are \
        almost idle.",
    observe: |evidence, out| congestion::observe(evidence, out, RootCause::Switch),
    tell: |group| {
        congestion::tell(
            group,
            "{far} takes data in slowly from {near}, although its exits are idle",
        )
    },
};
