//! Identifies unnamed adapters. Each belongs to the host that the plan has at its switch port.

use std::collections::{BTreeMap, BTreeSet};

use super::{Matcher, Wire, number_on};
use crate::analysis::grouping::counts;
use crate::analysis::shape::{MAX_ADAPTERS, host_key};
use crate::subnet::fabric::{NodeId, Port};
use crate::subnet::names::Parts;

/// A plan may number a host's adapters as if they were its ports. A port number above this must be
/// a switch's.
const MAX_HOST_PORT: u8 = 16;

impl<'p, 'a> Matcher<'_, 'p, 'a> {
    pub(super) fn match_adapters(&mut self) {
        let mut claims = BTreeMap::<NodeId, Vec<usize>>::new();
        for (device, wire) in self.open_wires() {
            for adapter in self.far_ports(wire).filter_map(|port| self.free_adapter_at(port)) {
                claims.entry(adapter).or_default().push(device);
            }
        }
        for (adapter, devices) in claims {
            let votes = counts(devices);
            let most = votes.values().copied().max();
            let best = votes.into_iter().filter(|&(_, votes)| Some(votes) == most);
            self.choose(&Vec::from_iter(best.map(|(device, _)| device)), &[adapter]);
        }
        self.match_misplaced();
    }

    /// Matches each leftover adapter on a switch with a host whose planned port on that switch is
    /// empty.
    fn match_misplaced(&mut self) {
        let mut lacking = BTreeMap::<NodeId, BTreeSet<usize>>::new();
        for (device, wire) in self.open_wires() {
            let port = self.far_ports(wire).next().filter(|port| port.peer().is_none());
            if let Some(port) = port {
                lacking.entry(port.node().id()).or_default().insert(device);
            }
        }
        for (switch, devices) in lacking {
            let ports = self.fabric.node(switch).into_iter().flat_map(|switch| switch.ports());
            let spare: BTreeSet<_> = ports.filter_map(|port| self.free_adapter_at(port)).collect();
            self.choose(&Vec::from_iter(devices), &Vec::from_iter(spare));
        }
    }

    /// Assigns the adapter if there is exactly one device and one adapter, and records a tie
    /// otherwise. A plan may call one adapter both `gpu01` and `gpu01 mlx5_0`, which is not a tie.
    fn choose(&mut self, devices: &[usize], adapters: &[NodeId]) {
        let parts = |device: usize| Parts::of(&self.devices.all[device].socket.name);
        let hosts = counts(devices.iter().map(|&device| parts(device).host.map(host_key)));
        let mut exact = devices.to_vec();
        exact.retain(|&device| parts(device).adapter.is_some());
        let devices = if hosts.len() == 1 && exact.len() == 1 { &exact } else { devices };
        match (devices, adapters) {
            (&[device], &[adapter]) => self.assign(device, adapter),
            _ => {
                for &device in devices {
                    self.tied.extend(adapters.iter().map(|&adapter| (device, adapter)));
                }
            }
        }
    }

    fn free_adapter_at(&self, port: Port<'_>) -> Option<NodeId> {
        let node = port.peer()?.node();
        (!node.is_switch() && self.free.contains(&node.id())).then(|| node.id())
    }

    /// For the hosts that have fewer links than planned, their cables that lead to a known switch
    /// port.
    fn open_wires(&self) -> Vec<(usize, Wire<'p>)> {
        let is_placed = |wire: &Wire<'_>| {
            let mut far = self.devices.nodes(wire.far_device);
            far.next().is_some_and(|far| far.is_switch() && number_on(wire.far, far).is_some())
        };
        let hosts = (0..self.wires.len()).filter(|&device| self.lacks_adapters(device));
        let wires =
            hosts.flat_map(|device| self.wires[device].iter().map(move |&own| (device, own)));
        wires.filter(|(_, wire)| is_placed(wire)).collect()
    }

    fn lacks_adapters(&self, index: usize) -> bool {
        let (device, wires) = (&self.devices.all[index], &self.wires[index]);
        let ports = self.devices.nodes(index).flat_map(|node| node.ports());
        let is_whole_host = Parts::of(&device.socket.name).adapter.is_none()
            && self.devices.nodes(index).all(|node| !node.is_switch());
        let has_room = device.nodes.is_empty()
            || (is_whole_host && ports.filter(|port| port.peer().is_some()).count() < wires.len());
        has_room
            && device.socket.guid.is_none()
            && device.socket.is_switch != Some(true)
            && device.namesakes.is_none()
            && !device.is_undecided
            && wires.len() <= MAX_ADAPTERS
            && wires.iter().all(|wire| wire.near.port <= Some(MAX_HOST_PORT))
    }
}
