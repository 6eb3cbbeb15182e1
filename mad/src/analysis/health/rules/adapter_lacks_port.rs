use super::*;
use std::collections::HashSet;

pub(super) const RULE: Rule = Rule {
    name: "adapter-lacks-port",
    kind: Kind::AdapterMissing,
    severity: Severity::Warning,
    checks: &[Check::SHAPE],
    blames: Blames::Cable,
    harms: Harms::Slows,
    explains: LOST_LINK_AND_ITS_ERRORS,
    numbers: &[("ports", Lower), ("expected_ports", Never)],
    summary: "an adapter has fewer ports with a link than its peers",
    advice: "Run `ibfabric host` on that host, and reseat or replace the cable of that port.",
    manual: "An adapter with several ports has fewer links than most of its peers. Its peers are \
        the adapters of the same name and model in hosts that are named alike, such as gpu01 and \
        gpu02.",
    observe,
    tell: |group| {
        format!(
            "{} has no link, although its peers have links on {} ports",
            group.list(),
            group.value("expected_ports")
        )
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let already_reported: HashSet<_> =
        evidence.expected.lost.iter().flat_map(|lost| lost.place.ports()).collect();
    for (adapter, norm, place) in planes::missing_ports(evidence) {
        if !place.ports().any(|port| already_reported.contains(&port)) {
            let expected = format!("{} ports, as {}", norm.amount, words::peers_have(norm.peers));
            out.at(place, expected, adapter.ports().len())
                .about(Subject::device(&evidence.device(adapter)))
                .from(Source::Peers)
                .with("ports", adapter.ports().len() as u64)
                .with("expected_ports", norm.amount as u64);
        }
    }
}
