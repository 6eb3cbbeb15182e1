//! Requests in flight, as a state machine without I/O.
//!
//! The engine keeps up to [`Config::smp_window`] SMPs outstanding, each at a different node, and
//! serves the nodes in turn. Other classes have flow control and a far larger window.
//!
//! A request that takes much longer than usual is *overdue*: it is probably lost or stuck. It keeps
//! waiting for its timeout, but frees its place in the window. Its node then gets a second request,
//! but no third until it answers or a request times out. This keeps the sweep of a faulty fabric
//! short without shortening any timeout.
//!
//! Newer kernels send at most 128 SMPs and 16 SA requests of one agent at once, and queue the rest
//! with no timer running. The engine stays within both limits, counting overdue requests, so that
//! its timers measure the fabric and not that queue.
//!
//! Within those limits, a fabric with a thousand unresponsive links would take most of a minute. So
//! once more requests have gone unanswered than two hung switches would explain, later Gets wait
//! the full timeout only on their first try. They still get all their tries.

mod combine;
mod config;
mod grh;
mod job;
mod packet;
mod pending;
mod window;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::time::{Duration, Instant};

use ib_umad::Guid;

pub use self::combine::{Either, Join, Then};
pub use self::config::Config;
pub(crate) use self::config::tries;
pub(crate) use self::grh::GrhCache;
pub use self::job::{Batch, Job};
pub use self::packet::{Packet, Transmit};
use self::pending::{Next, Pending};
use self::window::{End, Window};
use crate::requests::client::SendError;
use crate::requests::error::{Cause, Error, Failure};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::wire::field::{Attribute, Layout};
use crate::wire::header::{Class, MadHeader};
use crate::wire::smp::NodeInfo;

/// The kernel reports most timeouts itself. The engine's own timer fires this much later, in case
/// the kernel does not.
const GRACE: Duration = Duration::from_millis(200);
/// A job is not asked for more while this many requests wait for their turn.
const MAX_BACKLOG: usize = 1 << 15;
/// How many requests that are not overdue one agent may have, in a class with flow control.
const GMP_DEPTH: usize = 4;
/// The most SMPs, and the most SA requests, that await an answer.
const MAX_SMPS: usize = 127;
const MAX_SA_REQUESTS: usize = 16;
/// The most requests of other classes that await an answer. The kernel gives QP1 512 receive
/// buffers (`IB_MAD_QP_RECV_SIZE`), which must hold all answers, should they come at once.
const MAX_GMPS: usize = 480;
/// A driver handles packets that have already arrived before it runs timers, up to this many.
pub(crate) const MAX_PACKETS_BEFORE_TIMERS: u32 = 256;

/// Where a driver's transaction IDs start, so that answers meant for an earlier process are
/// unlikely to match.
pub(crate) fn first_tid() -> u32 {
    std::process::id().rotate_left(16)
}

/// Matches replies to requests, paces them, and handles loss, BUSY and redirects.
///
/// Each request carries a tag of type `T`, which comes back with its result. A driver loops:
/// 1. [`submit`](Self::submit) requests, or let [`serve`](Self::serve) do that for a [`Job`];
/// 2. send all that [`poll_transmit`](Self::poll_transmit) returns, and report each to
///    [`handle_send_result`](Self::handle_send_result);
/// 3. wait for a packet until [`poll_timeout`](Self::poll_timeout), and call
///    [`handle_packet`](Self::handle_packet), or [`handle_timeout`](Self::handle_timeout) if
///    none came;
/// 4. collect results from [`poll_completion`](Self::poll_completion).
pub struct Engine<T> {
    config: Config,
    next_tid: u32,
    /// The GUID of the port that requests leave by.
    local: Guid,
    /// For SMPs, for the SA, and for the rest.
    windows: [Window<Pending<T>>; 3],
    flights: HashMap<u32, Flight<T>>,
    /// Each flight's next timer.
    timers: BTreeSet<(Instant, u32)>,
    /// Requests that were answered with BUSY, keyed by the time to send them again.
    backing_off: BTreeMap<(Instant, u32), Pending<T>>,
    overdue: VecDeque<u32>,
    completions: VecDeque<(T, Result<Reply, Failure>)>,
    strays: u64,
    /// A driver that makes an engine for each job carries this from one to the next.
    pub(crate) grhs: GrhCache,
}

