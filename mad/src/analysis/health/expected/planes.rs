//! The ports and planes that an adapter should have and where they should lead, going by its peers.

use std::collections::{BTreeMap, HashMap};

use super::peers::{Norm, Peers};
use crate::analysis::grouping::{commonest, counts};
use crate::analysis::health::evidence::{Derived, Evidence};
use crate::analysis::health::{Endpoint, Place, words};
use crate::analysis::plan::Comparison;
use crate::analysis::ports::is_free;
use crate::analysis::shape::{Model, model};
use crate::subnet::fabric::{Node, NodeId, Port};
use crate::subnet::names::{Parts, stem};
use crate::wire::link::{Speed, Width};

/// The switch that each port or plane of an adapter leads to, by its number.
pub(crate) type Cabling = BTreeMap<u8, NodeId>;

/// How many planes the ports of an adapter have, by its model and number of ports.
pub(crate) struct PlaneCounts(HashMap<(Model, u8), usize>);

impl Derived for PlaneCounts {
    fn derive(evidence: &Evidence<'_>) -> Self {
        let mut counts = HashMap::new();
        for port in evidence.fabric.end_ports().filter(Port::is_plane) {
            let most: &mut usize = counts.entry(model_and_ports(port.node())).or_default();
            *most = port.planes().count().max(*most);
        }
        Self(counts)
    }
}

impl PlaneCounts {
    /// How many planes a port should have, or `None` if it is neither a plane nor the last
    /// surviving plane of a port. Planes come in twos and fours, so three are too few even if no
    /// adapter has more.
    pub(crate) fn expected(&self, port: Port<'_>) -> Option<usize> {
        let node = port.node();
        let is_lone = || port.width() == Some(Width::X1) && port.speed() >= Some(Speed::Hdr);
        let most = self.0.get(&model_and_ports(node)).filter(|_| port.is_plane() || is_lone())?;
        Some(most.next_power_of_two().min(node.info().num_ports().into()))
    }
}

fn model_and_ports(node: Node<'_>) -> (Model, u8) {
    (model(node), node.info().num_ports())
}

pub(crate) fn cabling<'a>(ports: impl Iterator<Item = Port<'a>>) -> Cabling {
    ports.filter_map(|port| Some((port.number(), port.peer()?.node().id()))).collect()
}

/// Returns the first plane of each port that has planes, with the number of planes that it should
/// have. Also returns the usual cabling of those ports.
pub(crate) fn ports_with_planes<'a>(evidence: &Evidence<'a>) -> (Vec<(Port<'a>, usize)>, Usual) {
    let counts = evidence.get::<PlaneCounts>();
    let ports = evidence.fabric.end_ports().filter(Port::is_first_plane);
    let ports: Vec<_> = ports.filter_map(|port| Some((port, counts.expected(port)?))).collect();
    let usual = Usual::of(ports.iter().map(|&(port, _)| cabling(port.planes())));
    (ports, usual)
}

/// The adapters that have fewer linked ports than their peers, with one entry for each missing
/// port. Peers are adapters with the same name and model, in hosts with the same name stem.
pub(crate) fn missing_ports<'a>(evidence: &Evidence<'a>) -> Vec<(Node<'a>, Norm<usize>, Place)> {
    let (shape, planes) = (&evidence.shape, evidence.get::<PlaneCounts>());
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for adapter in shape.hosts().iter().flat_map(|host| host.adapters()).copied() {
        if adapter.info().num_ports() > 1
            && adapter.ports().all(|port| planes.expected(port).is_none())
        {
            let job =
                (shape.host_name(adapter).map(stem), shape.adapter_name(adapter), model(adapter));
            groups.entry(job).or_default().push(adapter);
        }
    }
    let mut missing = Vec::new();
    for adapters in groups.values() {
        let peers = Peers::of(adapters.iter().map(|adapter| adapter.ports().len()));
        let numbers = counts(adapters.iter().flat_map(Node::ports).map(|port| port.number()));
        let usual = Usual::of(adapters.iter().map(|adapter| cabling(adapter.ports())));
        for &adapter in adapters {
            let Some(first) = adapter.ports().next() else {
                continue;
            };
            for &number in numbers.keys().filter(|&&number| adapter.port(number).is_none()) {
                let place = gap(evidence, first, number, usual.beside(&cabling(adapter.ports())));
                let far = place.as_ref().and_then(|place| evidence.port(place.peer.as_ref()?));
                let norm = peers.norm(
                    adapter.ports().len(),
                    far.is_some_and(|far| evidence.has_lost_link(far)),
                );
                missing.extend(norm.zip(place).map(|(norm, place)| (adapter, norm, place)));
            }
        }
    }
    missing
}

