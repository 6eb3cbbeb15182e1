use super::*;

pub(super) const RULE: Rule = Rule {
    name: "link-not-active",
    kind: Kind::PortNotActive,
    severity: Severity::Critical,
    checks: &[Check::LINKS],
    blames: Blames::CableOrSwitch,
    harms: Harms::Stops,
    explains: Explains::Nothing,
    numbers: &[],
    summary: "a link is up, but carries no data",
    advice: "The subnet manager has not configured the link. If it stays so after the next sweep, \
        read the manager's log for these GUIDs: a wrong M_Key is a common cause.",
    manual: "A link is up, but at least one end is in Initialize or Armed instead of Active.",
    observe,
    tell: |group| format!("{}: the state is {}", group.says("is not Active"), group.found),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for (a, b) in ports::cables(evidence.fabric)
        .filter(|&(a, b)| ports::is_inactive(a, b) && evidence.is_settled(a))
    {
        let place = phy::with_reasons(evidence, evidence.place(a));
        out.at(place, "Active", words::link_state(a, b))
            .trying(words::port_query(a))
            .blaming(Blame::Ports);
    }
}
