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
    advice: "Someone turned them off, or the switch did, as it does beside a split port. \
        ibportstate enables a port.",
    manual: "A switch's port is Disabled. The ports of one switch are one hint.",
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
