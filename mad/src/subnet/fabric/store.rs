//! The storage of the graph, used both during discovery and in the finished fabric.

use std::ops::{Index, IndexMut};

use ib_umad::Guid;

use crate::wire::link::Link;
use crate::wire::route::Route;
use crate::wire::smp::{
    CapabilityMask, CapabilityMask2, NodeDescription, NodeInfo, PortInfo, SwitchInfo,
};
use crate::wire::vendor::MlnxExtPortInfo;

/// The index of a node in its [`Fabric`](super::Fabric), counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    /// As an index into a vector with an entry for each node.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// A port of this node.
    pub fn port(self, number: u8) -> PortId {
        PortId { node: self, number }
    }
}

/// Identifies a port in a [`Fabric`](super::Fabric) by its node and port number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PortId {
    /// The node that the port belongs to.
    pub node: NodeId,
    /// The port number.
    pub number: u8,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Store(pub(super) Vec<NodeData>);

#[derive(Clone, Debug)]
pub(super) struct NodeData {
    pub(super) info: NodeInfo,
    pub(super) description: Option<NodeDescription>,
    pub(super) switch_info: Option<SwitchInfo>,
    /// Sorted by number. A switch has all its ports; other nodes have only those that were reached.
    pub(super) ports: Vec<PortData>,
    pub(super) route: Option<Route>,
    /// The number of cables between it and the origin.
    pub(super) depth: u32,
}

#[derive(Clone, Debug)]
pub(super) struct PortData {
    pub(super) number: u8,
    pub(super) guid: Guid,
    pub(super) info: Option<PortInfo>,
    pub(super) mlnx: Option<Box<MlnxExtPortInfo>>,
    pub(super) peer: Option<PortId>,
}

impl Store {
    pub(super) fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = (NodeId, &NodeData)> + ExactSizeIterator + Clone {
        self.0.iter().enumerate().map(|(index, node)| (NodeId(index as u32), node))
    }

    pub(super) fn get(&self, id: NodeId) -> Option<&NodeData> {
        self.0.get(id.index())
    }

    pub(super) fn port(&self, id: PortId) -> Option<&PortData> {
        self.get(id.node)?.port(id.number)
    }

    pub(super) fn port_mut(&mut self, id: PortId) -> Option<&mut PortData> {
        let node = self.0.get_mut(id.node.index())?;
        let index = node.find(id.number).ok()?;
        node.ports.get_mut(index)
    }

    pub(super) fn peer(&self, id: PortId) -> Option<PortId> {
        self.port(id)?.peer
    }

    pub(super) fn add_node(&mut self, info: NodeInfo) -> NodeId {
        let ports = match info.is_switch() {
            true => (0..=info.num_ports()).map(|n| PortData::new(n, info.port_guid())).collect(),
            false => Vec::with_capacity(1),
        };
        self.0.push(NodeData {
            info,
            description: None,
            switch_info: None,
            ports,
            route: None,
            depth: 0,
        });
        NodeId(self.0.len() as u32 - 1)
    }

    /// Adds a port, unless it is there already.
    pub(super) fn add_port(&mut self, id: PortId, guid: Guid) {
        let node = &mut self[id.node];
        if let Err(index) = node.find(id.number) {
            node.ports.insert(index, PortData::new(id.number, guid));
        }
    }

    pub(super) fn connect(&mut self, a: PortId, b: PortId) {
        for (here, there) in [(a, b), (b, a)] {
            if let Some(port) = self.port_mut(here) {
                port.peer = Some(there);
            }
        }
    }

    /// Whether an SMP can go on through this port: only switches forward, and the origin sends.
    pub(super) fn forwards(&self, port: PortId, origin: PortId) -> bool {
        self[port.node].info.is_switch() || port == origin
    }

    /// The route to what is cabled to `port`.
    pub(super) fn route_beyond(&self, port: PortId, source: ib_umad::Lid) -> Option<Route> {
        let node = &self[port.node];
        match node.route? {
            route if node.info.is_switch() || route == Route::LOCAL => {
                route.through(port.number, source)
            }
            // A remote adapter does not forward, but its neighbour lies on the way to it.
            Route::Directed(path) => path.parent().map(Route::Directed),
            Route::Combined { source, lid, path } => {
                Some(Route::Combined { source, lid, path: path.parent()? })
            }
            Route::Lid(_) => None,
        }
    }

    /// Gives each node that can be reached from `origin` its depth and shortest route. Returns the
    /// port by which each is reached, breadth first.
    pub(super) fn assign_routes(
        &mut self,
        origin: PortId,
        route: Route,
        source: ib_umad::Lid,
    ) -> Vec<PortId> {
        let mut seen = vec![false; self.0.len()];
        seen[origin.node.index()] = true;
        (self[origin.node].route, self[origin.node].depth) = (Some(route), 0);
        let (mut arrivals, mut next) = (vec![origin], 0);
        while let Some(&PortId { node, .. }) = arrivals.get(next) {
            next += 1;
            for index in 0..self[node].ports.len() {
                let PortData { number, peer, .. } = self[node].ports[index];
                if let Some(peer) = peer.filter(|_| self.forwards(node.port(number), origin))
                    && !std::mem::replace(&mut seen[peer.node.index()], true)
                {
                    self[peer.node].route = self.route_beyond(node.port(number), source);
                    self[peer.node].depth = self[node].depth + 1;
                    arrivals.push(peer);
                }
            }
        }
        arrivals
    }
}

impl Index<NodeId> for Store {
    type Output = NodeData;

    fn index(&self, id: NodeId) -> &NodeData {
        &self.0[id.index()]
    }
}

impl IndexMut<NodeId> for Store {
    fn index_mut(&mut self, id: NodeId) -> &mut NodeData {
        &mut self.0[id.index()]
    }
}

impl NodeData {
    fn find(&self, number: u8) -> Result<usize, usize> {
        match self.ports.get(usize::from(number)) {
            Some(port) if port.number == number => Ok(number.into()),
            _ => self.ports.binary_search_by_key(&number, |port| port.number),
        }
    }

    pub(super) fn port(&self, number: u8) -> Option<&PortData> {
        self.ports.get(self.find(number).ok()?)
    }

    /// The PortInfo that holds the address and the capabilities of `port`.
    pub(super) fn end_info<'a>(&'a self, port: &'a PortData) -> Option<&'a PortInfo> {
        if self.info.is_switch() { self.port(0)?.info.as_ref() } else { port.info.as_ref() }
    }

    /// The link of `port`, without the vendor attribute.
    pub(super) fn link<'a>(&'a self, port: &'a PortData) -> Option<Link<'a>> {
        // If port 0 was not read, trust the extended speed fields: a port without them reports
        // zeros.
        static CAPABLE: std::sync::LazyLock<PortInfo> = std::sync::LazyLock::new(|| {
            let mut info = PortInfo::default();
            info.set_capability_mask(CapabilityMask::all());
            info.set_capability_mask2(CapabilityMask2::all());
            info
        });
        Some(Link::new(port.info.as_ref()?, self.end_info(port).unwrap_or_else(|| &CAPABLE)))
    }
}

impl PortData {
    fn new(number: u8, guid: Guid) -> Self {
        Self { number, guid, info: None, mlnx: None, peer: None }
    }

    /// Whether the port was read as Down although an SMP has crossed its link.
    pub(super) fn is_cabled_but_down(&self) -> bool {
        self.peer.is_some() && self.info.is_some_and(|info| info.is_down() && !info.is_link_up())
    }
}
