//! The role of each node in a fabric. No attribute reports it, so it is inferred from device IDs,
//! descriptions and the cabling.
//!
//! ```no_run
//! use ib_mad::shape::Shape;
//!
//! let fabric = ib_mad::Client::open(None, None)?.discover()?;
//! let shape = Shape::of(&fabric);
//! println!("{} tiers of switches", shape.tiers().len());
//! for host in shape.hosts() {
//!     println!("{} has {} adapters", host.name().unwrap_or("a host"), host.adapters().len());
//! }
//! # Ok::<(), ib_mad::Error>(())
//! ```

mod footprint;
mod hosts;
mod inside;
mod labels;
mod models;
mod rails;
mod tiers;
mod tree;
mod uplinks;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use ib_umad::Guid;

pub use self::footprint::Footprint;
pub(crate) use self::footprint::shortest_paths;
pub use self::hosts::Host;
pub(crate) use self::hosts::{Identity, MAX_ADAPTERS, host_key};
use self::inside::Chip;
pub(crate) use self::inside::are_planes_of_one_switch;
use self::labels::labels;
pub(crate) use self::models::is_known_model;
pub use self::models::model_name;
pub(crate) use self::rails::{Family, Group, Member, switches_of};
pub use self::tree::Branch;
use self::uplinks::PeerSets;
pub(crate) use crate::subnet::fabric::built_in::{Model, is_built_in, is_built_in_model, model};
use crate::subnet::fabric::{Fabric, Node, Port};
use crate::subnet::names::NameMap;
use crate::wire::smp::NodeType;

/// What a node is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// An adapter of a [`Host`].
    Adapter,
    /// A switch of tier 0, which hosts are cabled to.
    Leaf,
    /// A switch of any higher tier.
    Spine,
    /// One chip of a director. It has a tier, as any switch does.
    Chip,
    /// A router that is a device of its own.
    Router,
    /// A part of a switch that appears as a separate node: an aggregation node or a router.
    BuiltIn,
}

/// What carries a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Wiring {
    /// A cable, which someone plugged in.
    Cable,
    /// A link between two chips of one switch or director. It carries traffic and can fail as a
    /// cable can, but is not in any cable plan.
    Backplane,
    /// A link to a node that is [built in](Role::BuiltIn). Its width and speed mean nothing.
    BuiltIn,
}

/// The roles, tiers and hosts of one fabric. Its methods take nodes and ports of that fabric, and
/// may panic on those of another.
#[derive(Clone, Debug)]
pub struct Shape<'a> {
    pub(crate) fabric: &'a Fabric,
    names: NameMap,
    labels: OnceLock<Vec<Arc<str>>>,
    tiers: Vec<Vec<Node<'a>>>,
    hosts: Vec<Host<'a>>,
    likes: PeerSets<'a>,
    families: Vec<Family<'a>>,
    /// Indexed by node.
    facts: Vec<Facts>,
}

#[derive(Clone, Debug, Default)]
struct Facts {
    tier: Option<usize>,
    host: Option<usize>,
    adapter_name: Option<String>,
    chip: Option<Chip>,
    rail: Option<usize>,
}

impl<'a> Shape<'a> {
    /// Works out the shape of a fabric, in time proportional to the number of ports.
    pub fn of(fabric: &'a Fabric) -> Self {
        Self::with_names(fabric, &NameMap::default())
    }

    /// Like [`of`](Self::of), but with a node name map, whose names take precedence over the
    /// descriptions.
    pub fn with_names(fabric: &'a Fabric, names: &NameMap) -> Self {
        let (tiers, mut hosts) = (tiers::of(fabric), Vec::new());
        let mut facts = vec![Facts::default(); fabric.nodes().len()];
        for (tier, switches) in tiers.iter().enumerate() {
            for &switch in switches {
                let chip = Chip::of(switch);
                facts[switch.id().index()] = Facts { tier: Some(tier), chip, ..Facts::default() };
            }
        }
        for (host, adapter_names) in hosts::of(fabric, names) {
            for (adapter, adapter_name) in host.adapters().iter().zip(adapter_names) {
                let facts = &mut facts[adapter.id().index()];
                (facts.host, facts.adapter_name) = (Some(hosts.len()), adapter_name);
            }
            hosts.push(host);
        }
        let (names, labels, likes) = (names.clone(), OnceLock::new(), PeerSets::default());
        let mut shape =
            Self { fabric, names, labels, tiers, hosts, likes, families: Vec::new(), facts };
        shape.find_peer_sets();
        shape.find_rails();
        shape
    }

    /// What a node is for.
    pub fn role(&self, node: Node<'_>) -> Role {
        match self.tier(node) {
            Some(_) if self.director(node).is_some() => Role::Chip,
            Some(0) => Role::Leaf,
            Some(_) => Role::Spine,
            None if is_built_in(node) => Role::BuiltIn,
            None if node.node_type() == NodeType::ROUTER => Role::Router,
            None => Role::Adapter,
        }
    }

