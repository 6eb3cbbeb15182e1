//! The batches that are still to be sent.

use std::ops::Range;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Batch numbers, which any adapter's thread may take. A batch that fails is taken again.
pub(crate) struct Work {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    fresh: Range<u32>,
    failed: Vec<u32>,
    /// How many batches the receiver has not confirmed yet, including those being sent.
    unchecked: u32,
    abandoned: bool,
}

impl Work {
    pub(crate) fn new(count: u32) -> Self {
        let state =
            State { fresh: 0..count, failed: Vec::new(), unchecked: count, abandoned: false };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    /// The next batch, or `None` if the work is over. While other threads have the last batches,
    /// this waits, because one of those may fail.
    pub(crate) fn take(&self) -> Option<u32> {
        let mut state = self.lock();
        while state.unchecked > 0 && !state.abandoned {
            if let Some(batch) = state.failed.pop().or_else(|| state.fresh.next()) {
                return Some(batch);
            }
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    pub(crate) fn finish_one(&self) {
        self.change(|state| state.unchecked -= 1);
    }

    pub(crate) fn give_back(&self, batch: u32) {
        self.change(|state| state.failed.push(batch));
    }

    pub(crate) fn abandon(&self) {
        self.change(|state| state.abandoned = true);
    }

    pub(crate) fn is_over(&self) -> bool {
        let state = self.lock();
        state.unchecked == 0 || state.abandoned
    }

    pub(crate) fn unchecked(&self) -> u32 {
        self.lock().unchecked
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.lock());
        self.changed.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
