//! Stopping a client's work from another thread, and watching its progress.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use crate::requests::engine::Job;
use crate::requests::error::{Error, Failure};
use crate::requests::reply::Reply;
use crate::requests::request::Request;

/// The longest that a client waits before checking its control again.
pub(crate) const CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// A handle that lets another thread or task watch a client's progress and stop its work. All
/// clones control the same work.
///
/// ```no_run
/// use ib_mad::{Client, Control, Error};
///
/// let control = Control::default();
/// let mut client = Client::open(None, None)?.with_control(control.clone());
/// let discovery = std::thread::spawn(move || client.discover());
/// std::thread::sleep(std::time::Duration::from_secs(1));
/// println!("{} answers so far", control.progress().answered);
/// control.stop();
/// assert!(matches!(discovery.join().unwrap(), Ok(_) | Err(Error::Interrupted)));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Control(Arc<State>);

#[derive(Debug, Default)]
struct State {
    is_stopped: AtomicBool,
    asked: AtomicU64,
    answered: AtomicU64,
    failed: AtomicU64,
}

/// Request counts, summed over all the work that a [`Control`] has been attached to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The number of requests that were made.
    pub asked: u64,
    /// The number of requests that got a good reply.
    pub answered: u64,
    /// The number of requests that failed.
    pub failed: u64,
}

impl Control {
    /// Makes the current work fail with [`Error::Interrupted`] within 50 ms. Later work fails at
    /// once, until [`resume`](Self::resume) is called. A Set that was already sent may have taken
    /// effect.
    pub fn stop(&self) {
        self.0.is_stopped.store(true, Relaxed);
    }

    /// Lets new work run again.
    pub fn resume(&self) {
        self.0.is_stopped.store(false, Relaxed);
    }

    /// The request counts so far.
    pub fn progress(&self) -> Progress {
        let (answered, failed) = (self.0.answered.load(Relaxed), self.0.failed.load(Relaxed));
        Progress { asked: self.0.asked.load(Relaxed), answered, failed }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.0.is_stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}

/// A job whose requests are counted, if there is a control.
pub(crate) struct Counted<J>(pub(crate) J, pub(crate) Option<Control>);

impl<J> Counted<J> {
    fn count(&self, counter: impl Fn(&State) -> &AtomicU64) {
        if let Some(Control(state)) = &self.1 {
            counter(state).fetch_add(1, Relaxed);
        }
    }
}

impl<J: Job> Job for Counted<J> {
    type Tag = J::Tag;
    type Output = J::Output;

    fn poll_request(&mut self) -> Option<(J::Tag, Request)> {
        self.0.poll_request().inspect(|_| self.count(|state| &state.asked))
    }

    fn handle_reply(&mut self, tag: J::Tag, reply: Result<Reply, Failure>) {
        self.count(|state| if reply.is_ok() { &state.answered } else { &state.failed });
        self.0.handle_reply(tag, reply);
    }

    fn handle_overdue(&mut self, tag: &J::Tag) {
        self.0.handle_overdue(tag);
    }

    fn handle_time(&mut self, now: std::time::SystemTime) {
        self.0.handle_time(now);
    }

    fn finish(self) -> J::Output {
        self.0.finish()
    }
}
