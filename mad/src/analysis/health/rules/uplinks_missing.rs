use super::*;
use crate::analysis::grouping::counts;
use crate::analysis::health::expected::uplinks::{self, Shortfall};
use std::collections::HashSet;

pub(super) const RULE: Rule = Rule {
    name: "uplinks-missing",
    kind: Kind::UplinksUneven,
    severity: Severity::Warning,
    checks: &[Check::SHAPE],
    blames: Blames::Cable,
    harms: Harms::Slows,
    explains: LOST_LINK_AND_ITS_ERRORS,
    numbers: &[
        ("uplinks", Lower),
        ("missing", HigherBy(1)),
        ("expected_uplinks", Never),
        ("percent_lost", Never),
        ("switches_alike", Never),
        ("switches", Never),
    ],
    summary: "a switch has fewer uplinks than its peers",
    advice: "Reseat or replace the cables of these ports. The far ends are inferred from the other \
        switches.",
    manual: "A switch has fewer uplinks than most of its peers, which are the switches under the \
        same spines or directors. If only some peers have more uplinks, the switch is reported \
        when one of its ports has had a link, or when it has no link to a spine that reaches fewer \
        switches than the other spines do. A switch that lacks a quarter or more of the uplinks is \
        assumed to be built that way if it serves a different kind of host or at least a quarter \
        fewer hosts, or if several switches have that number of uplinks spread evenly over the \
        spines. The chips inside a director are not checked, nor are tori, meshes and dragonflies. \
        The percentage of lost bandwidth counts cables, whatever their speed.",
    observe,
    tell,
};

/// A spine is blamed if at least this many switches lack links to it, and they are more than a
/// quarter of their peer group.
const MANY_SWITCHES: usize = 3;
const AT_SPINE: &str =
    "Look at that spine before its cables: its log, its cages and its port settings.";

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    let (shape, shortfalls) = (&evidence.shape, uplinks::shortfalls(evidence));
    let at_spine = counts(shortfalls.iter().flat_map(|own| &own.spines).map(Node::id));
    for Shortfall { switch, uplinks, norm, missing, places, spines } in shortfalls {
        let expected = format!(
            "{}, as {}",
            words::count(norm.amount, "uplink"),
            words::peers_have(norm.peers)
        );
        let percent = ((100 * (norm.amount - uplinks) + norm.amount / 2) / norm.amount) as u64;
        let (device, missing) = (evidence.device(switch), missing / places.len());
        let has_chips = switch.ports().any(|port| shape.is_for_management(port));
        for (place, spine) in places {
            let is_far_end_known = place.ports().count() == 2;
            let far_ends = spines
                .iter()
                .filter(|_| !is_far_end_known)
                .flat_map(Node::ports)
                .chain(switch.ports().filter(|_| place.end.port.is_none()));
            let dark: Vec<_> = far_ends
                .filter(|&port| evidence.has_lost_link(port))
                .map(|port| port.id())
                .collect();
            let observation = out
                .at(phy::with_reasons(evidence, place), &expected, uplinks)
                .from(Source::Peers)
                .about(Subject::device(&device));
            observation
                .with("uplinks", uplinks as u64)
                .with("expected_uplinks", norm.amount as u64)
                .with("missing", missing as u64);
            observation
                .with("percent_lost", percent)
                .with("switches_alike", norm.peers as u64)
                .ranked(percent)
                .accounting_for(dark);
            // One cable carries a link for each chip of an XDR switch, so group the chips by
            // chassis.
            observation.causes.extend(shape.chassis(switch).filter(|_| has_chips).map(Into::into));
            let is_blamed = |spine: &Node<'_>| {
                at_spine[&spine.id()] >= MANY_SWITCHES
                    && 4 * at_spine[&spine.id()] > shape.like(switch).len()
            };
            let blamed = spine.filter(is_blamed);
            match blamed.map(|spine| (spine, shape.director(spine))) {
                Some((spine, Some(name))) => {
                    observation.about(Subject::new(spine.guid(), name)).advising(AT_SPINE)
                }
                Some((spine, None)) => {
                    observation.blaming_device(&evidence.device(spine)).advising(AT_SPINE)
                }
                None => observation,
            }
            .trying(Some(format!("iblinkinfo -S {}", blamed.unwrap_or(switch).guid())));
        }
    }
}

fn tell(group: &mut Group<'_>) -> String {
    let switches: HashSet<_> =
        group.observations.iter().filter_map(|own| own.ends().next()?.node).collect();
    let (switches, missing) = (group.set("switches", switches.len()), group.sum("missing"));
    let (has, usual) = (group.value("uplinks") as usize, group.value("expected_uplinks"));
    match group.observations[0].advice {
        AT_SPINE => format!("{} lacks {missing} links, to {switches} switches", group.subject),
        _ => {
            format!("{} has {}; its peers have {usual}", group.subject, words::count(has, "uplink"))
        }
    }
}