/// The place for the missing port or plane `number` of the adapter that `first` belongs to. It
/// includes the expected switch port if the usual cabling shows it. Returns `None` if the link may
/// be there but not answering.
pub(crate) fn gap(
    evidence: &Evidence<'_>,
    first: Port<'_>,
    number: u8,
    usual: Option<&(usize, Cabling)>,
) -> Option<Place> {
    let end = Endpoint { port: Some(number), lid: None, cage: None, ..evidence.end(first) };
    let switch = usual.and_then(|usual| evidence.fabric.node(*usual.1.get(&number)?));
    let far = switch.and_then(|switch| switch.port(first.peer()?.number()));
    match far.filter(|port| port.peer().is_none()) {
        Some(far) if !is_free(far) => None,
        Some(far) => Some(
            Place::new(end, Some(evidence.end(far)))
                .noting(format!("the switch's port is {}", words::state(far))),
        ),
        // The switch of that port may be one that does not answer.
        None if evidence.fabric.faults().iter().any(|fault| fault.dead_end().is_some())
            && !first.is_plane() =>
        {
            None
        }
        None => Some(Place::new(end, None)),
    }
}

/// A plane that is down in a cable between two switches.
#[derive(Debug)]
pub(crate) struct DeadPlane {
    pub(crate) place: Place,
    /// How many planes the cable has left, and how many it should have.
    pub(crate) planes: [usize; 2],
    /// Keys for grouping findings: the cable, and the absent chip at its far end if there is one.
    pub(crate) causes: Vec<String>,
}

/// Finds the planes that are down in cables between switches. A plan that names whole switches has
/// one row for all planes of a cable, and any single plane satisfies that row, so the others are
/// checked here.
pub(super) fn between_switches(
    evidence: &Evidence<'_>,
    plan: &Comparison<'_, '_>,
) -> Vec<DeadPlane> {
    let chip = |port: &Port<'_>| Parts::of(&port.node().to_string()).chip;
    let mut dead = Vec::new();
    for (port, entry) in plan.kept().filter(|(port, _)| port.width() == Some(Width::X1)) {
        let [Some(a), Some(b)] = [0, 1].map(|side| plan.planes_at(entry, side)) else {
            continue;
        };
        let (near, far, far_side) = if a.len() < b.len() { (b, a, 0) } else { (a, b, 1) };
        let down: Vec<_> = near.iter().filter(|&&plane| is_free(plane)).collect();
        for &&plane in &down {
            let peer = far.iter().find(|peer| chip(peer) == chip(&plane));
            let mut place = Place::new(evidence.end(plane), peer.map(|&peer| evidence.end(peer)));
            place.add_note(&format!("the port is {}", words::state(plane)));
            place.rows = plan.rows(entry);
            let mut causes = vec![format!("{:?}", port.id())];
            if peer.is_none() {
                place.add_note(&format!("{} has no such chip", entry.cable.ends[far_side].name));
                causes.push(format!("{} {:?}", entry.devices[far_side], chip(&plane)));
            }
            dead.push(DeadPlane { place, planes: [near.len() - down.len(), near.len()], causes });
        }
    }
    dead
}

/// For each adapter port number and switch: the commonest cabling that includes that pair, and how
/// many ports have that cabling.
pub(crate) struct Usual(HashMap<(u8, NodeId), (usize, Cabling)>);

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

    /// The usual cabling that matches at least half of these planes, if more than one port has it.
    pub(crate) fn beside(&self, own: &Cabling) -> Option<&(usize, Cabling)> {
        let candidates = own.iter().map(|(&number, &switch)| &self.0[&(number, switch)]);
        let (usual, planes) = commonest(candidates)?;
        (usual.0 > 1 && planes * 2 >= own.len()).then_some(usual)
    }
}
