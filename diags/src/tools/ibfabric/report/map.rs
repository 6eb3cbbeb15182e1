//! The map: a band of tiles for each tier, top tier first. The browser wraps them to its width, and
//! the script draws the links between them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use ib_mad::health::Severity;
use ib_mad::traffic::Traffic;
use maud::{Markup, html};

use super::devices::{DeviceId, Devices, Source};
use super::load;
use super::marks::{Marks, sign};
use crate::tools::ibfabric::text::{count, natural_order};

/// With more adapters and routers than this, they get no tiles; their faults show on their leaves.
const MAX_DRAWN_ADAPTERS: usize = 16;
/// In a larger band, only the tiles with a fault show their names.
const MAX_LABELLED: usize = 96;
/// With more pairs of neighbours than this, sound links are drawn only for the chosen device.
const MAX_SOUND_LINES: usize = 100;
/// With more pods than this, setting them apart is only clutter.
const MAX_PODS: usize = 32;
/// The tiers from the bottom. The last is for all that remain.
const TITLES: [&str; 4] = ["Leaves", "Spines", "Cores", "Further from any host"];

struct Band {
    title: &'static str,
    groups: BTreeMap<Group, Vec<DeviceId>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Absent,
    Rail(usize),
    Pod(usize),
    Rest,
}

/// The hosts and the uplinks of a switch.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    hosts: usize,
    uplinks: usize,
}

pub(super) struct Map {
    bands: Vec<Band>,
    /// Whether each device has a tile, indexed by [`DeviceId`].
    is_drawn: Vec<bool>,
    marks: Marks,
}

impl Map {
    pub(super) fn new(devices: &Devices<'_>) -> Self {
        let all = || devices.list.iter().enumerate();
        let mut ends: Vec<_> = all()
            .filter(|(id, device)| device.tier.is_none() && !devices.is_built_in(*id))
            .map(|(id, _)| id)
            .collect();
        let is_unidentified =
            |id: &mut DeviceId| matches!(devices.list[*id].source, Source::Unidentified);
        let mut bands = vec![("Not identified", ends.extract_if(.., is_unidentified).collect())];
        for (tier, title) in TITLES.into_iter().enumerate().rev() {
            let is_in = |own: usize| own.min(TITLES.len() - 1) == tier;
            let switches = all().filter(|(_, device)| device.tier.is_some_and(is_in));
            bands.push((title, switches.map(|(id, _)| id).collect()));
        }
        if ends.len() > MAX_DRAWN_ADAPTERS {
            let has_leaf = |id| devices.neighbours(id).any(|far| devices.list[far].tier.is_some());
            ends.retain(|&id| devices.list[id].node().is_some() && !has_leaf(id));
        }
        bands.push(("Adapters and routers", ends));
        bands.retain(|(_, tiles): &(_, Vec<_>)| !tiles.is_empty());

        let mut is_drawn = vec![false; devices.list.len()];
        bands.iter().flat_map(|(_, tiles)| tiles).for_each(|&id| is_drawn[id] = true);
        let bands = bands.into_iter().map(|(title, tiles)| Band::new(devices, title, tiles));
        Self { bands: bands.collect(), marks: Marks::new(devices, &is_drawn), is_drawn }
    }

    /// The device's own tile, or else the tiles of its neighbours.
    pub(super) fn tiles_of(&self, devices: &Devices<'_>, id: DeviceId) -> BTreeSet<DeviceId> {
        match self.is_drawn[id] {
            true => [id].into(),
            false => devices.neighbours(id).filter(|&far| self.is_drawn[far]).collect(),
        }
    }

    /// The pairs of tiles joined by a line while nothing is selected, with each line's CSS classes.
    pub(super) fn lines(&self, devices: &Devices<'_>) -> Vec<(DeviceId, DeviceId, String)> {
        let cables = devices.snapshot.fabric.cables();
        let pairs = cables.map(|(a, b)| [a, b].map(|end| end.node().id().index()));
        let pairs = pairs.filter(|pair| pair.iter().all(|&id| self.is_drawn[id]));
        let mut sound: BTreeSet<_> = pairs.map(|[a, b]| (a.min(b), a.max(b))).collect();
        if sound.len() > MAX_SOUND_LINES {
            sound.clear();
        }
        let faulty = self.marks.links.iter().map(|(&(a, b), link)| {
            let missing = if link.is_missing { " missing" } else { "" };
            (a, b, format!("{}{missing}", link.severity))
        });
        sound.into_iter().map(|(a, b)| (a, b, "sound".into())).chain(faulty).collect()
    }

