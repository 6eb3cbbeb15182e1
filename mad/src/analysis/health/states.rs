//! `port-not-active`.

use super::exam::{Exam, cables, is_active};
use super::finding::Rule;
use super::{Kind, Severity, addresses, managers, words};
use crate::fabric::Port;
use crate::smp::PhysicalState;

pub(super) const WAITING: Rule = Rule {
    name: "link-not-active",
    kind: Kind::PortNotActive,
    severity: Severity::Critical,
    summary: "a link is up, but carries no data",
    advice: "The subnet manager has not configured it. If it stays so after the next sweep, read \
             the manager's log for these GUIDs: a wrong M_Key is a common cause.",
};

const TRAINING: Rule = Rule {
    name: "port-training",
    kind: Kind::PortNotActive,
    severity: Severity::Hint,
    summary: "a port is training",
    advice: "That takes some seconds. If it goes on, reseat or replace the cable.",
};

pub(super) fn check(exam: &mut Exam<'_>) {
    // With no master, waiting links are part of that finding.
    if !managers::lacks_master(exam) {
        check_waiting(exam);
    }
    let training = [PhysicalState::TRAINING, PhysicalState::LINK_ERROR_RECOVERY];
    for port in exam.fabric.ports().filter(|port| port.number() != 0) {
        if port.info().is_some_and(|info| training.contains(&info.physical_state())) {
            let finding = TRAINING.finding("LinkUp or Polling", words::state(port));
            exam.add(finding.at([exam.place(port)]));
        }
    }
}

/// Whether an end of this cable is known not to be Active.
pub(super) fn is_waiting(a: Port<'_>, b: Port<'_>) -> bool {
    [a, b].iter().any(|&end| end.info().is_some() && !is_active(end))
}

/// Both ends' states, or one word if they agree.
pub(super) fn of_link(a: Port<'_>, b: Port<'_>) -> String {
    match (words::state(a), words::state(b)) {
        (near, far) if near == far => near,
        (near, far) => format!("{near} at the first end, {far} at the second"),
    }
}

fn check_waiting(exam: &mut Exam<'_>) {
    let twins = addresses::twins(exam.fabric);
    for (a, b) in cables(exam.fabric).filter(|&(a, b)| is_waiting(a, b)) {
        if ![a, b].iter().any(|end| twins.contains(&end.node().id())) {
            let finding = WAITING.finding("Active", of_link(a, b));
            exam.add(finding.at([exam.place(a)]).with_command(words::port_query(a)));
        }
    }
}
