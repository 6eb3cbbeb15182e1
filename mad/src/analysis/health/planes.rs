//! `plane-missing`.

use std::collections::{BTreeMap, HashMap};

use super::exam::Exam;
use super::finding::Rule;
use super::inputs::Inputs;
use super::plan::Comparison;
use super::ports::is_free;
use super::{Endpoint, Finding, Kind, Place, Severity, words};
use crate::analysis::grouping::{self, commonest, counts};
use crate::fabric::{Fabric, Node, NodeId, Port};
use crate::link::{Speed, Width};
use crate::names::Parts;
use crate::shape::{Model, model};

const DOWN: Rule = Rule {
    name: "plane-down",
    kind: Kind::PlaneMissing,
    severity: Severity::Warning,
    summary: "an adapter lacks a plane",
    advice: "The planes of a port share one cable: reseat and clean it, then replace it. If many \
             adapters lack the same plane, look at that chip of their switch.",
};

const MISPLACED: Rule = Rule {
    name: "plane-misplaced",
    summary: "a plane of an adapter leads to the wrong switch",
    advice: "Follow the fibres of this port through any patch panel or shuffle box, and plug them \
             as those of its neighbours are.",
    ..DOWN
};

const CABLE_DOWN: Rule = Rule {
    name: "cable-plane-down",
    summary: "a cable between two switches lacks a plane",
    advice: "The planes of a port share one cable: reseat and clean it, then replace it. If all \
             cables of a switch lack the same plane, look at that chip.",
    ..DOWN
};

/// This many adapters that lack the same planes at one switch are taken to have one cause.
const MANY_ADAPTERS: usize = 4;

/// The switch that each plane of a port leads to, by the plane's number.
type Cabling = BTreeMap<u8, NodeId>;

/// How many planes the ports of an adapter have, by its model and number of ports.
pub(super) struct PlaneCounts(HashMap<(Model, u8), usize>);

impl PlaneCounts {
    pub(super) fn of(fabric: &Fabric) -> Self {
        let mut counts = HashMap::new();
        for port in fabric.end_ports().filter(Port::is_plane) {
            let most: &mut usize = counts.entry(model_and_ports(port.node())).or_default();
            *most = port.planes().count().max(*most);
        }
        Self(counts)
    }

    /// How many planes a port should have, if it is a plane or all that is left of several. Planes
    /// come in twos and fours, so three are too few even if no adapter has more.
    pub(super) fn expected(&self, port: Port<'_>) -> Option<usize> {
        let node = port.node();
        let is_lone = || port.width() == Some(Width::X1) && port.speed() >= Some(Speed::Hdr);
        let most = self.0.get(&model_and_ports(node)).filter(|_| port.is_plane() || is_lone())?;
        Some(most.next_power_of_two().min(node.info().num_ports().into()))
    }
}

fn model_and_ports(node: Node<'_>) -> (Model, u8) {
    (model(node), node.info().num_ports())
}

fn cabling(port: Port<'_>) -> Cabling {
    port.planes().filter_map(|plane| Some((plane.number(), plane.peer()?.node().id()))).collect()
}

pub(super) fn check(exam: &mut Exam<'_>, inputs: &Inputs<'_>) {
    let counts = PlaneCounts::of(exam.fabric);
    let ports = exam.fabric.end_ports().filter(Port::is_first_plane);
    let ports: Vec<_> = ports.filter_map(|port| Some((port, counts.expected(port)?))).collect();
    let usual = Usual::of(ports.iter().map(|&(port, _)| cabling(port)));

    let (mut short, mut findings) = (Vec::new(), Vec::new());
    for (port, expected) in ports {
        let usual = usual.beside(&cabling(port));
        findings.extend(misplaced(exam, port, usual));
        let lacking = lacking(port, expected);
        short.extend((!lacking.is_empty()).then_some(Short { port, expected, lacking, usual }));
    }
    let cause = |short: &Short<'_, '_>| [(short.lacking.clone(), cabling(short.port))];
    for group in grouping::groups(short, cause) {
        let size = if group.len() < MANY_ADAPTERS { 1 } else { group.len() };
        findings.extend(group.chunks(size).map(|group| down(exam, group)));
    }
    findings.extend(inputs.planned.iter().flat_map(|plan| between_switches(exam, plan)));
    exam.findings.extend(findings);
}