    pub(super) fn html(&self, devices: &Devices<'_>, traffic: Option<&Traffic>) -> Markup {
        html! {
            section #map aria-label="Map of the fabric" {
                div #bands {
                    svg #under aria-hidden="true" {}
                    @for band in &self.bands { (self.band(devices, traffic, band)) }
                    svg #over aria-hidden="true" {}
                }
                p.legend {
                    span { span.key.critical { (sign(Severity::Critical)) } " critical device" }
                    span { span.key.warning { (sign(Severity::Warning)) } " device with a warning" }
                    span { span.faults.warning { (sign(Severity::Warning)) "2" } " faults at its links or hosts" }
                    span.screen { span.key.dashes {} " missing cable" }
                    span { "↑ uplinks" }
                    @if traffic.is_some() { span { span.key.bar {} " load of its busiest port" } }
                }
            }
        }
    }

    fn band(&self, devices: &Devices<'_>, traffic: Option<&Traffic>, band: &Band) -> Markup {
        let tiles = || band.groups.values().flatten();
        let seen = tiles().filter(|&&id| devices.list[id].node().is_some()).count();
        let absent = tiles().count() - seen;
        let longest = tiles().map(|&id| crate::text::width(&devices.list[id].label)).max();
        html! {
            div.band.dense[seen > MAX_LABELLED] style={ "--letters:" (longest.unwrap_or(0).min(24)) } {
                h3 {
                    (band.title)
                    @if seen > 0 { " (" (seen) @if absent > 0 { ", and " (absent) " not seen" } ")" }
                }
                div.groups {
                    @for (group, tiles) in &band.groups {
                        div.group.rail[matches!(group, Group::Rail(_))] {
                            @if let Group::Rail(rail) = group { h4 { "Rail " (rail) } }
                            div.tiles { @for &id in tiles { (self.tile(devices, traffic, id)) } }
                        }
                    }
                }
            }
        }
    }

    fn tile(&self, devices: &Devices<'_>, traffic: Option<&Traffic>, id: DeviceId) -> Markup {
        let (device, mark) = (&devices.list[id], self.marks.of(id));
        let counts = Counts::of(devices, id);
        let is_absent = device.node().is_none();
        let busiest = traffic.zip(device.node()).and_then(|(all, node)| load::busiest(all, node));

        let mut facts = Vec::from_iter(mark.own.map(|severity| severity.name().to_owned()));
        facts.extend(is_absent.then(|| "not seen".into()));
        facts.extend(counts.in_words().chain(mark.faults()));
        facts.extend(busiest.map(|share| format!("busiest port {}", share.percent())));
        let title = [device.label.clone()].into_iter().chain(facts).collect::<Vec<_>>().join(", ");
        let counts = counts.for_tile();
        let classes = ["tile"].into_iter().chain(mark.own.map(Severity::name));
        let classes = classes.chain(is_absent.then_some("absent"));
        let classes = classes.chain(mark.worst.map(|_| "marked"));
        html! {
            a class=(classes.collect::<Vec<_>>().join(" ")) href={ "#node=" (device.key) }
                data-id=(id) tabindex="-1" title=(title) aria-label=(title) {
                b { @if let Some(severity) = mark.own { (sign(severity)) " " } bdi { (device.label) } }
                @if !counts.is_empty() { small { (counts) } }
                @if let Some(severity) = mark.worst {
                    span class={ "faults " (severity) } { (sign(severity)) (mark.count()) }
                }
                @if let Some(share) = busiest {
                    i style=(format!("width:{:.0}%", share.at_least().min(1.0) * 100.0)) {}
                }
            }
        }
    }
}

impl Band {
    fn new(devices: &Devices<'_>, title: &'static str, mut tiles: Vec<DeviceId>) -> Self {
        tiles.sort_by_cached_key(|&id| natural_order(&devices.list[id].label));
        // Pods are numbered in the order of their first switches.
        let mut pods = BTreeMap::new();
        let mut group = |id: DeviceId| {
            let Some(node) = devices.list[id].node() else {
                return Group::Absent;
            };
            // A pod is two or more switches that are like each other.
            match (devices.shape.rail(node), devices.shape.like(node)) {
                (Some(rail), _) if node.is_switch() => Group::Rail(rail),
                (_, [first, _, ..]) => {
                    let next = pods.len();
                    Group::Pod(*pods.entry(first.id()).or_insert(next))
                }
                _ => Group::Rest,
            }
        };
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        tiles.iter().for_each(|&id| groups.entry(group(id)).or_default().push(id));
        let has_rails = groups.keys().any(|group| matches!(group, Group::Rail(_)));
        if !has_rails && !(2..=MAX_PODS).contains(&pods.len()) {
            groups = [(Group::Rest, tiles)].into();
        }
        Self { title, groups }
    }
}

impl Counts {
    pub(super) fn of(devices: &Devices<'_>, id: DeviceId) -> Self {
        let device = &devices.list[id];
        if device.tier.is_none() {
            return Self::default();
        }
        // A switch that was seen counts only hosts that were seen; an absent one counts all it had.
        let is_seen = |id: DeviceId| devices.list[id].node().is_some();
        let peers = devices.neighbours(id).filter(|&far| is_seen(far) || !is_seen(id));
        let hosts: HashSet<_> = peers.filter_map(|far| devices.list[far].host.as_ref()).collect();
        let uplinks = device.node().map_or(0, |node| devices.shape.uplinks(node).count());
        Self { hosts: hosts.len(), uplinks }
    }

    /// Such as `32 hosts` and `31 uplinks`.
    pub(super) fn in_words(self) -> impl Iterator<Item = String> {
        let counts = [(self.hosts, "host"), (self.uplinks, "uplink")].into_iter();
        counts.filter(|&(number, _)| number > 0).map(|(number, noun)| count(number, noun))
    }

    /// Such as `32 hosts ↑31`.
    fn for_tile(self) -> String {
        let hosts = (self.hosts > 0).then(|| count(self.hosts, "host"));
        let uplinks = (self.uplinks > 0).then(|| format!("↑{}", self.uplinks));
        hosts.into_iter().chain(uplinks).collect::<Vec<_>>().join(" ")
    }
}
