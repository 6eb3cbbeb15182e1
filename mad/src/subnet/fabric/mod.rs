//! Discovers a subnet and represents it as a graph. This module replaces libibnetdisc.
//!
//! ```no_run
//! let fabric = ib_mad::Client::open(None, None)?.discover()?;
//! for port in fabric.ports() {
//!     if let (Some(peer), Some(speed)) = (port.peer(), port.speed()) {
//!         println!("{port} is cabled to {peer} at {speed}");
//!     }
//! }
//! # Ok::<(), ib_mad::Error>(())
//! ```

mod addresses;
mod builder;
pub(crate) mod built_in;
pub mod cache;
mod discovery;
mod fault;
mod node;
mod planes;
mod port;
mod store;
pub mod text;

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use ib_umad::{Guid, Lid};

pub use self::builder::{BuildError, Builder};
pub use self::discovery::{Discovery, Scan, Step};
pub use self::fault::{Fault, FaultKind};
pub use self::node::Node;
pub use self::port::Port;
use self::store::Store;
pub use self::store::{NodeId, PortId};

/// Nodes, their ports, the cables between them, and what could not be read.
///
/// A discovered fabric lists its nodes breadth first from its origin, lower port numbers first. The
/// order therefore depends only on the cabling, never on timing.
#[derive(Clone, Debug)]
#[doc(alias = "ibnd_fabric_t", alias = "ibnd_destroy_fabric")]
pub struct Fabric {
    store: Store,
    origin: PortId,
    faults: Vec<Fault>,
    requests: u64,
    by_node_guid: OnceLock<HashMap<Guid, NodeId>>,
    by_port_guid: OnceLock<HashMap<Guid, PortId>>,
    by_lid: OnceLock<HashMap<Lid, PortId>>,
    shared_guids: OnceLock<HashSet<Guid>>,
}

impl Fabric {
    /// The port at which discovery started. On a switch, the port by which it was reached.
    pub fn origin(&self) -> Port<'_> {
        self.port(self.origin).expect("the builder checked the origin")
    }

    /// Every node. To get the nodes of one type, filter by [`Node::node_type`].
    #[doc(alias = "ibnd_iter_nodes", alias = "ibnd_iter_nodes_type")]
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node<'_>> + ExactSizeIterator + Clone {
        self.store.iter().map(|(id, data)| Node::new(self, id, data))
    }

    /// Every switch.
    pub fn switches(&self) -> impl DoubleEndedIterator<Item = Node<'_>> + Clone {
        self.nodes().filter(Node::is_switch)
    }

    /// Every known port of every node.
    #[doc(alias = "ibnd_iter_ports")]
    pub fn ports(&self) -> impl DoubleEndedIterator<Item = Port<'_>> + Clone {
        self.nodes().flat_map(|node| node.ports())
    }

    /// Every port that has its own address: port 0 of each switch, and all ports of other nodes.
    pub fn end_ports(&self) -> impl DoubleEndedIterator<Item = Port<'_>> + Clone {
        self.nodes().flat_map(|node| node.end_ports())
    }

    /// Every cable once, as its two ends.
    pub fn cables(&self) -> impl DoubleEndedIterator<Item = (Port<'_>, Port<'_>)> + Clone {
        self.ports()
            .filter_map(|port| Some((port, port.peer().filter(|peer| port.id() < peer.id())?)))
    }

    /// The node with this index.
    pub fn node(&self, id: NodeId) -> Option<Node<'_>> {
        Some(Node::new(self, id, self.store.get(id)?))
    }

    /// The port with this index.
    pub fn port(&self, id: PortId) -> Option<Port<'_>> {
        self.node(id.node)?.port(id.number)
    }

    /// The first node with this node GUID.
    #[doc(alias = "ibnd_find_node_guid")]
    pub fn node_by_guid(&self, guid: Guid) -> Option<Node<'_>> {
        let index = || self.nodes().rev().map(|node| (node.guid(), node.id())).collect();
        self.node(*self.by_node_guid.get_or_init(index).get(&guid)?)
    }

    /// The first end port with this port GUID.
    #[doc(alias = "ibnd_find_port_guid")]
    pub fn port_by_guid(&self, guid: Guid) -> Option<Port<'_>> {
        let index = || self.end_ports().rev().map(|port| (port.guid(), port.id())).collect();
        self.port(*self.by_port_guid.get_or_init(index).get(&guid)?)
    }

    /// The first end port whose LID range, given by its base LID and LMC, contains this LID.
    #[doc(alias = "ibnd_find_port_lid")]
    pub fn port_by_lid(&self, lid: Lid) -> Option<Port<'_>> {
        let index = || {
            let ports = self.end_ports().rev();
            ports.flat_map(|port| port.lids().map(move |lid| (lid, port.id()))).collect()
        };
        self.port(*self.by_lid.get_or_init(index).get(&lid)?)
    }

    /// Follows a directed route from the origin, given as exit port numbers, and returns the port
    /// at which it arrives.
    #[doc(alias = "ibnd_find_port_dr", alias = "ibnd_find_node_dr")]
    pub fn follow(&self, ports: &[u8]) -> Option<Port<'_>> {
        ports.iter().try_fold(self.origin(), |here, &number| here.node().port(number)?.peer())
    }

    /// The problems that discovery met, in the order of the nodes. If there are any, the graph may
    /// be incomplete.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// How many requests discovery made; 0 for a fabric from a file.
    pub fn requests(&self) -> u64 {
        self.requests
    }
}
