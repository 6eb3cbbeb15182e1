//! Reading the counters of many nodes at once.

mod agent;
pub(crate) mod ahead;
mod interval;
mod options;
mod port;
mod readings;

use std::time::{Duration, SystemTime};

use ib_umad::Lid;

use self::agent::{Agent, Question};
pub(crate) use self::interval::Interval;
pub use self::options::{Scope, SweepOptions};
use self::port::PortTask;
pub use self::readings::{PortReading, Readings, SweepError, SweepFailure};
use super::turns::Turns;
use crate::requests::engine::Job;
use crate::requests::error::Failure;
use crate::requests::pma::ALL_PORTS;
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::subnet::fabric::{Fabric, Node, Port};
use crate::wire::pma::Counters;

/// The job of reading the counters of a fabric's ports, those that are down included.
///
/// It takes the agents in turn, so that all work at once and a slow or dead one delays no other.
///
/// ```no_run
/// use ib_mad::pma::{Counter, Sweep, SweepOptions};
///
/// let mut client = ib_mad::Client::open(None, None)?;
/// let fabric = client.discover()?;
/// let mut options = SweepOptions::default();
/// options.service_levels = client.service_levels()?;
/// let readings = client.run(Sweep::new(&fabric, options))?;
/// for port in fabric.ports() {
///     let reading = readings.get(port.id());
///     if let Some(sent) = reading.and_then(|reading| reading.counters.get(Counter::PortXmitData)) {
///         println!("{port} has sent {} bytes", sent.value());
///     }
/// }
/// # Ok::<(), ib_mad::Error>(())
/// ```
#[derive(Debug)]
pub struct Sweep {
    options: SweepOptions,
    agents: Vec<Agent>,
    /// The agents that have a question.
    turns: Turns,
    readings: Readings,
    /// How long the sweep has run.
    elapsed: Duration,
}

/// What a request of a [`Sweep`] is for.
#[derive(Debug)]
pub struct SweepTag(usize, Question);

impl Sweep {
    /// A sweep of every node.
    pub fn new(fabric: &Fabric, options: SweepOptions) -> Self {
        Self::of_nodes(fabric, |_| true, options)
    }

    /// A sweep of the nodes that `wanted` says yes to.
    pub fn of_nodes(
        fabric: &Fabric,
        wanted: impl Fn(Node<'_>) -> bool,
        options: SweepOptions,
    ) -> Self {
        let shared = fabric.ports_with_shared_lid();
        let mut sweep = Self {
            options,
            agents: Vec::new(),
            turns: Turns::default(),
            readings: Readings::default(),
            elapsed: Duration::ZERO,
        };
        let nodes = fabric.nodes().filter(|&node| wanted(node));
        // One agent answers for all planes of a port. One that has no LID yet is on its own.
        let has_agent = |end: &Port<'_>| {
            end.planes()
                .find(|plane| plane.lid() == end.lid())
                .is_none_or(|first| first.id() == end.id())
        };
        for end in nodes.flat_map(|node| node.end_ports()).filter(has_agent) {
            let lid = match end.lid() {
                None => Err(SweepError::NoLid),
                Some(lid) if shared.contains(&end.id()) => Err(SweepError::SharedLid(lid)),
                Some(lid) => Ok(lid),
            };
            sweep.add(end, lid);
        }
        sweep
    }

    /// The ports of a node that have counters: all that are known, but for a switch's port 0
    /// unless that is an enhanced one.
    pub fn ports_of(node: Node<'_>) -> impl Iterator<Item = Port<'_>> {
        let first = u8::from(!node.switch_info().is_some_and(|info| info.enhanced_port0()));
        node.ports().filter(move |port| (first..ALL_PORTS).contains(&port.number()))
    }

    fn add(&mut self, end: Port<'_>, lid: Result<Lid, SweepError>) {
        let node = end.node();
        let port = (!node.is_switch()).then_some(end.number());
        let ports: Vec<_> = Self::ports_of(node)
            .filter(|each| port.is_none() || (end.is_one_with(*each) && each.lid() == end.lid()))
            .map(|each| PortTask::new(PortReading::new(each.id(), Counters::default())))
            .collect();
        match lid {
            _ if ports.is_empty() => {}
            Ok(lid) => {
                let address = self.options.service_levels.address(lid);
                self.agents.push(Agent::new(address, end, ports, &self.options));
                self.queue(self.agents.len() - 1);
            }
            Err(error) => {
                let node = node.id();
                self.readings.failures.push(SweepFailure { node, port, error });
            }
        }
    }

    fn queue(&mut self, index: usize) {
        if self.agents[index].has_questions() {
            self.turns.push(index);
        }
    }
}

impl Job for Sweep {
    type Tag = SweepTag;
    type Output = Readings;

    fn poll_request(&mut self) -> Option<(SweepTag, Request)> {
        loop {
            let index = self.turns.pop()?;
            let next = self.agents[index].poll_request(&self.options);
            if let Some((question, request)) = next {
                self.queue(index);
                return Some((SweepTag(index, question), request));
            }
        }
    }

    fn handle_reply(&mut self, SweepTag(index, question): SweepTag, reply: Result<Reply, Failure>) {
        self.agents[index].handle_reply(question, reply, &self.options, self.elapsed);
        self.queue(index);
    }

    fn handle_overdue(&mut self, &SweepTag(index, question): &SweepTag) {
        self.agents[index].handle_overdue(question);
        self.queue(index);
    }

    fn handle_time(&mut self, now: SystemTime) {
        let start = *self.readings.time.get_or_insert(now);
        self.elapsed = now.duration_since(start).unwrap_or_default();
    }

    fn finish(mut self) -> Readings {
        for agent in self.agents {
            agent.finish(&mut self.readings);
        }
        self.readings.sort();
        self.readings
    }
}