struct Flight<T> {
    pending: Pending<T>,
    sent: Instant,
    /// When it becomes overdue or, once it is, `deadline`.
    timer: Instant,
    deadline: Instant,
}

fn window_of(request: &Request) -> usize {
    match request.class() {
        class if class.is_smp() => 0,
        Class::SUBN_ADM => 1,
        _ => 2,
    }
}

impl<T> Engine<T> {
    /// An idle engine whose transaction IDs count up from `first_tid`.
    pub fn new(config: Config, first_tid: u32) -> Self {
        Self {
            windows: [
                Window::new(config.smp_window, 1, MAX_SMPS),
                Window::new(config.gmp_window, GMP_DEPTH, MAX_SA_REQUESTS),
                Window::new(config.gmp_window, GMP_DEPTH, MAX_GMPS),
            ],
            local: Guid(0),
            config,
            next_tid: first_tid,
            flights: HashMap::new(),
            timers: BTreeSet::new(),
            backing_off: BTreeMap::new(),
            overdue: VecDeque::new(),
            completions: VecDeque::new(),
            strays: 0,
            grhs: GrhCache::default(),
        }
    }

    /// Sets the GUID of the local port. The engine needs it to find the keys for directed routes in
    /// [`Config::keys`].
    pub fn with_local_port(self, local: Guid) -> Self {
        Self { local, ..self }
    }

    /// Queues a request. Requests to one node are first sent in the order of their submission.
    pub fn submit(&mut self, tag: T, request: Request) {
        self.enqueue(Pending::new(tag, request));
    }

    /// Whether a request submitted now might be sent at once. Submitting only then keeps the
    /// queues short.
    pub fn wants_requests(&self) -> bool {
        self.windows.iter().all(|window| window.has_spare_room() && window.waiting() < MAX_BACKLOG)
    }

    /// Passes results and overdue requests to a job, then takes as many new requests from the job
    /// as there is room for.
    pub fn serve(&mut self, job: &mut impl Job<Tag = T>) {
        while let Some(tag) = self.poll_overdue() {
            job.handle_overdue(tag);
        }
        while let Some((tag, result)) = self.poll_completion() {
            job.handle_reply(tag, result);
        }
        while self.wants_requests()
            && let Some((tag, request)) = job.poll_request()
        {
            self.submit(tag, request);
        }
    }

    /// The next MAD to send.
    #[doc(alias = "mad_encode", alias = "mad_build_pkt")]
    pub fn poll_transmit(&mut self, now: Instant) -> Option<Transmit> {
        self.poll_wanted_transmit(now, |_| true)
    }

    /// The next MAD to send, dropping the requests that nobody wants any more.
    pub(crate) fn poll_wanted_transmit(
        &mut self,
        now: Instant,
        is_wanted: impl Fn(&T) -> bool,
    ) -> Option<Transmit> {
        loop {
            while self.flights.contains_key(&self.next_tid) {
                self.next_tid = self.next_tid.wrapping_add(1);
            }
            let tid = self.next_tid;
            let mut pending = self.windows.iter_mut().find_map(|window| window.pop(tid))?;
            self.next_tid = tid.wrapping_add(1);
            if !is_wanted(&pending.tag) {
                self.windows[window_of(&pending.request)].finish(pending.node, tid, End::Withdrawn);
                continue;
            }

            if self.windows[window_of(&pending.request)].is_swamped() {
                pending.hurry();
            }
            let (request, config) = (&pending.request, &self.config);
            let (timeout, tries) = pending.allowance(config);
            let transmit = request.address(config).and_then(|address| {
                let mad = request.encode(self.local, tid, config)?;
                Ok(Transmit {
                    address,
                    finds_pkey: config.pkey_index.is_none()
                        && address.pkey_index == 0
                        && !request.class().is_smp(),
                    destination: *request.destination(),
                    mad,
                    timeout,
                    retries: tries - 1,
                })
            });
            let timer = now + self.windows[window_of(request)].patience().min(timeout);
            let deadline = now + timeout * tries + GRACE;
            self.flights.insert(tid, Flight { pending, sent: now, timer, deadline });
            self.timers.insert((timer, tid));
            match transmit {
                Ok(transmit) => return Some(transmit),
                Err(cause) => self.fail(tid, cause),
            }
        }
    }

