//! `uplinks-uneven`.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use super::cabling::{Cabling, Norm};
use super::is_accounted_for;
use crate::analysis::graph::neighbours;
use crate::analysis::grouping::{self, counts};
use crate::fabric::{Node, NodeId, Port};
use crate::health::exam::Exam;
use crate::health::finding::Rule;
use crate::health::ports::is_free;
use crate::health::{Blame, Finding, Kind, Place, Severity, words};
use crate::shape::{Shape, Wiring};

const SHORT: Rule = Rule {
    name: "uplinks-missing",
    kind: Kind::UplinksUneven,
    severity: Severity::Warning,
    summary: "a switch has fewer uplinks than its like",
    advice: "Reseat or replace the cables of these ports; ibportstate enables one that is \
             Disabled. The far ends are inferred from the other switches.",
};

const AT_SPINE: Rule = Rule {
    name: "spine-links-missing",
    summary: "several switches lack uplinks to one spine",
    advice: "Look at that spine before its cables: its log, its cages and its port settings.",
    ..SHORT
};

/// So many switches that lack links only to one spine have one cause, if they are over a quarter
/// of their like.
const MANY_SWITCHES: usize = 3;

/// So many designs of switches are told apart under the same spines.
const MAX_DESIGNS: usize = 8;

struct Shortfall<'a> {
    switch: Node<'a>,
    /// The only spine to which it lacks links, if there is just one.
    spine: Option<NodeId>,
    finding: Finding,
}

pub(super) fn check(exam: &Exam<'_>) -> Vec<Finding> {
    let mut shortfalls = Vec::new();
    for switch in exam.fabric.switches() {
        let like = exam.shape.like(switch);
        if like.first().is_some_and(|first| first.id() == switch.id()) {
            shortfalls.extend(compare(exam, like));
        }
    }
    let mut findings = join(exam, shortfalls);
    findings.sort_by_key(|finding| Reverse(finding.values.get("percent_lost").copied()));
    findings
}

/// Holds switches against the norm of most. Those that are neither at it nor short of it are of
/// another design, and are then compared among themselves.
fn compare<'a>(exam: &Exam<'a>, like: &[Node<'a>]) -> Vec<Shortfall<'a>> {
    let has_twin = |switch: Node<'_>| {
        switch.shares_guid() || neighbours(switch).any(|far| far.is_switch() && far.shares_guid())
    };
    let known = like.iter().filter(|&&switch| !has_twin(switch));
    let mut rest: Vec<_> = known.map(|&switch| Cabling::of(&exam.shape, switch)).collect();
    let mut shortfalls = Vec::new();
    for _ in 0..MAX_DESIGNS {
        let Some(norm) = Norm::of(exam, &rest) else {
            break;
        };
        rest.retain(|cabling| cabling.uplinks.len() != norm.uplinks);
        let even = rest.iter().filter(|cabling| norm.is_spread_evenly(cabling));
        let even = counts(even.map(|cabling| cabling.uplinks.len()));
        let is_short = |cabling: &mut Cabling<'a>| {
            let count = cabling.uplinks.len();
            let is_even = norm.is_spread_evenly(cabling);
            // Faults do not take as many cables from each spine on several switches.
            let is_design = (is_even && even[&count] > 1) || is_as_its_pod(&exam.shape, cabling);
            let is_nearly_full = 4 * count > 3 * norm.uplinks && !is_even;
            // One other switch is evidence only if this one is irregular in itself.
            let is_irregular = norm.is_even && !is_even && 2 * count > norm.uplinks;
            let has_evidence = norm.share_spines() && (norm.switches > 1 || is_irregular);
            count < norm.uplinks
                && has_evidence
                && !is_design
                && (is_nearly_full || norm.resembles(cabling))
        };
        let short = rest.extract_if(.., is_short);
        shortfalls.extend(short.filter_map(|cabling| shortfall(exam, &cabling, &norm)));
    }
    shortfalls
}

