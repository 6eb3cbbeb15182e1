//! Putting a fabric together from a file or by hand.

use ib_umad::{Guid, Lid};

use super::store::{NodeData, PortData, Store};
use super::{Fabric, Fault, NodeId, PortId};
use crate::wire::route::Route;
use crate::wire::smp::{NodeDescription, NodeInfo, PortInfo, SwitchInfo};
use crate::wire::vendor::MlnxExtPortInfo;

/// The maximum number of ports in a [`Fabric`]. This is several times what a subnet's 49,151 LIDs
/// can serve, and takes about 150 MB.
pub(super) const MAX_PORTS: usize = 1 << 20;

/// Why a [`Builder`] refused a node, port, cable or fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// No such node was added.
    #[error("there is no node number {}", .0.0)]
    NoNode(NodeId),
    /// The node with this GUID cannot have this port, or it was not added.
    #[error("node {0} has no port {1}")]
    NoPort(Guid, u8),
    /// This port of the node with this GUID has another cable already, or is a switch's port 0.
    #[error("port {1} of node {0} cannot take this cable")]
    Taken(Guid, u8),
    /// The nodes have too many ports in all.
    #[error("the fabric is larger than the limit of {MAX_PORTS} ports")]
    TooLarge,
}

/// Makes a [`Fabric`] without discovery. Nodes keep the order in which they are added, and
/// anything inconsistent is refused, so the parts may come from an untrusted file.
#[derive(Clone, Debug, Default)]
pub struct Builder {
    store: Store,
    ports: usize,
    faults: Vec<Fault>,
}

impl Builder {
    /// An empty fabric.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a node. A switch comes with all its ports; another node needs
    /// [`add_port`](Self::add_port) for each.
    pub fn add_node(
        &mut self,
        info: NodeInfo,
        description: Option<NodeDescription>,
        switch_info: Option<SwitchInfo>,
    ) -> Result<NodeId, BuildError> {
        self.count(if info.is_switch() { usize::from(info.num_ports()) + 1 } else { 1 })?;
        let id = self.store.add_node(info);
        self.store[id].description = description;
        self.store[id].switch_info = switch_info.filter(|_| info.is_switch());
        Ok(id)
    }

    /// Adds a port, or replaces the GUID and attributes of a port that already exists.
    pub fn add_port(
        &mut self,
        id: PortId,
        guid: Guid,
        info: Option<PortInfo>,
        mlnx: Option<MlnxExtPortInfo>,
    ) -> Result<(), BuildError> {
        let node = self.node(id.node)?;
        if !node.info.has_port(id.number) {
            return Err(BuildError::NoPort(node.info.node_guid(), id.number));
        }
        if node.port(id.number).is_none() && !node.ports.is_empty() {
            self.count(1)?;
        }
        self.store.add_port(id, guid);
        if let Some(port) = self.store.port_mut(id) {
            (port.guid, port.info, port.mlnx) = (guid, info, mlnx.map(Box::new));
        }
        Ok(())
    }

    /// Adds a cable. Adding the same cable again, from either end, is not an error.
    pub fn connect(&mut self, a: PortId, b: PortId) -> Result<(), BuildError> {
        for (here, there) in [(a, b), (b, a)] {
            if self.port(here)?.peer.is_some_and(|peer| peer != there) || here.number == 0 {
                return Err(BuildError::Taken(self.store[here.node].info.node_guid(), here.number));
            }
        }
        self.store.connect(a, b);
        Ok(())
    }

    /// Records a fault.
    pub fn add_fault(&mut self, fault: Fault) -> Result<(), BuildError> {
        match fault.port {
            Some(number) => self.port(fault.node.port(number)).map(drop)?,
            None => self.node(fault.node).map(drop)?,
        }
        self.faults.push(fault);
        Ok(())
    }

    /// Finishes the fabric, with routes as seen from a sender at `origin`.
    pub fn build(mut self, origin: PortId) -> Result<Fabric, BuildError> {
        self.port(origin)?;
        self.store.assign_routes(origin, Route::LOCAL, Lid::PERMISSIVE);
        Ok(Fabric::new(self.store, origin, self.faults, 0))
    }

    fn count(&mut self, ports: usize) -> Result<(), BuildError> {
        self.ports =
            Some(self.ports + ports).filter(|&all| all <= MAX_PORTS).ok_or(BuildError::TooLarge)?;
        Ok(())
    }

    fn node(&self, id: NodeId) -> Result<&NodeData, BuildError> {
        self.store.get(id).ok_or(BuildError::NoNode(id))
    }

    fn port(&self, id: PortId) -> Result<&PortData, BuildError> {
        let node = self.node(id.node)?;
        node.port(id.number).ok_or(BuildError::NoPort(node.info.node_guid(), id.number))
    }
}

impl Fabric {
    pub(super) fn new(store: Store, origin: PortId, mut faults: Vec<Fault>, requests: u64) -> Self {
        // A link that could not be followed from one end may have been found from the other.
        faults.retain(|fault| fault.dead_end().is_none_or(|port| store.peer(port).is_none()));
        faults.sort();
        let (by_node_guid, by_port_guid, by_lid, shared_guids) = Default::default();
        Self { store, origin, faults, requests, by_node_guid, by_port_guid, by_lid, shared_guids }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subnet::fabric::FaultKind;

    #[test]
    fn a_peer_is_never_both_known_and_silent() {
        let (mut builder, mut info) = (Builder::new(), NodeInfo::default());
        info.set_node_type(crate::wire::smp::NodeType::SWITCH);
        info.set_num_ports(3);
        let node = builder.add_node(info, None, None).unwrap();
        for port in [1, 3] {
            builder.add_fault(Fault::new(node, Some(port), FaultKind::SilentPeer, "")).unwrap();
        }
        builder.connect(node.port(1), node.port(2)).unwrap();
        let fabric = builder.build(node.port(0)).unwrap();
        assert_eq!(Vec::from_iter(fabric.faults().iter().map(|fault| fault.port)), [Some(3)]);
    }
}
