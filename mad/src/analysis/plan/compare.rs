//! Pairing the cables of a plan with those of a fabric.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::devices::Devices;
use super::{Least, Plan, PlannedCable, Row, Socket, Tie};
use crate::analysis::grouping;
use crate::analysis::ports::{both_ends, cables, has_unknown_peer, rate};
use crate::analysis::shape::{Shape, Wiring};
use crate::subnet::fabric::{Fabric, Node, NodeId, Port, PortId};
use crate::wire::link::Width;

/// A cable of the plan, with the index of each end's device.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'p> {
    pub(crate) cable: &'p PlannedCable,
    pub(crate) devices: [usize; 2],
    /// The port number of each end, with any label resolved.
    ports: [Option<u8>; 2],
    /// Its index in `Comparison::mentions`.
    index: usize,
}

/// A planned cable that was found in a different place.
pub(crate) struct Move<'p, 'a> {
    pub(crate) entry: Entry<'p>,
    /// The end of the entry that is still cabled.
    pub(crate) side: usize,
    /// The port where that end is.
    pub(crate) port: Port<'a>,
}

/// What a cable of the fabric must share with a planned cable to count as that cable, moved. The
/// strongest match comes first.
#[derive(Clone, Copy)]
enum Likeness {
    DevicesAndOnePort,
    HostPort,
    OnePort,
    Devices,
}

pub(crate) struct Comparison<'p, 'a> {
    fabric: &'a Fabric,
    shape: &'p Shape<'a>,
    devices: Devices<'p, 'a>,
    /// For each entry, every mention of that cable in the plan.
    mentions: Vec<Vec<&'p PlannedCable>>,
    /// The lines that cannot be compared, each with its reason.
    pub(crate) unread: Vec<(usize, String)>,
    /// The nodes that those lines or an ambiguous name may mean.
    unsure: HashSet<NodeId>,
    /// The entries that are as planned, each with one of its ports.
    as_planned: Vec<(Port<'a>, Entry<'p>)>,
    /// The minimum rate that the plan requires at each end of those links.
    pub(crate) kept: HashMap<PortId, Least>,
    /// Both ends of every link that is as planned or moved.
    claimed: HashSet<PortId>,
    /// The ports at which the plan has a link but no far end.
    pub(crate) peerless: HashSet<PortId>,
    pub(crate) moved: Vec<Move<'p, 'a>>,
    pub(crate) missing: Vec<Entry<'p>>,
    /// The entries that may be present, hidden behind a node that does not answer.
    pub(crate) hidden: Vec<Entry<'p>>,
}

impl<'p, 'a> Comparison<'p, 'a> {
    pub(crate) fn new(plan: &'p Plan, shape: &'p Shape<'a>) -> Self {
        let mut comparison = Self {
            fabric: shape.fabric,
            shape,
            devices: Devices::new(plan, shape),
            mentions: Vec::new(),
            unread: Vec::new(),
            unsure: HashSet::new(),
            as_planned: Vec::new(),
            kept: HashMap::new(),
            claimed: HashSet::new(),
            peerless: HashSet::new(),
            moved: Vec::new(),
            missing: Vec::new(),
            hidden: Vec::new(),
        };
        comparison.pair(plan);
        comparison
    }

    fn pair(&mut self, plan: &'p Plan) {
        use Likeness::{Devices, DevicesAndOnePort, HostPort, OnePort};

        self.find_unsure(plan);
        let mut entries = self.entries(plan);
        entries.retain(|&entry| !self.keep(entry));
        for likeness in [DevicesAndOnePort, HostPort, OnePort, Devices] {
            entries.retain(|&entry| !self.find_move(entry, likeness));
        }
        (self.hidden, self.missing) = self.split_hidden(entries);
        let peerless =
            plan.peerless.iter().flat_map(|end| self.ports(self.devices.of(end), end.port));
        self.peerless = peerless.map(|port| port.id()).collect();
    }

