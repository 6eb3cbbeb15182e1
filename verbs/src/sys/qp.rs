//! Posting on queue pairs, and resetting and destroying them.

use std::fmt;
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};
use std::sync::{Arc, Mutex, atomic};

use super::ah_ring::AhRing;
use super::device::Provider;
use super::post;
use super::retired::Retired;
use super::slots::Slots;
use super::srq::Srq;
use super::work_queue::{Limits, Remains, WorkQueue};
use super::wr::Post;
use super::{Change, Handle, check, lock};
use crate::connect::Setup;
use crate::*;

/// The objects that a queue pair keeps alive.
#[derive(Clone, Debug)]
pub(super) struct Parents {
    pub(super) srq: Option<Arc<Srq>>,
    pub(super) thread_domain: Option<ThreadDomain>,
    pub(super) send_cq: CqHandle,
    pub(super) recv_cq: CqHandle,
    pub(super) pd: ProtectionDomain,
}

/// The C queue pair. A window of type 2 holds it too, because the device ties the two together.
#[derive(Debug)]
pub(super) struct Qp {
    /// libibverbs stores the state in the queue pair without locking, so this lock serialises state
    /// changes and queries.
    pub(super) control: Mutex<Control>,
    parents: Parents,
}

#[derive(Debug)]
pub(super) struct Control {
    /// `None` once it is destroyed.
    pub(super) raw: Option<Handle<ffi::ibv_qp>>,
    /// See [`QueuePair::last_state`].
    pub(super) state: QpState,
    /// How often it was reset.
    pub(super) resets: u64,
    pub(super) provider: Provider,
}

impl Qp {
    fn destroy(&self) -> Result<()> {
        let mut control = lock(&self.control);
        if let Some(raw) = &control.raw {
            // SAFETY: nothing posts any more, and all else takes the lock. Every event was
            // acknowledged.
            check("ibv_destroy_qp", unsafe { ffi::ibv_destroy_qp(raw.ptr()) })?;
        }
        control.raw = None;
        Ok(())
    }
}

impl Drop for Qp {
    fn drop(&mut self) {
        if self.destroy().is_err() {
            mem::forget(self.parents.clone());
        }
    }
}

/// A send queue and a receive queue, with the transport `T`.
///
/// It may go to any thread; one at a time posts, while another may poll its completion queues.
/// Posting allocates nothing and takes no lock beyond the provider's own.
///
/// Dropping it stops the device first. Its unfinished requests then come out of their completion
/// queues as [`Status::Flushed`], with their buffers. If the device cannot be stopped, or the pair
/// is forgotten, the buffers are leaked, so that they are never freed while the device may use
/// them.
#[doc(alias = "ibv_qp", alias = "ibv_destroy_qp")]
pub struct QueuePair<T: Transport> {
    pub(super) send: WorkQueue<ffi::ibv_qp, ffi::ibv_send_wr>,
    pub(super) recv: WorkQueue<ffi::ibv_qp, ffi::ibv_recv_wr>,
    qp_num: u32,
    caps: QpCaps,
    pub(crate) setup: Option<Setup>,
    pub(super) shared: Arc<Qp>,
    pub(super) handles: AhRing,
    transport: PhantomData<fn() -> T>,
}

