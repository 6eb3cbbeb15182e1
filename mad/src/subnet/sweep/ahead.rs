//! Reading counters while a discovery only waits for silent nodes, so that both wait at once.
//!
//! Such a sweep sees a part of the fabric. A node keeps its readings only if the whole fabric has
//! it at the same addresses, and gives none of those to another port. The rest are read afterwards.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use super::{PortReading, Readings, Sweep, SweepFailure, SweepOptions};
use crate::requests::engine::Job;
use crate::requests::error::{Error, Failure};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::requests::session::{Session, client_methods};
use crate::subnet::fabric::{Discovery, Fabric, Node, NodeId, PortId, Scan, Step};

/// A discovery, and the sweep that `start` makes of what is known when all its requests are overdue.
pub(crate) struct ReadAhead<F, J> {
    discovery: Discovery,
    start: F,
    /// How many of the discovery's requests are awaited, and how many of those are overdue.
    awaited: usize,
    overdue: usize,
    /// How many nodes were known at the last start. The next needs twice as many, which bounds
    /// the work that is done in vain.
    known: usize,
    sweep: Option<(Arc<Fabric>, J)>,
    /// The latest time, which a sweep gets when it starts.
    now: Option<SystemTime>,
}

pub(crate) enum Tag<T> {
    Discovery {
        step: Step,
        is_overdue: Cell<bool>,
    },
    /// `known` tells the sweeps apart: it is how many nodes were known at this one's start.
    Sweep {
        known: usize,
        tag: T,
    },
}

/// What was read ahead, with the part of the fabric that its indices belong to.
#[derive(Default)]
pub(crate) struct EarlyReadings(Option<(Arc<Fabric>, Readings)>);

impl<F: FnMut(&Arc<Fabric>) -> Option<J>, J: Job<Output = Readings>> ReadAhead<F, J> {
    pub(crate) fn new(scan: Scan, start: F) -> Self {
        Self {
            discovery: Discovery::new(scan),
            start,
            awaited: 0,
            overdue: 0,
            known: 0,
            sweep: None,
            now: None,
        }
    }

    fn start_if_stalled(&mut self) {
        if self.awaited > 0
            && self.awaited == self.overdue
            && let Some(part) = self.discovery.so_far(2 * self.known + 1).map(Arc::new)
        {
            self.known = part.nodes().len();
            self.sweep = (self.start)(&part).map(|sweep| (part, sweep));
            self.now.into_iter().for_each(|now| self.handle_time(now));
        }
    }

    /// The sweep, unless a later one has taken its place.
    fn sweep(&mut self, known: usize) -> Option<&mut J> {
        self.sweep.as_mut().filter(|_| known == self.known).map(|(_, sweep)| sweep)
    }
}

impl<F: FnMut(&Arc<Fabric>) -> Option<J>, J: Job<Output = Readings>> Job for ReadAhead<F, J> {
    type Tag = Tag<J::Tag>;
    type Output = Result<(Fabric, EarlyReadings), Failure>;

    fn poll_request(&mut self) -> Option<(Self::Tag, Request)> {
        if let Some((step, request)) = self.discovery.poll_request() {
            self.awaited += 1;
            return Some((Tag::Discovery { step, is_overdue: Cell::new(false) }, request));
        }
        self.start_if_stalled();
        let (tag, request) = self.sweep.as_mut()?.1.poll_request()?;
        Some((Tag::Sweep { known: self.known, tag }, request))
    }

    fn handle_reply(&mut self, tag: Self::Tag, reply: Result<Reply, Failure>) {
        match tag {
            Tag::Discovery { step, is_overdue } => {
                self.awaited -= 1;
                self.overdue -= usize::from(is_overdue.get());
                self.discovery.handle_reply(step, reply);
            }
            Tag::Sweep { known, tag } => {
                if let Some(sweep) = self.sweep(known) {
                    sweep.handle_reply(tag, reply);
                }
            }
        }
    }

    fn handle_overdue(&mut self, tag: &Self::Tag) {
        match tag {
            Tag::Discovery { step, is_overdue } => {
                self.overdue += usize::from(!is_overdue.replace(true));
                self.discovery.handle_overdue(step);
            }
            Tag::Sweep { known, tag } => {
                if let Some(sweep) = self.sweep(*known) {
                    sweep.handle_overdue(tag);
                }
            }
        }
    }

