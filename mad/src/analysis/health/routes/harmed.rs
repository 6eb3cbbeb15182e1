//! Which hosts are named as harmed by broken routes.
//!
//! A route has two ends, but to name both would name every host. So a destination is named if
//! most hosts cannot reach it, and otherwise the hosts that cannot.

use std::collections::{BTreeSet, HashMap};

use super::channels::{Channels, hosts};
use crate::fabric::{NodeId, Port};
use crate::health::Finding;

/// The [kind](crate::routing::End::kind) of a route's end.
type Cause = &'static str;

pub(super) struct Harmed {
    /// How many ports of hosts send.
    senders: usize,
    /// For the destination at hand: each switch that cannot reach it, its senders, and why.
    pending: Vec<(usize, usize, Cause)>,
    causes: HashMap<Cause, Hosts>,
}

#[derive(Default)]
struct Hosts {
    /// Destinations that most hosts cannot reach.
    lost: BTreeSet<NodeId>,
    /// Switches whose hosts cannot reach some others.
    sources: BTreeSet<usize>,
}

impl Harmed {
    pub(super) fn new(channels: &Channels<'_>) -> Self {
        let senders = channels.switches.iter().map(|switch| switch.hosts).sum();
        Self { senders, pending: Vec::new(), causes: HashMap::new() }
    }

    pub(super) fn add(&mut self, switch: usize, senders: usize, cause: Cause) {
        self.pending.push((switch, senders, cause));
    }

    /// Call it after all broken routes to one LID have been added.
    pub(super) fn settle(&mut self, to: Port<'_>) {
        let failing: usize = self.pending.iter().map(|&(_, senders, _)| senders).sum();
        for (switch, _, cause) in self.pending.drain(..) {
            let hosts = self.causes.entry(cause).or_default();
            match failing * 2 > self.senders {
                true => hosts.lost.insert(to.node().id()),
                false => hosts.sources.insert(switch),
            };
        }
    }

    pub(super) fn name(&self, finding: Finding, channels: &Channels<'_>, cause: Cause) -> Finding {
        let Some(Hosts { lost, sources }) = self.causes.get(cause) else {
            return finding;
        };
        let senders = sources.iter().flat_map(|&switch| hosts(channels.switches[switch].node));
        finding.isolating(lost.iter().copied()).harming(senders.map(|port| port.node().id()))
    }
}
