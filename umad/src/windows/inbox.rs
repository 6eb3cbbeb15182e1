//! The messages that a port has received, and the threads and tasks that wait for them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::{AgentId, Error, Message};

/// Further messages are dropped, as Linux drops them, so that a flood cannot use up the memory.
const MAX_MESSAGES: usize = 200_000;

#[derive(Debug, Default)]
pub(super) struct Inbox(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    messages: VecDeque<Message>,
    /// Why nothing more will arrive. It is reported after the last message.
    failure: Option<Error>,
    waiting: Vec<Waker>,
}

impl Inbox {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn put(&self, received: Result<Message, Error>) {
        let mut state = self.lock();
        match received {
            Ok(_) if state.messages.len() >= MAX_MESSAGES => {}
            Ok(message) => state.messages.push_back(message),
            Err(error) => state.failure = Some(error),
        }
        let waiting = std::mem::take(&mut state.waiting);
        drop(state);
        waiting.into_iter().for_each(Waker::wake);
    }

    pub(super) fn take(&self) -> Result<Option<Message>, Error> {
        let mut state = self.lock();
        match (state.messages.pop_front(), &state.failure) {
            (None, Some(error)) => Err(error.clone()),
            (message, _) => Ok(message),
        }
    }

    /// Drops the messages of an unregistered agent, because the driver reuses its ID.
    pub(super) fn forget(&self, agent: AgentId) {
        self.lock().messages.retain(|message| message.agent != agent);
    }

    /// Whether there is a message or a failure to take. If not, `waker` is woken when there is.
    pub(super) fn is_ready(&self, waker: &Waker) -> bool {
        let mut state = self.lock();
        let is_ready = !state.messages.is_empty() || state.failure.is_some();
        if !is_ready && !state.waiting.iter().any(|known| known.will_wake(waker)) {
            state.waiting.push(waker.clone());
        }
        is_ready
    }
}

/// Blocks until one of `inboxes` is ready, and returns its index. `None` means that time is up.
pub(super) fn wait(inboxes: &[&Inbox], deadline: Option<Instant>) -> Option<usize> {
    thread_local! {
        // Each thread reuses one waker, so that repeated waits on an idle inbox do not make its
        // list of wakers grow.
        static UNPARK: Waker = Arc::new(Unpark(thread::current())).into();
    }
    loop {
        let ready = UNPARK.with(|waker| inboxes.iter().position(|inbox| inbox.is_ready(waker)));
        match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
            left if ready.is_some() || left == Some(Duration::ZERO) => return ready,
            Some(left) => thread::park_timeout(left),
            None => thread::park(),
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