    fn find_unsure(&mut self, plan: &Plan) {
        let ambiguous = self.devices.all.iter().filter(|device| device.namesakes.is_some());
        let mut names = HashMap::<&str, bool>::new();
        for device in ambiguous {
            let name =
                device.socket.guid.map_or(device.socket.name.clone(), |guid| guid.to_string());
            self.unsure.extend(self.devices.named(&name));
        }
        self.unsure.extend(&self.devices.undecided);
        for row in &plan.unread {
            let mut counts = row.is_certain;
            for name in &row.names {
                counts |= *names.entry(name).or_insert_with(|| {
                    let nodes = self.devices.named(name);
                    self.unsure.extend(&nodes);
                    !nodes.is_empty()
                });
            }
            self.unread.extend(counts.then(|| (row.line, row.reason.clone())));
        }
    }

    /// Lists each cable of the plan once, leaving out those with an ambiguous device or port.
    fn entries(&mut self, plan: &'p Plan) -> Vec<Entry<'p>> {
        let (mut entries, mut indices) = (Vec::new(), HashMap::new());
        for cable in &plan.cables {
            let devices = cable.ends.each_ref().map(|end| self.devices.of(end));
            let [a, b] = devices.map(|device| &self.devices.all[device]);
            if [a, b].iter().any(|device| device.namesakes.is_some() || device.is_undecided) {
                continue;
            }
            let [Some(a), Some(b)] = [0, 1].map(|side| self.settle(cable, side)) else {
                self.unsure
                    .extend(devices.iter().flat_map(|&device| &self.devices.all[device].nodes));
                continue;
            };
            let ports = [a, b];
            // The ports of an absent device can be told apart only by their labels.
            let label =
                |side: usize| cable.ends[side].label.as_ref().filter(|_| ports[side].is_none());
            let [a, b] = [0, 1].map(|side| (devices[side], ports[side], label(side)));
            let index = *indices.entry((a.min(b), a.max(b))).or_insert(entries.len());
            if index == entries.len() {
                entries.push(Entry { cable, devices, ports, index });
                self.mentions.push(Vec::new());
            }
            self.mentions[index].push(cable);
        }
        entries
    }

    /// Resolves the port number of one end, giving `Some(None)` for any port. If a label cannot be
    /// resolved, the row is recorded as unread. The result is then any port at a host, and `None`
    /// at a switch.
    fn settle(&mut self, cable: &PlannedCable, side: usize) -> Option<Option<u8>> {
        let end = &cable.ends[side];
        self.devices.port(end).map(Some).unwrap_or_else(|reason| {
            self.unread.push((cable.row.as_ref().map_or(0, |row| row.line), reason));
            self.devices.nodes(self.devices.of(end)).all(|node| !node.is_switch()).then_some(None)
        })
    }

    /// The cables of the plan that an entry stands for.
    pub(crate) fn mentions(&self, entry: Entry<'_>) -> &[&'p PlannedCable] {
        &self.mentions[entry.index]
    }

    /// The rows of the plan's file that have an entry.
    pub(crate) fn rows(&self, entry: Entry<'_>) -> Vec<Arc<Row>> {
        self.mentions(entry).iter().filter_map(|cable| cable.row.clone()).collect()
    }

    /// The entries that are as planned, each with one of its ports.
    pub(crate) fn kept(&self) -> impl Iterator<Item = (Port<'a>, Entry<'p>)> {
        self.as_planned.iter().copied()
    }

    /// The port number to look for, or `None` for any. A plan may number a host's adapters as if
    /// they were its ports, in an unknown order, so a number that none of the adapters has matches
    /// any port.
    fn number(&self, device: usize, port: Option<u8>) -> Option<u8> {
        let is_one = self.devices.all[device].nodes.len() < 2;
        port.filter(|&port| {
            is_one || self.devices.nodes(device).any(|node| node.info().has_port(port))
        })
    }

    fn ports(&self, device: usize, port: Option<u8>) -> impl Iterator<Item = Port<'a>> {
        let numbers = self.number(device, port).map_or(1..=u8::MAX, |number| number..=number);
        self.devices.nodes(device).flat_map(move |node| {
            let last = node.info().num_ports().min(*numbers.end());
            (*numbers.start()..=last).filter_map(move |number| node.port(number))
        })
    }

