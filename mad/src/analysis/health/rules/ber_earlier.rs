use super::*;
use crate::analysis::health::evidence::bit_errors;

pub(super) const RULE: Rule = Rule {
    name: "ber-earlier",
    kind: Kind::BitErrors,
    severity: Severity::Hint,
    checks: &[Check::BIT_ERRORS],
    blames: Blames::Cable,
    harms: Harms::Nobody,
    explains: Explains::Here(&["raw-ber"]),
    numbers: bit_errors::NUMBERS,
    summary: "a link has had too many bit errors, but not in this interval",
    advice: "The link may have been repaired. If nobody has worked on it, watch it for longer.",
    manual: "A port's bit error rate is above a limit when measured since its counters were last \
        cleared, but not when measured since the earlier snapshot.",
    observe: bit_errors::observe_past,
    tell: |group| {
        format!(
            "{}: {}",
            group.says("has had too many bit errors, but not in this interval,"),
            group.found
        )
    },
};