    /// Handles the result of sending a MAD. A refusal fails only that request. A fatal error is
    /// returned to the caller.
    pub fn handle_send_result(
        &mut self,
        transmit: &Transmit,
        result: Result<(), SendError>,
    ) -> Result<(), Error> {
        let tid = transmit.header().transaction_id() as u32;
        match result {
            Ok(()) => {}
            Err(SendError::Refused { errno, message }) => {
                self.fail(tid, Cause::Refused { errno, message });
            }
            Err(SendError::NeedsGrh(local)) => {
                if let Some(Flight { pending, sent, .. }) = self.withdraw(tid) {
                    self.add_grh(sent, pending, &local);
                }
            }
            Err(SendError::Fatal(error)) => return Err(error),
        }
        Ok(())
    }

    /// Handles a packet that the transport received.
    pub fn handle_packet(&mut self, now: Instant, packet: Packet) {
        let (header, answer) = match packet {
            // A listener's response was not acknowledged. Its transaction ID is another port's.
            Packet::Expired(header) if header.method().is_response() => return,
            Packet::Expired(header) => (header, None),
            Packet::Mad { from, mad } => match MadHeader::from_bytes(&mad) {
                Ok(header) if header.method().is_response() => (header, Some((from, mad))),
                _ => {
                    self.strays += 1;
                    return;
                }
            },
        };
        let tid = header.transaction_id() as u32;
        match self.flights.get(&tid) {
            Some(flight) if flight.pending.request.class() == header.class() => {
                let request = &flight.pending.request;
                let reply = answer.map(|(from, mad)| Reply::new(header, from, mad, request));
                self.end_flight(now, tid, reply);
            }
            _ => self.strays += 1,
        }
    }

