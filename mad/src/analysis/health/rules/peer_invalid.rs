use super::*;
use crate::analysis::health::evidence::Use;
use crate::subnet::fabric::FaultKind;

pub(super) const RULE: Rule = Rule {
    name: "peer-invalid",
    kind: Kind::SilentNode,
    severity: Severity::Critical,
    checks: &[Check::LINKS],
    blames: Blames::Cable,
    harms: Harms::Stops,
    explains: Explains::Here(&["link-flapping", "packets-dropped"]),
    numbers: &[],
    summary: "the device at the end of a link gives an answer that cannot be true",
    advice: "Restart that device, or update its firmware. It and the nodes behind it were left \
        out.",
    manual: "The device at the far end of a link returns a NodeInfo that contradicts itself or the \
        InfiniBand specification.",
    observe,
    tell: |group| {
        format!(
            "the device at {} gives an answer that cannot be true: {}",
            group.list(),
            group.found
        )
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for (port, detail) in ports::with_fault(evidence.fabric, FaultKind::BadPeer)
        .filter(|own| evidence.is_settled(own.0))
    {
        let (place, observation) =
            (evidence.place(port), out.in_subnet("a valid NodeInfo", detail));
        observation.hides = evidence.leads_to(port, place.peer.as_ref()).or(Some(Use::Switch));
        observation.blaming(
            place
                .peer
                .as_ref()
                .map_or(Blame::Unidentified, |far| Blame::Devices(vec![far.device()])),
        );
        observation.trying(words::probe(port)).place = Some(place);
    }
}
