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
    advice: "The cable is failing. Reseat and clean it at both ends, then see with `ibfabric \
        check --phy --watch 300` whether it goes on. If so, replace it.",
    manual: "The rate of the errors that are left after FEC is past the limit for the link's \
        speed, FEC and chip. A single error is no rate, and is let pass. With an earlier \
        snapshot, the rate is that of the time since. A rate of 100 times the limit or more is \
        critical, once there have been 100 errors.",
    observe: |evidence, out| bit_errors::observe_stage(evidence, out, Stage::Effective, false),
    tell: |group| format!("{}: {}", group.says("has bit errors that get past FEC"), group.found),
};
