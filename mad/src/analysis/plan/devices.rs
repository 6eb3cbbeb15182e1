//! Matches the devices of a plan with the nodes of a fabric.

use std::collections::{HashMap, HashSet};

use ib_umad::Guid;

use super::{Identified, Label, Plan, Socket, cabling, label};
use crate::analysis::grouping::counts;
use crate::analysis::shape::{MAX_ADAPTERS, Shape, are_planes_of_one_switch};
use crate::subnet::fabric::{Fabric, Node, NodeId};
use crate::subnet::names::{Index, Rule, fold};

pub(super) struct Device<'p> {
    /// The first mention of the device in the plan.
    pub(super) socket: &'p Socket,
    /// The nodes that match it, sorted. This is empty if it is not in the fabric, or is ambiguous.
    pub(super) nodes: Vec<NodeId>,
    /// If its name is ambiguous, the number of nodes that have the name. It is ambiguous if it
    /// matches several switches, or more nodes than a host can have.
    pub(super) namesakes: Option<usize>,
    /// Whether its nodes are the chips of one switch, each with one plane of every port.
    pub(super) has_planes: bool,
    /// Whether its cables fit an unnamed switch, but another match is as good.
    pub(super) is_undecided: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Key {
    Guid(Guid),
    /// A name, with the blade and chip if the device is part of a director.
    Name(String, Option<(u8, u8)>),
}

impl Key {
    pub(super) fn of(socket: &Socket) -> Self {
        socket.guid.map_or_else(|| Self::Name(fold(&socket.name), socket.chip()), Self::Guid)
    }
}

pub(super) struct Devices<'p, 'a> {
    pub(super) all: Vec<Device<'p>>,
    pub(super) identified: Identified,
    /// The unnamed switches that the undecided devices may be.
    pub(super) undecided: Vec<NodeId>,
    indices: HashMap<Key, usize>,
    fabric: &'a Fabric,
    by_guid: HashMap<Guid, Vec<NodeId>>,
    by_name: Index<NodeId>,
}

impl<'p, 'a> Devices<'p, 'a> {
    pub(super) fn new(plan: &'p Plan, shape: &Shape<'a>) -> Self {
        let mut devices = Self {
            all: Vec::new(),
            identified: Identified::default(),
            undecided: Vec::new(),
            indices: HashMap::new(),
            fabric: shape.fabric,
            by_guid: by_guid(shape.fabric),
            by_name: Index::of_nodes(shape.fabric, shape.names()),
        };
        for socket in plan.cables.iter().flat_map(|cable| &cable.ends).chain(&plan.peerless) {
            let next = devices.all.len();
            if *devices.indices.entry(Key::of(socket)).or_insert(next) == next {
                devices.all.push(devices.find(socket));
            }
        }
        devices.find_replacements();
        cabling::identify(plan, shape, &mut devices);
        devices
    }

    /// The index of the device of one of the plan's sockets.
    pub(super) fn of(&self, socket: &Socket) -> usize {
        self.indices[&Key::of(socket)]
    }

    pub(super) fn nodes(&self, device: usize) -> impl Iterator<Item = Node<'a>> + Clone {
        self.all[device].nodes.iter().filter_map(|&id| self.fabric.node(id))
    }

    /// The nodes that a name or a GUID in hex means.
    pub(super) fn named(&self, name: &str) -> Vec<NodeId> {
        let guid = name.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        match guid.and_then(|guid| self.by_guid.get(&Guid(guid))) {
            Some(nodes) => nodes.clone(),
            None => {
                self.by_name.resolve(name).iter().flat_map(|found| found.iter().copied()).collect()
            }
        }
    }

    fn find(&self, socket: &'p Socket) -> Device<'p> {
        let mut nodes = match socket.guid {
            Some(guid) => self.by_guid.get(&guid).cloned().unwrap_or_default(),
            None => self.named(&socket.name),
        };
        let chip_of = |&id: &NodeId| label::chip_of(self.fabric.node(id)?);
        if socket.chip().is_some()
            && socket.guid.is_none()
            && nodes.iter().any(|id| chip_of(id).is_some())
        {
            nodes.retain(|id| chip_of(id) == socket.chip());
        }
        let is_switch = |&id: &NodeId| self.fabric.node(id).is_some_and(|node| node.is_switch());
        let has_planes = are_planes_of_one_switch(&Vec::from_iter(
            nodes.iter().filter_map(|&id| self.fabric.node(id)),
        ));
        let is_ambiguous = nodes.len() > MAX_ADAPTERS
            || (nodes.len() > 1
                && !has_planes
                && socket.guid.is_none()
                && nodes.iter().any(is_switch));
        let namesakes = is_ambiguous.then(|| std::mem::take(&mut nodes).len());
        Device { socket, nodes, namesakes, has_planes, is_undecided: false }
    }

    /// Matches a device whose GUID is gone with a new node of the same name. Replacing an adapter
    /// or a switch is not a cabling fault.
    fn find_replacements(&mut self) {
        let taken: HashSet<NodeId> =
            self.all.iter().flat_map(|device| device.nodes.clone()).collect();
        let mentions = counts(self.all.iter().map(|device| &device.socket.name));
        for device in &mut self.all {
            let name = &device.socket.name;
            if device.socket.guid.is_some()
                && device.nodes.is_empty()
                && device.namesakes.is_none()
                && mentions[name] == 1
                && let Ok(found) = self.by_name.resolve(name)
                && found.rule() != Rule::Host
                && found.iter().len() == 1
            {
                device.nodes.extend(found.iter().filter(|node| !taken.contains(node)));
            }
        }
    }

    /// The number of a socket's port, or `None` for any port. The error says why its label cannot
    /// be resolved.
    pub(super) fn port(&self, socket: &Socket) -> Result<Option<u8>, String> {
        let mut nodes = self.nodes(self.of(socket));
        let (Some(label), Some(node)) = (&socket.label, nodes.next()) else {
            return Ok(socket.port);
        };
        let is_only = nodes.next().is_none();
        let port = match label {
            Label::Chip { .. } => (label::chip_of(node) == socket.chip()).then_some(socket.port),
            Label::Cage(_) | Label::Sw { .. } => label::port_on(socket, node).map(Some),
            Label::Interface(_) => {
                (is_only && !node.is_switch() && node.ports().count() == 1).then_some(socket.port)
            }
        };
        port.ok_or_else(|| {
            format!(
                "\"{label:.40}\" does not settle which port of {:.80} is meant; give its number as \
                 iblinkinfo shows it, or a host's adapter as in its description",
                socket.name
            )
        })
    }
}

/// Indexes the nodes by node GUID and by port GUID. A node GUID takes precedence.
fn by_guid(fabric: &Fabric) -> HashMap<Guid, Vec<NodeId>> {
    let (mut ports, mut nodes) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for node in fabric.nodes() {
        nodes.entry(node.guid()).or_default().push(node.id());
        for port in node.end_ports() {
            let owners = ports.entry(port.guid()).or_default();
            owners.extend(Some(node.id()).filter(|id| owners.last() != Some(id)));
        }
    }
    ports.extend(nodes);
    ports
}
