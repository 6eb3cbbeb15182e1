//! What gives away that a fabric has changed.

use std::fmt;

use ib_umad::Guid;

use crate::subnet::fabric::Node;
use crate::wire::smp::{CapabilityMask, NodeDescription, PhysicalState, PortInfo};

/// A sign that a fabric is no longer as it was found. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sign {
    /// The GUID of the node, as it was found.
    pub guid: Guid,
    /// Its description then, if that was read.
    pub description: Option<NodeDescription>,
    /// The port, unless it concerns the whole node.
    pub port: Option<u8>,
    /// What has changed.
    pub kind: SignKind,
}

/// What a [`Sign`] is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SignKind {
    /// The node, or the way to it, no longer answers.
    Silent,
    /// What could not be read now can.
    Answers,
    /// Another node or port answers in its place.
    Replaced,
    /// The node has another description.
    Description,
    /// The link has another state, width or speed.
    Link,
    /// The port has another LID, LMC or subnet prefix.
    Address,
    /// A subnet manager has started or stopped at the port, or the port has another master.
    Manager,
    /// Another setting has changed, such as the MTU or the size of the forwarding table.
    Setting,
    /// The port's LinkDownedCounter has moved, so its cable may have been moved too.
    LinkDowned,
}

impl Sign {
    pub(super) fn new(node: Node<'_>, port: Option<u8>, kind: SignKind) -> Self {
        Self { guid: node.guid(), description: node.description().copied(), port, kind }
    }
}

impl fmt::Display for Sign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.description.filter(|description| !description.text().is_empty()) {
            Some(description) => write!(f, "{description} ({})", self.guid)?,
            None => write!(f, "{}", self.guid)?,
        }
        self.port.map_or(Ok(()), |port| write!(f, " port {port}"))?;
        f.write_str(match self.kind {
            SignKind::Silent => " no longer answers",
            SignKind::Answers => " gives an answer that was missing",
            SignKind::Replaced => " has another in its place",
            SignKind::Description => " has another description",
            SignKind::Link => " has another state, width or speed",
            SignKind::Address => " has another address",
            SignKind::Manager => " shows a change of subnet managers",
            SignKind::Setting => " has another setting",
            SignKind::LinkDowned => " has another LinkDownedCounter",
        })
    }
}

impl SignKind {
    /// What differs between two readings of a port, leaving out what changes on a sound fabric.
    pub(crate) fn between(before: &PortInfo, now: &PortInfo) -> Option<Self> {
        fn differs<T: PartialEq>(infos: [&PortInfo; 2], part: impl Fn(&PortInfo) -> T) -> bool {
            part(infos[0]) != part(infos[1])
        }
        let state =
            |info: &PortInfo| (info.port_state(), info.physical_state() == PhysicalState::DISABLED);
        let rate = |info: &PortInfo| {
            let extended = (info.link_speed_ext_active(), info.link_speed_ext_active2());
            (info.link_width_active(), info.link_speed_active(), extended)
        };
        let manager = |info: &PortInfo| {
            (info.master_sm_lid(), info.capability_mask().contains(CapabilityMask::SM))
        };
        let settings = |info: &PortInfo| {
            let extended = (info.link_speed_ext_enabled(), info.link_speed_ext_enabled2());
            let enabled = (info.link_width_enabled(), info.link_speed_enabled(), extended);
            (info.neighbor_mtu(), info.operational_vls(), enabled)
        };
        let infos = [before, now];
        Some(match () {
            _ if differs(infos, state) => Self::Link,
            _ if differs(infos, |info| (info.lid(), info.lmc(), info.gid_prefix())) => {
                Self::Address
            }
            _ if differs(infos, manager) => Self::Manager,
            // The rest means nothing while the port is Down.
            _ if now.is_down() => return None,
            _ if differs(infos, rate) => Self::Link,
            _ if differs(infos, settings) => Self::Setting,
            _ => return None,
        })
    }
}
