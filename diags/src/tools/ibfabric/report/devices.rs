//! The devices that the page can show: the nodes that were seen, and those reported as missing.

use std::collections::{BTreeMap, HashMap};

use ib_mad::fabric::{Node, Port};
use ib_mad::health::{Absent, Blame, Diagnosis, Endpoint, Finding, Place};
use ib_mad::names::NameMap;
use ib_mad::shape::{Role, Shape};
use ib_mad::snapshot::Snapshot;
use ib_mad::{Guid, Lid};

use crate::tools::ibfabric::examine::Examined;

/// The index of a [`Device`]. For a node that was seen, it equals the node's index in the fabric.
pub(super) type DeviceId = usize;
/// A device, or one of its ports.
pub(super) type End = (DeviceId, Option<u8>);

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Seen(Node<'a>),
    /// Known from a plan or an earlier snapshot.
    Absent,
    /// A device that does not answer and that no plan or earlier snapshot identifies.
    Unidentified,
}

pub(super) struct Device<'a> {
    pub(super) source: Source<'a>,
    pub(super) name: String,
    /// The text on its tile, such as `core` for the managed switch `MF0;core:MQM8700/U1`.
    pub(super) label: String,
    /// The key that identifies the device in the page's URL.
    pub(super) key: String,
    pub(super) tier: Option<usize>,
    pub(super) host: Option<String>,
    /// The expected peer of each port on which no link was found.
    pub(super) expected: BTreeMap<u8, End>,
    /// The port GUIDs and LIDs that it had, if it is absent.
    pub(super) last_addresses: &'a [(Guid, Option<Lid>)],
}

pub(super) struct Devices<'a> {
    pub(super) snapshot: &'a Snapshot,
    pub(super) diagnosis: &'a Diagnosis,
    pub(super) shape: Shape<'a>,
    pub(super) list: Vec<Device<'a>>,
    /// The absent devices by name. Several may share a name.
    absent: HashMap<&'a str, Vec<(&'a Endpoint, DeviceId)>>,
    /// The unidentified devices, by the number of their finding.
    unidentified: HashMap<usize, DeviceId>,
}

impl<'a> Devices<'a> {
    pub(super) fn new(examined: &'a Examined, names: &NameMap) -> Self {
        let (snapshot, diagnosis) = (&examined.snapshot, &examined.diagnosis);
        let shape = Shape::with_names(&snapshot.fabric, names);
        let list = snapshot.fabric.nodes().map(|node| Device::seen(node, &shape, names)).collect();
        let mut devices = Self {
            snapshot,
            diagnosis,
            shape,
            list,
            absent: HashMap::new(),
            unidentified: HashMap::new(),
        };
        for absent in &diagnosis.absent {
            let entry = (&absent.device, devices.list.len());
            devices.absent.entry(&absent.device.name).or_default().push(entry);
            devices.list.push(Device::absent(absent));
        }
        let cables = diagnosis.absent.iter().flat_map(|absent| &absent.cables);
        for place in cables.chain(devices.findings().flat_map(|finding| &finding.places)) {
            devices.expect(place);
        }
        for (number, finding) in diagnosis.findings.iter().enumerate() {
            devices.add_unidentified(number, finding);
        }
        devices.make_keys_unique();
        devices
    }

    /// The findings, then the known ones, then the hints. The page numbers them in this order.
    pub(super) fn findings(&self) -> impl Iterator<Item = &'a Finding> + use<'a> {
        let diagnosis = self.diagnosis;
        diagnosis.findings.iter().chain(&diagnosis.known).chain(&diagnosis.hints)
    }

    pub(super) fn end(&self, end: &Endpoint) -> Option<End> {
        let absent = || {
            let namesakes = self.absent.get(end.name.as_str())?;
            Some(namesakes.iter().find(|(device, _)| device.is_device(end))?.1)
        };
        Some((end.node.map(|node| node.index()).or_else(absent)?, end.port))
    }

