//! Pairing the cables of a plan with those of a fabric.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::devices::{Device, Devices};
use super::{Cable, Plan, Socket, is_open};
use crate::fabric::{Fabric, Node, NodeId, Port, PortId};
use crate::health::exam::{Exam, cables};
use crate::health::{Endpoint, fold};
use crate::shape::{Shape, Wiring};

/// A cable of the plan, with the index of each end's device.
#[derive(Clone, Copy)]
pub(crate) struct Leg<'p> {
    pub(crate) cable: &'p Cable,
    pub(crate) devices: [usize; 2],
}

/// A cable of the plan, and the other one that the fabric has in its stead.
pub(crate) struct Move<'p, 'a> {
    pub(crate) leg: Leg<'p>,
    /// The end of the leg that is still cabled.
    pub(crate) side: usize,
    /// The port at which it is.
    pub(crate) port: Port<'a>,
}

/// What must be the same for a cable of the fabric to be a moved one of the plan; best first.
#[derive(Clone, Copy)]
enum Likeness {
    DevicesAndOnePort,
    HostPort,
    OnePort,
    Devices,
}

pub(crate) struct Comparison<'p, 'a> {
    fabric: &'a Fabric,
    shape: Rc<Shape<'a>>,
    devices: Devices<'p>,
    /// Both ends of the cables that are as planned.
    kept: HashMap<PortId, &'p Cable>,
    /// Both ends of those, and of the moved ones.
    claimed: HashSet<PortId>,
    /// The ports that the plan knows to have a link, but not to what.
    open: HashSet<PortId>,
    pub(crate) moved: Vec<Move<'p, 'a>>,
    pub(crate) missing: Vec<Leg<'p>>,
    /// They may be there, beyond a node that does not answer.
    hidden: Vec<Leg<'p>>,
}

impl<'p, 'a> Comparison<'p, 'a> {
    pub(crate) fn new(plan: &'p Plan, exam: &Exam<'a>) -> Self {
        let mut comparison = Self {
            fabric: exam.fabric,
            shape: exam.shape.clone(),
            devices: Devices::new(plan, exam),
            kept: HashMap::new(),
            claimed: HashSet::new(),
            open: HashSet::new(),
            moved: Vec::new(),
            missing: Vec::new(),
            hidden: Vec::new(),
        };
        comparison.pair(plan);
        comparison
    }

    fn pair(&mut self, plan: &'p Plan) {
        use Likeness::{Devices, DevicesAndOnePort, HostPort, OnePort};

        let mut legs = self.legs(plan);
        legs.retain(|&leg| !self.keep(leg));
        for likeness in [DevicesAndOnePort, HostPort, OnePort, Devices] {
            legs.retain(|&leg| !self.find_move(leg, likeness));
        }
        (self.hidden, self.missing) = self.split_hidden(legs);
        let open = plan.open.iter().flat_map(|it| self.ports(self.devices.of(it), it.port));
        self.open = open.map(|port| port.id()).collect();
    }

    /// Each cable of the plan once, but for those of ambiguous devices.
    fn legs(&self, plan: &'p Plan) -> Vec<Leg<'p>> {
        let mut seen = HashSet::new();
        let legs = plan.cables.iter().map(|cable| {
            let devices = [0, 1].map(|side| self.devices.of(&cable.ends[side]));
            Leg { cable, devices }
        });
        let is_new = |leg: &Leg<'_>| {
            let [a, b] = [0, 1].map(|side| (leg.devices[side], leg.cable.ends[side].port));
            seen.insert((a.min(b), a.max(b)))
        };
        let is_clear =
            |leg: &Leg<'_>| leg.devices.iter().all(|&it| !self.devices.all[it].is_ambiguous);
        legs.filter(is_clear).filter(is_new).collect()
    }

