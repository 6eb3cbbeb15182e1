//! Where in a fabric something is.

use std::fmt;
use std::sync::Arc;

use ib_umad::{Guid, Lid};

use super::{Row, Values};
use crate::fabric::{NodeId, PortId};
use crate::names::Parts;

/// A node, or one port of it. It displays as `leaf1 port 7`, and with `{:#}` its cage and
/// GUID follow.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Endpoint {
    /// The node's name in the name map, or else its description, its name in the plan, or its GUID.
    pub name: String,
    /// Its node GUID, unless it is known only by a name in a plan.
    pub guid: Option<Guid>,
    /// The port's number, unless the whole node is meant.
    pub port: Option<u8>,
    /// The LID of the port, or of its switch.
    pub lid: Option<Lid>,
    /// The node in the snapshot's fabric, unless it is missing from it.
    pub node: Option<NodeId>,
    /// What is printed at the port on its switch, such as `4/1`, if the physical layer was read.
    pub cage: Option<String>,
}

impl Endpoint {
    /// The port in the snapshot's fabric, if it is a port and its node is there.
    pub fn port_id(&self) -> Option<PortId> {
        Some(self.node?.port(self.port?))
    }

    /// The telling part of its name: `core` of the managed switch `MF0;core:MQM8700/U1`.
    pub fn short_name(&self) -> &str {
        let parts = Parts::of(&self.name);
        parts.model.and(parts.host).unwrap_or(&self.name).trim()
    }

    /// Whether both are of one device. A plan may know an absent one by its name alone.
    pub fn is_device(&self, other: &Self) -> bool {
        let guids_agree = self.guid.zip(other.guid).is_none_or(|(one, other)| one == other);
        self.node == other.node && self.name == other.name && guids_agree
    }

    /// The whole node.
    pub(super) fn device(&self) -> Self {
        Self { port: None, cage: None, ..self.clone() }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if let Some(port) = self.port {
            write!(f, " port {port}")?;
        }
        let guid = self.guid.map(|guid| guid.to_string()).filter(|guid| *guid != self.name);
        match (&self.cage, guid) {
            _ if !f.alternate() => Ok(()),
            (Some(cage), Some(guid)) => write!(f, " (cage {cage}, {guid})"),
            (Some(cage), None) => write!(f, " (cage {cage})"),
            (None, Some(guid)) => write!(f, " ({guid})"),
            (None, None) => Ok(()),
        }
    }
}

/// A cable, a port or a node. It displays as `leaf1 port 7 <-> spine1 port 1`, without its note,
/// and with `{:#}` with GUIDs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The node, or the port at which the fault shows.
    pub end: Endpoint,
    /// The other end of the port's cable. Where that cannot be seen, it is what the plan or the
    /// earlier snapshot has there, or what the cabling of its like suggests.
    pub peer: Option<Endpoint>,
    /// What is particular to this place, among several.
    pub note: Option<String>,
    /// Its own numbers, such as the counters of its ports.
    pub values: Values,
    /// The rows of the plan that have this cable, with their notes.
    pub rows: Vec<Arc<Row>>,
}

impl Place {
    pub(super) fn new(end: Endpoint, peer: Option<Endpoint>) -> Self {
        Self { end, peer, note: None, values: Values::new(), rows: Vec::new() }
    }

    pub(super) fn with(mut self, name: &str, value: impl Into<Option<u64>>) -> Self {
        self.values.extend(value.into().map(|value| (name.to_owned(), value)));
        self
    }

    pub(super) fn noting(self, note: impl Into<String>) -> Self {
        let note = Some(note.into());
        Self { note, ..self }
    }

    /// Its one or two ends.
    pub fn ends(&self) -> impl Iterator<Item = &Endpoint> {
        std::iter::once(&self.end).chain(&self.peer)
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
