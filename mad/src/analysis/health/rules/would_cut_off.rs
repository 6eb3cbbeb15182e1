use super::*;
use crate::analysis::health::evidence::what_if::{self, Losses};

pub(super) const RULE: Rule = Rule {
    name: "would-cut-off",
    kind: Kind::WhatIf,
    severity: Severity::Critical,
    checks: &[Check::WHAT_IF],
    blames: Blames::Ports,
    harms: Harms::Stops,
    explains: Explains::Nothing,
    numbers: &[("hosts", HigherBy(1))],
    summary: "hosts would be cut off",
    advice: "This is only a prediction, and nothing has been changed. Drain these hosts before you \
        start the work.",
    manual: "If the devices and cables named with `--without` were removed, some hosts would have \
        no link left to the largest part of the subnet.",
    observe,
    tell: what_if::tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    if let Some((hosts, adapters)) = evidence.get::<Losses>().0.get(&100) {
        let found = format!("{} would be cut off", words::count(*hosts, "host"));
        if let Some(first) = what_if::observe(evidence, out, &found) {
            first.with("hosts", *hosts as u64).isolating(adapters.iter().copied());
        }
    }
}
