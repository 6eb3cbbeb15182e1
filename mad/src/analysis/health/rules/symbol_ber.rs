use super::*;
use crate::analysis::health::evidence::bit_errors;
use crate::wire::vendor::register::ErrorStage as Stage;

pub(super) const RULE: Rule = Rule {
    name: "symbol-ber",
    kind: Kind::BitErrors,
    severity: Severity::Critical,
    checks: &[Check::BIT_ERRORS],
    blames: Blames::Cable,
    harms: Harms::Slows,
    explains: Explains::Here(&["bit-errors"]),
    numbers: bit_errors::NUMBERS,
    summary: "a link has more bit errors than it can correct",
    advice: "Packets are being damaged. Reseat and clean the cable at both ends, then see with \
        `ibfabric check --phy --watch 300` whether it goes on. If so, replace the cable.",
    manual: "The bit error rate after forward error correction (FEC) and retransmission is above \
        the limit for the link's speed, FEC mode and chip. A single error is ignored. With an \
        earlier snapshot, the rate is measured since that snapshot.",
    observe,
    tell: |group| format!("{}: {}", group.says("receives damaged data"), group.found),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    bit_errors::observe_stage(evidence, out, Stage::Symbol, false);
    bit_errors::skip_doubtful(evidence, out);
}
