//! The state that a stopped work queue hands to its completion queue: slots whose requests must be
//! reported as flushed, and completions that were fetched before the provider could remove them.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use super::lock;
use super::raw_cq::{Fetched, RawCq};
use super::slots::{Slots, Table};
use super::sync::{AtomicBool, Mutex};
use crate::completion::Wc;
use crate::{Error, Result, SgList, Status};

/// The slots of one work queue of a queue pair that was reset or dropped.
///
/// Some providers remove such a pair's entries from the completion queue, others leave them, and
/// some add more later. Once the completion queue has run empty, whatever is still in a slot is
/// reported as flushed, and a later entry for it matches nothing.
#[derive(Debug)]
pub(super) struct Retired {
    pub(super) slots: Slots,
    /// The ring positions that still have to be flushed. This is empty for a shared receive queue,
    /// whose slots are kept only because completions may still name them.
    pub(super) unswept: std::ops::Range<usize>,
    pub(super) qp_num: u32,
    /// Whether the completion queue has run empty since the work queue stopped.
    pub(super) settled: bool,
}

impl Retired {
    /// A completion for the oldest request that is still in a slot.
    fn flush(&mut self) -> Option<Wc> {
        let wr_id = self.slots.next_request(&mut self.unswept)?;
        Some(Wc { wr_id, status: Status::Flushed.raw(), qp_num: self.qp_num, ..Wc::default() })
    }
}

/// The part of a completion queue that queue pairs use when they stop.
#[derive(Debug, Default)]
pub(super) struct Retirement {
    /// Whether the poller must fetch through [`poll`](Self::poll), and not from the device. It
    /// changes only under the lock, and publishes nothing by itself.
    needs_lock: AtomicBool,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    retired: VecDeque<Retired>,
    /// Entries that a queue pair fetched on the poller's behalf, with their times. They are older
    /// than any in the device's queue.
    rescued: VecDeque<(Wc, Option<u64>)>,
    /// Buffers of unsignalled requests that the program left in a completion.
    unclaimed: SgList,
    /// Whether receives of a shared queue complete here. If so, a queue pair may call
    /// [`Retirement::rescue`] at any time.
    has_srq: bool,
    /// Whether nothing can poll the queue any more.
    closed: bool,
    /// The task that waits for a completion.
    waker: Option<Waker>,
}

impl Retirement {
    #[inline]
    pub(super) fn needs_lock(&self) -> bool {
        self.needs_lock.load(Relaxed)
    }

    /// Prepares for a queue pair with a shared receive queue.
    pub(super) fn expect_rescues(&self) {
        let mut state = lock(&self.state);
        state.has_srq = true;
        self.needs_lock.store(true, Relaxed);
    }

    /// Takes the slots of a queue whose buffers the device has stopped using.
    pub(super) fn add(&self, retired: Retired) {
        self.hand_over(retired, |state, retired| state.retired.push_back(retired));
    }

    /// Takes buffers that the poller is to get back in [`Error::Unclaimed`].
    pub(super) fn add_unclaimed(&self, buffers: SgList) {
        self.hand_over(buffers, |state, buffers| state.unclaimed.push_front(buffers));
    }

    /// Stores `value` for the poller, or drops it if there is no poller.
    fn hand_over<T>(&self, value: T, store: impl FnOnce(&mut State, T)) {
        let mut state = lock(&self.state);
        if state.closed {
            // Release the lock first, because freeing memory can run its owner's code.
            return drop((state, value));
        }
        store(&mut state, value);
        self.needs_lock.store(true, Relaxed);
        let waker = state.waker.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }

    /// Makes the next [`add`](Self::add) wake a task. Poll once more after this call.
    #[cfg(feature = "tokio")]
    pub(super) fn wake_on_add(&self, waker: &Waker) {
        let waker = waker.clone();
        let _old = lock(&self.state).waker.replace(waker);
    }

    /// Empties the device's queue, from any thread. The poller gets the entries later, in order;
    /// if there is no poller, their buffers are freed.
    ///
    /// Only a completion shows that a receive of a shared queue was used, so no completion may be
    /// lost. But mlx5 removes the completions of a pair that stops, and nobody reads those of a
    /// closed queue.
    pub(super) fn rescue(&self, source: &RawCq) {
        let mut state = lock(&self.state);
        // Bound the loop, because other pairs may add entries as fast as they are taken.
        for _ in 0..source.capacity() {
            let mut entry = [Wc::default()];
            match source.fetch(&mut entry) {
                Ok(Fetched { count: 1, time }) => state.rescued.push_back((entry[0], time)),
                _ => break,
            }
        }
        if state.closed {
            let rescued = mem::take(&mut state.rescued);
            drop(state);
            let mut table = Table::default();
            // SAFETY: the device reported them, and the queue has no poller.
            rescued.iter().for_each(|(entry, _)| drop(unsafe { table.take(entry.wr_id) }));
        }
    }

    /// Fills `entries` with rescued completions, with a flushed request that is due, or else from
    /// `source`. The caller must finish all of them before the next call.
    pub(super) fn poll(&self, entries: &mut [Wc], source: &RawCq) -> Result<Fetched> {
        loop {
            // Lock before polling, so that an empty queue proves that it ran empty after every work
            // queue in the list had stopped.
            let mut state = lock(&self.state);
            if !state.unclaimed.is_empty() {
                return Err(Error::Unclaimed { buffers: mem::take(&mut state.unclaimed) });
            }
            if let Some((entry, time)) = state.rescued.pop_front() {
                entries[0] = entry;
                return Ok(Fetched { count: 1, time });
            }
            let Some(oldest) = state.retired.front_mut() else {
                self.needs_lock.store(state.has_srq, Relaxed);
                return source.fetch(entries);
            };
            if !oldest.settled {
                let fetched = settle(&mut state.retired, entries, source)?;
                if fetched.count > 0 {
                    return Ok(fetched);
                }
            } else if let Some(flush) = oldest.flush() {
                entries[0] = flush;
                return Ok(Fetched { count: 1, time: None });
            } else {
                let swept = state.retired.pop_front();
                // Release the lock before freeing memory, as in `add`.
                drop((state, swept));
            }
        }
    }

    /// Frees everything, now and from now on, because nothing polls the queue any more.
    pub(super) fn close(&self, source: &RawCq) {
        let mut state = lock(&self.state);
        state.closed = true;
        let (has_srq, _retired) = (state.has_srq, mem::take(&mut state.retired));
        let _unclaimed = mem::take(&mut state.unclaimed);
        drop(state);
        if has_srq {
            self.rescue(source);
        }
    }
}

/// Polls until `entries` is full or the queue runs empty. If it runs empty, every work queue in
/// `list` is marked as settled.
fn settle(list: &mut VecDeque<Retired>, entries: &mut [Wc], source: &RawCq) -> Result<Fetched> {
    let mut all = Fetched::default();
    while all.count < entries.len() {
        match source.fetch(&mut entries[all.count..]) {
            Ok(Fetched { count: 0, .. }) => {
                list.iter_mut().for_each(|retired| retired.settled = true);
                break;
            }
            Ok(more) => all = Fetched { count: all.count + more.count, ..more },
            Err(error) if all.count == 0 => return Err(error),
            // Return the entries that were fetched, so that none is lost. The next poll reports the
            // error again.
            Err(_) => break,
        }
    }
    Ok(all)
}
