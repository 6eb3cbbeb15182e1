use super::*;
use crate::analysis::health::evidence::bit_errors;
use crate::wire::vendor::register::ErrorStage as Stage;

pub(super) const RULE: Rule = Rule {
    name: "effective-ber",
    kind: Kind::BitErrors,
    severity: Severity::Warning,
    checks: &[Check::BIT_ERRORS],
    blames: Blames::Cable,
    harms: Harms::Slows,
    explains: Explains::Here(&["raw-ber", "ber-earlier"]),
    numbers: bit_errors::NUMBERS,
    summary: "too many bit errors get past a link's error correction",
    advice: "The cable is failing. Reseat and clean it at both ends, then run `ibfabric check \
        --phy --watch 300` to see whether the errors continue. If they do, replace the cable.",
    manual: "The bit error rate after forward error correction (FEC) is above the limit for the \
        link's speed, FEC mode and chip. A single error is ignored. With an earlier snapshot, the \
        rate is measured since that snapshot. The finding is critical if the rate is at least 100 \
        times the limit and there have been at least 100 errors.",
    observe: |evidence, out| bit_errors::observe_stage(evidence, out, Stage::Effective, false),
    tell: |group| format!("{}: {}", group.says("has bit errors that get past FEC"), group.found),
};