    fn nodes(&self, device: usize) -> impl Iterator<Item = Node<'a>> + Clone {
        let ids = self.devices.all[device].nodes.iter();
        ids.filter_map(|&id| self.fabric.node(id))
    }

    /// A number that none of a host's several adapters has counts the adapters, in an order that
    /// is not known. So it stands for any port.
    fn number(&self, device: usize, port: Option<u8>) -> Option<u8> {
        let is_one = self.devices.all[device].nodes.len() < 2;
        port.filter(|&port| is_one || self.nodes(device).any(|it| it.info().has_port(port)))
    }

    fn ports(&self, device: usize, port: Option<u8>) -> impl Iterator<Item = Port<'a>> {
        let numbers = self.number(device, port).map_or(1..=u8::MAX, |it| it..=it);
        self.nodes(device).flat_map(move |node| {
            let last = node.info().num_ports().min(*numbers.end());
            (*numbers.start()..=last).filter_map(move |number| node.port(number))
        })
    }

    /// The ports of the fabric that one end of a leg may be.
    fn ports_at(&self, leg: Leg<'_>, side: usize) -> Vec<Port<'a>> {
        self.ports(leg.devices[side], leg.cable.ends[side].port).collect()
    }

    /// The port that one end of a leg is, if there is just one.
    pub(crate) fn port_at(&self, leg: Leg<'_>, side: usize) -> Option<Port<'a>> {
        match self.ports_at(leg, side)[..] {
            [port] => Some(port),
            _ => None,
        }
    }

    fn is_on(&self, device: usize, port: Port<'_>) -> bool {
        self.devices.all[device].nodes.binary_search(&port.node().id()).is_ok()
    }

    fn keep(&mut self, leg: Leg<'p>) -> bool {
        let number = self.number(leg.devices[1], leg.cable.ends[1].port);
        let fits = |peer: &Port<'_>| {
            self.is_on(leg.devices[1], *peer) && number.is_none_or(|it| it == peer.number())
        };
        let ports = self.ports(leg.devices[0], leg.cable.ends[0].port);
        let cables = ports.filter_map(|port| Some([port.id(), port.peer().filter(fits)?.id()]));
        let Some(ends) = cables.min_by_key(|ends| self.claimed.contains(&ends[0])) else {
            return false;
        };
        self.claimed.extend(ends);
        self.kept.extend(ends.map(|end| (end, leg.cable)));
        true
    }

    fn find_move(&mut self, leg: Leg<'p>, likeness: Likeness) -> bool {
        let find = |side: usize| {
            let number = leg.cable.ends[side].port;
            let number = number.filter(|_| !matches!(likeness, Likeness::Devices));
            let mut ports = self.ports(leg.devices[side], number);
            let port = ports.find(|&port| {
                let peer = port.peer().filter(|_| self.is_spare(port));
                peer.is_some_and(|peer| match likeness {
                    Likeness::HostPort => !port.node().is_switch(),
                    Likeness::OnePort => number.is_some(),
                    _ => self.is_on(leg.devices[1 - side], peer),
                })
            })?;
            Some(Move { leg, side, port })
        };
        let Some(found) = find(0).or_else(|| find(1)) else {
            return false;
        };
        let ends = found.port.peer().into_iter().chain([found.port]);
        self.claimed.extend(ends.map(|end| end.id()));
        self.moved.push(found);
        true
    }

    fn is_spare(&self, port: Port<'_>) -> bool {
        !self.claimed.contains(&port.id()) && self.shape.wiring(port) == Wiring::Cable
    }

    /// Absent devices may be there if the plan joins them to a link whose end cannot be seen.
    fn split_hidden(&self, legs: Vec<Leg<'p>>) -> (Vec<Leg<'p>>, Vec<Leg<'p>>) {
        let ports = |leg: Leg<'p>| [0, 1].map(|side| self.ports_at(leg, side)).concat();
        let is_veiled = |&leg: &Leg<'p>| ports(leg).into_iter().any(is_open);
        let is_down = |leg: Leg<'p>| {
            let mut ends = [0, 1].into_iter().filter_map(|side| self.port_at(leg, side));
            ends.any(|port| !is_open(port) && port.node().is_switch())
        };
        let absent = |leg: &Leg<'p>| leg.devices.into_iter().filter(|&it| self.is_absent(it));
        let (mut hidden, mut missing) = (Vec::new(), Vec::new());
        for group in fold::groups(legs, absent) {
            let may_be_there = group.iter().any(is_veiled);
            for leg in group {
                match may_be_there && !is_down(leg) {
                    true => hidden.push(leg),
                    false => missing.push(leg),
                }
            }
        }
        (hidden, missing)
    }

    pub(crate) fn is_absent(&self, device: usize) -> bool {
        self.devices.all[device].nodes.is_empty()
    }

    /// Whether none of the plan's devices is in the fabric.
    pub(crate) fn is_foreign(&self) -> bool {
        self.devices.all.iter().all(|it| it.nodes.is_empty())
    }

    /// The cable of the plan at this port, if it is as planned.
    pub(crate) fn kept_at(&self, port: Port<'_>) -> Option<&'p Cable> {
        self.kept.get(&port.id()).copied()
    }

    /// Whether the plan has a link at this port, but could not see its other end.
    pub(crate) fn was_open(&self, port: Port<'_>) -> bool {
        self.open.contains(&port.id())
    }

    /// Each name that fits too many nodes, with their number.
    pub(crate) fn ambiguous(&self) -> impl Iterator<Item = (&'p Socket, usize)> {
        let devices = self.devices.all.iter().filter(|it| it.is_ambiguous);
        devices.map(|it| (it.socket, it.nodes.len()))
    }

    /// Each device that is one node of the fabric, with that node.
    pub(crate) fn found(&self) -> impl Iterator<Item = (&'p Socket, Node<'a>)> {
        self.devices.all.iter().filter_map(|it| match *it.nodes {
            [id] => Some((it.socket, self.fabric.node(id)?)),
            _ => None,
        })
    }

    /// The nodes that the plan names.
    pub(crate) fn planned_nodes(&self) -> HashSet<NodeId> {
        self.nodes_of(|_| true)
    }

    fn nodes_of(&self, wanted: impl Fn(&Device<'_>) -> bool) -> HashSet<NodeId> {
        let devices = self.devices.all.iter().filter(|it| wanted(it));
        devices.flat_map(|it| it.nodes.iter().copied()).collect()
    }

    /// The cables that the plan does not have in any form.
    pub(crate) fn extra(&self) -> Vec<(Port<'a>, Port<'a>)> {
        let unsure = self.nodes_of(|it| it.is_ambiguous);
        let is_sure = |port: Port<'_>| !unsure.contains(&port.node().id());
        let spare = cables(self.fabric).filter(|&(a, _)| self.is_spare(a));
        spare.filter(|&(a, b)| is_sure(a) && is_sure(b)).collect()
    }

    /// One end of a leg, by its name in the fabric if it is there.
    pub(crate) fn end(&self, exam: &Exam<'_>, leg: Leg<'_>, side: usize) -> Endpoint {
        let (socket, device) = (&leg.cable.ends[side], leg.devices[side]);
        let nodes: Vec<_> = self.nodes(device).collect();
        match (self.port_at(leg, side), &nodes[..]) {
            (Some(port), _) => exam.end(port),
            (None, [node]) => Endpoint { port: socket.port, lid: None, ..exam.node_end(*node) },
            (None, _) => Endpoint {
                name: (socket.guid.and_then(|guid| exam.mapped_name(guid)))
                    .unwrap_or(&socket.name)
                    .into(),
                guid: socket.guid,
                port: socket.port,
                lid: None,
                node: None,
            },
        }
    }

    /// What the plan has beyond the ports that have no known peer.
    pub(crate) fn far_ends(&self, exam: &Exam<'_>) -> Vec<(PortId, Endpoint)> {
        let legs = self.hidden.iter().chain(&self.missing);
        let vacated = self.moved.iter().map(|moved| (moved.leg, 1 - moved.side));
        let vacated = vacated.filter(|&(leg, side)| !self.port_at(leg, side).is_some_and(is_open));
        let ends = legs.flat_map(|&leg| [(leg, 0), (leg, 1)]).chain(vacated);
        ends.filter_map(|(leg, side)| {
            let port = self.port_at(leg, side).filter(|it| it.peer().is_none())?;
            Some((port.id(), self.end(exam, leg, 1 - side)))
        })
        .collect()
    }
}
