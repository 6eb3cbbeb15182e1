//! Whether the topology has changed between two snapshots, and where.

use std::fmt;

use ib_umad::Guid;

use crate::subnet::fabric::{Node, Port};
use crate::subnet::snapshot::Snapshot;
use crate::wire::pma::Counter;
use crate::wire::smp::{CapabilityMask, NodeDescription, PhysicalState, PortInfo};

/// A difference between the topologies of two rounds. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sign {
    /// The GUID of the node.
    pub guid: Guid,
    /// The node's description, if that was read.
    pub description: Option<NodeDescription>,
    /// The port, unless it concerns the whole node.
    pub port: Option<u8>,
    /// What has changed.
    pub kind: SignKind,
}

/// The kind of change that a [`Sign`] reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SignKind {
    /// The node, or the way to it, no longer answers.
    Silent,
    /// A node or port that did not answer now does.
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
    /// The port's LinkDownedCounter has changed, so its link was down between the rounds.
    LinkDowned,
}

impl Sign {
    fn new(node: Node<'_>, port: Option<u8>, kind: SignKind) -> Self {
        Self { guid: node.guid(), description: node.description().copied(), port, kind }
    }

    fn at(port: Port<'_>, kind: SignKind) -> Self {
        Self::new(port.node(), Some(port.number()), kind)
    }

    /// The change between two snapshots that is nearest to the local port.
    ///
    /// Nodes are in breadth-first order. So up to the first change, both snapshots have the same
    /// node at each index, and a hung switch is named instead of the hosts behind it.
    pub(super) fn nearest(before: &Snapshot, now: &Snapshot) -> Option<Self> {
        let mut nodes = before.fabric.nodes().zip(now.fabric.nodes());
        nodes.find_map(|(before, now)| Self::of_node(before, now)).or_else(|| {
            let went_down = now.counters.ports.iter().find(|port| {
                before.counters.get(port.id()).is_some_and(|before| {
                    port.counters.since(&before.counters, Counter::LinkDownedCounter).has_moved()
                })
            })?;
            Some(Self::at(now.fabric.port(went_down.id())?, SignKind::LinkDowned))
        })
    }

    fn of_node(before: Node<'_>, now: Node<'_>) -> Option<Self> {
        let table_top = |node: Node<'_>| node.switch_info().map(|info| info.linear_fdb_top());
        let (descriptions, tops) =
            ([before, now].map(|node| node.description()), [before, now].map(table_top));
        let own = (before.guid() != now.guid())
            .then_some(SignKind::Replaced)
            .or_else(|| compare(descriptions, |a, b| (a != b).then_some(SignKind::Description)))
            .or_else(|| compare(tops, |a, b| (a != b).then_some(SignKind::Setting)));
        own.map(|kind| Self::new(before, None, kind)).or_else(|| {
            before.ports().find_map(|port| Self::of_port(port, now.port(port.number())?))
        })
    }

    fn of_port(before: Port<'_>, now: Port<'_>) -> Option<Self> {
        if let Some(kind) = compare([before.info(), now.info()], SignKind::between) {
            return Some(Self::at(before, kind));
        }
        let identity = |port: Port<'_>| (port.id(), port.node().guid(), port.guid());
        let is_replaced = |a, b| (identity(a) != identity(b)).then_some(SignKind::Replaced);
        let kind = compare([before.peer(), now.peer()], is_replaced)?;
        Some(Self::at(before.peer().or(now.peer())?, kind))
    }
}

/// Compares an earlier and a later reading, either of which may be missing.
fn compare<T>(
    readings: [Option<T>; 2],
    difference: impl FnOnce(T, T) -> Option<SignKind>,
) -> Option<SignKind> {
    match readings {
        [Some(before), Some(now)] => difference(before, now),
        [Some(_), None] => Some(SignKind::Silent),
        [None, Some(_)] => Some(SignKind::Answers),
        [None, None] => None,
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
            SignKind::Answers => " answers again",
            SignKind::Replaced => " was replaced by another device or port",
            SignKind::Description => " has another description",
            SignKind::Link => " has another state, width or speed",
            SignKind::Address => " has another address",
            SignKind::Manager => " shows a change of subnet managers",
            SignKind::Setting => " has another setting",
            SignKind::LinkDowned => " was down since the last round",
        })
    }
}

impl SignKind {
    /// What differs between two readings of a port, leaving out what changes on a sound fabric.
    fn between(before: &PortInfo, now: &PortInfo) -> Option<Self> {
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
