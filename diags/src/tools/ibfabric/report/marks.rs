//! The marks that findings put on the map. A tile is coloured only if its device is blamed. Faults
//! at its links and hosts appear as a count on the tile.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ib_mad::health::{Place, Severity};

use super::devices::{DeviceId, Devices, End};
use crate::tools::ibfabric::text::count;

#[derive(Clone, Default)]
pub(super) struct Mark {
    /// The worst finding that blames the device itself.
    pub(super) own: Option<Severity>,
    /// The worst finding at its links or its hosts.
    pub(super) worst: Option<Severity>,
    /// Its ports with a fault, by what they are, such as `uplink`.
    ports: BTreeMap<&'static str, BTreeSet<u8>>,
    /// The blamed hosts that are attached to this switch and have no tile of their own.
    hosts: BTreeSet<String>,
}

pub(super) struct Link {
    pub(super) severity: Severity,
    pub(super) is_missing: bool,
}

#[derive(Default)]
pub(super) struct Marks {
    tiles: HashMap<DeviceId, Mark>,
    /// The worst faulty link between each two tiles.
    pub(super) links: BTreeMap<(DeviceId, DeviceId), Link>,
}

/// The symbol that distinguishes severities without relying on colour.
pub(super) fn sign(severity: Severity) -> &'static str {
    if severity == Severity::Critical { "✖" } else { "▲" }
}

impl Mark {
    pub(super) fn count(&self) -> usize {
        self.hosts.len() + self.ports.values().map(BTreeSet::len).sum::<usize>()
    }

    /// Such as `1 faulty uplink`.
    pub(super) fn faults(&self) -> Vec<String> {
        let ports = self.ports.iter().map(|(what, ports)| (ports.len(), *what));
        let all = ports.chain([(self.hosts.len(), "host")]).filter(|&(number, _)| number > 0);
        all.map(|(number, what)| count(number, &format!("faulty {what}"))).collect()
    }
}

impl Marks {
    pub(super) fn new(devices: &Devices<'_>, is_drawn: &[bool]) -> Self {
        let mut marks = Self::default();
        // Findings are sorted worst first, so the first mark on a tile is the one to keep.
        for (number, finding) in devices.diagnosis.findings.iter().enumerate() {
            let blamed = devices.blamed(number, finding);
            for &device in &blamed {
                marks.blame(devices, is_drawn, device, finding.severity);
            }
            for place in finding.faulty_places().iter().filter(|_| blamed.is_empty()) {
                marks.add_place(devices, is_drawn, place, finding.severity);
            }
        }
        marks
    }

    pub(super) fn of(&self, tile: DeviceId) -> Mark {
        self.tiles.get(&tile).cloned().unwrap_or_default()
    }

    fn blame(
        &mut self,
        devices: &Devices<'_>,
        is_drawn: &[bool],
        id: DeviceId,
        severity: Severity,
    ) {
        if is_drawn[id] {
            self.tiles.entry(id).or_default().own.get_or_insert(severity);
            return;
        }
        let device = &devices.list[id];
        for leaf in devices.neighbours(id) {
            let mark = self.tiles.entry(leaf).or_default();
            mark.worst.get_or_insert(severity);
            mark.hosts.insert(device.host.as_ref().unwrap_or(&device.key).clone());
        }
    }

    fn add_place(
        &mut self,
        devices: &Devices<'_>,
        is_drawn: &[bool],
        place: &Place,
        severity: Severity,
    ) {
        let ends: Vec<_> = place.ends().filter_map(|end| devices.end(end)).collect();
        match ends[..] {
            [(device, None)] => self.blame(devices, is_drawn, device, severity),
            [only] => self.add_port(only, "port", severity),
            [one, other] => {
                self.add_port(one, link_kind(devices, one.0, other.0), severity);
                self.add_port(other, link_kind(devices, other.0, one.0), severity);
                if is_drawn[one.0] && is_drawn[other.0] {
                    let is_missing = devices.port(one).is_none_or(|port| port.peer().is_none());
                    let pair = (one.0.min(other.0), one.0.max(other.0));
                    self.links.entry(pair).or_insert(Link { severity, is_missing });
                }
            }
            _ => {}
        }
    }

    fn add_port(&mut self, (device, port): End, what: &'static str, severity: Severity) {
        let mark = self.tiles.entry(device).or_default();
        mark.worst.get_or_insert(severity);
        mark.ports.entry(what).or_default().insert(port.unwrap_or(0));
    }
}

fn link_kind(devices: &Devices<'_>, near: DeviceId, far: DeviceId) -> &'static str {
    let (near, far) = (&devices.list[near], &devices.list[far]);
    match near.tier {
        Some(_) if far.host.is_some() => "host link",
        Some(_) if far.tier > near.tier => "uplink",
        _ => "link",
    }
}
