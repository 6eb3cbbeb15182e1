//! Taking agents in turn, so that all work at once.

use std::collections::VecDeque;

/// A queue of indices, which holds each at most once.
#[derive(Debug, Default)]
pub(super) struct Turns {
    queue: VecDeque<usize>,
    is_queued: Vec<bool>,
}

impl Turns {
    /// Gives an index the last turn, unless it has one.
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
