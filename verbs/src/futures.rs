//! Waiting in a tokio runtime.
//!
//! No future owns a buffer or an event across an `await`, so any of them may be dropped.

use std::future::poll_fn;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::task::{Poll, ready};
use std::time::Duration;

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::sys::is_transient;
use crate::*;

/// A [`CompletionQueue`] whose completions are awaited.
#[derive(Debug)]
pub struct AsyncCompletionQueue {
    channel: AsyncFd<CompletionChannel>,
    queue: CompletionQueue,
    /// Whether a notification was asked for, and has not been read.
    armed: bool,
}

impl CompletionQueue {
    /// Registers the queue with the current tokio runtime.
    ///
    /// # Errors
    /// The queue must have a channel of its own; see [`Context::create_cq`].
    ///
    /// # Panics
    /// Outside a runtime that has I/O enabled.
    #[allow(clippy::result_large_err)]
    pub fn into_async(self) -> Result<AsyncCompletionQueue, Refused<Self>> {
        let channel = match self.has_own_channel() {
            true => register(self.channel().clone()),
            false => Err(Error::Invalid(
                "a queue on a shared channel cannot be awaited; if it was given none, the process is short of descriptors",
            )),
        };
        match channel {
            Ok(channel) => Ok(AsyncCompletionQueue { channel, queue: self, armed: false }),
            Err(error) => Err(Refused { error, value: self }),
        }
    }
}

impl AsyncCompletionQueue {
    /// Takes the next completion. A queue pair that is reset or dropped meanwhile wakes it too.
    ///
    /// Dropping the future loses nothing: a completion leaves the queue only as it is returned.
    pub async fn next(&mut self) -> Result<Completion> {
        // A queue that is never empty must not starve the other tasks.
        tokio::task::coop::consume_budget().await;
        poll_fn(|context| self.poll_next(context)).await
    }

    /// [`next`](Self::next) for a future or a stream of your own.
    pub fn poll_next(&mut self, context: &mut std::task::Context<'_>) -> Poll<Result<Completion>> {
        if let Some(completion) = self.queue.poll()? {
            return Poll::Ready(Ok(completion));
        }
        loop {
            self.queue.wake_on_retirement(context.waker());
            if !self.armed {
                self.queue.arm()?;
                self.armed = true;
            }
            // Poll again, to catch a completion that arrived just before the waker was set or the
            // queue was armed.
            if let Some(completion) = self.queue.poll()? {
                return Poll::Ready(Ok(completion));
            }
            let mut readable = ready!(self.channel.poll_read_ready(context)).map_err(reactor)?;
            match readable.get_inner().next_event(Some(Duration::ZERO))? {
                Some(_) => self.armed = false,
                None => readable.clear_ready(),
            }
        }
    }

    /// The queue, to poll it without waiting.
    pub fn get_mut(&mut self) -> &mut CompletionQueue {
        // The caller may use up the notification.
        self.armed = false;
        &mut self.queue
    }

    /// The C object; see [`ffi`].
    pub fn as_raw(&self) -> *mut ffi::ibv_cq {
        self.queue.as_raw()
    }

    /// The queue, no longer registered.
    pub fn into_inner(self) -> CompletionQueue {
        self.queue
    }
}

impl AsRef<CqHandle> for AsyncCompletionQueue {
    fn as_ref(&self) -> &CqHandle {
        self.queue.as_ref()
    }
}

impl Context {
    /// As [`next_event`](Self::next_event). Dropping the future loses no event.
    pub async fn next_event_async(&self) -> Result<Event> {
        // Use a duplicate of the descriptor, because clones of the context may wait at the same
        // time, and a runtime registers each descriptor only once.
        let descriptor = self.as_fd().try_clone_to_owned().map_err(|error| os("fcntl", &error))?;
        let none = || Error::Os { verb: "ibv_get_async_event", errno: libc::EAGAIN };
        wait(&descriptor, || self.next_event(Some(Duration::ZERO))?.ok_or_else(none)).await
    }
}

/// Calls `step` until it is not `EAGAIN` any more, awaiting the descriptor in between.
pub(crate) async fn wait<T>(
    descriptor: &impl AsFd,
    mut step: impl FnMut() -> Result<T>,
) -> Result<T> {
    let descriptor = register(descriptor.as_fd())?;
    loop {
        match step() {
            Err(error) if is_transient(&error) => {}
            done => return done,
        }
        // Cleared before the next step, so that what comes after that step wakes the task again.
        descriptor.readable().await.map_err(reactor)?.clear_ready();
    }
}

/// tokio needs the descriptor to stay open and unchanged, as that of every `T` here does.
#[allow(deprecated, reason = "the oldest tokio that we support lacks the replacement")]
fn register<T: AsRawFd>(descriptor: T) -> Result<AsyncFd<T>> {
    AsyncFd::with_interest(descriptor, Interest::READABLE).map_err(reactor)
}

fn reactor(error: io::Error) -> Error {
    os("the tokio runtime", &error)
}

/// The runtime's only error without a number is that it is shutting down.
fn os(verb: &'static str, error: &io::Error) -> Error {
    Error::Os { verb, errno: error.raw_os_error().unwrap_or(libc::ESHUTDOWN) }
}
