//! Sets that recover from packet loss. A Set is repeated only after a read shows that it had no
//! effect.

use std::collections::VecDeque;

use crate::requests::engine::{Config, Job};
use crate::requests::error::{Cause, Error, Failure};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::requests::session::{Session, client_methods};
use crate::wire::field::Attribute;
use crate::wire::header::Method;

client_methods! {
    /// Sends a Set, and recovers if it is lost. When no answer comes, either the Set or its reply
    /// was lost. This then sends `read`, passes the result to `took_effect`, and repeats the Set
    /// only if that returns false.
    ///
    /// Returns the attribute from the Set's reply, or from `read` if that reply was lost. A good
    /// reply is trusted, and is not passed to `took_effect`. The Set is sent at most as often as a
    /// Get would be. If `read` fails too, the error is the Set's timeout, and the Set may have
    /// taken effect.
    pub fn set_checked[A: Attribute](
        set: Request,
        read: Request,
        took_effect: impl Fn(&A) -> bool,
    ) -> Result<A, Error>;

    /// Sends many Sets in parallel, and returns their results in the same order. Each item holds
    /// the three arguments of [`set_checked`](Self::set_checked), and is handled in the same way.
    /// The whole call fails only if the transport does, and any of the Sets may then have taken
    /// effect.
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
            // If the caller swapped the two requests, the answer to the Get would look like
            // success.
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
