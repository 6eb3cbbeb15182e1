use super::*;

pub(super) const RULE: Rule = Rule {
    name: "lid-shared",
    kind: Kind::DuplicateLid,
    severity: Severity::Critical,
    checks: &[Check::ADDRESSES],
    blames: Blames::Device,
    harms: Harms::Stops,
    explains: Explains::Nothing,
    numbers: &[("lid", Never), ("lmc", Never)],
    summary: "several ports have the same LID",
    advice: "Make sure that one subnet manager is master and manages these ports, then have it \
        sweep again (for OpenSM, send it SIGHUP). Look for a LID that was set by hand.",
    manual: "Several ports have the same LID, or their LID ranges overlap when the LMC is taken \
        into account.",
    observe,
    tell: |group| format!("{} share {}", group.list(), group.subject),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for ports in evidence.fabric.lid_clashes() {
        let Some(shared) = ports.iter().filter_map(Port::lid).max() else {
            continue;
        };
        for &port in &ports {
            let note = match (port.lid(), port.lids().last()) {
                (Some(first), Some(last)) if first != last => format!("LIDs {first} to {last}"),
                _ => String::new(),
            };
            let found = format_args!("{} ports with LID {shared}", ports.len());
            out.at(evidence.place(port).noting(note), "a LID for each port", found)
                .about(Subject::new(format_args!("lid-{shared}"), format_args!("LID {shared}")))
                .with("lid", u64::from(shared.0))
                .with("lmc", port.lmc().map(u64::from));
        }
    }
}
