//! What discovery could not read, and where.

use super::{Fabric, NodeId, PortId};

/// The kind of a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// The port's link is up, but the node beyond it did not answer, or refused to.
    SilentPeer,
    /// The node beyond the port gave an answer that cannot be true, and was left out.
    BadPeer,
    /// An attribute of the node or port could not be read.
    Unread,
    /// An earlier node has the same GUID; or, with a port, the switch beyond it is one too many
    /// of those that share a GUID, and was left out.
    DuplicateGuid,
    /// What is beyond the port is further than a directed route can reach.
    HopLimit,
    /// Discovery stopped here at its [limit](super::Scan::max_ports) on the fabric's size.
    SizeLimit,
    /// The port's link came, went or moved during discovery, or the way to it did. Its state and
    /// its peer, if it has one, may be out of date.
    Unstable,
}

/// A hole in a [`Fabric`](super::Fabric), tied to the last node and port that are known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Fault {
    /// The node.
    pub node: NodeId,
    /// The port, unless it concerns the whole node.
    pub port: Option<u8>,
    /// What kind of hole it is.
    pub kind: FaultKind,
    /// What happened, in words that do not name the node and port again.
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

    /// The port beyond which it lies, if it stands for a neighbour that is not in the fabric.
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
