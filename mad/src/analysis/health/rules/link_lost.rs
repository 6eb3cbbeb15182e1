use super::*;

pub(super) const RULE: Rule = Rule {
    name: "link-lost",
    kind: Kind::CableMissing,
    severity: Severity::Warning,
    checks: &[Check::LOST_CABLES, Check::LINKS],
    blames: Blames::Cable,
    harms: Harms::Stops,
    explains: Explains::Here(&[
        "link-flapping",
        "packets-dropped",
        "counter-saturated",
        "link-errors",
    ]),
    numbers: &[],
    summary: "a link that was up is down",
    advice: "See that the far device is on, and reseat or replace the cable.",
    manual: "A port that used to have a link has none now. The cable is known from the earlier \
        snapshot or a known finding, or the port itself shows signs of it: its traffic counters \
        are not zero, or (with `--phy`) it holds a module that carries no link. Such signs are \
        ignored on a switch whose cables are all in the plan. Ports that seem to have led to the \
        same host or switch are reported as one finding.",
    observe,
    tell,
};

const IF_REMOVED: &str = "Follow the cable, see that the far device is on, and reseat or replace the cable. \
    If the link was removed on purpose, reset the port's counters (perfquery -x -R) and take out \
    its module, so that it is not reported again.";

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    evidence.expected.observe_lost(evidence, out, |source| source != Source::Plan);
    let dark = evidence.fabric.switches().flat_map(|switch| switch.ports());
    for lead in guess::leads(evidence, dark.filter(|&port| evidence.has_lost_link(port)).collect())
    {
        let (port, place) = (lead.port, phy::with_reasons(evidence, evidence.place(lead.port)));
        let observation = out.at(place, "a link", words::state(port)).from(Source::Port);
        observation.trying(words::port_query(port)).advising(IF_REMOVED).causes = lead.causes;
    }
}

fn tell(group: &mut Group<'_>) -> String {
    match (group.observations[0].source, group.places) {
        (Some(Source::Port), 1) => {
            format!("{} has lost its link, and is {}", group.subject, group.found)
        }
        (Some(Source::Port), _) => format!("{} have lost their links", group.list()),
        _ => format!("{} has lost {}: {}", group.subject, group.links(), group.found),
    }
}
