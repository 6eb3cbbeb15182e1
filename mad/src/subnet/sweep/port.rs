//! One port's part in a sweep: its requests, one after another.

use std::time::Duration;

use ib_umad::Address;

use super::{PortReading, Scope, SweepError, SweepOptions};
use crate::requests::error::Failure;
use crate::requests::pma::{PortAttribute, Reset, ResetError};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::wire::header::Status;
use crate::wire::pma::{
    Capabilities, Counter, PortCounters, PortCountersExtended, PortRcvErrorDetails,
    PortXmitDiscardDetails,
};

/// The steps, in their order. Those that are not needed are passed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    /// First, since it may leave nothing to ask of the next.
    Extended,
    Basic,
    /// PortCountersExtended, for a port whose errors have made its traffic of interest.
    Traffic,
    RcvDetails,
    XmitDetails,
    Reset,
    Done,
}

#[derive(Debug)]
pub(super) struct PortTask {
    pub(super) reading: PortReading,
    pub(super) errors: Vec<SweepError>,
    /// When its first counters came, which are those that count traffic.
    pub(super) read_after: Option<Duration>,
    step: Step,
    /// Those still to do, last first, each with whether the agent may lack its attribute.
    resets: Vec<(Reset, bool)>,
}

impl PortTask {
    pub(super) fn new(reading: PortReading) -> Self {
        Self {
            reading,
            errors: Vec::new(),
            read_after: None,
            step: Step::Extended,
            resets: Vec::new(),
        }
    }

    pub(super) fn was_read(&self) -> bool {
        let counters = &self.reading.counters;
        counters.basic.is_some() || counters.extended.is_some()
    }

    /// Whether it is the sum of a switch's ports, and shows that none of them needs reading.
    pub(super) fn stands_for_all(&self, options: &SweepOptions) -> bool {
        self.reading.is_sum() && self.was_read() && !self.exceeds(options, None)
    }

    /// The next request, unless it has finished.
    pub(super) fn request(&mut self, to: Address, options: &SweepOptions) -> Option<Request> {
        let number = self.reading.port;
        loop {
            let (due, request): (bool, fn(Address, u8) -> Request) = match self.step {
                Step::Extended => (self.needs_extended(options), PortCountersExtended::request),
                Step::Basic => (self.needs_basic(options), PortCounters::request),
                Step::Traffic => (self.lacks_traffic(options), PortCountersExtended::request),
                Step::RcvDetails => (
                    options.details && self.exceeds(options, Some(Counter::PortRcvErrors)),
                    PortRcvErrorDetails::request,
                ),
                Step::XmitDetails => (
                    options.details && self.exceeds(options, Some(Counter::PortXmitDiscards)),
                    PortXmitDiscardDetails::request,
                ),
                Step::Reset => return self.resets.last().map(|(reset, _)| reset.request()),
                Step::Done => return None,
            };
            if due {
                return Some(request(to, number));
            }
            self.advance(to, options);
        }
    }

    /// Takes the result of [`request`](Self::request).
    pub(super) fn handle(
        &mut self,
        reply: Result<Reply, Failure>,
        to: Address,
        options: &SweepOptions,
        elapsed: Duration,
    ) {
        let reading = &mut self.reading;
        if reply.is_ok() {
            self.read_after.get_or_insert(elapsed);
        }
        match (self.step, reply) {
            (Step::Reset, reply) => return self.handle_reset(reply),
            (Step::Basic, Ok(reply)) => reading.counters.basic = Some(reply.attribute()),
            (Step::RcvDetails, Ok(reply)) => reading.rcv_error_details = Some(reply.attribute()),
            (Step::XmitDetails, Ok(reply)) => {
                reading.xmit_discard_details = Some(reply.attribute())
            }
            (_, Ok(reply)) => reading.counters.extended = Some(reply.attribute()),
            (step, Err(failure)) => {
                let is_unsupported = is_unsupported(&failure);
                self.errors.push(SweepError::Read(failure));
                match step {
                    // The agent claimed more than it has, so the narrow counters must do.
                    Step::Extended | Step::Traffic if is_unsupported => {
                        reading.counters.capabilities -=
                            Capabilities::EXTENDED_WIDTH | Capabilities::EXTENDED_WIDTH_NO_IETF;
                    }
                    Step::RcvDetails | Step::XmitDetails => {}
                    // Errors are worth having even without the traffic.
                    Step::Extended if self.needs_basic(options) && options.reset.is_empty() => {}
                    _ => self.step = Step::Done,
                }
            }
        }
        self.advance(to, options);
    }

