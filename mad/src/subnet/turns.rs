//! A round-robin queue, which keeps many agents busy at once.

use std::collections::VecDeque;

/// A queue of indices, which holds each at most once.
#[derive(Debug, Default)]
pub(super) struct Turns {
    queue: VecDeque<usize>,
    is_queued: Vec<bool>,
}

impl Turns {
    /// Adds an index at the back of the queue, unless it is already queued.
    pub(super) fn push(&mut self, index: usize) {
        self.is_queued.resize(self.is_queued.len().max(index + 1), false);
        if !std::mem::replace(&mut self.is_queued[index], true) {
            self.queue.push_back(index);
        }
    }

    pub(super) fn pop(&mut self) -> Option<usize> {
        let index = self.queue.pop_front()?;
        self.is_queued[index] = false;
        Some(index)
    }
}
