//! `sm-changed`.

use ib_umad::Guid;

use super::exam::Exam;
use super::finding::Rule;
use super::inputs::Inputs;
use super::{Endpoint, Kind, Manager, Place, Severity, managers, words};
use crate::smp::SmState;

const FAILOVER: Rule = Rule {
    name: "master-changed",
    kind: Kind::SmChanged,
    severity: Severity::Warning,
    summary: "another subnet manager is master than before",
    advice: "Unless that was meant, read the log of the earlier master, and start it again. See \
             that both have the same routing engine and partitions.",
};

const STANDBY_LOST: Rule = Rule {
    name: "standby-lost",
    summary: "a subnet manager no longer stands by",
    advice: "Read its log, and start it again, so that it can take over.",
    ..FAILOVER
};

pub(super) fn check(exam: &mut Exam<'_>, inputs: &Inputs<'_>) {
    // With none or several, that is the finding.
    let (Some(since), Some(master)) = (inputs.since, managers::only_master(exam.snapshot)) else {
        return;
    };
    let earlier = Exam::new(since, inputs.checks.names);
    let (before, now) = (Manager::all(&earlier), Manager::all(exam));
    let in_state = |managers: &[Manager], state| -> Vec<Manager> {
        managers.iter().filter(|manager| manager.state == state).cloned().collect()
    };
    let standbys = in_state(&now, SmState::STANDBY).len();
    let is_unknown =
        |manager: &Manager| manager.guid == master.guid() && manager.is_unknown_in(&earlier);
    match &in_state(&before, SmState::MASTER)[..] {
        [old] if !is_same(exam, old.guid, master.guid()) => {
            let finding = FAILOVER.finding(old.end.to_string(), exam.end(master).to_string());
            let places = [place_now(old, exam, &now), exam.place(master).noting("is Master")];
            exam.add(finding.at(places).with("standbys", standbys as u64));
        }
        [] if now.iter().any(is_unknown) => {
            let reason = "the earlier snapshot does not say which was master";
            exam.skip("whether the subnet managers changed", reason);
        }
        _ => {}
    }
    let were = in_state(&before, SmState::STANDBY);
    let is_ready = |old: &Manager| {
        now.iter().any(|manager| {
            is_same(exam, old.guid, manager.guid)
                && [SmState::STANDBY, SmState::MASTER].contains(&manager.state)
        })
    };
    let lost = were.iter().filter(|old| !is_ready(old) && !old.is_unknown_in(exam));
    let places: Vec<_> = lost.map(|old| place_now(old, exam, &now)).collect();
    if !places.is_empty() {
        let expected = format!("{}, as before", words::count(were.len(), "standby"));
        let finding = STANDBY_LOST.finding(expected, standbys.to_string());
        let finding =
            finding.with("standbys", standbys as u64).with("missing", places.len() as u64);
        exam.add(finding.at(places));
    }
}

/// Whether two port GUIDs are one manager's: the planes of an adapter share a LID.
fn is_same(exam: &Exam<'_>, a: Guid, b: Guid) -> bool {
    let address = |guid| exam.fabric.port_by_guid(guid).map(|port| (port.node().id(), port.lid()));
    a == b || address(a).is_some_and(|own| Some(own) == address(b))
}

/// Where a manager of an earlier snapshot is now, and what has become of it.
fn place_now(old: &Manager, exam: &Exam<'_>, now: &[Manager]) -> Place {
    let Some(port) = exam.fabric.port_by_guid(old.guid) else {
        let end = Endpoint { node: None, lid: None, ..old.end.clone() };
        return Place::new(end, None).noting(format!("was {}, and cannot be seen", old.state));
    };
    let fate = match now.iter().find(|manager| manager.guid == old.guid) {
        Some(manager) => format!("is {}", manager.state),
        None if old.is_unknown_in(exam) => "does not answer".into(),
        None => "no longer runs".into(),
    };
    exam.place(port).noting(format!("was {}, and {fate}", old.state))
}
