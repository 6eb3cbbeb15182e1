use super::*;
use crate::analysis::health::ManagerReport;
use crate::wire::smp::SmState;

pub(super) const RULE: Rule = Rule {
    name: "master-changed",
    kind: Kind::SmChanged,
    severity: Severity::Warning,
    checks: &[Check::SM_CHANGES],
    blames: Blames::Ports,
    harms: Harms::Subnet,
    explains: Explains::Here(&["standby-lost"]),
    numbers: &[("standbys", Never)],
    summary: "another subnet manager is master than before",
    advice: "Unless the change was planned, read the log of the earlier master, and start it \
        again. Check that both managers have the same routing engine and partitions.",
    manual: "The master subnet manager is not the one that was master in the earlier snapshot. \
        With a history, the rule reports a takeover within the last day.",
    observe,
    tell: |group| format!("{} has taken over as master from {}", group.found, group.expected),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let Some(master) = managers::only_master(evidence.snapshot) else {
        return;
    };
    let now = ManagerReport::all(evidence);
    let standbys = now.iter().filter(|manager| manager.state == SmState::STANDBY).count();
    let mut masters =
        evidence.expected.earlier.managers.iter().filter(|old| old.state == SmState::MASTER);
    let was_unknown =
        |own: &ManagerReport| evidence.earlier.is_some_and(|then| own.is_unknown_in(then));
    match (masters.next(), masters.next()) {
        (Some(old), None) if !old.runs_at(evidence, master.guid()) => {
            let (place, fate) = old.fate(evidence);
            for place in [
                place.noting(format!("it was master, and {fate}")),
                evidence.place(master).noting("it is master"),
            ] {
                out.at(place, &old.end, evidence.end(master))
                    .about(Subject::subnet())
                    .from(Source::Earlier)
                    .with("standbys", standbys as u64);
            }
        }
        (None, _) if now.iter().any(|own| own.guid == master.guid() && was_unknown(own)) => {
            out.skip(
                "whether the subnet managers changed",
                "the earlier snapshot does not say which was master",
            );
        }
        _ => {}
    }
}
