//! The channel that completion queues share once descriptors run short.

use std::collections::HashSet;
use std::os::fd::AsRawFd;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::lock;
use crate::{CompletionChannel, Context, CqId, Result};

/// The descriptors that are left to the rest of the program.
const RESERVE: libc::rlim_t = 64;

/// Who owns a completion queue's channel.
#[derive(Debug)]
pub(super) enum Notifier {
    Own,
    /// The caller supplied the channel, and reads its events.
    Shared,
    Pooled(Arc<ChannelPool>),
}

/// One channel, on which any number of threads wait, each for a queue of its own.
#[derive(Debug)]
pub(super) struct ChannelPool {
    channel: CompletionChannel,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    /// The queues whose notification has been read, and not yet waited for.
    notified: HashSet<CqId>,
    /// Whether a thread sleeps on the channel, on behalf of all.
    reading: bool,
}

impl ChannelPool {
    /// Returns a channel for a new queue: its own if a descriptor can be spared, or else the
    /// pool's.
    pub(super) fn own_or_pooled(context: &Context) -> Result<(CompletionChannel, Notifier)> {
        let channel = match context.create_channel() {
            Ok(channel) if !is_scarce(&channel) => return Ok((channel, Notifier::Own)),
            // A failure matters only if there is no pool yet.
            scarce_or_failed => scarce_or_failed,
        };
        let mut current = lock(context.pool());
        let pool = match current.upgrade() {
            Some(pool) => pool,
            None => Arc::new(Self {
                channel: channel?,
                state: Mutex::default(),
                changed: Condvar::new(),
            }),
        };
        *current = Arc::downgrade(&pool);
        Ok((pool.channel.clone(), Notifier::Pooled(pool)))
    }

    /// Whether a notification for this queue came in time.
    pub(super) fn wait(&self, id: CqId, deadline: Option<Instant>) -> Result<bool> {
        let mut state = lock(&self.state);
        loop {
            if state.notified.remove(&id) {
                return Ok(true);
            }
            let left = deadline.map(|end| end.saturating_duration_since(Instant::now()));
            if !state.reading {
                state.reading = true;
                drop(state);
                let event = self.channel.next_event_until(deadline);
                state = lock(&self.state);
                state.reading = false;
                self.changed.notify_all();
                state.notified.extend(event?);
            } else {
                let woken = self.changed.wait_timeout(state, left.unwrap_or(Duration::MAX));
                state = woken.unwrap_or_else(PoisonError::into_inner).0;
            }
            if left == Some(Duration::ZERO) {
                return Ok(state.notified.remove(&id));
            }
        }
    }

    /// Drops the notification of a queue that is gone.
    pub(super) fn forget(&self, id: CqId) {
        lock(&self.state).notified.remove(&id);
    }
}

/// Whether a new channel got one of the last free descriptors. Its number shows that, because the
/// kernel always hands out the lowest free descriptor.
fn is_scarce(channel: &CompletionChannel) -> bool {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
    channel.as_raw_fd() as libc::rlim_t + RESERVE >= limit.rlim_cur
}
