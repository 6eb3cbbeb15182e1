//! `port-not-active` and `port-disabled`.

use super::exam::Exam;
use super::finding::Rule;
use super::inputs::Inputs;
use super::ports::{cables, is_inactive};
use super::{Kind, Severity, addresses, managers, words};
use crate::fabric::{Node, Port};
use crate::smp::PhysicalState;

pub(super) const INACTIVE: Rule = Rule {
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

const DISABLED: Rule = Rule {
    name: "port-disabled",
    kind: Kind::PortDisabled,
    severity: Severity::Hint,
    summary: "ports are disabled",
    advice: "Someone turned them off, or the switch did, as it does beside a split port. \
             ibportstate enables one.",
};

const EXPECTED: &str = "LinkUp or Polling";

pub(super) fn check(exam: &mut Exam<'_>, inputs: &Inputs<'_>) {
    check_inactive(exam, inputs.checks.ignore);
    for switch in exam.fabric.switches() {
        let disabled = in_state(switch, &[PhysicalState::DISABLED]);
        let places: Vec<_> = disabled.map(|port| exam.place(port)).collect();
        if !places.is_empty() {
            let found = format!("{} Disabled", words::count(places.len(), "port"));
            let hint = DISABLED.finding(EXPECTED, found).with("ports", places.len() as u64);
            exam.add(hint.at(places));
        }
    }
    let training = [PhysicalState::TRAINING, PhysicalState::LINK_ERROR_RECOVERY];
    for port in exam.fabric.nodes().flat_map(|node| in_state(node, &training)) {
        exam.add(TRAINING.finding(EXPECTED, words::state(port)).at([exam.place(port)]));
    }
}

fn in_state<'a>(node: Node<'a>, states: &[PhysicalState]) -> impl Iterator<Item = Port<'a>> {
    let ports = node.ports().filter(|port| port.number() != 0);
    ports.filter(|port| port.info().is_some_and(|info| states.contains(&info.physical_state())))
}

/// With no master, or at a node that shares its GUID, an inactive link is a part of that finding,
/// unless that is ignored.
fn check_inactive(exam: &mut Exam<'_>, ignore: &[Kind]) {
    if managers::lacks_master(exam) && !ignore.contains(&Kind::NoSm) {
        return;
    }
    let mut twins = addresses::twins(exam.fabric);
    twins.retain(|_| !ignore.contains(&Kind::DuplicateGuid));
    for (a, b) in cables(exam.fabric).filter(|&(a, b)| is_inactive(a, b)) {
        if ![a, b].iter().any(|end| twins.contains(&end.node().id())) {
            let finding = INACTIVE.finding("Active", words::link_state(a, b));
            exam.add(finding.at([exam.place(a)]).with_command(words::port_query(a)));
        }
    }
}
