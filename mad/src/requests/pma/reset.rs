//! Resetting counters, and knowing whether it happened.

use std::collections::VecDeque;

use super::PortAttribute;
use crate::requests::engine::Job;
use crate::requests::error::{Cause, Failure};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::wire::field::Field;
use crate::wire::pma::{
    Capabilities, Counter, Movement, PortCounters, PortCountersExtended, Reading,
};
use crate::wire::route::Destination;

/// The most times that a Set is sent. It is repeated only after a read shows that it was lost.
const MAX_SETS: u32 = 4;

/// Why counters were not reset, or may not have been.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ResetError {
    /// The counters were not reset. Either they could not be read first, so no Set was sent, or the
    /// Set was refused or lost every time.
    #[error("the counters were not reset: {0}")]
    NotDone(Failure),
    /// The Set got no answer, and the counters could not be read afterwards.
    #[error("it is not known whether the counters were reset: {0}")]
    Unknown(Failure),
    /// The agent accepted the Set, but no counter decreased and a nonzero counter kept its value.
    #[error("the agent accepted the reset, but {label} is still {value}")]
    #[non_exhaustive]
    Ignored {
        /// That counter's label.
        label: &'static str,
        /// Its value.
        value: u64,
    },
}

/// The reset of some counters in one attribute of one port. [`Resets`] carries it out.
///
/// The counters are read before the Set. Counters only increase, so a later read shows whether an
/// unanswered Set arrived. The Set is repeated only if it did not arrive, because a second reset
/// would erase what was counted after the first.
#[derive(Clone, Debug)]
#[doc(alias = "performance_reset_via")]
pub struct Reset {
    read: Request,
    set: Request,
    /// The selected counters, with their readings before the Set.
    counters: Vec<(&'static Field, Option<Reading>)>,
    sets: u32,
    step: Step,
}

#[derive(Clone, Debug)]
enum Step {
    Read,
    Set,
    /// The Set was accepted, but its reply does not show the effect.
    Confirm,
    /// The Set got no usable answer.
    Recover(Failure),
}

impl Reset {
    /// Resets the counters of `A` that `mask` selects (see [`PortAttribute`]). Unlike libibmad's,
    /// a mask of 0 selects none.
    pub fn new<A: PortAttribute>(to: impl Into<Destination>, port: u8, mask: u64) -> Self {
        let to = to.into();
        Self {
            read: A::request(to, port),
            set: Request::set(to, 0, &A::select(port, mask)),
            counters: A::counters()
                .filter(|(bit, _)| mask >> bit & 1 != 0)
                .map(|(_, field)| (field, None))
                .collect(),
            sets: 0,
            step: Step::Read,
        }
    }

    /// The resets needed to clear these counters, one for each attribute that holds any of them on
    /// an agent with these capabilities.
    pub fn of_counters(
        to: impl Into<Destination>,
        port: u8,
        capabilities: Capabilities,
        counters: &[Counter],
    ) -> Vec<Self> {
        let (to, mut basic, mut extended) = (to.into(), 0, 0);
        for counter in counters.iter().filter(|counter| counter.is_supported(capabilities)) {
            basic |= counter.basic().map_or(0, |place| 1 << place.bit);
            extended |= u64::from(counter.is_extended(capabilities)) << counter.extended().bit;
        }
        let basic = (basic != 0).then(|| Self::new::<PortCounters>(to, port, basic));
        let extended =
            (extended != 0).then(|| Self::new::<PortCountersExtended>(to, port, extended));
        basic.into_iter().chain(extended).collect()
    }

    pub(crate) fn request(&self) -> Request {
        match self.step {
            Step::Set => self.set.clone(),
            _ => self.read.clone(),
        }
    }

