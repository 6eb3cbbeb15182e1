//! How a switch is cabled, and how most of its like are.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::is_accounted_for;
use crate::analysis::grouping::{commonest, counts, majority};
use crate::fabric::{Node, NodeId, Port};
use crate::health::exam::Exam;
use crate::names::stem;
use crate::shape::{Model, Shape, Wiring, host_of_adapter, model};

/// How a switch is cabled.
pub(super) struct Cabling<'a> {
    pub(super) switch: Node<'a>,
    /// The switch or director that each uplink leads to, by port.
    pub(super) uplinks: BTreeMap<u8, NodeId>,
    /// The number of uplinks to each of those.
    pub(super) bundles: BTreeMap<NodeId, usize>,
    /// The ports that lead to hosts and to lower tiers.
    pub(super) downlinks: BTreeSet<u8>,
    purpose: Purpose,
}

/// What sets a storage or management leaf apart: its model, and the [`stem`] and the number of
/// adapters of most of its hosts.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Purpose {
    model: Model,
    stem: Option<String>,
    adapters: Option<usize>,
}

/// What the switches with the usual number of uplinks have.
pub(super) struct Norm {
    pub(super) uplinks: usize,
    /// How many switches have that number.
    pub(super) switches: usize,
    /// Whether each has as many cables to each of its spines.
    pub(super) is_even: bool,
    /// The number of uplinks to each spine, where most agree.
    pub(super) bundles: BTreeMap<NodeId, usize>,
    /// The spines that most are under.
    spines: BTreeSet<NodeId>,
    /// The commonest number of spines above one switch.
    spines_of_each: usize,
    /// How many downlinks they have: of leaves the median, and of spines the least, since pods
    /// differ in size.
    downlinks: usize,
    /// The ports that are uplinks on most, with where they lead on most, if they agree.
    pub(super) up_ports: BTreeMap<u8, Option<NodeId>>,
    pub(super) down_ports: BTreeSet<u8>,
    purposes: HashSet<Purpose>,
    /// How many [unseen](Cabling::unseen) uplinks they all have, as to a hung spine.
    pub(super) unseen: usize,
}

impl<'a> Cabling<'a> {
    pub(super) fn of(shape: &Shape<'a>, switch: Node<'a>) -> Self {
        let is_cable = |port: &Port<'_>| shape.wiring(*port) == Wiring::Cable;
        let uplinks = shape.uplinks(switch).filter(is_cable);
        let uplinks: BTreeMap<_, _> =
            uplinks.filter_map(|port| Some((port.number(), shape.upper(port)?))).collect();
        let bundles = counts(uplinks.values().copied());

        let cables = switch.ports().filter(is_cable);
        let far = cables.filter_map(|port| Some((port.number(), port.peer()?.node())));
        let below = far.filter(|&(_, node)| shape.tier(node) < shape.tier(switch));
        let hosts = below.clone().filter_map(|(_, node)| shape.host(node));
        let hosts = hosts.filter(|host| host.name().is_some() && shape.tier(switch) == Some(0));
        let purpose = Purpose {
            model: model(switch),
            stem: commonest(hosts.clone().flat_map(|host| host.name()).map(stem)).map(|(s, _)| s),
            adapters: commonest(hosts.map(|host| host.adapters().len())).map(|(count, _)| count),
        };
        Self { switch, uplinks, bundles, downlinks: below.map(|(port, _)| port).collect(), purpose }
    }

    /// Whether it has as many cables to each of its spines.
    fn is_even(&self) -> bool {
        self.bundles.values().min() == self.bundles.values().max()
    }

    /// How many of its ports may be uplinks whose lack is told elsewhere.
    pub(super) fn unseen(&self, exam: &Exam<'_>, down_ports: &BTreeSet<u8>) -> usize {
        let may_be_uplink = |port: &Port<'_>| match exam.far_end(*port) {
            Some(far) => match far.node.and_then(|node| exam.fabric.node(node)) {
                Some(node) => exam.shape.tier(node) > exam.shape.tier(self.switch),
                None => {
                    host_of_adapter(&far.name).is_none() && !down_ports.contains(&port.number())
                }
            },
            None => !down_ports.contains(&port.number()),
        };
        let open = self.switch.ports().filter(|&port| is_accounted_for(exam, port));
        open.filter(may_be_uplink).count()
    }
}

impl Norm {
    pub(super) fn of(exam: &Exam<'_>, cablings: &[Cabling<'_>]) -> Option<Self> {
        let uplinks = usual_count(cablings)?;
        let full: Vec<_> = cablings.iter().filter(|own| own.uplinks.len() == uplinks).collect();
        let up = majority(full.len(), full.iter().flat_map(|own| own.uplinks.keys().copied()));
        let ways = majority(full.len(), full.iter().flat_map(|own| own.uplinks.clone()));
        let ways = BTreeMap::from_iter(ways);
        let down = full.iter().flat_map(|own| own.downlinks.iter().copied());
        let down_ports = majority(full.len(), down);
        let bundles = majority(full.len(), full.iter().flat_map(|own| own.bundles.clone()));
        let mut downlinks: Vec<_> = full.iter().map(|own| own.downlinks.len()).collect();
        downlinks.sort_unstable();
        let is_leaf = exam.shape.tier(full.first()?.switch) == Some(0);
        Some(Self {
            uplinks,
            switches: full.len(),
            is_even: full.iter().all(|own| own.is_even()),
            bundles: bundles.into_iter().collect(),
            spines: majority(full.len(), full.iter().flat_map(|own| own.bundles.keys().copied())),
            spines_of_each: commonest(full.iter().map(|own| own.bundles.len()))?.0,
            downlinks: *downlinks.get(if is_leaf { (full.len() - 1) / 2 } else { 0 })?,
            up_ports: up.into_iter().map(|port| (port, ways.get(&port).copied())).collect(),
            purposes: full.iter().map(|own| own.purpose.clone()).collect(),
            unseen: full.iter().map(|own| own.unseen(exam, &down_ports)).min()?,
            down_ports,
        })
    }

    /// Whether a switch has as many cables to each of the usual spines, as one does that was
    /// meant to have fewer.
    pub(super) fn is_spread_evenly(&self, cabling: &Cabling<'_>) -> bool {
        cabling.is_even()
            && cabling.bundles.len() > 1
            && self.spines.iter().all(|upper| cabling.bundles.contains_key(upper))
    }

    /// Whether they are under the same spines, and do not only have a few in common as the
    /// switches of a mesh do.
    pub(super) fn share_spines(&self) -> bool {
        self.spines.len() * 4 > self.spines_of_each * 3
    }

    /// Whether a switch serves about as many as these do, and of the same sort.
    pub(super) fn resembles(&self, cabling: &Cabling<'_>) -> bool {
        4 * cabling.downlinks.len() > 3 * self.downlinks && self.purposes.contains(&cabling.purpose)
    }
}

/// The highest number of uplinks that a quarter of the switches have, evenly spread, since cables
/// are lost and not gained. Or else the commonest, where an even spread counts twice.
fn usual_count(cablings: &[Cabling<'_>]) -> Option<usize> {
    let even = cablings.iter().filter(|own| own.is_even()).map(|own| own.uplinks.len());
    let highest =
        counts(even.clone()).into_iter().rfind(|&(_, many)| many > 1 && 4 * many >= cablings.len());
    let usual = commonest(cablings.iter().map(|own| own.uplinks.len()).chain(even));
    highest.max(usual).map(|(count, _)| count)
}
