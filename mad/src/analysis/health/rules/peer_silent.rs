use super::*;
use crate::analysis::health::evidence::Use;
use std::collections::BTreeSet;

pub(super) const RULE: Rule = Rule {
    name: "peer-silent",
    kind: Kind::SilentNode,
    severity: Severity::Critical,
    checks: &[Check::LINKS],
    blames: Blames::Cable,
    harms: Harms::Stops,
    explains: Explains::Here(&["link-flapping", "packets-dropped", "plane-missing"]),
    numbers: &[("links", Never)],
    summary: "a link is up, but the device at its end does not answer",
    advice: "Look at that device: it is hung or still starting, its driver is not loaded, or it \
        wants an M_Key (give the key with -y).",
    manual: "A link is up, but the device at its far end does not answer. The device is named if \
        the plan, the earlier snapshot or the SA knows it, and the devices behind it are not \
        reported as missing. Otherwise the check guesses whether the port leads to a switch or a \
        host, from its HOQLife setting, the neighbouring ports, and the same port on other leaves. \
        Ports that may lead to switches are grouped, so two hung switches in one tier are reported \
        as one finding.",
    observe,
    tell,
};

fn silence<'o>(
    evidence: &Evidence<'_>,
    out: &'o mut Observations,
    port: Port<'_>,
    leads_to: Option<Use>,
) -> &'o mut Observation {
    let observation =
        out.at(evidence.place(port), "an answer", "no answer").trying(words::probe(port));
    observation.hides = leads_to.or(Some(Use::Switch));
    if leads_to == Some(Use::Switch) {
        observation.advising(
            "Look at the console of that switch. It may need a restart, or an M_Key (give the key \
             with -y). The nodes behind it cannot be seen.",
        );
    }
    observation.ranked(u64::from(leads_to == Some(Use::Switch)))
}

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let (named, leads) = guess::silent_ports(evidence);
    for port in named.into_iter().filter(|&port| !guess::is_dead_cable(evidence, port)) {
        let far = evidence.place(port).peer.unwrap_or_default();
        let leads_to = evidence.leads_to(port, Some(&far));
        let observation = silence(evidence, out, port, leads_to);
        if far.node.is_none() {
            observation.blaming_device(&far).about(Subject::host(&far));
        }
    }
    for lead in leads.into_iter().filter(|lead| !lead.is_cable_end) {
        let observation =
            silence(evidence, out, lead.port, lead.leads_to).blaming(Blame::Unidentified);
        observation.causes = lead.causes;
    }
}

fn tell(group: &mut Group<'_>) -> String {
    let (links, first) = (group.count("link"), &group.observations[0]);
    let far = first.ends().nth(1);
    let adapters: BTreeSet<_> =
        group.observations.iter().filter_map(|own| Some(&own.ends().nth(1)?.label)).collect();
    match (far, first.hides) {
        (Some(far), _) if adapters.len() == 1 => {
            format!("{} does not answer{}", far.label, group.on_links())
        }
        (Some(_), _) => format!("{} does not answer{}", group.subject, group.on_links()),
        (None, _) if group.observations.len() == 1 => {
            format!("the device at {} does not answer", group.subject)
        }
        (None, Some(Use::Host)) => format!("the hosts at {} do not answer", group.list()),
        (None, _) if first.weight == 0 => format!("the devices at {} do not answer", group.list()),
        (None, _) => format!("a switch seems not to answer on {links}: {}", group.list()),
    }
}
