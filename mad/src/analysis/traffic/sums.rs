//! The traffic of a host, of a leaf's uplinks, and between two tiers.

use std::collections::BTreeMap;

use super::{Rates, Traffic};
use crate::analysis::shape::Shape;
use crate::subnet::fabric::{Fabric, Node, NodeId, Port, PortId};

/// What to sum ports by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grouping {
    /// [`Group::Host`].
    Host,
    /// [`Group::Uplinks`].
    Uplinks,
    /// [`Group::Tier`].
    Tier,
}

/// Some ports that are summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Group {
    /// The ports of the host whose first adapter is this node.
    Host(NodeId),
    /// The uplinks of this leaf.
    Uplinks(NodeId),
    /// The ports that send from one [tier](Shape::tiers) to another. `None` stands for the hosts
    /// and routers.
    Tier {
        /// Where the ports are.
        from: Option<usize>,
        /// Where they lead.
        to: Option<usize>,
    },
}

/// The traffic of a [`Group`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sum {
    /// Which ports.
    pub group: Group,
    /// The ports themselves. There is at least one.
    pub ports: Vec<PortId>,
    /// The combined figures of the ports. If a figure is unknown for any port, only a [lower
    /// bound](super::Figure::at_least) is known.
    pub rates: Rates,
}

impl Traffic {
    /// Sums the ports that `wanted` accepts. The result is sorted by group.
    pub fn sums(
        &self,
        fabric: &Fabric,
        shape: &Shape<'_>,
        by: Grouping,
        wanted: impl Fn(PortId) -> bool,
    ) -> Vec<Sum> {
        let mut sums = BTreeMap::<Group, Sum>::new();
        for load in self.loads.iter().filter(|load| wanted(load.port)) {
            let Some(group) = fabric.port(load.port).and_then(|port| group(shape, by, port)) else {
                continue;
            };
            let sum = sums.entry(group).and_modify(|sum| sum.rates = sum.rates.and(load.rates));
            sum.or_insert(Sum { group, ports: Vec::new(), rates: load.rates })
                .ports
                .push(load.port);
        }
        sums.into_values().collect()
    }
}

fn group(shape: &Shape<'_>, by: Grouping, port: Port<'_>) -> Option<Group> {
    let node = port.node();
    let from = shape.tier(node);
    match by {
        Grouping::Host => shape.host(node)?.adapters().first().map(Node::id).map(Group::Host),
        Grouping::Uplinks => {
            (from == Some(0) && shape.is_uplink(port)).then_some(Group::Uplinks(node.id()))
        }
        Grouping::Tier => Some(Group::Tier { from, to: shape.tier(port.peer()?.node()) }),
    }
}
