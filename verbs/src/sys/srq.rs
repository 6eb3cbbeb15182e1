//! Shared receive queues.

use std::mem::{self, zeroed};
use std::sync::Arc;
use std::{fmt, ptr};

use super::event::new_id;
use super::slots::Slots;
use super::work_queue::{Limits, WorkQueue};
use super::{Handle, check, ffi, post, unsupported};
use crate::{PostError, ProtectionDomain, Result, Sink, SrqId};

/// The part of the queue that its queue pairs hold.
#[derive(Debug)]
pub(super) struct Srq {
    pub(super) raw: Handle<ffi::ibv_srq>,
    pub(super) slots: Slots,
    pub(super) pd: ProtectionDomain,
}

impl Drop for Srq {
    fn drop(&mut self) {
        // SAFETY: its queue pairs hold the queue, so none is left. Every event was acknowledged.
        if unsafe { ffi::ibv_destroy_srq(self.raw.ptr()) } != 0 {
            // The device may still fill the buffers.
            mem::forget((self.slots.clone(), self.pd.clone()));
        }
    }
}

/// Receives that any of several queue pairs may use.
///
/// Each completes on the receive completion queue of the pair that used it. One thread at a time
/// posts. The queue lives on, with its receives, until its last queue pair is dropped too.
///
/// When a pair is reset or dropped, the receives that it has completed still come out of its
/// completion queue, or are freed if that queue is gone. A receive that the pair had only begun may
/// never complete. Its buffers are then freed with this queue, and a later post allocates a slot to
/// replace it, which is the only time that a post allocates. To get those buffers back too, first
/// call [`set_error`](crate::QueuePair::set_error) and wait for
/// [`QpLastWqeReached`](crate::EventKind::QpLastWqeReached).
#[doc(alias = "ibv_srq", alias = "ibv_destroy_srq")]
pub struct SharedReceiveQueue {
    queue: WorkQueue<ffi::ibv_srq, ffi::ibv_recv_wr>,
    id: SrqId,
    capacity: u32,
    pub(super) shared: Arc<Srq>,
}

impl ProtectionDomain {
    /// Makes a shared queue for at least `max_wr` receives of `max_sge` buffers each.
    #[doc(alias = "ibv_create_srq")]
    pub fn create_srq(&self, max_wr: u32, max_sge: u32) -> Result<SharedReceiveQueue> {
        // SAFETY: the context is open, and its operations are constant.
        let post = unsafe { (*self.context().as_raw()).ops.post_srq_recv }
            .ok_or(unsupported("ibv_post_srq_recv"))?;
        let id = SrqId(new_id());
        let mut init = ffi::ibv_srq_init_attr {
            srq_context: ptr::without_provenance_mut(id.0),
            attr: ffi::ibv_srq_attr { max_wr, max_sge, srq_limit: 0 },
        };
        // SAFETY: the domain is alive.
        let raw =
            Handle::new("ibv_create_srq", unsafe { ffi::ibv_create_srq(self.as_raw(), &mut init) })
                .map_err(|error| self.context().srq_refusal(error, max_wr, max_sge))?;
        let capacity = init.attr.max_wr;
        let limits =
            Limits { depth: capacity as usize, max_sge: init.attr.max_sge as usize, max_inline: 0 };
        // SAFETY: `shared` keeps the C queue and the slots, and each queue pair passes the slots
        // on to its completion queue when it stops.
        let mut queue =
            unsafe { WorkQueue::new(self, ("ibv_post_srq_recv", post, raw.ptr()), limits) };
        queue.open();
        let shared = Arc::new(Srq { raw, slots: queue.slots.clone(), pd: self.clone() });
        Ok(SharedReceiveQueue { queue, id, capacity, shared })
    }
}

impl SharedReceiveQueue {
    /// Posts a receive, as [`QueuePair::post_recv`](crate::QueuePair::post_recv) does.
    #[doc(alias = "ibv_post_srq_recv")]
    #[inline(always)]
    pub fn post_recv<'a>(&mut self, id: u32, into: impl Sink<'a>) -> Result<(), PostError> {
        post::one(&mut self.queue, &mut (), (id, into))
    }

    /// Posts receives, as [`QueuePair::post_recv_batch`](crate::QueuePair::post_recv_batch) does.
    #[inline(always)]
    pub fn post_recv_batch<'a>(
        &mut self,
        receives: impl IntoIterator<Item = (u32, impl Sink<'a>)>,
    ) -> Result<(), PostError> {
        post::batch(&mut self.queue, &mut (), receives)
    }

    /// Asks for one [`SrqLimitReached`](crate::EventKind::SrqLimitReached) event, when fewer than
    /// `limit` receives are left.
    #[doc(alias = "ibv_modify_srq")]
    pub fn set_limit(&mut self, limit: u32) -> Result<()> {
        const LIMIT: libc::c_int = 1 << 1;
        let mut attr = ffi::ibv_srq_attr { max_wr: 0, max_sge: 0, srq_limit: limit };
        // SAFETY: the queue is alive.
        check("ibv_modify_srq", unsafe {
            ffi::ibv_modify_srq(self.shared.raw.ptr(), &mut attr, LIMIT)
        })
    }

    /// The limit that is set; zero once its event has come.
    #[doc(alias = "ibv_query_srq")]
    pub fn limit(&self) -> Result<u32> {
        // SAFETY: the attributes hold only numbers, and the queue is alive.
        unsafe {
            let mut attr: ffi::ibv_srq_attr = zeroed();
            check("ibv_query_srq", ffi::ibv_query_srq(self.shared.raw.ptr(), &mut attr))?;
            Ok(attr.srq_limit)
        }
    }

    /// The number of receives that the device granted.
    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    /// The C object; see [`ffi`].
    pub fn as_raw(&self) -> *mut ffi::ibv_srq {
        self.shared.raw.ptr()
    }

    /// How events name this queue.
    pub fn id(&self) -> SrqId {
        self.id
    }
}

impl fmt::Debug for SharedReceiveQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedReceiveQueue").field(&self.id).finish()
    }
}
