//! `no-sm` and `multiple-masters`.

use super::exam::Exam;
use super::finding::Rule;
use super::inputs::{Inputs, Need};
use super::ports::is_inactive;
use super::{Finding, Kind, Place, Severity, gaps, words};
use crate::fabric::{FaultKind, Port};
use crate::snapshot::{Manager, Part, Snapshot};

const NONE: Rule = Rule {
    name: "no-master",
    kind: Kind::NoSm,
    severity: Severity::Critical,
    summary: "the subnet has no master subnet manager",
    advice: "Start a subnet manager (opensm, or the one in a managed switch), or read the log of \
             the one that should be master. Until then no link becomes Active and no route is \
             mended.",
};

const SILENT: Rule = Rule {
    name: "manager-silent",
    summary: "no subnet manager answers as master",
    advice: "Check again, since a busy manager can miss a request. If it is the same, read that \
             manager's log and restart it.",
    ..NONE
};

const SEVERAL: Rule = Rule {
    name: "several-masters",
    kind: Kind::MultipleMasters,
    severity: Severity::Critical,
    summary: "several subnet managers are master",
    advice: "Stop all but one. Masters that do not yield to each other usually have different \
             SM_Keys; also look for a new cable that joins two subnets.",
};

const EXPECTED: &str = "one master";

pub(super) fn check(exam: &mut Exam<'_>, _: &Inputs<'_>) {
    let masters: Vec<_> = exam.snapshot.masters().collect();
    match masters.len() {
        0 if may_be_hidden(exam) => {
            let reason = "none was found, but the one that the local port knows of may be beyond \
                          a node that does not answer";
            exam.skip("the subnet manager", reason);
        }
        0 => exam.add(no_master(exam)),
        1 => {}
        count => {
            let places = masters.into_iter().filter_map(|manager| place(exam, manager));
            let finding = SEVERAL.finding(EXPECTED, format!("{count} masters"));
            exam.add(finding.at(places).with("masters", count as u64));
        }
    }
}

/// The port of the master, unless there is none, or more than one.
pub(super) fn only_master(snapshot: &Snapshot) -> Option<Port<'_>> {
    let mut masters = snapshot.masters();
    snapshot.fabric.port(masters.next().filter(|_| masters.next().is_none())?.port)
}

/// Whether the subnet is known to have no master.
pub(super) fn lacks_master(exam: &Exam<'_>) -> bool {
    let were_read = Need::Managers.absence(exam.snapshot).is_none();
    were_read && exam.snapshot.masters().next().is_none() && !may_be_hidden(exam)
}

/// Whether the subnet is configured, and its manager may be in a part that was not seen.
fn may_be_hidden(exam: &Exam<'_>) -> bool {
    let origin = exam.fabric.origin();
    let lid = origin.end_info().map(|info| info.master_sm_lid());
    let is_unseen =
        lid.is_some_and(|lid| lid.is_unicast() && exam.fabric.port_by_lid(lid).is_none());
    let mut faults = exam.fabric.faults().iter();
    is_unseen && origin.is_active() && faults.any(|fault| fault.kind != FaultKind::DuplicateGuid)
}

fn no_master(exam: &Exam<'_>) -> Finding {
    let unanswered = gaps::of(exam, Part::Manager);
    let others = exam.snapshot.managers.iter();
    let mut places: Vec<_> = others.filter_map(|manager| place(exam, manager)).collect();
    let mut found = match (places.len(), unanswered.len()) {
        (0, 0) => "no subnet manager runs".into(),
        (0, _) => "a port claims to run a subnet manager, which does not answer".into(),
        (others, _) => format!("{}, not master", words::count(others, "subnet manager")),
    };
    let rule = if unanswered.is_empty() { NONE } else { SILENT };
    places.extend(unanswered);
    if places.is_empty() {
        places.extend(last_master(exam));
    }
    let inactive = exam.fabric.cables().filter(|&(a, b)| is_inactive(a, b)).count();
    if inactive > 0 {
        found += &format!("; {} up but not Active", words::count(inactive, "link"));
    }
    rule.finding(EXPECTED, found).at(places).with("links_not_active", inactive as u64)
}

fn last_master(exam: &Exam<'_>) -> Option<Place> {
    let lid = exam.fabric.origin().end_info()?.master_sm_lid();
    let place = exam.place(exam.fabric.port_by_lid(lid)?);
    Some(place.noting("the last master ran here"))
}

fn place(exam: &Exam<'_>, manager: &Manager) -> Option<Place> {
    let (state, priority) = (manager.info.sm_state(), manager.info.priority());
    let place = exam.place(exam.fabric.port(manager.port)?);
    Some(
        place.noting(format!("{state}, priority {priority}")).with("priority", u64::from(priority)),
    )
}