/// Whether all spines of its pod have as many uplinks, as those of a smaller pod may.
fn is_as_its_pod<'a>(shape: &Shape<'a>, cabling: &Cabling<'a>) -> bool {
    let below = cabling.downlinks.iter().filter_map(|&port| cabling.switch.port(port)?.peer());
    let Some(lower) = below.map(|peer| peer.node()).find(Node::is_switch) else {
        return false;
    };
    let beside = shape.uplinks(lower).filter_map(|port| Some(port.peer()?.node()));
    let mut counts = beside
        .filter(|spine| spine.id() != cabling.switch.id())
        .map(|spine| shape.uplinks(spine).count())
        .peekable();
    counts.peek().is_some() && counts.all(|count| count == cabling.uplinks.len())
}

fn shortfall<'a>(exam: &Exam<'a>, cabling: &Cabling<'a>, norm: &Norm) -> Option<Shortfall<'a>> {
    let (switch, has) = (cabling.switch, cabling.uplinks.len());
    let unseen = cabling.unseen(exam, &norm.down_ports).saturating_sub(norm.unseen);
    let missing = (norm.uplinks - has).checked_sub(unseen).filter(|&missing| missing > 0)?;
    let is_unused = |port: &Port<'_>| is_free(*port) && !is_accounted_for(exam, *port);
    let usual = norm.up_ports.keys().filter_map(|&number| switch.port(number));
    let ports: Vec<_> = usual.clone().filter(is_unused).collect();
    // It uses those ports for other switches, as in a mesh, or has no port to spare.
    let is_for_switch = |port: Port<'_>| port.peer().is_some_and(|peer| peer.node().is_switch());
    let is_otherwise = !norm.up_ports.is_empty()
        && usual.clone().all(is_for_switch)
        && usual.clone().any(|port| !cabling.uplinks.contains_key(&port.number()));
    if is_otherwise || switch.ports().filter(is_unused).count() < missing {
        return None;
    }

    let lacks = |(&upper, &usual): (&NodeId, &usize)| {
        let lacks = usual.saturating_sub(cabling.bundles.get(&upper).copied().unwrap_or(0));
        Some((exam.fabric.node(upper)?, lacks)).filter(|_| lacks > 0)
    };
    let lacking: Vec<_> = norm.bundles.iter().filter_map(lacks).collect();
    let percent = percent(missing, norm.uplinks);
    let mut found = format!("{has}, so {percent}% of its bandwidth is lost");
    if unseen > 0 {
        found += &format!(", apart from {} told elsewhere", words::count(unseen, "link"));
    }
    if !lacking.is_empty() {
        let each =
            lacking.iter().map(|&(upper, lacks)| format!("{lacks} to {}", name(exam, upper)));
        found += &format!("; it lacks {}", words::list(each));
    }
    let noun = if exam.shape.tier(switch) == Some(0) { "leaf" } else { "spine" };
    let others = words::others_have(norm.switches, noun);
    // With more free ports than missing cables, its uplinks are on other ports than the others'.
    let places = match ports.len() == missing {
        true => places(exam, cabling, norm, &ports, &lacking),
        false => vec![exam.place_in(switch, None)],
    };
    let finding = SHORT
        .finding(format!("{}, as {others}", words::count(norm.uplinks, "uplink")), found)
        .at(places)
        .with("uplinks", has as u64)
        .with("expected_uplinks", norm.uplinks as u64)
        .with("missing", missing as u64)
        .with("percent_lost", percent)
        .with("switches_alike", norm.switches as u64)
        .with_command(Some(format!("iblinkinfo -S {}", switch.guid())));
    let spine = match lacking[..] {
        [(spine, _)] => Some(spine.id()),
        _ => None,
    };
    Some(Shortfall { switch, spine, finding })
}

fn percent(part: usize, whole: usize) -> u64 {
    ((100 * part + whole / 2) / whole) as u64
}

/// A director goes by its own name, and not by that of a chip.
fn name(exam: &Exam<'_>, upper: Node<'_>) -> String {
    exam.shape.director(upper).map_or_else(|| exam.name(upper), str::to_owned)
}

