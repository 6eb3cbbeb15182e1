//! Sets that outlast loss: each is repeated only after a read shows that it had no effect.

use std::collections::VecDeque;

use crate::requests::engine::{Config, Job};
use crate::requests::error::{Cause, Error, Failure};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::requests::session::{Session, client_methods};
use crate::wire::field::Attribute;
use crate::wire::header::Method;

client_methods! {
    /// Sends a Set and outlasts loss. When no answer comes, either the Set or its reply was lost,
    /// so it sends `read`, and repeats the Set only if `took_effect` says no to what it finds.
    ///
    /// It returns the attribute as the Set's reply has it, or as `read` found it. An agent's good
    /// reply is believed, so `took_effect` is not asked about it. The Set is sent at most as often
    /// as a Get would be. If `read` fails too, the error is the Set's timeout, and the Set may have
    /// taken effect.
    pub fn set_checked[A: Attribute](
        set: Request,
        read: Request,
        took_effect: impl Fn(&A) -> bool,
    ) -> Result<A, Error>;

    /// Sends many Sets at once, each with the three arguments of
    /// [`set_checked`](Self::set_checked) and by its rule, and returns their results in the same
    /// order. It fails as a whole only if the transport does, and any of the Sets may then have
    /// taken effect.
    ///
    /// A Set that is repeated arrives after later ones. If one Set depends on another, or changes
    /// the same attribute of the same port, put it in a later batch.
    ///
    /// ```no_run
    /// use ib_mad::smp::{PortInfo, PortState};
    /// use ib_mad::{Client, Request};
    ///
    /// let mut client = Client::open(None, None)?;
    /// let fabric = client.discover()?;
    /// let sets = fabric.ports().filter_map(|port| {
    ///     let info = port.info().filter(|info| info.port_state() == PortState::ARMED)?;
    ///     let (route, modifier) = (port.route()?, port.link()?.modifier_for_set(port.number()));
    ///     let mut wanted = info.for_set();
    ///     wanted.set_port_state(PortState::ACTIVE);
    ///     let is_active = |found: &PortInfo| found.port_state() == PortState::ACTIVE;
    ///     let read = Request::get::<PortInfo>(route, modifier);
    ///     Some((Request::set(route, modifier, &wanted), read, is_active))
    /// });
    /// for failure in client.set_checked_all(sets)?.into_iter().filter_map(Result::err) {
    ///     eprintln!("{failure}");
    /// }
    /// # Ok::<(), ib_mad::Error>(())
    /// ```
    pub fn set_checked_all[A: Attribute, F: Fn(&A) -> bool](
        sets: impl IntoIterator<Item = (Request, Request, F)>,
    ) -> Result<Vec<Result<A, Failure>>, Error>;
}

impl Session<'_> {
    pub(crate) async fn set_checked<A: Attribute>(
        &mut self,
        set: Request,
        read: Request,
        took_effect: impl Fn(&A) -> bool,
    ) -> Result<A, Error> {
        let result = self.set_checked_all([(set, read, took_effect)]).await?.pop();
        Ok(result.expect("a batch has a result for each Set")?)
    }

    async fn set_checked_all<A: Attribute, F: Fn(&A) -> bool>(
        &mut self,
        sets: impl IntoIterator<Item = (Request, Request, F)>,
    ) -> Result<Vec<Result<A, Failure>>, Error> {
        let job = CheckedSets::new(sets, self.config());
        self.run(job).await
    }
}

/// A Set that has no result yet.
struct Attempt<F> {
    /// Its place in the batch.
    index: usize,
    set: Request,
    read: Request,
    took_effect: F,
    tries_left: u32,
    /// The timeout of the last try, while the read that follows it is due or under way.
    unanswered: Option<Failure>,
}

struct CheckedSets<A, F> {
    waiting: VecDeque<Attempt<F>>,
    results: Vec<Option<Result<A, Failure>>>,
}

impl<A: Attribute, F> CheckedSets<A, F> {
    fn new(sets: impl IntoIterator<Item = (Request, Request, F)>, config: &Config) -> Self {
        let (mut waiting, mut results) = (VecDeque::new(), Vec::new());
        for (index, (set, read, took_effect)) in sets.into_iter().enumerate() {
            // With the two requests swapped, the answer to the read would pass for success.
            if read.method() == Method::SET {
                let cause = Cause::Invalid("this Set was given as the read that checks a Set");
                results.push(Some(Err(Failure::new(&read, cause))));
                continue;
            }
            let tries_left = set.tries(config);
            results.push(None);
            waiting.push_back(Attempt {
                index,
                set,
                read,
                took_effect,
                tries_left,
                unanswered: None,
            });
        }
        Self { waiting, results }
    }
}

impl<A: Attribute, F: Fn(&A) -> bool> Job for CheckedSets<A, F> {
    type Tag = Attempt<F>;
    type Output = Vec<Result<A, Failure>>;

    fn poll_request(&mut self) -> Option<(Attempt<F>, Request)> {
        let attempt = self.waiting.pop_front()?;
        let request = if attempt.unanswered.is_some() { &attempt.read } else { &attempt.set };
        let request = request.clone();
        Some((attempt, request))
    }

    fn handle_reply(&mut self, mut attempt: Attempt<F>, reply: Result<Reply, Failure>) {
        let result = match (attempt.unanswered.take(), reply.map(|reply| reply.attribute())) {
            (None, Err(failure)) if failure.is_timeout() => {
                attempt.tries_left -= 1;
                attempt.unanswered = Some(failure);
                return self.waiting.push_front(attempt);
            }
            (None, result) => result,
            (Some(_), Ok(found)) if (attempt.took_effect)(&found) => Ok(found),
            (Some(_), Ok(_)) if attempt.tries_left > 0 => return self.waiting.push_front(attempt),
            (Some(timeout), _) => Err(timeout),
        };
        self.results[attempt.index] = Some(result);
    }

    fn finish(self) -> Self::Output {
        self.results.into_iter().flatten().collect()
    }
}
