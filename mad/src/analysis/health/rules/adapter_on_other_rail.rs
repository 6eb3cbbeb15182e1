use super::*;
use crate::analysis::grouping::counts;
use crate::analysis::health::expected::rails::{self, Stray};
use std::collections::HashSet;

pub(super) const RULE: Rule = Rule {
    name: "adapter-on-other-rail",
    kind: Kind::RailMiswired,
    severity: Severity::Warning,
    checks: &[Check::SHAPE],
    blames: Blames::Cable,
    harms: Harms::Slows,
    explains: Explains::Here(&["link-lost"]),
    numbers: &[("adapters", Never), ("hosts_alike", Never)],
    summary: "an adapter is on another rail's leaf",
    advice: "Plug it into the leaf of its own rail; until then its traffic crosses the spines. If \
        the cables are right, the host numbers its adapters in a different order from its peers.",
    manual: "In a rail-optimised fabric, hosts with the same adapter names and model are cabled \
        alike. This adapter is on a leaf that the other hosts use for a different adapter. Two \
        adapters that are swapped are reported as one finding. The rule does not report an adapter \
        on another leaf of its own rail, or in a host that is named unlike the others.",
    observe,
    tell,
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for family in evidence.shape.families().iter().filter(|family| family.has_rails()) {
        let strays = rails::strays(family);
        let of_host = counts(strays.iter().map(|stray| stray.member));
        let ways: HashSet<_> = strays.iter().map(|stray| (Some(stray.leaf), stray.home)).collect();
        for Stray { member, port, leaf, there, home } in strays {
            let rails =
                family.names.iter().zip(&there.leaves).filter(|(_, leaves)| leaves.contains(&leaf));
            let (end, home) =
                (evidence.end(port), home.and_then(|home| evidence.fabric.node(home)));
            let leaf_name = port
                .peer()
                .map(|peer| evidence.shape.label(peer.node()).to_string())
                .unwrap_or_default();
            let found =
                format!("{leaf_name}, the leaf of {}", words::list(rails.map(|(name, _)| name)));
            let expected = home.map_or("the leaf of its own rail".into(), |home| {
                evidence.shape.label(home).to_string()
            });
            let mut place = evidence.place(port).noting(format!("it belongs on {expected}"));
            let leaf_end = home.map_or_else(
                || Endpoint::named(expected.clone(), None),
                |home| evidence.device(home),
            );
            place.belongs = Some(Box::new([end.clone(), leaf_end]));
            let left = home
                .iter()
                .flat_map(Node::ports)
                .filter(|&own| evidence.has_lost_link(own))
                .map(|own| own.id());
            let observation = out
                .at(place, expected, found)
                .about(Subject::host(&end))
                .from(Source::Peers)
                .accounting_for(left);
            observation.with("hosts_alike", there.members.len() as u64).slowing([port.node().id()]);
            // The adapters of two hosts may have changed places.
            if let Some(home) = home
                .map(|home| home.id())
                .filter(|&home| of_host[&member] == 1 && ways.contains(&(Some(home), Some(leaf))))
            {
                observation.caused_by(format_args!("{:?}", (home.min(leaf), home.max(leaf))));
            }
        }
    }
}

fn tell(group: &mut Group<'_>) -> String {
    let adapters =
        words::list(group.observations.iter().filter_map(|own| Some(&own.ends().next()?.label)));
    match group.set("adapters", group.observations.len()) {
        1 => format!("{adapters} is on {}, and belongs on {}", group.found, group.expected),
        _ => format!("{adapters} are on the leaves of other rails"),
    }
}