    fn handle_time(&mut self, now: SystemTime) {
        self.now = Some(now);
        self.sweep.iter_mut().for_each(|(_, sweep)| sweep.handle_time(now));
    }

    fn finish(self) -> Self::Output {
        let ahead = EarlyReadings(self.sweep.map(|(part, sweep)| (part, sweep.finish())));
        Ok((self.discovery.finish()?, ahead))
    }
}

impl EarlyReadings {
    /// The readings that hold for these nodes of the whole fabric, and the nodes that they cover.
    pub(crate) fn valid_in(
        self,
        fabric: &Fabric,
        wanted: impl Fn(Node<'_>) -> bool,
    ) -> (Readings, HashSet<NodeId>) {
        let Some((part, early)) = self.0 else {
            return Default::default();
        };
        let shared = [&*part, fabric].map(Fabric::ports_with_shared_lid);
        let kept = part.nodes().filter_map(|old| {
            let new = fabric.node_by_guid(old.guid()).filter(|&new| wanted(new))?;
            let is_same = !old.shares_guid()
                && !new.shares_guid()
                && addressing(old, &shared[0]) == addressing(new, &shared[1]);
            is_same.then(|| (old.id(), new.id()))
        });
        let kept: HashMap<NodeId, NodeId> = kept.collect();

        let ports = early.ports.into_iter();
        let failures = early.failures.into_iter();
        let delays = early.delays.into_iter();
        let readings = Readings {
            ports: ports
                .filter_map(|port| Some(PortReading { node: *kept.get(&port.node)?, ..port }))
                .collect(),
            failures: failures
                .filter_map(|failure| {
                    Some(SweepFailure { node: *kept.get(&failure.node)?, ..failure })
                })
                .collect(),
            time: early.time,
            delays: delays
                .filter_map(|(port, delay)| Some((kept.get(&port.node)?.port(port.number), delay)))
                .collect(),
        };
        let read = readings.ports.iter().map(|port| port.node);
        let covered = read.chain(readings.failures.iter().map(|failure| failure.node)).collect();
        (readings, covered)
    }
}

/// All that decides what a sweep asks of a node, and where.
fn addressing(node: Node<'_>, shared: &HashSet<PortId>) -> impl PartialEq + use<> {
    let ends = node.end_ports().map(|end| (end.guid(), end.lid(), shared.contains(&end.id())));
    (Vec::from_iter(ends), Vec::from_iter(Sweep::ports_of(node).map(|port| port.number())))
}

impl Readings {
    /// Adds the readings of other nodes, from a sweep that began later.
    pub(crate) fn followed_by(mut self, later: Self) -> Self {
        let Some(start) = self.time else {
            return later;
        };
        let lag = later.time.and_then(|time| time.duration_since(start).ok()).unwrap_or_default();
        self.delays.extend(later.delays.into_iter().map(|(port, delay)| (port, lag + delay)));
        self.ports.extend(later.ports);
        self.failures.extend(later.failures);
        self.sort();
        self
    }
}

client_methods! {
    /// Does a [`scan`](Self::scan), and a [`Sweep`] of the nodes that `wanted` says yes to. Hung
    /// nodes cost it one wait, where the two in turn would wait twice. A sweep that
    /// [resets](SweepOptions::reset) counters starts only when the scan is over.
    pub fn scan_and_sweep(
        scan: Scan,
        wanted: impl Fn(Node<'_>) -> bool,
        options: &SweepOptions,
    ) -> Result<(Fabric, Readings), Error>;
}

impl Session<'_> {
    async fn scan_and_sweep(
        &mut self,
        scan: Scan,
        wanted: impl Fn(Node<'_>) -> bool,
        options: &SweepOptions,
    ) -> Result<(Fabric, Readings), Error> {
        let scan = self.with_source(scan).await?;
        let start = |part: &Arc<Fabric>| {
            options.reset.is_empty().then(|| Sweep::of_nodes(part, &wanted, options.clone()))
        };
        let (fabric, ahead) = self.run(ReadAhead::new(scan, start)).await??;
        let (early, covered) = ahead.valid_in(&fabric, &wanted);
        let is_left = |node: Node<'_>| wanted(node) && !covered.contains(&node.id());
        let rest = self.run(Sweep::of_nodes(&fabric, is_left, options.clone())).await?;
        Ok((fabric, early.followed_by(rest)))
    }
}
