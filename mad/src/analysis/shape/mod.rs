//! What each node of a fabric is. Nothing on the wire says so: it follows from device IDs,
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
mod models;
mod rails;
mod tiers;
mod uplinks;

use std::collections::BTreeMap;

pub use self::footprint::Footprint;
pub use self::hosts::Host;
pub(crate) use self::hosts::{MAX_ADAPTERS, host_in_name, host_key, host_of_adapter, is_localhost};
use self::inside::Chip;
pub use self::models::model_name;
pub(crate) use self::models::name_of_model;
pub(crate) use self::rails::{Family, Group, MAX_FAMILIES, Member, switches_of};
use self::uplinks::Likes;
pub(crate) use crate::fabric::built_in::{Model, is_built_in, is_built_in_model, model};
use crate::fabric::{Fabric, Node, Port};
use crate::names::NameMap;
use crate::names::without_domain;
use crate::smp::NodeType;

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
    /// A part of a switch that looks like a node on a cable: an aggregation node or a router.
    BuiltIn,
}

/// What carries a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Wiring {
    /// A cable, which someone plugged in.
    Cable,
    /// It joins two chips of one switch or director. It carries traffic and can fail as a cable
    /// can, but is in no cable plan.
    Backplane,
    /// It leads to a node that is [built in](Role::BuiltIn). Its width and speed mean nothing.
    BuiltIn,
}

/// The roles, tiers and hosts of one fabric. Its methods take nodes and ports of that fabric, and
/// may panic on those of another.
#[derive(Clone, Debug)]
pub struct Shape<'a> {
    fabric: &'a Fabric,
    tiers: Vec<Vec<Node<'a>>>,
    hosts: Vec<Host<'a>>,
    likes: Likes<'a>,
    families: Vec<Family<'a>>,
    /// By node.
    facts: Vec<Facts>,
}

#[derive(Clone, Debug, Default)]
struct Facts {
    tier: Option<usize>,
    host: Option<usize>,
    chip: Option<Chip>,
    rail: Option<usize>,
}

impl<'a> Shape<'a> {
    /// Works it out, in time that grows as the number of ports does.
    pub fn of(fabric: &'a Fabric) -> Self {
        let (tiers, hosts) = (tiers::of(fabric), hosts::of(fabric));
        let mut facts = vec![Facts::default(); fabric.nodes().len()];
        for (tier, switches) in tiers.iter().enumerate() {
            for &switch in switches {
                let chip = Chip::of(switch);
                facts[switch.id().index()] = Facts { tier: Some(tier), chip, ..Facts::default() };
            }
        }
        for (index, host) in hosts.iter().enumerate() {
            for adapter in host.adapters() {
                facts[adapter.id().index()].host = Some(index);
            }
        }
        let mut shape =
            Self { fabric, tiers, hosts, likes: Likes::default(), families: Vec::new(), facts };
        shape.find_likes();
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
    /// A switch with hosts is a leaf, unless it is next to a leaf with twice as many: spines often
    /// have a management host. So is one without hosts that is cabled only to the spines of one
    /// leaf. The other tiers follow by their distance from the leaves. Switches that lead to no
    /// host at all are a last tier.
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

    /// What a job scheduler calls the host of an adapter: its name in the map or in its
    /// description, without a domain. It is text from the fabric.
    pub fn host_name(&self, adapter: Node<'_>, names: &NameMap) -> Option<String> {
        let (own, label) = (self.host(adapter)?.name(), names.label(adapter));
        let mapped = names.get(adapter.guid()).and_then(host_of_adapter);
        let name = mapped.or(own).or_else(|| host_in_name(&label))?;
        Some(without_domain(name).unwrap_or_else(|| name.into()))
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

    /// What carries the link of a port. One whose far end is not known is taken for a cable.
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
