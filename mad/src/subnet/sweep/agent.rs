//! One agent's part in a sweep: its capabilities first, and then its ports side by side.

use std::collections::VecDeque;
use std::time::Duration;

use ib_umad::{Address, Guid};

use super::port::PortTask;
use super::{PortReading, Readings, Scope, SweepError, SweepFailure, SweepOptions};
use crate::requests::error::Failure;
use crate::requests::pma::{ALL_PORTS, PortAttribute};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::subnet::fabric;
use crate::wire::class_port_info::ClassPortInfo;
use crate::wire::header::Class;
use crate::wire::pma::{Capabilities, Counters, PortCounters};
use crate::wire::smp::NodeInfo;

/// Which of an agent's requests a result belongs to.
#[derive(Clone, Copy, Debug)]
pub(super) enum Question {
    /// Whether the LID leads to the right port.
    Identity,
    Capabilities,
    /// A reading that only shows whether the agent is there. It goes beside a ClassPortInfo that
    /// is overdue, so that a dead agent costs one timeout rather than one for each step.
    Probe,
    Port(usize),
}

/// What answers at one LID: a switch, or one port of another node with all its planes.
#[derive(Debug)]
pub(super) struct Agent {
    address: Address,
    /// The port GUIDs that it may give.
    guids: Vec<Guid>,
    /// The port that it belongs to, unless it is a switch's.
    own_port: Option<u8>,
    ports: Vec<PortTask>,
    /// Why its capabilities are unknown.
    capabilities_error: Option<SweepError>,
    /// Why its LID is not known to lead to it.
    identity_error: Option<SweepError>,
    due: VecDeque<Question>,
    probe: Probe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Probe {
    Unsent,
    Awaited,
    Answered,
    Unanswered,
}

impl Agent {
    /// The agent of a switch, or of one port. `ports` is not empty.
    pub(super) fn new(
        address: Address,
        end: fabric::Port<'_>,
        ports: Vec<PortTask>,
        options: &SweepOptions,
    ) -> Self {
        let identity = options.confirm_lids.then_some(Question::Identity);
        // A reset waits for the identity. A reading need not, so a dead agent's timeouts overlap.
        let first =
            (identity.is_none() || options.reset.is_empty()).then_some(Question::Capabilities);
        let due = identity.into_iter().chain(first).collect();
        let guids = end.planes().map(|plane| plane.guid()).collect();
        let own_port = (!end.node().is_switch()).then_some(end.number());
        Self {
            address,
            guids,
            own_port,
            ports,
            capabilities_error: None,
            identity_error: None,
            due,
            probe: Probe::Unsent,
        }
    }

    /// Moves what it has learnt into `readings`.
    pub(super) fn finish(self, readings: &mut Readings) {
        let (node, port) = (self.ports[0].reading.node, self.own_port);
        let failure = |port, error| SweepFailure { node, port, error };
        match self.identity_error {
            Some(error @ SweepError::WrongPort(..)) => {
                return readings.failures.push(failure(port, error));
            }
            // An agent that answers nothing needs no second failure.
            Some(_)
                if self.capabilities_error.is_some()
                    && !self.ports.iter().any(PortTask::was_read) => {}
            identity_error => {
                readings.failures.extend(identity_error.map(|error| failure(port, error)))
            }
        }
        readings.failures.extend(self.capabilities_error.map(|error| failure(port, error)));
        for port in self.ports {
            let (number, was_read) = (Some(port.reading.port), port.was_read());
            let errors = port.errors.into_iter();
            readings.failures.extend(errors.map(|error| failure(number, error)));
            readings.delays.extend(port.read_after.map(|delay| (port.reading.id(), delay)));
            readings.ports.extend(was_read.then_some(port.reading));
        }
    }

    pub(super) fn has_questions(&self) -> bool {
        !self.due.is_empty()
    }

    pub(super) fn poll_request(&mut self, options: &SweepOptions) -> Option<(Question, Request)> {
        loop {
            let question = self.due.pop_front()?;
            let request = match question {
                Question::Identity => Some(Request::get::<NodeInfo>(self.address.lid, 0)),
                Question::Capabilities => Some(Request::class_port_info(Class::PERF, self.address)),
                Question::Probe => {
                    Some(PortCounters::request(self.address, self.ports[0].reading.port))
                }
                Question::Port(index) => self.ports[index].request(self.address, options),
            };
            match (request, question) {
                (Some(request), _) => return Some((question, request)),
                (None, Question::Port(index)) => self.port_finished(index, options),
                (None, _) => {}
            }
        }
    }

    pub(super) fn handle_overdue(&mut self, question: Question) {
        if matches!(question, Question::Capabilities) {
            self.send_probe();
        }
    }

    fn send_probe(&mut self) {
        if self.probe == Probe::Unsent {
            self.probe = Probe::Awaited;
            self.due.push_back(Question::Probe);
        }
    }

    pub(super) fn handle_reply(
        &mut self,
        question: Question,
        reply: Result<Reply, Failure>,
        options: &SweepOptions,
        elapsed: Duration,
    ) {
        match (question, reply) {
            (Question::Port(index), reply) => {
                self.ports[index].handle(reply, self.address, options, elapsed);
                self.due.push_front(question);
            }
            (Question::Identity, Ok(reply)) => match reply.attribute::<NodeInfo>().port_guid() {
                found if !self.guids.contains(&found) => {
                    self.identity_error = Some(SweepError::WrongPort(self.address.lid, found))
                }
                _ if options.reset.is_empty() => {}
                _ => self.due.push_back(Question::Capabilities),
            },
            (Question::Identity, Err(failure)) => {
                self.identity_error = Some(SweepError::Unconfirmed(failure))
            }
            (Question::Capabilities, Ok(reply)) => {
                self.start(reply.attribute::<ClassPortInfo>().into(), options);
            }
            (Question::Capabilities, Err(failure)) => {
                if !failure.is_timeout() || self.probe == Probe::Answered {
                    self.start(Capabilities::empty(), options);
                } else {
                    self.send_probe();
                }
                self.capabilities_error = Some(SweepError::Capabilities(failure));
            }
            (Question::Probe, Err(failure)) if failure.is_timeout() => {
                self.probe = Probe::Unanswered
            }
            (Question::Probe, _) => {
                self.probe = Probe::Answered;
                if let Some(SweepError::Capabilities(failure)) = &self.capabilities_error
                    && failure.is_timeout()
                {
                    self.start(Capabilities::empty(), options);
                }
            }
        }
    }

    /// Queues the ports, or only their sum where that may spare reading them.
    fn start(&mut self, capabilities: Capabilities, options: &SweepOptions) {
        let count = self.ports.len();
        let sum_first = options.scope == Scope::Errors
            && capabilities.contains(Capabilities::ALL_PORT_SELECT)
            && self.own_port.is_none()
            && count > 1;
        if sum_first {
            let sum =
                PortReading::new(self.ports[0].reading.node.port(ALL_PORTS), Counters::default());
            self.ports.reserve_exact(1);
            self.ports.push(PortTask::new(sum));
        }
        for port in &mut self.ports {
            port.reading.counters.capabilities = capabilities;
        }
        let first = if sum_first { count } else { 0 };
        self.due.extend((first..self.ports.len()).map(Question::Port));
    }

    fn port_finished(&mut self, index: usize, options: &SweepOptions) {
        let port = &self.ports[index];
        if port.reading.is_sum() && !port.stands_for_all(options) {
            self.due.extend((0..index).map(Question::Port));
        }
    }
}
