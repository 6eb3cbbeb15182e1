//! A view of one node.

use std::fmt;

use ib_umad::{Guid, Lid};

use super::store::{NodeData, PortData};
use super::{Fabric, Fault, NodeId, Port};
use crate::wire::route::Route;
use crate::wire::smp::{NodeDescription, NodeInfo, NodeType, SwitchInfo};

/// A switch, adapter or router of a [`Fabric`]. It displays as its description, or else its GUID.
#[derive(Clone, Copy)]
#[doc(alias = "ibnd_node_t")]
pub struct Node<'a> {
    pub(super) fabric: &'a Fabric,
    id: NodeId,
    pub(super) data: &'a NodeData,
}

impl<'a> Node<'a> {
    pub(super) fn new(fabric: &'a Fabric, id: NodeId, data: &'a NodeData) -> Self {
        Self { fabric, id, data }
    }

    /// The node's index in its fabric.
    pub fn id(&self) -> NodeId {
        self.id
    }

    /// Its node GUID.
    pub fn guid(&self) -> Guid {
        self.data.info.node_guid()
    }

    /// Its NodeInfo, as read by its [`route`](Self::route).
    ///
    /// The nodes of one chassis share a [`system_image_guid`](NodeInfo::system_image_guid). This
    /// crate does not decode Voltaire's slots or Xsigo's GUIDs; `ibnetdiscover --grouping` from
    /// `ib-diags` does.
    #[doc(alias = "ibnd_get_chassis_guid", alias = "ibnd_get_chassis_slot_str")]
    #[doc(alias = "ibnd_get_chassis_type", alias = "ibnd_is_xsigo_guid")]
    #[doc(alias = "ibnd_is_xsigo_hca", alias = "ibnd_is_xsigo_tca")]
    pub fn info(&self) -> &'a NodeInfo {
        &self.data.info
    }

    /// Whether the node is an adapter, a switch or a router.
    pub fn node_type(&self) -> NodeType {
        self.data.info.node_type()
    }

    /// Whether it is a switch.
    pub fn is_switch(&self) -> bool {
        self.data.info.is_switch()
    }

    /// Its description, if that could be read.
    pub fn description(&self) -> Option<&'a NodeDescription> {
        self.data.description.as_ref()
    }

    /// Its SwitchInfo, if it is a switch and that could be read.
    pub fn switch_info(&self) -> Option<&'a SwitchInfo> {
        self.data.switch_info.as_ref()
    }

    /// The LID of a switch. For other nodes, the LID of the first port that has one.
    pub fn lid(&self) -> Option<Lid> {
        self.end_ports().find_map(|port| port.lid())
    }

    /// A shortest route to the node, unless it is beyond the hop limit.
    pub fn route(&self) -> Option<Route> {
        self.data.route
    }

    /// The number of cables between it and the fabric's origin.
    pub fn depth(&self) -> u32 {
        self.data.depth
    }

    /// The node's known ports, in order of number. A switch has all its ports, including
    /// port 0. Other nodes have only the ports that are cabled to this fabric.
    pub fn ports(
        &self,
    ) -> impl DoubleEndedIterator<Item = Port<'a>> + ExactSizeIterator + Clone + use<'a> {
        self.view(&self.data.ports)
    }

    /// The ports that have their own address: port 0 of a switch, or all ports of another node.
    pub fn end_ports(&self) -> impl DoubleEndedIterator<Item = Port<'a>> + Clone + use<'a> {
        let ports = &self.data.ports;
        self.view(if self.is_switch() { &ports[..1] } else { ports })
    }

    /// The port with this number, if it is known.
    pub fn port(&self, number: u8) -> Option<Port<'a>> {
        Some(Port::new(*self, self.data.port(number)?))
    }

    /// Whether a port of it is known to be Active.
    pub(crate) fn has_active_port(&self) -> bool {
        self.ports().any(|port| port.is_active())
    }

    /// The fabric's faults that are tied to it.
    pub(crate) fn faults(&self) -> &'a [Fault] {
        let all = self.fabric.faults();
        let rest = &all[all.partition_point(|fault| fault.node < self.id)..];
        &rest[..rest.partition_point(|fault| fault.node == self.id)]
    }

    fn view(
        &self,
        ports: &'a [PortData],
    ) -> impl DoubleEndedIterator<Item = Port<'a>> + ExactSizeIterator + Clone + use<'a> {
        let node = *self;
        ports.iter().map(move |port| Port::new(node, port))
    }
}

impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.description().filter(|description| !description.text().is_empty()) {
            Some(description) => description.fmt(f),
            None => self.guid().fmt(f),
        }
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Node({}, {self})", self.guid())
    }
}
