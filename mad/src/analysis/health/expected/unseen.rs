//! The expected devices that are not in the fabric: which are switches, which hosts they are in,
//! and which are cabled to each other.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::Expected;
use crate::analysis::grouping::{counts, groups};
use crate::analysis::health::evidence::Evidence;
use crate::analysis::health::place::EndKey;
use crate::analysis::health::{Endpoint, Source};
use crate::analysis::plan::Socket;
use crate::analysis::shape::{Identity, host_key};
use crate::subnet::fabric::{NodeId, PortId};
use crate::subnet::names::{Parts, stem};

/// A device with more cables than this is assumed to be a switch.
const MAX_HOST_CABLES: usize = 16;

#[derive(Debug)]
pub(crate) struct Unseen {
    pub(crate) is_switch: bool,
    /// Whether hosts are cabled to it.
    pub(crate) has_hosts: bool,
    /// Whether it is a switch, or is in a host that has lost all of its several cables.
    pub(crate) is_gone: bool,
    /// Identifies its group of connected unseen switches.
    pub(crate) part: usize,
}

/// A port of a node, or of the unseen device with this index.
type AnyPort = (Result<NodeId, usize>, u8);

/// Merges the devices and cables of several records.
#[derive(Default)]
pub(super) struct MergedRecords {
    /// Each device, as the most trusted record describes it.
    devices: Vec<(Endpoint, Socket)>,
    indices: HashMap<EndKey, usize>,
    /// For each port that has a cable in a record: the record, and the unseen device beyond it.
    taken: HashMap<AnyPort, (Source, Option<usize>)>,
    moved: HashSet<PortId>,
}

impl MergedRecords {
    /// Reserves the ports of a moved cable. Returns false if a more trusted record has already
    /// reported the move.
    pub(super) fn claim(
        &mut self,
        ends: impl Iterator<Item = PortId>,
        vacated: Option<PortId>,
    ) -> bool {
        let is_new = ends.filter(|&end| self.moved.insert(end)).count() > 0;
        self.taken.extend(vacated.map(|port| ((Ok(port.node), port.number), (Source::Plan, None))));
        is_new
    }

    /// Reserves the ports of a cable and returns its ends, or `None` if a more trusted record has
    /// one of the ports. An end comes with its socket if its device is not in the fabric.
    pub(super) fn add_cable(
        &mut self,
        ends: [(Endpoint, Option<&Socket>); 2],
        source: Source,
    ) -> Option<[Endpoint; 2]> {
        let port = |roster: &Self, end: &Endpoint| {
            let unseen = || roster.indices.get(&end.device().key()).copied().map(Err);
            Some((end.node.map(Ok).or_else(unseen)?, end.port?))
        };
        for (near, (far, socket)) in [(&ends[0].0, &ends[1]), (&ends[1].0, &ends[0])] {
            if let Some(&(_, beyond)) =
                port(self, near).and_then(|at| self.taken.get(&at)).filter(|own| own.0 < source)
            {
                if let Some(index) = beyond.filter(|_| socket.is_some()) {
                    self.indices.entry(far.device().key()).or_insert(index);
                    let (device, known) = &mut self.devices[index];
                    device.guid = device.guid.or(far.guid);
                    known.is_switch =
                        known.is_switch.or(socket.and_then(|socket| socket.is_switch));
                }
                return None;
            }
        }
        let ends = ends.map(|(end, socket)| {
            let unseen = socket.map(|socket| {
                *self.indices.entry(end.device().key()).or_insert_with(|| {
                    self.devices.push((end.device(), socket.clone()));
                    self.devices.len() - 1
                })
            });
            Endpoint { unseen, ..end }
        });
        for (near, far) in [(&ends[0], &ends[1]), (&ends[1], &ends[0])] {
            self.taken.extend(port(self, near).map(|at| (at, (source, far.unseen))));
        }
        Some(ends)
    }

