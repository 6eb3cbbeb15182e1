//! Finds the senders outside a job that may be loading the job's links.

use std::collections::{HashMap, HashSet};

use super::Traffic;
use super::flows::{Flows, Sender};
use crate::analysis::shape::Shape;
use crate::subnet::fabric::{NodeId, PortId};
use crate::subnet::snapshot::Snapshot;

/// A port that sends less than this share of its line rate counts as idle.
const LOADED: f64 = 0.01;

/// Names the senders outside a job whose data may cross given links.
///
/// Counters do not say whose data they count. A sender is named if a chain of loaded links, each of
/// which the routes can take after the one before, leads from it across the link to a receiver
/// outside the job. The job's own receivers count too if they get more than the job sends.
#[derive(Debug)]
pub struct Sharing<'a> {
    flows: Flows<'a>,
    job: HashSet<NodeId>,
    /// The ports from which a chain of loaded links leads to a receiver of data from outside the
    /// job.
    foreign: HashSet<PortId>,
}

impl<'a> Sharing<'a> {
    /// `is_in_job` says which adapters are the job's.
    pub fn new(
        traffic: &'a Traffic,
        snapshot: &'a Snapshot,
        shape: &'a Shape<'a>,
        is_in_job: impl Fn(NodeId) -> bool,
    ) -> Self {
        let flows = Flows::new(traffic, snapshot, shape);
        let adapters = snapshot.fabric.nodes().filter(|node| !node.is_switch());
        let job: HashSet<_> = adapters.map(|node| node.id()).filter(|&id| is_in_job(id)).collect();
        let feeds_job =
            |port: &Sender<'_>| port.far_node().is_some_and(|far| job.contains(&far.id()));

        let ours = flows.senders().filter(|sender| job.contains(&sender.port.node().id()));
        let sent: f64 = ours.map(|sender| sender.bytes).sum();
        let received: f64 = flows.senders().filter(feeds_job).map(|port| port.bytes).sum();
        // Allow 10%, since the two totals are not read at quite the same time.
        let is_fed_by_others = received > 1.1 * sent;
        let last_hops = flows.senders().filter(Sender::leaves_fabric);
        let last_hops = last_hops.filter(|port| is_fed_by_others || !feeds_job(port));
        let foreign = upstream(&flows, last_hops).iter().map(|sender| sender.port.id()).collect();
        Self { flows, job, foreign }
    }

    /// The ports of other adapters whose data may leave by one of these ports, the busiest first.
    pub fn others(&self, ports: impl Fn(PortId) -> bool) -> Vec<PortId> {
        let is_shared = |port: PortId| ports(port) && self.foreign.contains(&port);
        let shared = self.flows.senders().filter(|sender| is_shared(sender.port.id()));
        let mut others = upstream(&self.flows, shared);
        others.retain(|other| {
            !other.port.node().is_switch() && !self.job.contains(&other.port.node().id())
        });
        others.sort_by(|a, b| b.bytes.total_cmp(&a.bytes).then(a.port.id().cmp(&b.port.id())));
        others.iter().map(|other| other.port.id()).collect()
    }
}

/// Those of `ports` that are loaded, and all from which loaded links lead to them.
fn upstream<'a>(flows: &Flows<'a>, ports: impl Iterator<Item = Sender<'a>>) -> Vec<Sender<'a>> {
    let is_loaded = |sender: &Sender<'_>| sender.share() >= LOADED;
    let mut found: Vec<_> = ports.filter(is_loaded).collect();
    let mut seen: HashSet<_> = found.iter().map(|sender| sender.port.id()).collect();
    // For each switch, the loaded incoming ports that have not yet been matched with an exit.
    let mut left = HashMap::<NodeId, Vec<Sender<'a>>>::new();
    let mut done = 0;
    while let Some(&exit) = found.get(done) {
        done += 1;
        let node = exit.port.node();
        let entries = left
            .entry(node.id())
            .or_insert_with(|| flows.entries(node).filter(is_loaded).collect());
        let taken = entries.extract_if(.., |entry| flows.takes(entry.port, exit.port));
        found.extend(taken.filter(|entry| seen.insert(entry.port.id())));
    }
    found
}
