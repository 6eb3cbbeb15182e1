//! The slots of stopped queues, kept until their completion queue can no longer name them.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::slots::Slots;
use crate::completion::Wc;
use crate::{Result, Status};

/// The slots of one work queue of a queue pair that was reset or dropped.
///
/// Some providers remove such a pair's entries from the completion queue, and others leave them.
/// Once the completion queue has run empty, whatever is still in a slot will never be reported.
#[derive(Debug)]
pub(super) struct Retired {
    pub(super) slots: Slots,
    /// The places left to flush, counted round the ring. Empty for a shared receive queue, whose
    /// slots are only kept alive.
    pub(super) unswept: std::ops::Range<usize>,
    pub(super) qp_num: u32,
    /// Whether the completion queue has run empty since the work queue stopped.
    pub(super) settled: bool,
}

impl Retired {
    /// A completion for the oldest request that is still in a slot.
    fn flush(&mut self) -> Option<Wc> {
        let slots = self.slots.as_slice();
        let wr_id = self.unswept.find_map(|place| slots[place % slots.len()].wr_id())?;
        Some(Wc { wr_id, status: Status::Flushed.raw(), qp_num: self.qp_num, ..Wc::default() })
    }
}

/// The retired slots of one completion queue.
#[derive(Debug)]
pub(super) struct Retirement {
    /// Whether the list has entries, so that polling need not lock it.
    waiting: AtomicBool,
    /// `None` once nothing can poll the queue any more.
    list: Mutex<Option<VecDeque<Retired>>>,
}

impl Retirement {
    pub(super) fn new() -> Self {
        Self { waiting: AtomicBool::new(false), list: Mutex::new(Some(VecDeque::new())) }
    }

    fn lock(&self) -> MutexGuard<'_, Option<VecDeque<Retired>>> {
        self.list.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub(super) fn is_waiting(&self) -> bool {
        self.waiting.load(Relaxed)
    }

    /// Takes the slots of a queue for which the device will make no more completions.
    pub(super) fn add(&self, retired: Retired) {
        if let Some(list) = &mut *self.lock() {
            list.push_back(retired);
            self.waiting.store(true, Relaxed);
        }
    }

    /// Fills `entries` with a flush that is due, or else through `poll`, and returns with how many.
    /// They must all be finished before the next call.
    pub(super) fn poll(
        &self,
        entries: &mut [Wc],
        mut poll: impl FnMut(&mut [Wc]) -> Result<usize>,
    ) -> Result<usize> {
        // Locked first, so that the queue is seen empty after everything in the list had stopped.
        let mut list = self.lock();
        let Some(list) = list.as_mut() else {
            return poll(entries);
        };
        let (mut count, mut flush) = (0, next_flush(list));
        if flush.is_none() {
            count = settle(list, entries, poll)?;
            flush = if count == 0 { next_flush(list) } else { None };
        }
        if let Some(flush) = flush {
            (entries[0], count) = (flush, 1);
        }
        self.waiting.store(!list.is_empty(), Relaxed);
        Ok(count)
    }

    /// Frees everything, now and from now on, because nothing polls the queue any more.
    pub(super) fn close(&self) {
        let list = self.lock().take();
        drop(list);
    }
}

/// Polls until `entries` is full or the queue runs empty, which settles all of `list`.
fn settle(
    list: &mut VecDeque<Retired>,
    entries: &mut [Wc],
    mut poll: impl FnMut(&mut [Wc]) -> Result<usize>,
) -> Result<usize> {
    let mut count = 0;
    while count < entries.len() {
        match poll(&mut entries[count..]) {
            Ok(0) => {
                list.iter_mut().for_each(|retired| retired.settled = true);
                break;
            }
            Ok(more) => count += more,
            Err(error) if count == 0 => return Err(error),
            // What was fetched must not be lost; the error comes again.
            Err(_) => break,
        }
    }
    Ok(count)
}

/// The next flush of a settled queue. Those that have none left are freed.
fn next_flush(list: &mut VecDeque<Retired>) -> Option<Wc> {
    loop {
        match list.front_mut().filter(|oldest| oldest.settled)?.flush() {
            None => drop(list.pop_front()),
            flush => return flush,
        }
    }
}
