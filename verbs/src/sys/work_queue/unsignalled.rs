//! Runs of unsignalled requests: their places in the queue, and their buffers.
//!
//! Every request takes one slot of the ring, just as it takes one place in the device's queue until
//! its completion, or a later request's, is polled. An unsignalled request leaves its slot empty.
//! The signalled request that ends a run fills the run's first slot instead of its own. When the
//! cursor wraps around, it reaches that slot first and stops there, so the whole run stays taken
//! until the completion is polled.

use std::{mem, ptr};

use super::{Queue, Staged, VETO, WorkQueue, refuse, unlikely};
use crate::completion::Note;
use crate::sys::node::Node;
use crate::sys::slots::{Slot, Vacancy};
use crate::sys::wr::Head;
use crate::{Error, PostError, SgList, raw_wr_id};

impl<Q: Queue, W> WorkQueue<Q, W> {
    /// The slot to fill for the signalled request that takes `next`: that of the first unsignalled
    /// request before it, if there are any.
    #[inline(always)]
    pub(in crate::sys) fn slot_to_fill(&self, next: Vacancy) -> Vacancy {
        self.run_start.and_then(Slot::vacancy).unwrap_or(next)
    }

    /// Moves on from `taken`, after a signalled request has filled [`slot_to_fill`](Self::slot_to_fill).
    #[inline(always)]
    pub(in crate::sys) fn advance_signalled(&mut self, taken: Vacancy) {
        self.run_start = None;
        self.advance(taken);
    }

    /// Adds an unsignalled request to the run. It takes a slot, and its buffers wait for the
    /// signalled request that ends the run.
    ///
    /// # Safety
    /// As [`inherit`](Self::inherit), and `vacancy` must be the latest of this queue.
    #[inline(always)]
    pub(super) unsafe fn join_run(
        &mut self,
        entry: *mut Staged<W>,
        id: u32,
        list: SgList,
        last: *mut Node,
        vacancy: Vacancy,
    ) -> Result<(), PostError> {
        // SAFETY: the caller guarantees that `last` ends the list, and that `vacancy` is this
        // queue's latest. A slot that can be vacant is in a ring.
        unsafe {
            let next = vacancy.slot.next();
            // Keep the last place for a signalled request, because only its completion frees
            // places.
            match self.run_start {
                Some(start) if !ptr::eq(next, start) => {}
                None if !ptr::eq(next, vacancy.slot) => {
                    unlikely();
                    (self.run_start, self.in_run) = (Some(vacancy.slot), VETO);
                }
                _ => return Err(self.refuse_unsignalled(list)),
            }
            self.cursor = next;
            (*entry).earlier = self.unsignalled;
            self.unsignalled = self.inherit(list, last).into_raw();
            (*entry.cast::<Head>()).wr_id = raw_wr_id(id);
        }
        Ok(())
    }

    /// Fills the slot for the signalled request that follows unsignalled ones.
    ///
    /// # Safety
    /// As [`inherit`](Self::inherit), and `vacancy` must be the latest of this queue.
    #[inline(never)]
    pub(super) unsafe fn end_run(
        &mut self,
        entry: *mut Staged<W>,
        id: u32,
        list: SgList,
        last: *mut Node,
        vacancy: Vacancy,
    ) {
        let note = Note::inheriting(id, list.nodes().count(), mem::take(&mut self.run_has_spans));
        // SAFETY: the caller guarantees that `last` ends the list, and that `vacancy` is this
        // queue's latest. The queue owns the unsignalled nodes.
        unsafe {
            if let Some(first) = self.unsignalled.as_mut() {
                first.return_to.follow(&self.return_to);
            }
            Self::fill(entry, self.slot_to_fill(vacancy), note, self.inherit(list, last));
        }
        self.in_run = 0;
        self.advance_signalled(vacancy);
    }

    /// Appends the buffers of the unsignalled requests to `list`. A send queue completes in
    /// order, so the device is done with them when it is done with this request.
    ///
    /// # Safety
    /// `last` must be the last node of `list`, or null if it has none. The result must stay with
    /// the queue until the request completes.
    #[inline(always)]
    unsafe fn inherit(&mut self, list: SgList, last: *mut Node) -> SgList {
        // SAFETY: the caller guarantees that `last` is null or the last node of `list`, and that
        // the result stays with the queue until the request completes.
        unsafe {
            let Some(last) = last.as_mut() else {
                return self.take_unsignalled();
            };
            last.next = self.take_unsignalled().into_raw();
        }
        list
    }

    #[cold]
    fn refuse_unsignalled(&self, buffers: SgList) -> PostError {
        let (what, value) = ("the number of unsignalled requests in a row", self.slots.len());
        refuse(Error::Limit { what, value, limit: value - 1, errno: None }, buffers)
    }
}
