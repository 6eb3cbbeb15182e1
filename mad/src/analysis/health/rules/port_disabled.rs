use super::*;
use crate::wire::smp::PhysicalState;

pub(super) const RULE: Rule = Rule {
    name: "port-disabled",
    kind: Kind::PortDisabled,
    severity: Severity::Hint,
    checks: &[Check::LINKS],
    blames: Blames::Ports,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: &[("ports", Never)],
    summary: "ports are disabled",
    advice: "Someone disabled these ports, or the switch did so because the neighbouring port is \
        split. To turn a port on, use ibportstate enable.",
    manual: "A switch port is in the physical state Disabled. The ports of one switch are reported \
        as one hint.",
    observe,
    tell: |group| format!("{} has {} disabled", group.subject.clone(), group.count("port")),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for port in ports::in_states(evidence.fabric, &[PhysicalState::DISABLED])
        .filter(|port| port.node().is_switch())
    {
        out.at(evidence.place(port), "LinkUp or Polling", "Disabled")
            .about(Subject::device(&evidence.end(port)));
    }
}