    /// The ports of the fabric that one end of an entry may be.
    fn ports_at(&self, entry: Entry<'_>, side: usize) -> Vec<Port<'a>> {
        self.ports(entry.devices[side], entry.ports[side]).collect()
    }

    /// The port that one end of an entry is, if there is just one.
    pub(crate) fn port_at(&self, entry: Entry<'_>, side: usize) -> Option<Port<'a>> {
        match self.ports_at(entry, side)[..] {
            [port] => Some(port),
            [first, ..] if self.devices.all[entry.devices[side]].has_planes => {
                entry.ports[side].map(|_| first)
            }
            _ => None,
        }
    }

    /// The port on each chip, if one end of an entry is a port of a whole switch of several chips.
    pub(crate) fn planes_at(&self, entry: Entry<'_>, side: usize) -> Option<Vec<Port<'a>>> {
        let is_whole_switch = self.devices.all[entry.devices[side]].has_planes;
        (is_whole_switch && entry.ports[side].is_some()).then(|| self.ports_at(entry, side))
    }

    fn is_on(&self, device: usize, port: Port<'_>) -> bool {
        self.devices.all[device].nodes.binary_search(&port.node().id()).is_ok()
    }

    fn keep(&mut self, entry: Entry<'p>) -> bool {
        let number = self.number(entry.devices[1], entry.ports[1]);
        let fits = |peer: &Port<'_>| {
            self.is_on(entry.devices[1], *peer)
                && number.is_none_or(|number| number == peer.number())
        };
        let ports = self.ports(entry.devices[0], entry.ports[0]);
        let cabled = ports.filter(|port| port.peer().filter(fits).is_some());
        let mut cabled: Vec<_> = cabled.collect();
        cabled.sort_by_key(|port| self.claimed.contains(&port.id()));
        let Some((&port, others)) = cabled.split_first() else {
            return false;
        };
        let cables = self.mentions[entry.index].iter();
        let least = cables.fold(Least::default(), |least, cable| least.and(cable.least()));
        let least = self.share_of(least, entry, port);
        for end in self.claim(entry, port) {
            let known = self.kept.entry(end).or_default();
            *known = known.and(least);
        }
        // If nodes share a GUID, each mention in the plan may be a separate cable.
        if entry.ports[0].is_some() && self.devices.all[entry.devices[0]].socket.guid.is_some() {
            for _ in 1..self.mentions[entry.index].len() {
                if let Some(&twin) = others.iter().find(|twin| !self.claimed.contains(&twin.id())) {
                    self.claim(entry, twin);
                }
            }
        }
        self.as_planned.push((port, entry));
        true
    }

    /// The rate that an entry requires of the link at `port`. If the entry names a whole multi-chip
    /// switch, a 1x link is only one plane of the cable, and needs only its share.
    pub(crate) fn share_of(&self, least: Least, entry: Entry<'_>, port: Port<'_>) -> Least {
        let devices = entry.devices.into_iter().map(|device| &self.devices.all[device]);
        let chips = devices.filter(|device| device.has_planes).map(|device| device.nodes.len());
        let is_one_lane = port.peer().is_some_and(|peer| rate(port, peer).width == Some(Width::X1));
        match chips.max().and_then(|chips| u8::try_from(chips).ok()) {
            Some(planes @ 2..) if is_one_lane => least.per_plane(planes),
            _ => least,
        }
    }

    fn find_move(&mut self, entry: Entry<'p>, likeness: Likeness) -> bool {
        let find = |side: usize| {
            let number = entry.ports[side];
            let number = number.filter(|_| !matches!(likeness, Likeness::Devices));
            let mut ports = self.ports(entry.devices[side], number);
            let port = ports.find(|&port| {
                let peer = port.peer().filter(|_| self.is_spare(port));
                peer.is_some_and(|peer| match likeness {
                    Likeness::HostPort => !port.node().is_switch(),
                    Likeness::OnePort => number.is_some(),
                    _ => self.is_on(entry.devices[1 - side], peer),
                })
            })?;
            Some(Move { entry, side, port })
        };
        let Some(found) = find(0).or_else(|| find(1)) else {
            return false;
        };
        self.claim(entry, found.port);
        self.moved.push(found);
        true
    }

    /// Marks both ends of a port's link as belonging to an entry, and returns them. If the entry
    /// names a whole multi-chip switch, the cable's other planes are included.
    fn claim(&mut self, entry: Entry<'_>, port: Port<'a>) -> Vec<PortId> {
        let far_machine = |port: Port<'_>| {
            let far = port.peer()?.node();
            Some(self.shape.chassis(far).ok_or(far.id()))
        };
        let mut links = vec![port];
        for end in both_ends(port) {
            let is_whole_switch =
                |&device: &usize| self.devices.all[device].has_planes && self.is_on(device, end);
            if let Some(switch) = entry.devices.into_iter().find(is_whole_switch) {
                let planes = self.ports(switch, Some(end.number()));
                links.extend(planes.filter(|&plane| far_machine(plane) == far_machine(end)));
            }
        }
        let ends: Vec<_> = links.into_iter().flat_map(both_ends).map(|end| end.id()).collect();
        self.claimed.extend(&ends);
        ends
    }

    fn is_spare(&self, port: Port<'_>) -> bool {
        !self.claimed.contains(&port.id()) && self.shape.wiring(port) == Wiring::Cable
    }

    /// Splits the entries into hidden and missing. An absent device is hidden if the plan connects
    /// it, directly or through other absent devices, to a link whose far end cannot be seen.
    fn split_hidden(&self, entries: Vec<Entry<'p>>) -> (Vec<Entry<'p>>, Vec<Entry<'p>>) {
        let ports = |entry: Entry<'p>| [0, 1].map(|side| self.ports_at(entry, side)).concat();
        let has_hidden_end = |&entry: &Entry<'p>| ports(entry).into_iter().any(has_unknown_peer);
        let is_down = |entry: Entry<'p>| {
            let mut ends = [0, 1].into_iter().filter_map(|side| self.port_at(entry, side));
            ends.any(|port| !has_unknown_peer(port) && port.node().is_switch())
        };
        let absent =
            |entry: &Entry<'p>| entry.devices.into_iter().filter(|&device| self.is_absent(device));
        let (mut hidden, mut missing) = (Vec::new(), Vec::new());
        for group in grouping::groups(entries, absent) {
            let may_be_there = group.iter().any(has_hidden_end);
            for entry in group {
                match may_be_there && !is_down(entry) {
                    true => hidden.push(entry),
                    false => missing.push(entry),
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
        self.devices.undecided.is_empty()
            && self.devices.all.iter().all(|own| own.nodes.is_empty() && own.namesakes.is_none())
    }

    /// The devices and unnamed nodes that fit each other in more than one way.
    pub(crate) fn ties(&self) -> &[Tie] {
        &self.devices.identified.ties
    }

    /// Each name that fits too many nodes, with their number.
    pub(crate) fn ambiguous(&self) -> impl Iterator<Item = (&'p Socket, usize)> {
        self.devices.all.iter().filter_map(|device| Some((device.socket, device.namesakes?)))
    }

    /// Each device that is one node of the fabric, with that node.
    pub(crate) fn found(&self) -> impl Iterator<Item = (&'p Socket, Node<'a>)> {
        self.devices.all.iter().filter_map(|device| match *device.nodes {
            [id] => Some((device.socket, self.fabric.node(id)?)),
            _ => None,
        })
    }

    /// The nodes that the plan names.
    pub(crate) fn planned_nodes(&self) -> HashSet<NodeId> {
        self.devices.all.iter().flat_map(|device| &device.nodes).copied().collect()
    }

    /// The cables that the plan does not have in any form.
    pub(crate) fn extra(&self) -> Vec<(Port<'a>, Port<'a>)> {
        let is_sure = |port: Port<'_>| !self.unsure.contains(&port.node().id());
        let spare = cables(self.fabric).filter(|&(a, _)| self.is_spare(a));
        spare.filter(|&(a, b)| is_sure(a) && is_sure(b)).collect()
    }

    /// The nodes that one end of an entry may be on, and the number of its port.
    pub(crate) fn candidates(&self, entry: Entry<'_>, side: usize) -> (Vec<Node<'a>>, Option<u8>) {
        (self.devices.nodes(entry.devices[side]).collect(), entry.ports[side])
    }
}
