//! Guesses what a port with no known far end leads to, from how the rest of the fabric is cabled.
//!
//! A node that is hung or powered off cannot identify itself. So we must guess whether several
//! failed ports lead to one switch, lead to many hosts, or are the two ends of one cable.

use std::collections::HashMap;

use super::{Derived, Evidence, ports};
use crate::analysis::grouping::counts;
use crate::analysis::shape::Wiring;
use crate::subnet::fabric::{FaultKind, NodeId, Port};

/// If this many hosts on one switch fail together, assume a common cause, such as their rack.
const MANY_HOSTS: usize = 4;

/// What a switch's port leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Host,
    Switch,
}

pub(crate) struct CablingPatterns {
    /// For each port number: the leaves on which it leads to a host, minus those on which it leads
    /// to a switch.
    host_votes: [i64; 256],
    /// What the ports with each HOQLife value lead to, or `None` if they lead to both kinds. OpenSM
    /// gives host-facing ports a separate value, and a port keeps that value when its peer hangs.
    by_hoq_life: HashMap<u8, Option<Use>>,
    /// Whether there are spines, and cables join only switches at different depths, as in a fat
    /// tree. Then the neighbours of one switch are all at even depths, or all at odd ones.
    is_bipartite: bool,
    /// Maps each leaf of a rail-optimised group to the group's first leaf. A host uses the same
    /// port number on every leaf of the group.
    rail_groups: HashMap<NodeId, NodeId>,
}

impl Derived for CablingPatterns {
    fn derive(evidence: &Evidence<'_>) -> Self {
        let (fabric, shape) = (evidence.fabric, &evidence.shape);
        let is_bipartite = shape.tiers().len() > 1
            && fabric.cables().all(|(a, b)| {
                let (a, b) = (a.node(), b.node());
                a.id() == b.id() || !(a.is_switch() && b.is_switch()) || a.depth() != b.depth()
            });
        let (mut host_votes, mut by_hoq_life) = ([0; 256], HashMap::new());
        for port in fabric.switches().flat_map(|switch| switch.ports()) {
            let (Some(known), Some(info)) = (known_use(evidence, port), port.info()) else {
                continue;
            };
            by_hoq_life.entry(info.hoq_life()).or_insert(Some(known)).take_if(|old| *old != known);
            if shape.tier(port.node()) == Some(0) {
                host_votes[usize::from(port.number())] += if known == Use::Host { 1 } else { -1 };
            }
        }
        // Use HOQLife only if this fabric sets it differently for host ports and switch ports.
        let is_seen = |wanted| by_hoq_life.values().any(|&known| known == Some(wanted));
        if !(is_seen(Use::Host) && is_seen(Use::Switch)) {
            by_hoq_life.clear();
        }
        let groups = shape.families().iter().rev().flat_map(|family| &family.groups);
        let rail_groups = groups.filter(|group| group.has_rails()).flat_map(|group| {
            let leaves = group.leaves.iter().flatten().copied();
            leaves.clone().zip(leaves.min().into_iter().cycle())
        });
        Self { host_votes, by_hoq_life, is_bipartite, rail_groups: rail_groups.collect() }
    }
}

impl CablingPatterns {
    /// Guesses what a port leads to, or returns `None` if there is no clue. Host ports are usually
    /// adjacent, and so are uplinks, and both have the same numbers on all leaves.
    pub(super) fn use_of(&self, evidence: &Evidence<'_>, port: Port<'_>) -> Option<Use> {
        if let Some(known) = port.info().and_then(|info| *self.by_hoq_life.get(&info.hoq_life())?) {
            return Some(known);
        }
        let (node, number) = (port.node(), port.number());
        let known = |port: Port<'_>| known_use(evidence, port);
        let below = node.ports().rev().filter(|other| (1..number).contains(&other.number()));
        let above = node.ports().filter(|other| other.number() > number);
        let nearest = (below.clone().find_map(known), above.clone().find_map(known));
        // The nearest known ports on each side, with no unused port in between.
        let is_up = |port: &Port<'_>| ports::is_up(*port);
        let adjoining =
            (below.take_while(is_up).find_map(known), above.take_while(is_up).find_map(known));
        match (nearest, self.host_votes[usize::from(number)], adjoining) {
            ((Some(below), Some(above)), ..) if below == above => Some(below),
            _ if evidence.shape.tier(node) != Some(0) => Some(Use::Switch),
            (_, 1.., _) => Some(Use::Host),
            (_, ..0, _) => Some(Use::Switch),
            (_, 0, (below, above)) => below.xor(above),
        }
    }
}