impl<T: Transport> QueuePair<T> {
    /// # Safety
    /// `handle` must be a new queue pair of these parents and sizes, which the caller gives up,
    /// and the functions must be fit to post on it.
    pub(super) unsafe fn new(
        handle: Handle<ffi::ibv_qp>,
        parents: Parents,
        caps: QpCaps,
        provider: Provider,
        (post_send, post_recv): (
            Post<ffi::ibv_qp, ffi::ibv_send_wr>,
            Post<ffi::ibv_qp, ffi::ibv_recv_wr>,
        ),
    ) -> Self {
        let (raw, pd) = (handle.ptr(), &parents.pd);
        let limits = |depth: u32, max_sge: u32, max_inline: u32| Limits {
            depth: depth as usize,
            max_sge: max_sge as usize,
            max_inline: max_inline as usize,
        };
        let send = limits(caps.max_send_wr, caps.max_send_sge, caps.max_inline_data);
        let recv = limits(caps.max_recv_wr, caps.max_recv_sge, 0);
        if parents.srq.is_some() {
            parents.recv_cq.retirement().expect_rescues();
        }
        // SAFETY: `shared` keeps the C queue pair. On a reset or drop the slots go to the
        // completion queues, or are leaked.
        unsafe {
            let mut send_queue = WorkQueue::new(pd, ("ibv_post_send", post_send, raw), send);
            send_queue.return_to = parents.send_cq.downgrade();
            Self {
                send: send_queue,
                recv: WorkQueue::new(pd, ("ibv_post_recv", post_recv, raw), recv),
                handles: AhRing::new(if T::ADDRESSED { send.depth.max(1) } else { 0 }),
                qp_num: (*raw).qp_num,
                caps,
                setup: None,
                shared: Arc::new(Qp {
                    control: Mutex::new(Control {
                        raw: Some(handle),
                        state: QpState::Reset,
                        resets: 0,
                        provider,
                    }),
                    parents,
                }),
                transport: PhantomData,
            }
        }
    }

    /// The number by which peers, completions and events name it.
    pub fn qp_num(&self) -> u32 {
        self.qp_num
    }

    /// The sizes that the device granted.
    pub fn caps(&self) -> QpCaps {
        self.caps
    }

    /// The protection domain that it is in.
    pub fn pd(&self) -> &ProtectionDomain {
        &self.shared.parents.pd
    }

    /// Posts a request on the send queue, which owns its buffers until it completes.
    ///
    /// # Errors
    /// [`Error::NotReady`], [`Error::QueueFull`], [`Error::Limit`] for too many buffers, inline bytes
    /// or unsignalled requests in a row, and the provider's own; each with the buffers. What the device or the peer finds
    /// wrong, such as a buffer of another protection domain, shows in the completion.
    #[doc(alias = "ibv_post_send")]
    #[inline(always)]
    pub fn post_send(&mut self, request: SendRequest<'_, T>) -> Result<(), PostError> {
        post::one(&mut self.send, &mut self.handles, request)
    }

