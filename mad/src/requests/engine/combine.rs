//! Jobs made of other jobs.

use std::time::SystemTime;

use super::Job;
use crate::requests::error::Failure;
use crate::requests::reply::Reply;
use crate::requests::request::Request;

/// The tag of a request of one of two jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Either<A, B> {
    /// The request belongs to the first job.
    First(A),
    /// The request belongs to the second job.
    Second(B),
}

/// The job of [`Job::join`].
#[derive(Debug)]
pub struct Join<A, B> {
    jobs: (A, B),
    is_first_due: bool,
}

impl<A, B> Join<A, B> {
    pub(super) fn new(first: A, second: B) -> Self {
        Self { jobs: (first, second), is_first_due: true }
    }
}

impl<A: Job, B: Job> Job for Join<A, B> {
    type Tag = Either<A::Tag, B::Tag>;
    type Output = (A::Output, B::Output);

    fn poll_request(&mut self) -> Option<(Self::Tag, Request)> {
        let (first, second) = &mut self.jobs;
        let mut first = || first.poll_request().map(|(tag, next)| (Either::First(tag), next));
        let mut second = || second.poll_request().map(|(tag, next)| (Either::Second(tag), next));
        let next =
            if self.is_first_due { first().or_else(second) } else { second().or_else(first) };
        next.inspect(|(tag, _)| self.is_first_due = matches!(tag, Either::Second(_)))
    }

    fn handle_reply(&mut self, tag: Self::Tag, reply: Result<Reply, Failure>) {
        match tag {
            Either::First(tag) => self.jobs.0.handle_reply(tag, reply),
            Either::Second(tag) => self.jobs.1.handle_reply(tag, reply),
        }
    }

    fn handle_overdue(&mut self, tag: &Self::Tag) {
        match tag {
            Either::First(tag) => self.jobs.0.handle_overdue(tag),
            Either::Second(tag) => self.jobs.1.handle_overdue(tag),
        }
    }

    fn handle_time(&mut self, now: SystemTime) {
        self.jobs.0.handle_time(now);
        self.jobs.1.handle_time(now);
    }

    fn finish(self) -> Self::Output {
        (self.jobs.0.finish(), self.jobs.1.finish())
    }
}

/// The job of [`Job::then`].
#[derive(Debug)]
pub struct Then<A, F, B> {
    /// The first job and what makes the second, until the first is over.
    first: Option<(A, F)>,
    /// How many results the first job awaits.
    awaited: usize,
    second: Option<B>,
    /// The latest time, which the second job gets when it starts.
    now: Option<SystemTime>,
}

impl<A: Job, F: FnOnce(A::Output) -> B, B: Job> Then<A, F, B> {
    pub(super) fn new(first: A, next: F) -> Self {
        Self { first: Some((first, next)), awaited: 0, second: None, now: None }
    }

    fn start_second(&mut self) {
        if let Some((first, next)) = self.first.take() {
            let second = self.second.insert(next(first.finish()));
            self.now.into_iter().for_each(|now| second.handle_time(now));
        }
    }
}

impl<A: Job, F: FnOnce(A::Output) -> B, B: Job> Job for Then<A, F, B> {
    type Tag = Either<A::Tag, B::Tag>;
    type Output = B::Output;

    fn poll_request(&mut self) -> Option<(Self::Tag, Request)> {
        if let Some((tag, request)) = self.first.as_mut().and_then(|(job, _)| job.poll_request()) {
            self.awaited += 1;
            return Some((Either::First(tag), request));
        }
        if self.awaited == 0 {
            self.start_second();
        }
        let (tag, request) = self.second.as_mut()?.poll_request()?;
        Some((Either::Second(tag), request))
    }

    fn handle_reply(&mut self, tag: Self::Tag, reply: Result<Reply, Failure>) {
        match (tag, &mut self.first, &mut self.second) {
            (Either::First(tag), Some((first, _)), _) => {
                self.awaited = self.awaited.saturating_sub(1);
                first.handle_reply(tag, reply);
            }
            (Either::Second(tag), _, Some(second)) => second.handle_reply(tag, reply),
            _ => {}
        }
    }

    fn handle_overdue(&mut self, tag: &Self::Tag) {
        match (tag, &mut self.first, &mut self.second) {
            (Either::First(tag), Some((first, _)), _) => first.handle_overdue(tag),
            (Either::Second(tag), _, Some(second)) => second.handle_overdue(tag),
            _ => {}
        }
    }

    fn handle_time(&mut self, now: SystemTime) {
        self.now = Some(now);
        self.first.iter_mut().for_each(|(first, _)| first.handle_time(now));
        self.second.iter_mut().for_each(|second| second.handle_time(now));
    }

    fn finish(mut self) -> B::Output {
        self.start_second();
        self.second.expect("the second job has been made").finish()
    }
}
