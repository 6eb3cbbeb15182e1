//! Work of many requests, some of which depend on the answers to others.

use std::time::SystemTime;

use super::{Join, Then};
use crate::requests::error::Failure;
use crate::requests::reply::Reply;
use crate::requests::request::Request;

/// A state machine that feeds the engine, such as a discovery or a sweep of counters. It does no
/// I/O and reads no clock, so any driver can run it.
///
/// The driver asks for requests only while the fabric has room for them, and hands back exactly
/// one result for each. The job is over when it has no request and awaits no result.
pub trait Job {
    /// A value that goes out with each request, and comes back with its result.
    type Tag;
    /// What the finished job gives.
    type Output;

    /// The next request, if there is one for now.
    fn poll_request(&mut self) -> Option<(Self::Tag, Request)>;

    /// Takes the result of a request.
    fn handle_reply(&mut self, tag: Self::Tag, reply: Result<Reply, Failure>);

    /// Learns that a request is taking far longer than others, at most once for each. Its result
    /// is still to come.
    fn handle_overdue(&mut self, _tag: &Self::Tag) {}

    /// Learns the date and time by the client's clock, which a test may simulate. The driver calls
    /// this first, and again whenever it has waited. A job that wraps another must pass it on.
    fn handle_time(&mut self, _now: SystemTime) {}

    /// Ends the job.
    fn finish(self) -> Self::Output;

    /// Runs beside another job, so that their waits overlap. It yields both outputs.
    fn join<B: Job>(self, other: B) -> Join<Self, B>
    where
        Self: Sized,
    {
        Join::new(self, other)
    }

    /// Runs this job, passes its output to `next`, and runs the job that `next` returns.
    fn then<B: Job, F: FnOnce(Self::Output) -> B>(self, next: F) -> Then<Self, F, B>
    where
        Self: Sized,
    {
        Then::new(self, next)
    }
}

/// The job of sending independent requests. It yields their results in the same order.
#[derive(Debug)]
pub struct Batch<I> {
    requests: I,
    results: Vec<Option<Result<Reply, Failure>>>,
}

impl<I: Iterator<Item = Request>> Batch<I> {
    /// A batch of these requests.
    pub fn new(requests: impl IntoIterator<IntoIter = I>) -> Self {
        Self { requests: requests.into_iter(), results: Vec::new() }
    }
}

impl<I: Iterator<Item = Request>> Job for Batch<I> {
    type Tag = usize;
    type Output = Vec<Result<Reply, Failure>>;

    fn poll_request(&mut self) -> Option<(usize, Request)> {
        let request = self.requests.next()?;
        self.results.push(None);
        Some((self.results.len() - 1, request))
    }

    fn handle_reply(&mut self, index: usize, reply: Result<Reply, Failure>) {
        if let Some(result) = self.results.get_mut(index) {
            *result = Some(reply);
        }
    }

    fn finish(self) -> Self::Output {
        self.results.into_iter().flatten().collect()
    }
}
