//! Reading the counters alone, between two rounds of a watcher.

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use ib_umad::Address;

use crate::requests::engine::Job;
use crate::requests::error::Failure;
use crate::requests::pma::{PortAttribute, ServiceLevels};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::subnet::fabric::PortId;
use crate::subnet::snapshot::Snapshot;
use crate::subnet::sweep::{PortReading, Readings};
use crate::subnet::turns::Turns;
use crate::wire::pma::{Capabilities, Counters, PortCounters, PortCountersExtended};

/// No more requests than this await one agent's answer, so a hung one costs a single timeout.
const MAX_AWAITED: usize = 4;

/// Reads again, with the fewest requests, the counters that a snapshot has of ports with a link.
///
/// It sends no SMP, and so trusts the snapshot's LIDs. Make a new one after each round of a
/// [`Watcher`](super::Watcher).
///
/// ```no_run
/// use ib_mad::{Client, traffic::Traffic, watch::Meter};
///
/// let mut client = Client::open(None, None)?;
/// let snapshot = client.snapshot(&Default::default())?;
/// let meter = Meter::new(&snapshot, &client.service_levels()?);
/// client.pause(std::time::Duration::from_secs(1))?;
/// let readings = client.run(meter.refresh(|_| {}))?;
/// println!("{:?}", Traffic::of(&snapshot.fabric, &snapshot.counters, &readings).loads());
/// # Ok::<(), ib_mad::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Meter {
    ports: Vec<(PortId, Capabilities)>,
    /// The questions, with those for one agent next to each other.
    questions: Vec<Question>,
    /// Each agent's address, and its range of `questions`.
    agents: Vec<(Address, Range<usize>)>,
}

#[derive(Clone, Copy, Debug)]
struct Question {
    /// An index into the ports.
    port: usize,
    is_extended: bool,
}

impl Meter {
    /// A meter for the fabric of this snapshot.
    pub fn new(snapshot: &Snapshot, levels: &ServiceLevels) -> Self {
        let mut meter = Self { ports: Vec::new(), questions: Vec::new(), agents: Vec::new() };
        for PortReading { node, port, counters, .. } in &snapshot.counters.ports {
            let port = snapshot.fabric.port(node.port(*port)).filter(|port| {
                port.number() != 0 && port.info().is_none_or(|info| !info.is_down())
            });
            let Some((id, lid)) = port.and_then(|port| Some((port.id(), port.lid()?))) else {
                continue;
            };
            let (first, port) = (meter.questions.len(), meter.ports.len());
            meter.ports.push((id, counters.capabilities()));
            for (is_extended, was_read) in
                [(true, counters.extended().is_some()), (false, counters.basic().is_some())]
            {
                meter.questions.extend(was_read.then_some(Question { port, is_extended }));
            }
            match meter.agents.last_mut().filter(|(address, _)| address.lid == lid) {
                Some((_, questions)) => questions.end = meter.questions.len(),
                None => meter.agents.push((levels.address(lid), first..meter.questions.len())),
            }
        }
        meter
    }

    /// Stops asking the agents that gave none of these readings. A request for a LID that is gone
    /// counts as a relay error or a discard at a switch, which a check would then report.
    pub fn drop_silent(&mut self, readings: &Readings) {
        let has_answered = |own: &Question| readings.get(self.ports[own.port].0).is_some();
        self.agents
            .retain(|(_, questions)| self.questions[questions.clone()].iter().any(has_answered));
    }

    /// The job of reading them all once. A port that does not answer is left out.
    ///
    /// The job ends only when each request is answered or has timed out. If some are overdue when
    /// all others are done, `early` gets the readings so far, once, so that a hung node need delay
    /// no other port's figures.
    pub fn refresh<F: FnOnce(Readings)>(&self, early: F) -> Refresh<'_, F> {
        let agent =
            |(_, questions): &(_, Range<usize>)| Agent { unasked: questions.clone(), awaited: 0 };
        let unread = |&(_, capabilities): &(_, _)| (Counters::new(capabilities, None, None), None);
        let mut turns = Turns::default();
        (0..self.agents.len()).for_each(|agent| turns.push(agent));
        Refresh {
            meter: self,
            early: Some(early),
            start: None,
            elapsed: Duration::ZERO,
            agents: self.agents.iter().map(agent).collect(),
            turns,
            ports: self.ports.iter().map(unread).collect(),
            awaited: 0,
            overdue: HashSet::new(),
        }
    }
}