    /// Fills in the names, hosts and groups of the unseen ends of the lost cables. `known_hosts`
    /// are further hosts that should be in the fabric.
    pub(super) fn finish(
        mut self,
        evidence: &Evidence<'_>,
        expected: &mut Expected,
        known_hosts: BTreeSet<Arc<str>>,
    ) {
        if self.devices.is_empty() && known_hosts.is_empty() {
            return;
        }
        let seen = evidence.fabric.nodes().filter_map(|node| evidence.host(node));
        let seen: HashMap<_, _> = seen.map(|host| (host_key(host), host.clone())).collect();
        let (is_switch, mut hosts) = (self.switches(evidence, expected), seen.clone());
        let names = self.devices.iter().map(|(device, _)| (device.name.as_str(), device.guid));
        let labels = evidence.shape.labels_with(&Vec::from_iter(names));
        let labels = labels.into_iter().skip(evidence.fabric.nodes().len());
        for (((device, socket), label), &is_switch) in
            self.devices.iter_mut().zip(labels).zip(&is_switch)
        {
            // Parse a name from the plan like a name from the name map, not like a node
            // description.
            let own = Some(device.name.as_str())
                .filter(|&name| name != socket.name || socket.guid.is_none());
            let name = Identity::of(own, &socket.name).map(Identity::short_name);
            let name = name.or(device.guid.map(|guid| guid.to_string())).filter(|_| !is_switch);
            device.host =
                name.map(|name| hosts.entry(host_key(&name)).or_insert(name.into()).clone());
            device.label = label;
        }
        for place in expected.lost.iter_mut().map(|lost| &mut lost.place) {
            for end in std::iter::once(&mut place.end).chain(&mut place.peer) {
                if let Some((device, _)) = end.unseen.map(|index| &self.devices[index]) {
                    *end = Endpoint { port: end.port, unseen: end.unseen, ..device.clone() };
                }
            }
        }
        expected.vanished_hosts =
            known_hosts.into_iter().filter(|host| !hosts.contains_key(&host_key(host))).collect();

        let ends = || expected.lost.iter().flat_map(|lost| lost.place.ends());
        let cables =
            counts(ends().filter(|end| end.unseen.is_some()).filter_map(|end| end.host.as_ref()));
        let is_off = |host: &Arc<str>| cables[host] > 1 && !seen.contains_key(&host_key(host));
        let unseen = self.devices.iter().zip(&is_switch).enumerate().map(
            |(part, ((device, _), &is_switch))| {
                let is_gone = is_switch || device.host.as_ref().is_some_and(is_off);
                Unseen { is_switch, has_hosts: false, is_gone, part }
            },
        );
        expected.unseen = unseen.collect();
        expected.hosts_of_part = vec![Vec::new(); self.devices.len()];
        // If no switch is visible, the local host is cut off, so do not report all the other hosts
        // as affected.
        let sees_fabric = evidence.fabric.switches().next().is_some();
        let places = expected.lost.iter().map(|lost| &lost.place).collect();
        let switches = |ends: Vec<&Endpoint>| {
            Vec::from_iter(ends.iter().filter_map(|end| end.unseen).filter(|&at| is_switch[at]))
        };
        for group in groups(places, |place| switches(place.ends().collect())) {
            let part = switches(group[0].ends().collect()).first().copied();
            for (place, part) in group.into_iter().zip(part.into_iter().cycle()) {
                let hosts = place.ends().filter_map(|end| end.host.clone());
                for switch in switches(place.ends().collect()) {
                    expected.unseen[switch].part = part;
                    expected.unseen[switch].has_hosts |= hosts.clone().next().is_some();
                }
                expected.hosts_of_part[part].extend(hosts.filter(|_| sees_fabric));
            }
        }
    }

    /// For each device, whether it is a switch. A table of cables does not say, so guess from the
    /// device's name, or else from its cables.
    fn switches(&self, evidence: &Evidence<'_>, expected: &Expected) -> Vec<bool> {
        let mut by_stem = HashMap::<String, Option<bool>>::new();
        for node in evidence
            .fabric
            .nodes()
            .filter(|_| self.devices.iter().any(|own| own.1.is_switch.is_none()))
        {
            let (name, is_switch) = (evidence.shape.names().label(node), node.is_switch());
            let known = by_stem.entry(stem(Parts::of(&name).host.unwrap_or(&name)));
            known.or_insert(Some(is_switch)).take_if(|known| *known != is_switch);
        }
        let by_name = |end: &Endpoint| match (end.unseen, Parts::of(&end.name)) {
            (None, _) => Some(evidence.node(end).is_some_and(|node| node.is_switch())),
            (Some(index), parts) => self.devices[index].1.is_switch.or_else(|| match parts {
                Parts { adapter: Some(_), .. } => Some(false),
                Parts { model: Some(_), .. } => Some(true),
                _ => *by_stem.get(&stem(parts.host?))?,
            }),
        };
        let (mut is_switch, mut cables) =
            (vec![false; self.devices.len()], vec![0; self.devices.len()]);
        let pairs = expected
            .lost
            .iter()
            .filter_map(|lost| Some((&lost.place.end, lost.place.peer.as_ref()?)));
        for (near, far) in pairs.flat_map(|(a, b)| [(a, b), (b, a)]) {
            if let Some(index) = near.unseen {
                cables[index] += 1;
                let is_large =
                    near.port.map_or(0, usize::from).max(cables[index]) > MAX_HOST_CABLES;
                is_switch[index] |=
                    by_name(near).unwrap_or_else(|| is_large || by_name(far) == Some(false));
            }
        }
        is_switch
    }
}