    fn handle_reset(&mut self, reply: Result<Reply, Failure>) {
        let Some((reset, is_optional)) = self.resets.last_mut() else {
            return;
        };
        match reset.advance(reply) {
            None => return,
            Some(Ok(())) => {}
            Some(Err(ResetError::NotDone(failure))) if *is_optional && is_unsupported(&failure) => {
            }
            Some(Err(error)) => self.errors.push(SweepError::Reset(error)),
        }
        self.resets.pop();
    }

    fn advance(&mut self, to: Address, options: &SweepOptions) {
        self.step = match self.step {
            Step::Extended => Step::Basic,
            Step::Basic => Step::Traffic,
            Step::Traffic => Step::RcvDetails,
            Step::RcvDetails => Step::XmitDetails,
            // The ports behind this sum are still to be read.
            Step::XmitDetails if self.reading.is_sum() && !self.stands_for_all(options) => {
                Step::Done
            }
            Step::XmitDetails => {
                self.plan_resets(to, options);
                Step::Reset
            }
            Step::Reset | Step::Done => Step::Done,
        };
    }

    fn plan_resets(&mut self, to: Address, options: &SweepOptions) {
        let (port, capabilities) = (self.reading.port, self.reading.counters.capabilities);
        let with_details = |counter| options.details && options.reset.contains(&counter);
        let all = u16::MAX.into();
        if with_details(Counter::PortRcvErrors) {
            let reset = Reset::new::<PortRcvErrorDetails>(to, port, all);
            self.resets.push((reset, true));
        }
        if with_details(Counter::PortXmitDiscards) {
            let reset = Reset::new::<PortXmitDiscardDetails>(to, port, all);
            self.resets.push((reset, true));
        }
        let resets = Reset::of_counters(to, port, capabilities, &options.reset);
        self.resets.extend(resets.into_iter().rev().map(|reset| (reset, false)));
    }

    fn needs_extended(&self, options: &SweepOptions) -> bool {
        let capabilities = self.reading.counters.capabilities;
        in_scope(options.scope, capabilities).any(|counter| counter.is_extended(capabilities))
    }

    fn needs_basic(&self, options: &SweepOptions) -> bool {
        let capabilities = self.reading.counters.capabilities;
        in_scope(options.scope, capabilities).any(|counter| !counter.is_extended(capabilities))
    }

    fn lacks_traffic(&self, options: &SweepOptions) -> bool {
        let counters = &self.reading.counters;
        options.scope == Scope::Errors
            && counters.capabilities.has_extended()
            && counters.extended.is_none()
            && self.exceeds(options, None)
    }

    /// Whether this counter, or else any, is past its threshold.
    fn exceeds(&self, options: &SweepOptions, only: Option<Counter>) -> bool {
        let mut exceeded = options.thresholds.exceeded(&self.reading.counters);
        exceeded.any(|(counter, _)| only.is_none_or(|only| only == counter))
    }
}

/// The counters of a scope that an agent with these capabilities has.
fn in_scope(scope: Scope, capabilities: Capabilities) -> impl Iterator<Item = Counter> {
    let is_in_scope = move |counter: &Counter| match scope {
        Scope::All => true,
        Scope::Traffic => counter.is_traffic(),
        Scope::Errors => !counter.is_traffic(),
    };
    let counters = Counter::ALL.iter().copied().filter(is_in_scope);
    counters.filter(move |counter| counter.is_supported(capabilities))
}

fn is_unsupported(failure: &Failure) -> bool {
    failure.status().is_some_and(Status::is_unsupported)
}
