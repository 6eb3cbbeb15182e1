//! The cables that a fabric should have, and their pairing with those that it has.

mod cabling;
mod compare;
mod devices;
mod label;
mod least;
mod row;

use std::collections::HashSet;
use std::sync::Arc;

use ib_umad::{Guid, Lid};

pub use self::cabling::{Identified, Tie};
pub(crate) use self::compare::{Comparison, Entry};
use self::devices::Key;
pub(crate) use self::label::Label;
pub(crate) use self::least::Least;
pub(crate) use self::row::Unread;
pub use self::row::{Note, Row};
use crate::analysis::ports::{has_unknown_peer, rate};
use crate::analysis::shape::{Shape, Wiring, is_built_in_model};
use crate::subnet::fabric::{Fabric, Port, text};
use crate::subnet::names::Parts;
use crate::subnet::snapshot::{SaAnswers, SaPort, Snapshot};
use crate::wire::link::{Rate, Speed, Width};
use crate::wire::smp::{NodeType, SmInfo};

/// The cables that there should be. Collect it from [`PlannedCable`]s, or make it from a [`Snapshot`], a
/// [`Fabric`] or the [saved output](text) of `ibnetdiscover`.
///
/// ```
/// use ib_mad::health::{PlannedCable, Checks, Plan, Socket};
///
/// let mut cable = PlannedCable::new(Socket::new("gpu01", Some(1)), Socket::new("leaf1", Some(7)));
/// cable.speed = Some(ib_mad::link::Speed::Ndr);
/// let plan: Plan = [cable].into_iter().collect();
/// let mut checks = Checks::default();
/// checks.plan = Some(&plan);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    cables: Vec<PlannedCable>,
    /// Ports that had a link whose other end could not be seen.
    peerless: Vec<Socket>,
    unread: Vec<Unread>,
    /// The subnet managers that there should be, each with its port and that port's GUID.
    pub(crate) managers: Vec<(Socket, Guid, SmInfo)>,
    /// Each end port that the plan's file had, with its node's GUID, its own GUID and its LID.
    pub(crate) addresses: Vec<(Guid, Guid, Option<Lid>)>,
}

impl Plan {
    pub(crate) fn new(cables: Vec<PlannedCable>, unread: Vec<Unread>) -> Self {
        Self { cables, unread, ..Self::default() }
    }

    #[cfg(feature = "import")]
    pub(crate) fn into_parts(self) -> (Vec<PlannedCable>, Vec<Unread>) {
        (self.cables, self.unread)
    }

    /// The plan's cables. A cable may be listed twice, once from each end.
    pub fn cables(&self) -> &[PlannedCable] {
        &self.cables
    }

    /// How many cables it has. One that is listed again with the same names and ports counts once.
    pub fn count(&self) -> usize {
        let ends = self.cables.iter().map(|cable| {
            let [a, b] = cable.ends.each_ref().map(|end| (Key::of(end), end.port, &end.label));
            if a < b { (a, b) } else { (b, a) }
        });
        ends.collect::<HashSet<_>>().len()
    }

    /// The lines of the plan's file that were not understood, each with the reason. A check reports
    /// them as unchecked, along with any lines that prove unclear when compared with the fabric.
    pub fn unread(&self) -> impl Iterator<Item = (usize, &str)> {
        let rows = self.unread.iter().filter(|row| row.is_certain);
        rows.map(|row| (row.line, row.reason.as_str()))
    }
}

/// A cable of a [`Plan`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlannedCable {
    /// Its two ends.
    pub ends: [Socket; 2],
    /// The minimum width of its link.
    pub width: Option<Width>,
    /// The minimum speed of its link. If this is set, the link is not compared with other links.
    pub speed: Option<Speed>,
    /// The minimum nominal rate of its link over all lanes, in Mb/s. If this is set, the link is
    /// not compared with other links.
    pub mbps: Option<u32>,
    /// Its row in the plan's file, if the file has rows.
    pub row: Option<Arc<Row>>,
    /// A rate that appears in its notes. It is not enforced, but a link that misses it is reported
    /// as unchecked.
    pub(crate) noted: Least,
}

impl PlannedCable {
    /// A cable of any width and speed.
    pub fn new(a: Socket, b: Socket) -> Self {
        Self {
            ends: [a, b],
            width: None,
            speed: None,
            mbps: None,
            row: None,
            noted: Least::default(),
        }
    }

    fn least(&self) -> Least {
        Least { width: self.width, speed: self.speed, mbps: self.mbps }
    }
}

/// One end of a [`PlannedCable`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Socket {
    /// The device's description, its name in the name map, or its host name, in any letter case. A
    /// host name stands for any adapter of that host.
    pub name: String,
    /// Its node GUID or a port GUID, which takes precedence over the name. If no node has the GUID,
    /// a new node with the same name is taken as its replacement.
    pub guid: Option<Guid>,
    /// The port's number, or `None` for any.
    pub port: Option<u8>,
    pub(crate) label: Option<Label>,
    /// Whether the device is a switch, if the plan says so.
    pub(crate) is_switch: Option<bool>,
}

