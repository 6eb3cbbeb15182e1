//! Finding a plan's devices among the nodes that still have their factory names, by what each is
//! cabled to. Switches are matched first, since an adapter is known only by its switch's port.

mod adapters;
mod switches;

use std::collections::{BTreeSet, HashSet};

use ib_umad::Guid;

use super::devices::Devices;
use super::{Plan, Socket};
use crate::analysis::grouping::groups;
use crate::analysis::shape::{Shape, is_built_in};
use crate::subnet::fabric::{Fabric, Node, NodeId, Port};
use crate::subnet::names::{NameMap, Parts, is_factory_description};

/// What a [`Plan`] says about the nodes that have no names of their own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Identified {
    /// The plan's name for each node that its cables identify, by node GUID.
    pub names: Vec<(Guid, String)>,
    /// The matches that were not made, because another match was equally good.
    pub ties: Vec<Tie>,
    /// The nodes that still have no name.
    pub unnamed: Vec<Guid>,
}

/// Devices of a plan and unnamed nodes that fit each other equally well in more than one way.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tie {
    /// The names in the plan.
    pub devices: Vec<String>,
    /// The node GUIDs.
    pub nodes: Vec<Guid>,
}

impl Identified {
    /// A name map with these names added.
    pub fn added_to(&self, map: &NameMap) -> NameMap {
        map.iter().map(|(guid, name)| (guid, name.into())).chain(self.names.clone()).collect()
    }
}

impl Plan {
    /// Identifies the nodes that have factory names, and none in the map, by their cabling.
    pub fn identify(&self, fabric: &Fabric, names: &NameMap) -> Identified {
        self.identify_in(&Shape::with_names(fabric, names))
    }

    pub(crate) fn identify_in(&self, shape: &Shape<'_>) -> Identified {
        match shape.fabric.nodes().any(|node| is_unnamed(shape, node)) {
            true => Devices::new(self, shape).identified,
            false => Identified::default(),
        }
    }
}

/// A cable of the plan, as one of its devices sees it.
#[derive(Clone, Copy)]
struct Wire<'p> {
    near: &'p Socket,
    far: &'p Socket,
    far_device: usize,
}

struct Matcher<'m, 'p, 'a> {
    fabric: &'a Fabric,
    devices: &'m mut Devices<'p, 'a>,
    /// The cables of each device, each listed once.
    wires: Vec<Vec<Wire<'p>>>,
    /// The unnamed nodes that are not yet matched with a device.
    free: BTreeSet<NodeId>,
    /// Each device with a node that it was given.
    matched: Vec<(usize, NodeId)>,
    /// The pairs of a device and a node that were tied, and so were not matched.
    tied: Vec<(usize, NodeId)>,
}

/// Matches the plan's devices with the unnamed nodes, by their cabling.
pub(super) fn identify<'p, 'a>(plan: &'p Plan, shape: &Shape<'a>, devices: &mut Devices<'p, 'a>) {
    let unnamed = shape.fabric.nodes().filter(|&node| is_unnamed(shape, node));
    let mut free: BTreeSet<_> = unnamed.map(|node| node.id()).collect();
    for device in &devices.all {
        let namesakes = device.namesakes.map(|_| devices.named(&device.socket.name));
        for node in device.nodes.iter().chain(namesakes.iter().flatten()) {
            free.remove(node);
        }
    }
    if free.is_empty() {
        return;
    }
    let (wires, matched, tied) = (wires(plan, devices), Vec::new(), Vec::new());
    let mut matcher = Matcher { fabric: shape.fabric, devices, wires, free, matched, tied };
    matcher.match_switches(shape);
    matcher.match_adapters();
    matcher.devices.identified = matcher.result();
}

/// Whether a node has only a factory name. An adapter also counts as unnamed if several machines
/// share its host name, as when all were booted from one image.
fn is_unnamed(shape: &Shape<'_>, node: Node<'_>) -> bool {
    let Some(description) = node.description().map(|description| description.text()) else {
        return false;
    };
    let shares_host_name = shape.host(node).is_some_and(|host| host.name().is_none())
        && Parts::of(&description).adapter.is_some();
    (is_factory_description(&description) || shares_host_name)
        && shape.names().get(node.guid()).is_none()
        && !is_built_in(node)
        && !node.shares_guid()
}

