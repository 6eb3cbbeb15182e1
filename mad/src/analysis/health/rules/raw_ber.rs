use super::*;
use crate::analysis::health::evidence::bit_errors;
use crate::wire::vendor::register::ErrorStage as Stage;

pub(super) const RULE: Rule = Rule {
    name: "raw-ber",
    kind: Kind::BitErrors,
    severity: Severity::Warning,
    checks: &[Check::BIT_ERRORS],
    blames: Blames::Cable,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: bit_errors::NUMBERS,
    summary: "a link has many bit errors, which it corrects",
    advice: "No data is lost, but the link has little margin. Clean the cable when it is \
        convenient.",
    manual: "The bit error rate before forward error correction (FEC) is above the limit. This is \
        only a hint, unless you set the limit with `--ber-limit`.",
    observe: |evidence, out| {
        bit_errors::observe_stage(evidence, out, Stage::Raw, evidence.ber_limits.raw.is_none())
    },
    tell: |group| format!("{}: {}", group.says("corrects many bit errors"), group.found),
};
