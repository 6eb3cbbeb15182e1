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
    manual: "An adapter's PCIe link is slower than both the adapter and its slot can run, or is \
        narrower or slower than that of its peers: the adapters with the same PSID and name, in \
        hosts with the same name stem. A card in an older slot is sound. If all peers have the \
        same narrow link, that may be how the hosts were built, and is only a hint. So is a narrow \
        link of an adapter without peers, unless it cannot carry the adapter's InfiniBand rate.",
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
    for Shortfall { adapter, found, expected, source, may_be_design } in pcie::shortfalls(evidence)
    {
        let observation = out.at(evidence.place_in(adapter, None), expected, found);
        observation
            .with("lanes", u64::from(found.lanes))
            .with("generation", u64::from(found.generation))
            .with("expected_lanes", u64::from(expected.lanes))
            .with("expected_generation", u64::from(expected.generation))
            .from(source)
            .slowing([adapter.id()])
            .hint(may_be_design);
        // A design is one hint for all its hosts. The two nodes of a card share their link.
        let card = phy::node(evidence.snapshot, adapter).and_then(|own| own.product?.serial_text());
        if may_be_design {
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
