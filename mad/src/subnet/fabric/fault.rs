//! What discovery could not read, and where.

use super::{Fabric, NodeId, PortId};

/// The kind of a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// The port's link is up, but the peer did not answer, or answered with an error.
    SilentPeer,
    /// The peer's answer was invalid, so the peer was left out of the fabric.
    BadPeer,
    /// An attribute of the node or port could not be read.
    Unread,
    /// An earlier node has the same GUID. If the fault names a port, the switch behind that port
    /// was left out because too many switches share its GUID.
    DuplicateGuid,
    /// The peer is farther away than a directed route can reach.
    HopLimit,
    /// Discovery stopped here at its [limit](super::Scan::max_ports) on the fabric's size.
    SizeLimit,
    /// The port's link, or the route to it, changed during discovery. The port's state and peer may
    /// be out of date.
    Unstable,
}

/// A problem that discovery met in a [`Fabric`](super::Fabric), with the nearest known node and
/// port.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Fault {
    /// The node.
    pub node: NodeId,
    /// The port, unless it concerns the whole node.
    pub port: Option<u8>,
    /// The kind of problem.
    pub kind: FaultKind,
    /// What happened. The text does not repeat the node and port.
    pub detail: String,
}

impl Fault {
    /// A fault, for a [`Builder`](super::Builder).
    pub fn new(node: NodeId, port: Option<u8>, kind: FaultKind, detail: impl Into<String>) -> Self {
        Self { node, port, kind, detail: detail.into() }
    }

    pub(crate) fn port_id(&self) -> Option<PortId> {
        Some(self.node.port(self.port?))
    }

    /// The port that leads to the missing peer, if the fault is about a peer that is not in the
    /// fabric.
    pub(crate) fn dead_end(&self) -> Option<PortId> {
        let is_beyond = !matches!(self.kind, FaultKind::Unread | FaultKind::Unstable);
        self.port_id().filter(|_| is_beyond)
    }

    /// The whole message, with the node's description and GUID and the port.
    pub fn describe(&self, fabric: &Fabric) -> String {
        let node = fabric.node(self.node).map(|node| format!("{node} ({})", node.guid()));
        let port = self.port.map(|port| format!(" port {port}"));
        format!("{}{}: {}", node.unwrap_or_default(), port.unwrap_or_default(), self.detail)
    }
}
