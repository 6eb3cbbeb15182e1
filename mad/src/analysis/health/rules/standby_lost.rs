use super::*;
use crate::analysis::health::ManagerReport;
use crate::wire::smp::SmState;
use std::collections::HashSet;

pub(super) const RULE: Rule = Rule {
    name: "standby-lost",
    kind: Kind::SmChanged,
    severity: Severity::Warning,
    checks: &[Check::MANAGERS],
    blames: Blames::Device,
    harms: Harms::Subnet,
    explains: Explains::Nothing,
    numbers: &[("standbys", Lower), ("missing", Never)],
    summary: "a subnet manager no longer stands by",
    advice: "Read the log of that subnet manager and start it again, so that it can take over if \
        the master fails.",
    manual: "A subnet manager is neither master nor standby now, but it was a standby in the \
        earlier snapshot, or a master or standby in a snapshot that is used as the plan. A manager \
        that may be behind a node that does not answer is not reported.",
    observe,
    tell: |group| {
        format!(
            "the subnet manager on {} {}; the subnet has {} left",
            group.subject,
            group.found,
            words::count(group.value("standbys") as usize, "standby")
        )
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let now = ManagerReport::all(evidence);
    let standbys = now.iter().filter(|manager| manager.state == SmState::STANDBY).count();
    let planned = evidence
        .expected
        .plan
        .managers
        .iter()
        .filter(|old| old.is_ready())
        .map(|old| (old, Source::Plan));
    let earlier =
        evidence.expected.earlier.managers.iter().filter(|old| old.state == SmState::STANDBY);
    let mut seen = HashSet::new();
    for (old, source) in planned.chain(earlier.map(|old| (old, Source::Earlier))) {
        let is_ready =
            now.iter().any(|manager| manager.is_ready() && manager.runs_at(evidence, old.guid));
        // If there is no master, or more than one, another rule reports that instead.
        let has_master = managers::only_master(evidence.snapshot).is_some();
        if has_master && !is_ready && !old.is_unknown_in(evidence.snapshot) && seen.insert(old.guid)
        {
            let (place, fate) = old.fate(evidence);
            out.at_end(place, "a manager that stands by", fate)
                .about(Subject::device(&old.end))
                .from(source)
                .with("standbys", standbys as u64)
                .with("missing", 1);
        }
    }
}