    /// When to call [`handle_timeout`](Self::handle_timeout) next, or `None` if no timer is
    /// running.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let next = [self.timers.first(), self.backing_off.keys().next()];
        next.into_iter().flatten().map(|&(when, _)| when).min()
    }

    /// Runs the timers that are due. Handle all received packets first, or they count as late.
    pub fn handle_timeout(&mut self, now: Instant) {
        while let Some(entry) = self.backing_off.first_entry().filter(|entry| entry.key().0 <= now)
        {
            let pending = entry.remove();
            self.enqueue(pending);
        }
        while let Some(&(when, tid)) = self.timers.first().filter(|(when, _)| *when <= now) {
            self.timers.remove(&(when, tid));
            match self.flights.get_mut(&tid) {
                Some(flight) if when < flight.deadline => {
                    flight.timer = flight.deadline;
                    self.timers.insert((flight.timer, tid));
                    let pending = &mut flight.pending;
                    self.windows[window_of(&pending.request)].mark_overdue(pending.node, tid);
                    if !std::mem::replace(&mut pending.was_overdue, true) {
                        self.overdue.push_back(tid);
                    }
                }
                _ => self.end_flight(now, tid, None),
            }
        }
    }

    /// The tag of a request that has become overdue since the last call. A driver may ignore these.
    pub fn poll_overdue(&mut self) -> Option<&T> {
        let tid = self.overdue.pop_front()?;
        Some(&self.flights.get(&tid)?.pending.tag)
    }

    /// The next result, with its request's tag.
    pub fn poll_completion(&mut self) -> Option<(T, Result<Reply, Failure>)> {
        self.completions.pop_front()
    }

    /// Whether [`poll_completion`](Self::poll_completion) has something.
    pub fn has_completions(&self) -> bool {
        !self.completions.is_empty()
    }

    /// The transaction ID that the next transmission gets, for an engine that follows this one.
    #[doc(alias = "mad_trid")]
    pub fn next_tid(&self) -> u32 {
        self.next_tid
    }

    /// How many packets matched no request, and were dropped.
    pub fn strays(&self) -> u64 {
        self.strays
    }

    fn enqueue(&mut self, pending: Pending<T>) {
        self.windows[window_of(&pending.request)].push(pending.node, pending);
    }

    fn take(&mut self, tid: u32) -> Option<Flight<T>> {
        let flight = self.flights.remove(&tid)?;
        self.timers.remove(&(flight.timer, tid));
        if flight.pending.was_overdue {
            self.overdue.retain(|&other| other != tid);
        }
        Some(flight)
    }

    /// Takes back a flight that was never sent.
    fn withdraw(&mut self, tid: u32) -> Option<Flight<T>> {
        let flight = self.take(tid)?;
        let pending = &flight.pending;
        self.windows[window_of(&pending.request)].finish(pending.node, tid, End::Withdrawn);
        Some(flight)
    }

    fn fail(&mut self, tid: u32, cause: Cause) {
        if let Some(Flight { pending, sent, .. }) = self.withdraw(tid) {
            self.complete(sent, pending, Err(cause));
        }
    }

    /// Ends a transmission, with its answer or with none.
    fn end_flight(&mut self, now: Instant, tid: u32, reply: Option<Reply>) {
        let Some(Flight { mut pending, sent, .. }) = self.take(tid) else {
            return;
        };
        let (elapsed, node) = (now.saturating_duration_since(sent), pending.node);
        let (end, next) = match reply {
            Some(reply) => {
                let first_try = elapsed < pending.request.try_timeout(&self.config);
                (End::Answered(first_try.then_some(elapsed)), pending.answered(reply, &self.config))
            }
            None => match pending.expired(elapsed, &self.config) {
                next @ Next::Done(_) => (End::Silence, next),
                next => (End::Withdrawn, next),
            },
        };
        self.windows[window_of(&pending.request)].finish(node, tid, end);
        match next {
            Next::Done(result) => self.complete(now, pending, result),
            Next::Again(Duration::ZERO) => self.enqueue(pending),
            Next::Again(pause) => drop(self.backing_off.insert((now + pause, tid), pending)),
        }
    }

    fn complete(&mut self, now: Instant, pending: Pending<T>, result: Result<Reply, Cause>) {
        let request = &pending.request;
        let result = result.map_err(|cause| {
            Failure::new(request, cause).with_hint(request.key_hint(&self.config, self.local))
        });
        if pending.is_postponed() {
            return self.resume(now, pending, result);
        }
        if request.class().is_smp() && request.attribute_id() == NodeInfo::ID {
            self.tell_keys(request, &result);
        }
        self.completions.push_back((pending.tag, result));
    }

    /// Tells the key store which port answered a request for NodeInfo.
    fn tell_keys(&self, request: &Request, result: &Result<Reply, Failure>) {
        let answer = match result.as_ref().map(Reply::try_attribute::<NodeInfo>) {
            Ok(Ok(info)) => Some(info),
            Err(failure) if failure.is_timeout() => None,
            _ => return,
        };
        self.config.keys.observe(self.local, request.destination(), answer.as_ref());
    }
}

impl<T> std::fmt::Debug for Engine<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Engine").field("in_flight", &self.flights.len()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests;
