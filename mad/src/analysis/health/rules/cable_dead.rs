use super::*;
use crate::analysis::health::evidence::Use;

pub(super) const RULE: Rule = Rule {
    name: "cable-dead",
    kind: Kind::SilentNode,
    severity: Severity::Critical,
    checks: &[Check::LINKS],
    blames: Blames::Cable,
    harms: Harms::Stops,
    explains: Explains::Here(&["link-flapping", "errors", "counter-saturated", "plane-missing"]),
    numbers: &[],
    summary: "a link is up, but nothing passes it",
    advice: "Both switches are alive. Disable the link (ibportstate disable), so that traffic is \
        routed around it, and replace the cable.",
    manual: "Neither end of a link gets an answer from the other end, although both devices answer \
        over other paths. If no plan or earlier snapshot says where the cable leads, two such \
        ports are assumed to be its ends when they are in opposite tiers of a fat tree, such as a \
        leaf and a spine.",
    observe,
    tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let (mut ends, leads) = guess::silent_ports(evidence);
    ends.retain(|&port| guess::is_dead_cable(evidence, port));
    let guessed =
        leads.into_iter().filter(|lead| lead.is_cable_end).map(|lead| (lead.port, lead.causes));
    for (port, causes) in ends.into_iter().map(|port| (port, Vec::new())).chain(guessed) {
        let observation =
            out.at(evidence.place(port), "an answer", "no answer in either direction");
        observation.trying(words::probe(port)).causes = causes;
        observation.hides = Some(Use::Switch);
    }
}

fn tell(group: &mut Group<'_>) -> String {
    match group.observations[0].ends().count() {
        1 => format!("{} seem to be the ends of one cable, which passes nothing", group.list()),
        _ => format!("{}, although the link is up", group.says("passes nothing")),
    }
}
