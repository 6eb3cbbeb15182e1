use super::*;
use crate::analysis::health::evidence::what_if::{self, Losses};

pub(super) const RULE: Rule = Rule {
    name: "would-slow",
    kind: Kind::WhatIf,
    severity: Severity::Warning,
    checks: &[Check::WHAT_IF],
    blames: Blames::Ports,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: &[("hosts", HigherBy(1)), ("percent_lost", HigherBy(1))],
    summary: "hosts would lose bandwidth",
    advice: "This is only a prediction, and nothing has been changed. Jobs can keep running, but \
        will lose packets until the subnet manager has rerouted.",
    manual: "If the devices and cables named with `--without` were removed, some hosts would have \
        less bandwidth to the top tier of the fabric after rerouting. The estimate assumes that \
        routes are spread in proportion to the link rates. In a torus or a mesh, only the hosts' \
        own links are counted. If no host would lose anything, the finding is a hint.",
    observe,
    tell: what_if::tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let losses = evidence.get::<Losses>();
    let slowed = || losses.0.range(..100);
    let Some((&most, _)) = slowed().next_back() else {
        if losses.0.is_empty() {
            let first = out.list.len();
            what_if::observe(evidence, out, "no host would be cut off or lose bandwidth");
            out.list[first..].iter_mut().for_each(|own| own.severity = Severity::Hint);
        }
        return;
    };
    let parts = slowed().rev().map(|(percent, (hosts, _))| {
        format!("{} would lose {percent}%", words::count(*hosts, "host"))
    });
    let found = format!("{} of their bandwidth", Vec::from_iter(parts).join(", and "));
    if let Some(first) = what_if::observe(evidence, out, &found) {
        first.with("hosts", slowed().map(|(_, own)| own.0 as u64).sum::<u64>());
        first.with("percent_lost", most).slowing(slowed().flat_map(|(_, own)| own.1.clone()));
    }
}