/// Each free port, with the spine that it should lead to. The spine's port is known if those that
/// the switch has on its other spines are free there.
fn places<'a>(
    exam: &Exam<'a>,
    cabling: &Cabling<'a>,
    norm: &Norm,
    ports: &[Port<'a>],
    lacking: &[(Node<'a>, usize)],
) -> Vec<Place> {
    let far = cabling.uplinks.keys().filter_map(|&number| cabling.switch.port(number)?.peer());
    let far: BTreeSet<_> = far.map(|peer| peer.number()).collect();
    let far_ports = |&(spine, lacks): &(Node<'a>, usize)| {
        let free = far.iter().filter_map(|&number| spine.port(number)).filter(|&p| is_free(p));
        let free: Vec<_> = free.collect();
        (spine.id(), if free.len() == lacks { free } else { Vec::new() }.into_iter())
    };
    let mut far_ports: HashMap<_, _> = lacking.iter().map(far_ports).collect();
    let place = |&port: &Port<'a>| {
        let usual = norm.up_ports[&port.number()];
        let spine = match lacking {
            [(only, _)] => Some(*only),
            _ => lacking.iter().map(|&(spine, _)| spine).find(|spine| Some(spine.id()) == usual),
        };
        let peer = spine.filter(|&spine| exam.shape.director(spine).is_none()).map(|spine| {
            let far = far_ports.get_mut(&spine.id()).and_then(Iterator::next);
            far.map_or_else(|| exam.node_end(spine), |far| exam.end(far))
        });
        Place::new(exam.end(port), peer).noting(format!("no link: {}", words::state(port)))
    };
    ports.iter().map(place).collect()
}

/// What shortfalls with one cause have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cause<'s> {
    Spine(NodeId),
    /// A switch with a chip for each plane, which all lose a link with each cable.
    Chassis(&'s str),
}

fn join<'a>(exam: &Exam<'a>, shortfalls: Vec<Shortfall<'a>>) -> Vec<Finding> {
    let at_spine = counts(shortfalls.iter().filter_map(|shortfall| shortfall.spine));
    let blamed = |shortfall: &Shortfall<'_>| {
        shortfall.spine.filter(|spine| {
            let switches = at_spine[spine];
            switches >= MANY_SWITCHES && 4 * switches > exam.shape.like(shortfall.switch).len()
        })
    };
    let causes = |shortfall: &Shortfall<'_>| {
        let switch = shortfall.switch;
        let has_chips = switch.ports().any(|port| exam.shape.wiring(port) == Wiring::Backplane);
        let chassis = exam.shape.chassis(switch).filter(|_| has_chips);
        [blamed(shortfall).map(Cause::Spine), chassis.map(Cause::Chassis)].into_iter().flatten()
    };
    let merge = |group: Vec<Shortfall<'a>>| {
        let spine = group.iter().find_map(blamed).and_then(|spine| exam.fabric.node(spine));
        let switches = group.len();
        let missing: u64 = group.iter().flat_map(|own| own.finding.values.get("missing")).sum();
        let mut findings: Vec<_> = group.into_iter().map(|own| own.finding).collect();
        findings.sort_by_key(|finding| Reverse(finding.values.get("percent_lost").copied()));
        let places: Vec<_> = findings.iter().flat_map(|own| own.places.clone()).collect();
        let worst = findings.swap_remove(0);
        let finding = match spine {
            Some(spine) => {
                let (name, percent) = (name(exam, spine), worst.values["percent_lost"]);
                let found = format!(
                    "{switches} switches lack {missing} links to {name}, and up to {percent}% of \
                     their bandwidth"
                );
                // Which chips of a director the cables belong in is not known.
                let blame = match exam.shape.director(spine) {
                    Some(_) => Blame::Cables,
                    None => Blame::node(exam, spine.id()),
                };
                Finding { values: worst.values, blame, ..AT_SPINE.finding(worst.expected, found) }
                    .with("switches", switches as u64)
                    .with_command(Some(format!("iblinkinfo -S {}", spine.guid())))
            }
            None if switches > 1 => Finding {
                found: format!("{}; likewise on {switches} chips in all", worst.found),
                ..worst
            },
            None => worst,
        };
        Finding { places, ..finding }.with("missing", missing)
    };
    grouping::groups(shortfalls, causes).into_iter().map(merge).collect()
}