impl Socket {
    /// A port of the device with this name.
    pub fn new(name: impl Into<String>, port: Option<u8>) -> Self {
        Self { name: name.into(), guid: None, port, label: None, is_switch: None }
    }

    /// A port of one adapter of a host. Returns `None` unless `adapter` is a name such as `mlx5_3`
    /// or `HCA-4`.
    pub fn of_adapter(host: &str, adapter: &str, port: Option<u8>) -> Option<Self> {
        Parts::is_adapter(adapter).then(|| Self::new(format!("{host} {adapter}"), port))
    }

    /// Sets the GUID of the device.
    pub fn with_guid(self, guid: Option<Guid>) -> Self {
        Self { guid, ..self }
    }

    #[cfg(feature = "import")]
    pub(crate) fn with_label(self, label: Label) -> Self {
        Self { label: Some(label), ..self }
    }

    /// Its blade and chip in a director.
    fn chip(&self) -> Option<(u8, u8)> {
        match self.label {
            Some(Label::Chip { blade, chip }) => Some((blade, chip)),
            _ => None,
        }
    }

    fn of(port: Port<'_>) -> Self {
        let node = port.node();
        let socket = Self::new(node.to_string(), Some(port.number()));
        Self { guid: Some(node.guid()), is_switch: Some(node.is_switch()), ..socket }
    }
}

impl FromIterator<PlannedCable> for Plan {
    fn from_iter<I: IntoIterator<Item = PlannedCable>>(cables: I) -> Self {
        Self::new(cables.into_iter().collect(), Vec::new())
    }
}

/// The cables that a fabric has, at their widths and speeds.
impl From<&Fabric> for Plan {
    fn from(fabric: &Fabric) -> Self {
        let shape = Shape::of(fabric);
        let cables = fabric.cables().filter(|&(a, _)| shape.wiring(a) != Wiring::BuiltIn);
        let cables = cables.map(|(a, b)| {
            let Rate { width, speed } = rate(a, b);
            PlannedCable { width, speed, ..PlannedCable::new(Socket::of(a), Socket::of(b)) }
        });
        // An imported file may record a silent peer at a port that it also shows as down.
        let dead_ends = fabric.faults().iter().filter_map(|fault| fabric.port(fault.dead_end()?));
        let dead_ends = dead_ends.filter(|&port| !has_unknown_peer(port));
        let peerless = fabric.ports().filter(|&port| has_unknown_peer(port)).chain(dead_ends);
        Self {
            cables: cables.collect(),
            peerless: peerless.map(Socket::of).collect(),
            addresses: fabric
                .end_ports()
                .map(|port| (port.node().guid(), port.guid(), port.lid()))
                .collect(),
            ..Self::default()
        }
    }
}

/// The cables of its fabric, and its subnet managers.
impl From<&Snapshot> for Plan {
    fn from(snapshot: &Snapshot) -> Self {
        let managers = snapshot.managers.iter().filter_map(|manager| {
            let port = snapshot.fabric.port(manager.port)?;
            Some((Socket::of(port), port.guid(), manager.info))
        });
        Self { managers: managers.collect(), ..Self::from(&snapshot.fabric) }
    }
}

/// The cables that the SA knows of beyond the silent ports.
impl From<&SaAnswers> for Plan {
    fn from(answers: &SaAnswers) -> Self {
        let socket = |end: &SaPort| Socket {
            guid: Some(end.guid),
            is_switch: Some(end.is_switch),
            ..Socket::new(&end.description, Some(end.port))
        };
        answers.cables.iter().map(|[a, b]| PlannedCable::new(socket(a), socket(b))).collect()
    }
}

impl From<&text::Topology> for Plan {
    fn from(saved: &text::Topology) -> Self {
        let socket = |end: &text::End| {
            let node = saved.nodes.get(end.node)?;
            let model =
                node.record.as_ref().and_then(|record| record.vendor_id.zip(record.device_id));
            let socket = Socket::new(node.name(), Some(end.port)).with_guid(node.guid.or(end.guid));
            let is_switch = node.node_type.map(|kind| kind == NodeType::SWITCH);
            (!model.is_some_and(is_built_in_model)).then_some(Socket { is_switch, ..socket })
        };
        let cables = saved.cables.iter().filter_map(|cable| {
            Some(PlannedCable {
                width: cable.width,
                speed: cable.speed,
                row: Some(Arc::new(Row { line: cable.line, notes: Vec::new() })),
                ..PlannedCable::new(socket(&cable.ends[0])?, socket(&cable.ends[1])?)
            })
        });
        let addresses = saved.cables.iter().flat_map(|cable| &cable.ends).filter_map(|end| {
            let node = saved.nodes.get(end.node)?.guid?;
            Some((node, end.guid.unwrap_or(node), end.lid))
        });
        Self { addresses: addresses.collect(), ..cables.collect() }
    }
}
