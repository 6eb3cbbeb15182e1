use super::*;
use crate::analysis::health::expected::pcie::{self, Shortfall};

pub(super) const RULE: Rule = Rule {
    name: "pcie-degraded",
    kind: Kind::PcieLink,
    severity: Severity::Warning,
    checks: &[Check::PCIE],
    blames: Blames::Device,
    harms: Harms::Slows,
    explains: Explains::Nothing,
    numbers: &[
        ("lanes", Lower),
        ("generation", Lower),
        ("expected_lanes", Never),
        ("expected_generation", Never),
    ],
    summary: "an adapter's PCIe link is narrower or slower than it should be",
    advice: "Run `ibfabric host` on that host, which also checks the links above a PCIe switch. \
        Reseat the card, and check the slot's width and generation in the BIOS.",
    manual: "An adapter's PCIe link is slower than both the adapter and its slot support, or is \
        narrower or slower than the links of its peers. Its peers are the adapters with the same \
        PSID and name in hosts that are named alike. A card that runs at the full speed of an \
        older slot is not reported. If all peers have the same narrow link, the hosts may have \
        been built that way, so the finding is only a hint. A narrow link on an adapter without \
        peers is also a hint, unless it is too slow for the adapter's InfiniBand rate.",
    observe,
    tell: |group| {
        let verb = if group.observations.len() == 1 { "has" } else { "have" };
        format!(
            "{} {verb} a PCIe link of {} instead of {}",
            group.list(),
            group.found,
            group.expected
        )
    },
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for Shortfall { adapter, found, expected, source, may_be_intended } in
        pcie::shortfalls(evidence)
    {
        let observation = out.at(evidence.place_in(adapter, None), expected, found);
        observation
            .with("lanes", u64::from(found.lanes))
            .with("generation", u64::from(found.generation))
            .with("expected_lanes", u64::from(expected.lanes))
            .with("expected_generation", u64::from(expected.generation))
            .from(source)
            .slowing([adapter.id()])
            .hint(may_be_intended);
        // Hosts that may have been built this way share one hint. The two nodes of one card share a
        // PCIe link, and so share a finding.
        let card = phy::node(evidence.snapshot, adapter).and_then(|own| own.product?.serial_text());
        if may_be_intended {
            observation.caused_by(format_args!("{found} of {expected}"));
        } else if let Some(card) = card {
            observation
                .caused_by(format_args!("{found} at {card} in {:?}", evidence.host(adapter)));
        }
    }
    let unknown = evidence.fabric.nodes().filter_map(|node| {
        let reading = phy::node(evidence.snapshot, node)?;
        let is_strange =
            reading.pcie.is_some_and(|own| own.speed() != 0 && own.generation().is_none());
        let reason = is_strange.then_some("it runs at a speed that this program does not know");
        Some(evidence.place_in(node, None).noting(reason.or(reading.pcie_gap())?))
    });
    out.skip_at("the PCIe link of {}", "adapter", unknown);
}