    /// Takes the result of [`request`](Self::request). `None` means that another is due.
    pub(crate) fn advance(
        &mut self,
        reply: Result<Reply, Failure>,
    ) -> Option<Result<(), ResetError>> {
        self.step = match (&self.step, reply) {
            (Step::Read, Ok(reply)) => self.begin(reply.data()),
            (_, Ok(reply)) if self.shows_effect(reply.data()) => return Some(Ok(())),
            (Step::Set, Ok(_)) => Step::Confirm,
            (Step::Set, Err(failure)) if may_have_arrived(&failure) => Step::Recover(failure),
            (Step::Read | Step::Set, Err(failure)) => {
                return Some(Err(ResetError::NotDone(failure)));
            }
            (Step::Confirm, Ok(reply)) => return Some(self.check_none_stuck(reply.data())),
            (Step::Confirm, Err(_)) => return Some(Ok(())),
            (Step::Recover(_), Ok(reply)) if self.sets < MAX_SETS => self.begin(reply.data()),
            (Step::Recover(lost), Ok(_)) => return Some(Err(ResetError::NotDone(lost.clone()))),
            (Step::Recover(lost), Err(_)) => return Some(Err(ResetError::Unknown(lost.clone()))),
        };
        None
    }

    fn outcome(self, result: Result<(), ResetError>) -> ResetOutcome {
        let may_be_done = matches!(result, Ok(()) | Err(ResetError::Unknown(_)));
        let counters = self.counters.into_iter().filter(|_| may_be_done);
        let cleared = counters.filter_map(|(field, before)| Some((field, before?))).collect();
        ResetOutcome { result, cleared }
    }

    fn begin(&mut self, data: &[u8]) -> Step {
        for (field, before) in &mut self.counters {
            *before = Some(Reading::of(field, data));
        }
        self.sets += 1;
        Step::Set
    }

    /// Each counter that had something to clear, with its value and how far it has moved.
    fn movements(&self, data: &[u8]) -> impl Iterator<Item = (&'static Field, u64, Movement)> {
        self.counters.iter().filter_map(move |&(field, before)| {
            let before = before.filter(|before| before.raw() > 0)?;
            let now = Reading::of(field, data);
            Some((field, now.raw(), now.since(before)))
        })
    }

    /// Whether the counters hold nothing from before the Set.
    fn shows_effect(&self, data: &[u8]) -> bool {
        let mut movements = self.movements(data).map(|(_, _, movement)| movement).peekable();
        movements.peek().is_none() || movements.any(|movement| movement == Movement::Reset)
    }

    /// A busy counter may have passed its old value since the reset, but would not equal it.
    fn check_none_stuck(&self, data: &[u8]) -> Result<(), ResetError> {
        match self.movements(data).find(|(_, _, movement)| !movement.has_moved()) {
            Some((field, value, _)) => Err(ResetError::Ignored { label: field.label(), value }),
            None => Ok(()),
        }
    }
}

fn may_have_arrived(failure: &Failure) -> bool {
    matches!(failure.cause(), Cause::Timeout { .. } | Cause::Short(_) | Cause::Mismatch { .. })
}

/// How a [`Reset`] ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ResetOutcome {
    /// Whether the counters were reset.
    pub result: Result<(), ResetError>,
    /// The value of each selected counter just before the Set. This is empty if the reset is known
    /// to have failed. Compare the values with an earlier reading to learn what was counted in
    /// between.
    pub cleared: Vec<(&'static Field, Reading)>,
}

/// A job that carries out many [`Reset`]s in parallel. It returns their outcomes in the same order.
#[derive(Debug)]
pub struct Resets {
    resets: Vec<(Reset, Option<Result<(), ResetError>>)>,
    due: VecDeque<usize>,
}

impl Resets {
    /// A job for these resets.
    pub fn new(resets: impl IntoIterator<Item = Reset>) -> Self {
        let resets: Vec<_> = resets.into_iter().map(|reset| (reset, None)).collect();
        Self { due: (0..resets.len()).collect(), resets }
    }
}

impl Job for Resets {
    type Tag = usize;
    type Output = Vec<ResetOutcome>;

    fn poll_request(&mut self) -> Option<(usize, Request)> {
        let index = self.due.pop_front()?;
        Some((index, self.resets[index].0.request()))
    }

    fn handle_reply(&mut self, index: usize, reply: Result<Reply, Failure>) {
        if let Some((reset, result)) = self.resets.get_mut(index) {
            *result = reset.advance(reply);
            if result.is_none() {
                self.due.push_front(index);
            }
        }
    }

    fn finish(self) -> Self::Output {
        self.resets.into_iter().filter_map(|(reset, end)| Some(reset.outcome(end?))).collect()
    }
}
