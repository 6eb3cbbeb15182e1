//! Queue pairs: their making, posting and end.

use std::marker::PhantomData;
use std::mem::{self, zeroed};
use std::sync::{Arc, Mutex};
use std::{fmt, ptr};

use super::post::{self, Handles};
use super::retired::Retired;
use super::slots::Slots;
use super::srq::Srq;
use super::work_queue::{Limits, Remains, WorkQueue};
use super::{Change, Handle, check, extended_verb, ffi, unsupported, wr};
use crate::connect::Setup;
use crate::qp::Sealed;
use crate::*;

/// What a queue pair holds on to.
#[derive(Clone, Debug)]
struct Parents {
    srq: Option<Arc<Srq>>,
    send_cq: CqHandle,
    recv_cq: CqHandle,
    pd: ProtectionDomain,
}

/// The C queue pair. A window of type 2 holds it too, because the device ties the two together.
#[derive(Debug)]
pub(super) struct Qp {
    /// `None` once it is destroyed.
    raw: Option<Handle<ffi::ibv_qp>>,
    parents: Parents,
}

impl Qp {
    fn destroy(&mut self) -> Result<()> {
        if let Some(raw) = &self.raw {
            // SAFETY: nothing else has the queue pair. Every event was acknowledged.
            check("ibv_destroy_qp", unsafe { ffi::ibv_destroy_qp(raw.ptr()) })?;
        }
        self.raw = None;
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

/// The choices for a new [`QueuePair`], from [`ProtectionDomain::qp_builder`].
#[doc(alias = "ibv_qp_init_attr")]
#[derive(Clone, Debug)]
#[must_use]
pub struct QpBuilder {
    parents: Parents,
    caps: QpCaps,
    wr_api: bool,
}

impl ProtectionDomain {
    /// Starts a queue pair whose sends and receives complete on these queues. They may be one
    /// and the same, and must be of this domain's context.
    pub fn qp_builder(
        &self,
        send_cq: &impl AsRef<CqHandle>,
        recv_cq: &impl AsRef<CqHandle>,
    ) -> QpBuilder {
        let (send_cq, recv_cq) = (send_cq.as_ref().clone(), recv_cq.as_ref().clone());
        let parents = Parents { srq: None, send_cq, recv_cq, pd: self.clone() };
        QpBuilder { parents, caps: QpCaps::default(), wr_api: false }
    }
}

impl QpBuilder {
    /// Asks for these sizes.
    pub fn caps(self, caps: QpCaps) -> Self {
        Self { caps, ..self }
    }

    /// Takes receives from `srq`, of the same protection domain. The pair then has no receive
    /// queue of its own.
    pub fn srq(mut self, srq: &SharedReceiveQueue) -> Self {
        self.parents.srq = Some(srq.shared.clone());
        self
    }

    /// Posts a connected pair's plain sends of one buffer through the provider's `ibv_wr_*` calls, and not
    /// `ibv_post_send`. They mean the same; this serves to exercise that path of a provider.
    #[doc(alias = "ibv_create_qp_ex", alias = "ibv_wr_send")]
    pub fn wr_api(self, wr_api: bool) -> Self {
        Self { wr_api, ..self }
    }

    /// Makes a queue pair, in the state `Reset`.
    #[doc(alias = "ibv_create_qp")]
    pub fn build<T: Transport>(&self) -> Result<QueuePair<T>> {
        self.check::<T>()?;
        let pd = &self.parents.pd;
        // SAFETY: the context is open, and its operations are constant.
        let ops = unsafe { &(*pd.context().ptr()).ops };
        let post_send = if self.wr_api {
            wr::post_with_wr_api
        } else {
            ops.post_send.ok_or(unsupported("ibv_post_send"))?
        };
        let post_recv = ops.post_recv.ok_or(unsupported("ibv_post_recv"))?;
        let (handle, caps) = self.create(T::TYPE)?;
        let raw = handle.ptr();
        let limits = |depth: u32, max_sge: u32, max_inline: u32| Limits {
            depth: depth as usize,
            max_sge: max_sge as usize,
            max_inline: max_inline as usize,
        };
        let send = limits(caps.max_send_wr, caps.max_send_sge, caps.max_inline_data);
        let recv = limits(caps.max_recv_wr, caps.max_recv_sge, 0);
        // SAFETY: `shared` keeps the C queue pair. On a reset or drop the slots go to the
        // completion queues, or are leaked.
        unsafe {
            Ok(QueuePair {
                send: WorkQueue::new(pd, ("ibv_post_send", post_send, raw), send, false),
                recv: WorkQueue::new(pd, ("ibv_post_recv", post_recv, raw), recv, false),
                handles: Handles::new(if T::TYPE == Datagram::TYPE {
                    send.depth.max(1)
                } else {
                    0
                }),
                qp_num: (*raw).qp_num,
                caps,
                setup: None,
                querying: Mutex::new(()),
                shared: Arc::new(Qp { raw: Some(handle), parents: self.parents.clone() }),
                transport: PhantomData,
            })
        }
    }

    /// Providers take every object for one of their own, so a foreign one must never reach them.
    fn check<T: Transport>(&self) -> Result<()> {
        let Parents { srq, send_cq, recv_cq, pd } = &self.parents;
        if [send_cq, recv_cq].iter().any(|cq| cq.context().ptr() != pd.context().ptr()) {
            return Err(Error::Invalid("the completion queue belongs to another context"));
        }
        if srq.as_ref().is_some_and(|srq| srq.pd != *pd) {
            return Err(Error::Invalid(
                "the shared receive queue belongs to another protection domain",
            ));
        }
        if self.wr_api && T::TYPE == Datagram::TYPE {
            return Err(Error::Invalid("only a connected queue pair can use the ibv_wr calls"));
        }
        Ok(())
    }

    /// Returns the C queue pair and the sizes that it was granted.
    fn create(&self, qp_type: u32) -> Result<(Handle<ffi::ibv_qp>, QpCaps)> {
        const WITH_PD_AND_SEND_OPS: u32 = 1 << 0 | 1 << 6;
        const WITH_SEND: u64 = 1 << 2;
        let Parents { srq, send_cq, recv_cq, pd } = &self.parents;
        let own_receives = |caps: QpCaps| match srq {
            Some(_) => QpCaps { max_recv_wr: 0, max_recv_sge: 0, ..caps },
            None => caps,
        };
        let QpCaps { max_send_wr, max_recv_wr, max_send_sge, max_recv_sge, max_inline_data } =
            own_receives(self.caps);
        let mut attr = ffi::ibv_qp_init_attr_ex {
            send_cq: send_cq.ptr(),
            recv_cq: recv_cq.ptr(),
            srq: srq.as_ref().map_or(ptr::null_mut(), |srq| srq.raw.ptr()),
            cap: ffi::ibv_qp_cap {
                max_send_wr,
                max_recv_wr,
                max_send_sge,
                max_recv_sge,
                max_inline_data,
            },
            qp_type,
            comp_mask: WITH_PD_AND_SEND_OPS,
            pd: pd.ptr(),
            send_ops_flags: WITH_SEND,
            // SAFETY: zeros are valid attributes.
            ..unsafe { zeroed() }
        };
        let raw = if self.wr_api {
            let create = extended_verb!(pd.context(), create_qp_ex)
                .ok_or(unsupported("ibv_create_qp_ex"))?;
            // SAFETY: the parents are alive, and of one context.
            Handle::new("ibv_create_qp_ex", unsafe { create(pd.context().ptr(), &mut attr) })?
        } else {
            // SAFETY: as above, and the extended attributes begin as the plain ones.
            Handle::new("ibv_create_qp", unsafe {
                ffi::ibv_create_qp(pd.ptr(), (&raw mut attr).cast())
            })?
        };
        let ffi::ibv_qp_cap {
            max_send_wr,
            max_recv_wr,
            max_send_sge,
            max_recv_sge,
            max_inline_data,
        } = attr.cap;
        Ok((
            raw,
            own_receives(QpCaps {
                max_send_wr,
                max_recv_wr,
                max_send_sge,
                max_recv_sge,
                max_inline_data,
            }),
        ))
    }
}

/// A send queue and a receive queue, with the transport `T`.
///
/// It may go to any thread; one at a time posts, while another may poll its completion queues.
/// Posting allocates nothing and takes no lock beyond the provider's own.
///
/// Dropping it stops the device first. Its unfinished requests then come out of their completion
/// queues as [`Status::Flushed`], with their buffers. If the device cannot be stopped, or the pair
/// is forgotten, the buffers are leaked and never freed under the device.
#[doc(alias = "ibv_qp")]
pub struct QueuePair<T: Transport> {
    pub(super) send: WorkQueue<ffi::ibv_qp, ffi::ibv_send_wr>,
    pub(super) recv: WorkQueue<ffi::ibv_qp, ffi::ibv_recv_wr>,
    qp_num: u32,
    caps: QpCaps,
    pub(crate) setup: Option<Setup>,
    pub(super) shared: Arc<Qp>,
    handles: Handles,
    pub(super) querying: Mutex<()>,
    transport: PhantomData<fn() -> T>,
}

impl<T: Transport> QueuePair<T> {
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
    /// [`Error::NotReady`], [`Error::QueueFull`], [`Error::Limit`] for too many buffers or inline
    /// bytes, and the provider's own; each with the buffers. What the device or the peer finds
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
    /// As [`post_send`](Self::post_send). A pair with a shared receive queue is never ready for it.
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
    /// the buffers of the unsignalled requests that no signalled one followed.
    pub fn reset(&mut self) -> Result<SgList> {
        self.modify(Change::Only(QpState::Reset))?;
        self.setup = None;
        let fresh =
            [&self.send.slots, &self.recv.slots].map(|old| Slots::new(old.as_slice().len()));
        // SAFETY: a queue pair in `Reset` has forgotten its requests.
        Ok(unsafe { self.retire(fresh) })
    }

    /// Hands the slots to the completion queues, and returns the unsignalled buffers.
    ///
    /// # Safety
    /// The queue pair must just have been reset or destroyed.
    unsafe fn retire(&mut self, [fresh_send, fresh_recv]: [Slots; 2]) -> SgList {
        // SAFETY: by the caller's word.
        let (send, recv) = unsafe { (self.send.stop(fresh_send), self.recv.stop(fresh_recv)) };
        let (Parents { srq, send_cq, recv_cq, .. }, qp_num) = (&self.shared.parents, self.qp_num);
        let hand_over = |Remains { slots, oldest, unsignalled }, cq: &CqHandle| {
            let unswept = oldest..oldest + slots.as_slice().len();
            cq.retirement().add(Retired { slots, unswept, qp_num, settled: false });
            unsignalled
        };
        let unsignalled = hand_over(send, send_cq);
        match srq {
            Some(srq) => recv_cq.retirement().add(Retired {
                slots: srq.slots.clone(),
                unswept: 0..0,
                qp_num,
                settled: false,
            }),
            None => drop(hand_over(recv, recv_cq)),
        }
        unsignalled
    }

    pub(super) fn has_srq(&self) -> bool {
        self.shared.parents.srq.is_some()
    }

    pub(super) fn ptr(&self) -> *mut ffi::ibv_qp {
        self.send.queue
    }
}

impl<T: Transport> Drop for QueuePair<T> {
    fn drop(&mut self) {
        let stopped = match Arc::get_mut(&mut self.shared) {
            Some(qp) => qp.destroy(),
            None => self.modify(Change::Only(QpState::Reset)),
        };
        if stopped.is_ok() {
            // SAFETY: the queue pair was just destroyed or reset.
            drop(unsafe { self.retire([Slots::new(0), Slots::new(0)]) });
        } else {
            let handles = mem::replace(&mut self.handles, Handles::new(0));
            mem::forget((
                self.send.slots.clone(),
                self.recv.slots.clone(),
                self.shared.clone(),
                handles,
            ));
        }
    }
}

impl<T: Transport> fmt::Debug for QueuePair<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueuePair").field("qp_num", &self.qp_num).field("caps", &self.caps).finish()
    }
}