/// The job of [`Meter::refresh`].
#[derive(Debug)]
pub struct Refresh<'a, F> {
    meter: &'a Meter,
    early: Option<F>,
    start: Option<SystemTime>,
    /// How long the job has run.
    elapsed: Duration,
    agents: Vec<Agent>,
    turns: Turns,
    /// Each port's counters, and how long after the start its first answer came.
    ports: Vec<(Counters, Option<Duration>)>,
    awaited: usize,
    /// Those of the awaited questions that are overdue.
    overdue: HashSet<usize>,
}

#[derive(Debug)]
struct Agent {
    unasked: Range<usize>,
    awaited: usize,
}

/// What a request of a [`Refresh`] is for.
#[derive(Debug)]
pub struct RefreshTag {
    agent: usize,
    question: usize,
}

impl<F> Refresh<'_, F> {
    fn queue(&mut self, index: usize) {
        let agent = &self.agents[index];
        if agent.awaited < MAX_AWAITED && !agent.unasked.is_empty() {
            self.turns.push(index);
        }
    }

    fn readings(&self) -> Readings {
        let ports = self.meter.ports.iter().zip(&self.ports);
        let read = ports.filter_map(|(&(id, _), &(counters, delay))| {
            Some((PortReading::new(id, counters), delay?))
        });
        Readings::timed(self.start, read)
    }
}

impl<F: FnOnce(Readings)> Job for Refresh<'_, F> {
    type Tag = RefreshTag;
    type Output = Readings;

    fn poll_request(&mut self) -> Option<(RefreshTag, Request)> {
        while let Some(agent) = self.turns.pop() {
            let Some(question) = self.agents[agent].unasked.next() else {
                continue;
            };
            self.agents[agent].awaited += 1;
            self.awaited += 1;
            self.queue(agent);
            let Question { port, is_extended } = self.meter.questions[question];
            let (to, number) = (self.meter.agents[agent].0, self.meter.ports[port].0.number);
            let request = match is_extended {
                true => PortCountersExtended::request(to, number),
                false => PortCounters::request(to, number),
            };
            return Some((RefreshTag { agent, question }, request));
        }
        let is_held_up = self.awaited > 0 && self.awaited == self.overdue.len();
        if let Some(early) = self.early.take_if(|_| is_held_up) {
            early(self.readings());
        }
        None
    }

    fn handle_reply(&mut self, tag: RefreshTag, reply: Result<Reply, Failure>) {
        let agent = &mut self.agents[tag.agent];
        agent.awaited -= 1;
        self.awaited -= 1;
        self.overdue.remove(&tag.question);
        match reply {
            Ok(reply) => {
                let Question { port, is_extended } = self.meter.questions[tag.question];
                let (counters, delay) = &mut self.ports[port];
                delay.get_or_insert(self.elapsed);
                match is_extended {
                    true => counters.extended = Some(reply.attribute()),
                    false => counters.basic = Some(reply.attribute()),
                }
            }
            Err(failure) if failure.is_timeout() => agent.unasked = 0..0,
            Err(_) => {}
        }
        self.queue(tag.agent);
    }

    fn handle_overdue(&mut self, tag: &RefreshTag) {
        self.overdue.insert(tag.question);
    }

    fn handle_time(&mut self, now: SystemTime) {
        self.elapsed = now.duration_since(*self.start.get_or_insert(now)).unwrap_or_default();
    }

    fn finish(self) -> Readings {
        self.readings()
    }
}