/// A plan that names two switches as wholes has one row for all planes of a cable between them,
/// which any one plane satisfies. Cables that end at the same absent chip are one finding.
fn between_switches(exam: &Exam<'_>, plan: &Comparison<'_, '_>) -> Vec<Finding> {
    let chip = |port: &Port<'_>| Parts::of(&port.node().to_string()).chip;
    let mut short = Vec::new();
    for (_, entry) in plan.kept().filter(|(port, _)| port.width() == Some(Width::X1)) {
        let [Some(a), Some(b)] = [0, 1].map(|side| plan.planes_at(entry, side)) else {
            continue;
        };
        let (near, far, far_side) = if a.len() < b.len() { (b, a, 0) } else { (a, b, 1) };
        let (mut places, mut absent_chips) = (Vec::new(), Vec::new());
        for &plane in near.iter().filter(|&&plane| is_free(plane)) {
            let peer = far.iter().find(|peer| chip(peer) == chip(&plane));
            let mut note = format!("the port is {}", words::state(plane));
            if peer.is_none() {
                note += &format!(", and {} has no such chip", entry.cable.ends[far_side].name);
                absent_chips.push((entry.devices[far_side], chip(&plane)));
            }
            places.push(Place::new(exam.end(plane), peer.map(|&peer| exam.end(peer))).noting(note));
        }
        short.extend((!places.is_empty()).then_some((near.len(), places, absent_chips)));
    }
    let groups = grouping::groups(short, |(_, _, absent_chips)| absent_chips.clone());
    let findings = groups.into_iter().map(|group| {
        let (expected, planes) = (group[0].0, group[0].0 - group[0].1.len());
        let found = match group.len() {
            1 => planes.to_string(),
            cables => format!("{planes}, on {cables} cables"),
        };
        let finding = CABLE_DOWN.finding(format!("{expected} planes, as in the plan"), found);
        let finding = finding.at(group.into_iter().flat_map(|(_, places, _)| places));
        finding.with("planes", planes as u64).with("expected_planes", expected as u64)
    });
    findings.collect()
}

/// For each plane at each switch, the cabling that most ports with that have, and their number.
struct Usual(HashMap<(u8, NodeId), (usize, Cabling)>);

impl Usual {
    fn of(cablings: impl Iterator<Item = Cabling>) -> Self {
        let mut usual = HashMap::<_, (usize, Cabling)>::new();
        for (cabling, count) in counts(cablings) {
            for (&number, &switch) in &cabling {
                let best = usual.entry((number, switch)).or_default();
                if (count, cabling.len()) > (best.0, best.1.len()) {
                    *best = (count, cabling.clone());
                }
            }
        }
        Self(usual)
    }

    /// The cabling that is usual for most of these planes, if several ports have it.
    fn beside(&self, own: &Cabling) -> Option<&(usize, Cabling)> {
        let candidates = own.iter().map(|(&number, &switch)| &self.0[&(number, switch)]);
        let (usual, planes) = commonest(candidates)?;
        (usual.0 > 1 && planes * 2 >= own.len()).then_some(usual)
    }
}

/// A port with too few planes.
struct Short<'a, 'u> {
    /// The first plane that it has.
    port: Port<'a>,
    expected: usize,
    lacking: Vec<u8>,
    usual: Option<&'u (usize, Cabling)>,
}

/// The numbers of the planes that a port lacks. The planes of one port are numbered in a row.
fn lacking(port: Port<'_>, expected: usize) -> Vec<u8> {
    let (node, before) = (port.node(), usize::from(port.number().saturating_sub(1)));
    let numbers = (1..=node.info().num_ports()).skip(before / expected * expected).take(expected);
    numbers.filter(|&number| node.port(number).is_none()).collect()
}

fn down(exam: &Exam<'_>, group: &[Short<'_, '_>]) -> Finding {
    let Short { expected, lacking, .. } = &group[0];
    let planes = expected - lacking.len();
    let numbers = words::list(lacking);
    let mut found = match lacking.len() {
        1 => format!("{planes}: plane {numbers} has no link"),
        _ => format!("{planes}: planes {numbers} have no link"),
    };
    if group.len() > 1 {
        found += &format!(", on {} adapters", group.len());
    }
    let places = group.iter().flat_map(|short| lacking.iter().map(|&at| gap(exam, short, at)));
    let finding = DOWN.finding(format!("{expected} planes"), found).at(places);
    finding.with("planes", planes as u64).with("expected_planes", *expected as u64)
}

/// A plane that is down, with the port that it should lead to if its like tell.
fn gap(exam: &Exam<'_>, short: &Short<'_, '_>, number: u8) -> Place {
    let end = Endpoint { port: Some(number), ..exam.end(short.port) };
    let far = || {
        let switch = exam.fabric.node(*short.usual?.1.get(&number)?)?;
        switch.port(short.port.peer()?.number()).filter(|port| port.peer().is_none())
    };
    match far() {
        Some(far) => Place::new(end, Some(exam.end(far)))
            .noting(format!("the switch's port is {}", words::state(far))),
        None => Place::new(end, None),
    }
}

fn misplaced(exam: &Exam<'_>, port: Port<'_>, usual: Option<&(usize, Cabling)>) -> Option<Finding> {
    let chassis = |plane: Port<'_>| exam.shape.chassis(plane.peer()?.node());
    let (expected, places): (_, Vec<_>) = match usual {
        Some((ports, usual)) => {
            let places = port.planes().filter_map(|plane| {
                let switch = exam.fabric.node(*usual.get(&plane.number())?)?;
                let note = format!("instead of {}", exam.name(switch));
                (plane.peer()?.node().id() != switch.id()).then(|| exam.place(plane).noting(note))
            });
            (format!("the switches that {ports} other adapters lead to"), places.collect())
        }
        None => {
            let (name, planes) = commonest(port.planes().filter_map(chassis))?;
            let others =
                port.planes().filter(|&plane| chassis(plane).is_some_and(|own| own != name));
            let others = others.filter(|_| planes * 2 > port.planes().count());
            (format!("all planes at {name}"), others.map(|plane| exam.place(plane)).collect())
        }
    };
    let found = format!("{} elsewhere", words::count(places.len(), "plane"));
    (!places.is_empty()).then(|| MISPLACED.finding(expected, found).at(places))
}
