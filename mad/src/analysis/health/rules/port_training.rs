use super::*;
use crate::wire::smp::PhysicalState;

pub(super) const RULE: Rule = Rule {
    name: "port-training",
    kind: Kind::PortNotActive,
    severity: Severity::Hint,
    checks: &[Check::LINKS],
    blames: Blames::Ports,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: &[],
    summary: "a port is training its link",
    advice: "Training normally takes a few seconds. If it does not finish, reseat or replace the \
        cable.",
    manual: "A port is training its link, or recovering from errors.",
    observe,
    tell: |group| format!("{} is training its link: the state is {}", group.subject, group.found),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let states = [PhysicalState::TRAINING, PhysicalState::LINK_ERROR_RECOVERY];
    for port in ports::in_states(evidence.fabric, &states) {
        out.at_end(evidence.place(port), "LinkUp or Polling", words::state(port));
    }
}
