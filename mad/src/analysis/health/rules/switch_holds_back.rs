use super::*;
use crate::analysis::health::evidence::congestion;
use crate::analysis::traffic::Cause;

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
    advice: "No exit of the switch waits or carries much. Look at the errors and discards of its \
        ports, and at the arbitration of its virtual lanes.",
    manual: "Ports wait for a switch whose exits are all but idle.",
    observe: |evidence, out| congestion::observe(evidence, out, Cause::Switch),
    tell: |group| {
        congestion::tell(
            group,
            "{far} takes data in slowly from {near}, although its exits are idle",
        )
    },
};
