//! Where in a fabric something is.

use std::fmt;
use std::sync::Arc;

use ib_umad::{Guid, Lid};

use super::{Row, Rule, Values};
use crate::subnet::fabric::{NodeId, PortId};
use crate::subnet::names::fold;

/// A node, or one port of it. It displays as `leaf1 port 7`, and with `{:#}` its cage and
/// GUID follow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Endpoint {
    /// The node's name in the name map, or else its description, its name in the plan, or its GUID.
    pub name: String,
    /// The [short name](crate::shape::Shape::label) that sentences use.
    pub label: Arc<str>,
    /// The host that it is in, if it is an adapter, as [`Harm`](super::Harm) names it.
    pub host: Option<Arc<str>>,
    /// Its node GUID, unless it is known only by a name.
    pub guid: Option<Guid>,
    /// The port's number, unless the whole node is meant.
    pub port: Option<u8>,
    /// The LID of the port, or of its switch.
    pub lid: Option<Lid>,
    /// The node in the snapshot's fabric, unless it is missing from it.
    pub node: Option<NodeId>,
    /// The label of the port on the switch's front panel, such as `4/1`, if the physical layer was
    /// read.
    pub cage: Option<String>,
    /// Its index among the expected devices that were not seen.
    pub(crate) unseen: Option<usize>,
}

impl Endpoint {
    /// A device that is not in the fabric, and is known only by its name.
    pub(crate) fn named(name: String, host: Option<Arc<str>>) -> Self {
        Self { label: name.as_str().into(), name, host, ..Self::default() }
    }

    /// The port in the snapshot's fabric, if it is a port and its node is there.
    pub fn port_id(&self) -> Option<PortId> {
        Some(self.node?.port(self.port?))
    }

    /// Whether two endpoints belong to the same device. A plan may know an absent device by its
    /// name alone.
    pub fn is_device(&self, other: &Self) -> bool {
        let guids_agree = self.guid.zip(other.guid).is_none_or(|(one, other)| one == other);
        self.node == other.node && self.name == other.name && guids_agree
    }

    /// The whole node.
    pub fn device(&self) -> Self {
        Self { port: None, cage: None, ..self.clone() }
    }

    pub(crate) fn key(&self) -> EndKey {
        EndKey::new(self.guid, &self.name, self.port)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)?;
        if let Some(port) = self.port {
            write!(f, " port {port}")?;
        }
        if !f.alternate() {
            return Ok(());
        }
        let guid = self.guid.map(|guid| guid.to_string()).filter(|guid| !self.label.contains(guid));
        match (&self.cage, guid) {
            (Some(cage), Some(guid)) => write!(f, " (cage {cage}, {guid})"),
            (Some(cage), None) => write!(f, " (cage {cage})"),
            (None, Some(guid)) => write!(f, " ({guid})"),
            (None, None) => Ok(()),
        }
    }
}

/// An [`Endpoint`] as it is recognised from one check to the next: by its GUID if it has one, so
/// that a new name or LID changes nothing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct EndKey(pub(super) Result<Guid, String>, pub(super) Option<u8>);

impl EndKey {
    pub(crate) fn new(guid: Option<Guid>, name: &str, port: Option<u8>) -> Self {
        Self(guid.ok_or_else(|| fold(name)), port)
    }
}

impl fmt::Display for EndKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Ok(guid) => guid.fmt(f)?,
            Err(name) => f.write_str(name)?,
        }
        self.1.map_or(Ok(()), |port| write!(f, "/{port}"))
    }
}

/// A cable, a port or a node. It displays as `leaf1 port 7 <-> spine1 port 1`, without its note,
/// and with `{:#}` with GUIDs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The node, or the port at which the fault shows.
    pub end: Endpoint,
    /// The other end of the port's cable. Where that cannot be seen, it is what is expected there.
    pub peer: Option<Endpoint>,
    /// Whether a link joins the two ends.
    pub is_linked: bool,
    /// Where [`end`](Self::end) and [`peer`](Self::peer) should be, if the cable is misplaced.
    pub belongs: Option<Box<[Endpoint; 2]>>,
    /// Details that apply only to this place, and not to the finding's other places.
    pub note: Option<String>,
    /// The numbers of all its observations. Those of the far end start with `peer_`.
    pub values: Values,
    /// What each rule observed here, if it is the place of a finding.
    pub observations: Vec<Observed>,
    /// The rows of the plan that have this cable, with their notes.
    pub rows: Vec<Arc<Row>>,
}

/// What a finding keeps of one [observation](super::rule::Observation).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Observed {
    /// The rule that made it.
    pub rule: &'static Rule,
    /// The end of the place that it is about, or `None` if it is about the whole place.
    pub at: Option<Side>,
    /// Its numbers.
    pub values: Values,
}

/// One of the two ends of a [`Place`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Side {
    /// [`Place::end`].
    End,
    /// [`Place::peer`].
    Peer,
}

impl Place {
    pub(crate) fn new(end: Endpoint, peer: Option<Endpoint>) -> Self {
        Self { end, peer, ..Self::default() }
    }

    /// The same place with this added to its note.
    pub fn noting(mut self, note: impl Into<String>) -> Self {
        self.add_note(&note.into());
        self
    }

    pub(crate) fn add_note(&mut self, note: &str) {
        match &mut self.note {
            _ if note.is_empty() => {}
            Some(own) if own.contains(note) => {}
            Some(own) => *own = format!("{own}; {note}"),
            None => self.note = Some(note.into()),
        }
    }

    /// Its one or two ends.
    pub fn ends(&self) -> impl Iterator<Item = &Endpoint> + Clone {
        std::iter::once(&self.end).chain(&self.peer)
    }

    /// Those of its ends that are ports of nodes in the fabric.
    pub fn ports(&self) -> impl Iterator<Item = PortId> + Clone {
        self.ends().filter_map(Endpoint::port_id)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.end.fmt(f)?;
        self.peer.iter().try_for_each(|peer| {
            f.write_str(" <-> ")?;
            peer.fmt(f)
        })
    }
}