fn known_use(evidence: &Evidence<'_>, port: Port<'_>) -> Option<Use> {
    let peer = port.peer().filter(|_| evidence.shape.wiring(port) != Wiring::BuiltIn)?;
    Some(if peer.node().is_switch() { Use::Switch } else { Use::Host })
}

/// A failed port whose far end is not in any plan or snapshot.
pub(crate) struct FailedPort<'a> {
    pub(crate) port: Port<'a>,
    pub(crate) leads_to: Option<Use>,
    /// Keys that it shares with the other ports that seem to have failed for the same reason.
    pub(crate) causes: Vec<String>,
    /// Whether it seems to be one end of a cable whose other end is among the ports too.
    pub(crate) is_cable_end: bool,
}

/// Guesses which of these ports have failed for the same reason.
pub(crate) fn leads<'a>(evidence: &Evidence<'a>, ports: Vec<Port<'a>>) -> Vec<FailedPort<'a>> {
    if ports.is_empty() {
        return Vec::new();
    }
    let habits = evidence.get::<CablingPatterns>();
    let ports: Vec<_> =
        ports.into_iter().map(|port| (port, habits.use_of(evidence, port))).collect();
    let side = |port: Port<'_>| port.node().depth() % 2 * u32::from(habits.is_bipartite);
    let (to_hosts, others): (Vec<_>, Vec<_>) =
        ports.iter().partition(|own| own.1 == Some(Use::Host));
    let hosts_at = counts(to_hosts.iter().map(|&&(port, _): &&(Port<'_>, _)| port.node().id()));
    // The neighbours of a failed switch are all at even depths or all at odd depths. So exactly one
    // failed port at each suggests a single failed cable.
    let is_one_cable = matches!(others[..], [a, b] if side(a.0) != side(b.0));
    let lead = |&(port, leads_to): &(Port<'a>, Option<Use>)| {
        let (switch, is_host) = (port.node().id(), leads_to == Some(Use::Host));
        let causes = match is_host {
            false => vec![format!("side {}", if is_one_cable { 0 } else { side(port) })],
            true => {
                let rack = (hosts_at[&switch] >= MANY_HOSTS).then(|| format!("{switch:?}"));
                let group = habits.rail_groups.get(&switch);
                rack.into_iter()
                    .chain(group.map(|first| format!("{first:?} {}", port.number())))
                    .collect()
            }
        };
        FailedPort { port, leads_to, causes, is_cable_end: is_one_cable && !is_host }
    };
    ports.iter().map(lead).collect()
}

/// The ports whose link is up but whose peer does not answer. Returns those whose peer is known
/// from a plan or another record, and guesses about the rest.
pub(crate) fn silent_ports<'a>(evidence: &Evidence<'a>) -> (Vec<Port<'a>>, Vec<FailedPort<'a>>) {
    let silent = ports::with_fault(evidence.fabric, FaultKind::SilentPeer);
    let silent = silent.map(|(port, _)| port).filter(|&port| evidence.is_settled(port));
    let (named, others) = silent.partition(|port| evidence.expected.beyond(port.id()).is_some());
    (named, leads(evidence, others))
}

/// Whether the port that a silent port is expected to lead to is in the fabric, and silent too.
pub(crate) fn is_dead_cable(evidence: &Evidence<'_>, port: Port<'_>) -> bool {
    let far =
        evidence.expected.beyond(port.id()).and_then(|place| evidence.port(place.peer.as_ref()?));
    far.is_some_and(ports::has_unknown_peer)
}