    /// The devices that the finding with this number blames.
    pub(super) fn blamed(&self, number: usize, finding: &Finding) -> Vec<DeviceId> {
        match &finding.blame {
            Blame::Devices(ends) => ends.iter().filter_map(|end| Some(self.end(end)?.0)).collect(),
            Blame::Unidentified => Vec::from_iter(self.unidentified.get(&number).copied()),
            _ => Vec::new(),
        }
    }

    pub(super) fn port(&self, (device, number): End) -> Option<Port<'a>> {
        self.list[device].node()?.port(number?)
    }

    /// The actual or expected peers of a device, with an entry for each cable.
    pub(super) fn neighbours(&self, device: DeviceId) -> impl Iterator<Item = DeviceId> {
        let device = &self.list[device];
        let ports = device.node().into_iter().flat_map(|node| node.ports());
        let peers = ports.filter_map(|port| Some(port.peer()?.node().id().index()));
        peers.chain(device.expected.values().map(|&(peer, _)| peer))
    }

    pub(super) fn is_built_in(&self, device: DeviceId) -> bool {
        self.list[device].node().is_some_and(|node| self.shape.role(node) == Role::BuiltIn)
    }

    fn expect(&mut self, place: &Place) {
        let ends: Vec<_> = place.ends().filter_map(|end| self.end(end)).collect();
        if let [one, other] = ends[..] {
            self.expect_at(one, other);
            self.expect_at(other, one);
        }
    }

    fn expect_at(&mut self, near: End, far: End) {
        let has_link = self.port(near).is_some_and(|port| port.peer().is_some());
        if let Some(number) = near.1.filter(|_| !has_link) {
            self.list[near.0].expected.entry(number).or_insert(far);
        }
    }

    /// Adds a device for an unidentified peer that is silent on links from several nodes. If all
    /// the silent links are at one node, they are marked on that node instead.
    fn add_unidentified(&mut self, number: usize, finding: &Finding) {
        let ends = || finding.places.iter().map(|place| &place.end);
        let first = ends().next().map(|end| end.node);
        if finding.blame != Blame::Unidentified || ends().all(|end| Some(end.node) == first) {
            return;
        }
        let device = self.list.len();
        self.unidentified.insert(number, device);
        let name = "unknown device".to_owned();
        self.list.push(Device::named(Source::Unidentified, name, String::new()));
        for end in ends().filter_map(|end| self.end(end)).collect::<Vec<_>>() {
            self.expect_at(end, (device, None));
        }
    }

    fn make_keys_unique(&mut self) {
        let mut uses = HashMap::<String, usize>::new();
        for device in &mut self.list {
            let count = uses.entry(device.key.clone()).or_default();
            *count += 1;
            if *count > 1 || device.key.is_empty() {
                device.key += &format!("~{count}");
            }
        }
    }
}

impl<'a> Device<'a> {
    fn named(source: Source<'a>, name: String, key: String) -> Self {
        let (label, expected) = (name.trim().to_owned(), BTreeMap::new());
        Self { source, name, label, key, tier: None, host: None, expected, last_addresses: &[] }
    }

    fn seen(node: Node<'a>, shape: &Shape<'_>, names: &NameMap) -> Self {
        let guid = node.guid().to_string();
        let mut device = Self::named(Source::Seen(node), names.label(node).into(), guid.clone());
        device.label = shape.label(node).to_string();
        device.tier = shape.tier(node);
        device.host = shape.host(node).map(|host| host.name().map_or(guid, Into::into));
        device
    }

    fn absent(absent: &'a Absent) -> Self {
        let key = absent.device.guid.map(|guid| guid.to_string()).unwrap_or_default();
        let mut device = Self::named(Source::Absent, absent.device.name.clone(), key);
        device.label = absent.device.label.to_string();
        device.last_addresses = &absent.addresses;
        (device.tier, device.host) = (absent.tier, absent.device.host.as_deref().map(Into::into));
        device
    }

    pub(super) fn node(&self) -> Option<Node<'a>> {
        match self.source {
            Source::Seen(node) => Some(node),
            _ => None,
        }
    }
}