    /// The switches of each tier, leaves first.
    ///
    /// A switch with hosts is a leaf, unless the leaves next to it have twice as many hosts, since
    /// spines often have a management host. A switch without hosts is a leaf if it is cabled only
    /// to the spines of one leaf. The other tiers follow from their distance to the leaves.
    /// Switches that lead to no host at all form a last tier.
    pub fn tiers(&self) -> &[Vec<Node<'a>>] {
        &self.tiers
    }

    /// The index of a switch's [tier](Self::tiers).
    pub fn tier(&self, node: Node<'_>) -> Option<usize> {
        self.facts(node).tier
    }

    /// Every host, in the order of its first adapter.
    pub fn hosts(&self) -> &[Host<'a>] {
        &self.hosts
    }

    /// The host that an adapter is in.
    pub fn host(&self, adapter: Node<'_>) -> Option<&Host<'a>> {
        Some(&self.hosts[self.facts(adapter).host?])
    }

    /// The [name](Host::name) of an adapter's host.
    pub fn host_name(&self, adapter: Node<'_>) -> Option<&str> {
        self.host(adapter)?.name()
    }

    /// What a named host calls one of its adapters, such as `mlx5_3`.
    pub(crate) fn adapter_name(&self, adapter: Node<'_>) -> Option<&str> {
        self.facts(adapter).adapter_name.as_deref()
    }

    /// What to call a node in a sentence: `core` for the managed switch `MF0;core:MQM8700/U1`, and
    /// `core/U2` for one of several chips. The GUID follows a name that several nodes share. It is
    /// text from the fabric.
    pub fn label(&self, node: Node<'_>) -> &Arc<str> {
        &self.labels.get_or_init(|| self.labels_with(&[]))[node.id().index()]
    }

    /// The label of each node, and then of each of these devices that are not in the fabric.
    pub(crate) fn labels_with(&self, others: &[(&str, Option<Guid>)]) -> Vec<Arc<str>> {
        let names: Vec<_> = self.fabric.nodes().map(|node| self.names.label(node)).collect();
        let nodes = names.iter().zip(self.fabric.nodes());
        let nodes = nodes.map(|(name, node)| (&**name, Some(node.guid())));
        labels(&Vec::from_iter(nodes.chain(others.iter().copied())))
    }

    pub(crate) fn names(&self) -> &NameMap {
        &self.names
    }

    /// These nodes and the other adapters of their hosts, each once and in the order of the nodes.
    pub(crate) fn with_siblings(&self, nodes: impl IntoIterator<Item = Node<'a>>) -> Vec<Node<'a>> {
        let mut all = BTreeMap::new();
        for node in nodes {
            if all.insert(node.id(), node).is_none() {
                let siblings = self.host(node).into_iter().flat_map(Host::adapters);
                all.extend(siblings.map(|&sibling| (sibling.id(), sibling)));
            }
        }
        all.into_values().collect()
    }

    /// The name of the managed switch or director that a switch is a chip of: `core` if it is
    /// described as `MF0;core:MCS8500/L16/U2`. It is text from the fabric.
    pub fn chassis(&self, switch: Node<'_>) -> Option<&str> {
        Some(&self.chip(switch)?.chassis)
    }

    /// The [name](Self::chassis) of the director that a switch is a chip of.
    pub(crate) fn director(&self, switch: Node<'_>) -> Option<&str> {
        Some(&self.chip(switch).filter(|chip| chip.is_in_director())?.chassis)
    }

    /// What carries the link of a port. A link whose far end is not known is assumed to be a cable.
    pub fn wiring(&self, port: Port<'_>) -> Wiring {
        let (near, far) = (port.node(), port.peer().map(|peer| peer.node()));
        let chips = far.and_then(|far| self.chip(near).zip(self.chip(far)));
        if is_built_in(near) || far.is_some_and(is_built_in) {
            Wiring::BuiltIn
        } else if chips.is_some_and(|(near, far)| near.shares_backplane(far)) {
            Wiring::Backplane
        } else {
            Wiring::Cable
        }
    }

    /// Whether a port joins two chips of an XDR switch. Such a link carries only management
    /// traffic, since each chip is a plane of its own.
    pub(crate) fn is_for_management(&self, port: Port<'_>) -> bool {
        self.wiring(port) == Wiring::Backplane && self.director(port.node()).is_none()
    }

    fn chip(&self, node: Node<'_>) -> Option<&Chip> {
        self.facts(node).chip.as_ref()
    }

    fn facts(&self, node: Node<'_>) -> &Facts {
        &self.facts[node.id().index()]
    }
}

/// Whether a node sends and receives the data of applications: an adapter or a router.
pub(crate) fn carries_data(node: Node<'_>) -> bool {
    !node.is_switch() && !is_built_in(node)
}