    /// Posts requests in order, with one call to the provider for every 64.
    ///
    /// # Errors
    /// Posting stops at the first refusal. The rest of the iterator is then drained, so that the
    /// error holds every buffer that was not posted.
    #[inline(always)]
    pub fn post_send_batch<'a>(
        &mut self,
        requests: impl IntoIterator<Item = SendRequest<'a, T>>,
    ) -> Result<(), PostError> {
        post::batch(&mut self.send, &mut self.handles, requests)
    }

    /// Posts a receive, for a message of up to the buffers' present lengths.
    ///
    /// # Errors
    /// As for [`post_send`](Self::post_send). On a pair with a shared receive queue, this always
    /// fails with [`Error::NotReady`].
    #[doc(alias = "ibv_post_recv")]
    #[inline(always)]
    pub fn post_recv<'a>(&mut self, id: u32, into: impl Sink<'a>) -> Result<(), PostError> {
        post::one(&mut self.recv, &mut (), (id, into))
    }

    /// Posts receives, each an identifier and its memory, as
    /// [`post_send_batch`](Self::post_send_batch) posts sends.
    #[inline(always)]
    pub fn post_recv_batch<'a>(
        &mut self,
        receives: impl IntoIterator<Item = (u32, impl Sink<'a>)>,
    ) -> Result<(), PostError> {
        post::batch(&mut self.recv, &mut (), receives)
    }

    /// Goes to `Reset` from any state, to be set up anew.
    ///
    /// Unfinished requests come out of their completion queues as [`Status::Flushed`]. Returns
    /// the buffers and spans of the unsignalled requests that no signalled one followed.
    /// An iWARP pair cannot be connected again.
    pub fn reset(&mut self) -> Result<SgList> {
        self.rescue_shared_receives();
        self.stop()?;
        self.setup = None;
        let fresh = [&self.send.slots, &self.recv.slots].map(|old| Slots::new(old.len()));
        // SAFETY: the queue pair was just stopped.
        Ok(unsafe { self.retire(fresh) })
    }

    /// Makes the device let go of every request, without destroying the queue pair.
    fn stop(&mut self) -> Result<()> {
        // siw accepts a change to `Reset`, and carries on as before.
        if self.pd().context().is_iwarp() && self.last_state() != QpState::Reset {
            self.modify(Change::Only(QpState::Error))?;
        }
        self.modify(Change::Only(QpState::Reset))
    }

    /// Fetches the completions that the provider may remove when the queue pair stops.
    fn rescue_shared_receives(&mut self) {
        if self.has_srq() {
            // In the error state, the pair takes no more receives from the shared queue. The change
            // fails only for a pair that never took any.
            let _ = self.modify(Change::Only(QpState::Error));
            self.shared.parents.recv_cq.rescue();
        }
    }

    /// Hands the slots to the completion queues, and returns the unsignalled buffers.
    ///
    /// # Safety
    /// The queue pair must just have been stopped or destroyed.
    unsafe fn retire(&mut self, [fresh_send, fresh_recv]: [Slots; 2]) -> SgList {
        // SAFETY: the caller guarantees that the queue pair was just stopped or destroyed, so the
        // device no longer uses either work queue.
        let (send, recv) = unsafe { (self.send.stop(fresh_send), self.recv.stop(fresh_recv)) };
        let (Parents { srq, send_cq, recv_cq, .. }, qp_num) = (&self.shared.parents, self.qp_num);
        let retired = |slots: Slots, oldest| {
            // A panic must not free slots that a poller may be emptying.
            let unswept = oldest..oldest + slots.len();
            ManuallyDrop::new(Retired { slots, unswept, qp_num, settled: false })
        };
        let Remains { slots, oldest, unsignalled } = send;
        let (sends, mut receives) = (retired(slots, oldest), retired(recv.slots, recv.oldest));
        if let Some(srq) = srq {
            srq.slots.note_possible_loss();
            (receives.slots, receives.unswept) = (srq.slots.clone(), 0..0);
        }
        send_cq.retirement().add(ManuallyDrop::into_inner(sends));
        recv_cq.retirement().add(ManuallyDrop::into_inner(receives));
        unsignalled
    }

    pub(super) fn has_srq(&self) -> bool {
        self.shared.parents.srq.is_some()
    }

    /// The C object; see [`ffi`]. A change of state that you make yourself does not make the pair
    /// take requests: follow it with [`assume_ready`](Self::assume_ready).
    pub fn as_raw(&self) -> *mut ffi::ibv_qp {
        self.send.queue
    }

    /// Lets requests through to the provider, after changes of state that were made through
    /// [`as_raw`](Self::as_raw).
    ///
    /// # Safety
    /// The queue pair must be ready to send, or have been since its last reset. A provider may
    /// keep a request that comes earlier, and carry it out after its buffers were handed back.
    pub unsafe fn assume_ready(&mut self) {
        self.open_queue_for(QpState::Init);
        self.mark_ready_to_send();
    }
}

impl<T: Transport> Drop for QueuePair<T> {
    fn drop(&mut self) {
        // Nothing that the device may use can be freed until it has stopped, even during a panic.
        let handles = mem::replace(&mut self.handles, AhRing::new(0));
        let slots = [self.send.slots.clone(), self.recv.slots.clone()];
        let alone = Arc::strong_count(&self.shared) == 1;
        // Reading the reference count does not synchronise, and another thread may just have freed
        // the last window.
        atomic::fence(atomic::Ordering::Acquire);
        let in_use = ManuallyDrop::new((slots, handles, self.shared.clone()));
        self.rescue_shared_receives();
        let stopped = if alone { self.shared.destroy() } else { self.stop() };
        if stopped.is_ok() {
            drop(ManuallyDrop::into_inner(in_use));
            // SAFETY: the queue pair was just destroyed or stopped.
            drop(unsafe { self.retire(Default::default()) });
        }
    }
}

impl<T: Transport> fmt::Debug for QueuePair<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueuePair").field("qp_num", &self.qp_num).field("caps", &self.caps).finish()
    }
}