fn wires<'p>(plan: &'p Plan, devices: &Devices<'p, '_>) -> Vec<Vec<Wire<'p>>> {
    let (mut wires, mut seen) = (vec![Vec::new(); devices.all.len()], HashSet::new());
    for [a, b] in plan.cables.iter().map(|cable| &cable.ends) {
        for (near, far) in [(a, b), (b, a)] {
            let (device, far_device) = (devices.of(near), devices.of(far));
            if seen.insert((device, near.port, &near.label, far_device, far.port, &far.label)) {
                wires[device].push(Wire { near, far, far_device });
            }
        }
    }
    wires
}

impl<'a> Matcher<'_, '_, 'a> {
    /// Whether a device still needs a node. A device that the plan gives by GUID is never matched
    /// by cabling.
    fn is_sought(&self, device: usize) -> bool {
        let device = &self.devices.all[device];
        device.nodes.is_empty() && device.namesakes.is_none() && device.socket.guid.is_none()
    }

    /// The ports of the fabric that a wire's far end may be.
    fn far_ports(&self, wire: Wire<'_>) -> impl Iterator<Item = Port<'a>> {
        self.devices.nodes(wire.far_device).flat_map(move |node| ports_for(wire.far, node))
    }

    fn assign(&mut self, device: usize, node: NodeId) {
        let nodes = &mut self.devices.all[device].nodes;
        nodes.insert(nodes.partition_point(|&own| own < node), node);
        self.free.remove(&node);
        self.matched.push((device, node));
    }

    /// The name to give a matched node, chosen so that the plan's name finds both it and the
    /// device's other nodes.
    fn name(&self, device: usize, node: Node<'_>, matched: &HashSet<NodeId>) -> String {
        let (device, description) = (&self.devices.all[device], node.to_string());
        let (name, Parts { model, chip, .. }) = (&device.socket.name, Parts::of(&description));
        let is_plain = Parts::of(name).adapter.is_none() && Parts::of(name).model.is_none();
        let is_named = |id: &NodeId| !matched.contains(id);
        match (model, chip) {
            (Some(model), Some(chip)) if device.has_planes && is_plain => {
                format!("MF0;{name}:{model}/U{chip}")
            }
            // Add an adapter name. Otherwise the bare host name would match only this node, and no
            // longer the host's named adapters.
            _ if is_plain && device.nodes.len() > 1 && device.nodes.iter().any(is_named) => {
                format!("{name} HCA-{:x}", node.guid().0)
            }
            _ => name.clone(),
        }
    }

    fn result(&self) -> Identified {
        let node = |id: NodeId| self.fabric.node(id);
        let matched = self.matched.iter().map(|&(_, id)| id).collect();
        let names = self.matched.iter().filter_map(|&(device, id)| {
            node(id).map(|node| (node.guid(), self.name(device, node, &matched)))
        });
        let ties = groups(self.tied.clone(), |&(device, id)| [Ok(device), Err(id)]);
        let ties = ties.into_iter().map(|pairs| {
            let (devices, nodes): (BTreeSet<_>, BTreeSet<_>) = pairs.into_iter().unzip();
            let name = |device: usize| self.devices.all[device].socket.name.clone();
            Tie {
                devices: devices.into_iter().map(name).collect(),
                nodes: nodes.into_iter().filter_map(|id| Some(node(id)?.guid())).collect(),
            }
        });
        Identified {
            names: names.collect(),
            ties: ties.collect(),
            unnamed: self.free.iter().filter_map(|&id| Some(node(id)?.guid())).collect(),
        }
    }
}

/// The port number that a socket means on a node, or `None` for any port. A plan may number a
/// host's adapters as if they were its ports.
fn number_on(socket: &Socket, node: Node<'_>) -> Option<u8> {
    let number = super::label::port_on(socket, node).or(socket.port);
    number.filter(|&number| node.is_switch() || node.info().has_port(number))
}

fn ports_for<'a>(socket: &Socket, node: Node<'a>) -> impl Iterator<Item = Port<'a>> + use<'a> {
    let numbers = number_on(socket, node).map_or(1..=node.info().num_ports(), |own| own..=own);
    numbers.filter_map(move |number| node.port(number))
}
