//! A view of one port.

use std::fmt;

use ib_umad::{Guid, Lid};

use super::store::PortData;
use super::{Node, PortId};
use crate::wire::link::{Link, Speed, Width};
use crate::wire::route::Route;
use crate::wire::smp::{PortInfo, PortState};
use crate::wire::vendor::MlnxExtPortInfo;

/// A port of a [`Fabric`](super::Fabric). It displays as its node and number: `leaf1 port 7`.
#[derive(Clone, Copy)]
#[doc(alias = "ibnd_port_t")]
pub struct Port<'a> {
    node: Node<'a>,
    data: &'a PortData,
}

impl<'a> Port<'a> {
    pub(super) fn new(node: Node<'a>, data: &'a PortData) -> Self {
        Self { node, data }
    }

    /// The port's index in its fabric.
    pub fn id(&self) -> PortId {
        self.node.id().port(self.data.number)
    }

    /// The node that the port belongs to.
    pub fn node(&self) -> Node<'a> {
        self.node
    }

    /// The port number.
    pub fn number(&self) -> u8 {
        self.data.number
    }

    /// Its port GUID. All ports of a switch share one.
    pub fn guid(&self) -> Guid {
        self.data.guid
    }

    /// The port at the other end of its cable, if one was found.
    #[doc(alias = "remoteport")]
    pub fn peer(&self) -> Option<Port<'a>> {
        self.node.fabric.port(self.data.peer?)
    }

    /// Its PortInfo, if that could be read. It holds the M_Key if the node disclosed it.
    pub fn info(&self) -> Option<&'a PortInfo> {
        self.data.info.as_ref()
    }

    /// The PortInfo that holds its address and capabilities: port 0's on a switch, else its own.
    pub fn end_info(&self) -> Option<&'a PortInfo> {
        self.node.data.end_info(self.data)
    }

    /// The port's MlnxExtPortInfo. Discovery reads it only where it is needed to tell FDR10 from
    /// QDR.
    pub fn mlnx(&self) -> Option<&'a MlnxExtPortInfo> {
        self.data.mlnx.as_deref()
    }

    /// The port's base LID, if one is assigned. For a switch port, this is the LID of port 0.
    pub fn lid(&self) -> Option<Lid> {
        Some(self.end_info()?.lid()).filter(|lid| lid.is_unicast())
    }

    /// The port's LMC. For a switch port, this is the LMC of port 0.
    pub fn lmc(&self) -> Option<u8> {
        Some(self.end_info()?.lmc())
    }

    /// All LIDs that it, or its switch, answers to.
    pub fn lids(&self) -> impl Iterator<Item = Lid> + use<'a> {
        self.end_info().into_iter().flat_map(PortInfo::lids)
    }

    /// This end of the link, if the port's PortInfo could be read. If only the peer could be asked
    /// about FDR10, and it runs at FDR10, this end is reported as FDR10 too.
    pub fn link(&self) -> Option<Link<'a>> {
        let link = self.node.data.link(self.data)?;
        if self.mlnx().is_some() || link.reported_speed() != Some(Speed::Qdr) {
            return Some(link.with_mlnx(self.mlnx()));
        }
        let by_peer = link.with_mlnx(self.peer().and_then(|peer| peer.mlnx()));
        Some(if by_peer.reported_speed() == Some(Speed::Fdr10) { by_peer } else { link })
    }

    /// The effective speed of its link, unless that is down or unknown.
    pub fn speed(&self) -> Option<Speed> {
        self.link()?.speed()
    }

    /// The width of its link, unless that is down or unknown.
    pub fn width(&self) -> Option<Width> {
        self.link()?.width()
    }

    /// A route by which SMPs reach the port's agent. For an adapter, the route arrives at this
    /// port.
    pub fn route(&self) -> Option<Route> {
        let own = self.node.route();
        if self.node.is_switch() || self.node.info().local_port_num() == self.number() {
            return own;
        }
        let peer = self.peer().filter(|peer| peer.node.is_switch())?;
        match peer.node.route()? {
            // The LID that a combined route would need as its source is not known here.
            Route::Lid(_) => self.lid().map(Route::Lid),
            route => route.through(peer.number(), Lid::PERMISSIVE),
        }
    }

    /// Whether it is known to be Active.
    pub(crate) fn is_active(&self) -> bool {
        self.info().is_some_and(|info| info.port_state() == PortState::ACTIVE)
    }

    /// Whether GMPs can reach the port's address. They cross only Active ports, so an adapter needs
    /// this port to be Active, and a switch needs any Active port.
    pub(crate) fn passes_gmps(&self) -> bool {
        if self.node.is_switch() { self.node.has_active_port() } else { self.is_active() }
    }
}

impl fmt::Display for Port<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} port {}", self.node, self.number())
    }
}

impl fmt::Debug for Port<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Port({}, {self})", self.guid())
    }
}
