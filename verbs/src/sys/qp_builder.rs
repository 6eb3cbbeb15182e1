//! Creating queue pairs.

use std::mem::zeroed;
use std::ptr;

use super::device::Provider;
use super::qp::Parents;
use super::wr::Post;
use super::{Handle, mlx5, siw, unsupported, wr_api};
use crate::qp::Sealed;
use crate::request::Operation;
use crate::*;

// `ibv_qp_init_attr_mask`.
const WITH_PD: u32 = 1 << 0;
pub(super) const WITH_SEND_OPS: u32 = 1 << 6;

/// The choices for a new [`QueuePair`], from [`ProtectionDomain::qp_builder`].
#[doc(alias = "ibv_qp_init_attr")]
#[derive(Clone, Debug)]
#[must_use]
pub struct QpBuilder {
    pub(super) parents: Parents,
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
        let parents =
            Parents { srq: None, thread_domain: None, send_cq, recv_cq, pd: self.clone() };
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

    /// Posts a connected pair's sends, writes and reads of one piece through the provider's
    /// `ibv_wr_*` calls, and not `ibv_post_send`. They mean the same, and a batch still rings the
    /// doorbell once. Such a pair must declare its operations, and one that the provider would not
    /// let it declare gives `EOPNOTSUPP`.
    #[doc(alias = "ibv_create_qp_ex", alias = "ibv_wr_send", alias = "ibv_wr_rdma_write")]
    #[doc(alias = "ibv_qp_to_qp_ex", alias = "ibv_wr_start", alias = "ibv_wr_complete")]
    #[doc(alias = "ibv_wr_set_sge")]
    pub fn wr_api(self, wr_api: bool) -> Self {
        Self { wr_api, ..self }
    }

    /// Makes the pairs in `domain`, which must be for the same protection domain.
    ///
    /// # Safety
    /// No two threads may post at the same time on the pairs of one thread domain, or on their
    /// halves, nor may one post while another makes, resets or drops such a pair. They may share a
    /// doorbell that nothing locks. Completion queues are no part of the domain, so any thread may
    /// still poll.
    pub unsafe fn thread_domain(mut self, domain: &ThreadDomain) -> Self {
        self.parents.thread_domain = Some(domain.clone());
        self
    }

    /// Makes a queue pair, in the state `Reset`.
    ///
    /// # Errors
    /// [`Error::Limit`] names a size that the device does not grant, and the most that it does.
    #[doc(alias = "ibv_create_qp")]
    pub fn build<T: Transport>(&self) -> Result<QueuePair<T>> {
        self.check_parents()?;
        if T::TYPE == ReliableDatagram::TYPE {
            return Err(Error::Invalid("only the provider's library can make this pair; adopt it"));
        }
        if self.wr_api && T::ADDRESSED {
            return Err(Error::Invalid("only a connected queue pair can use the ibv_wr calls"));
        }
        let (context, caps) = (self.parents.pd.context(), self.own_receives(self.caps));
        let poster = Poster::of(context)?;
        let create = |caps| self.create::<T>(caps, poster.provider);
        // SAFETY: the trial pair is new, and nothing else knows of it.
        let destroy = |(qp, _): (Handle<_>, _)| unsafe { ffi::ibv_destroy_qp(qp.ptr()) };
        let (handle, attr) = create(caps).map_err(|error| {
            context.qp_refusal(error, caps, |caps| create(caps).map(destroy).is_ok())
        })?;
        // SAFETY: the queue pair was just made of these attributes.
        Ok(unsafe { self.wrap(handle, &attr, poster) })
    }

    /// The attributes that [`build`](Self::build) would start from, for making a queue pair through
    /// another library and then [adopting](Self::adopt) it. They point at this builder's objects.
    pub fn init_attr<T: Transport>(&self) -> ffi::ibv_qp_init_attr_ex {
        let Parents { srq, thread_domain, send_cq, recv_cq, pd } = &self.parents;
        ffi::ibv_qp_init_attr_ex {
            send_cq: send_cq.as_raw(),
            recv_cq: recv_cq.as_raw(),
            srq: srq.as_ref().map_or(ptr::null_mut(), |srq| srq.raw.ptr()),
            cap: to_c(self.own_receives(self.caps)),
            qp_type: T::TYPE,
            comp_mask: WITH_PD,
            pd: thread_domain.as_ref().map_or(pd.as_raw(), ThreadDomain::parent_domain),
            // SAFETY: zeros are valid attributes.
            ..unsafe { zeroed() }
        }
    }

    /// Checks that the queues belong with this protection domain. Providers assume that every
    /// object is their own, so another provider's object must never reach them.
    pub(super) fn check_parents(&self) -> Result<()> {
        let Parents { srq, thread_domain, send_cq, recv_cq, pd } = &self.parents;
        if [send_cq, recv_cq].iter().any(|cq| cq.context().as_raw() != pd.context().as_raw()) {
            return Err(Error::Invalid("the completion queue belongs to another context"));
        }
        if srq.as_ref().is_some_and(|srq| srq.pd != *pd) {
            return Err(Error::Invalid(
                "the shared receive queue belongs to another protection domain",
            ));
        }
        if thread_domain.as_ref().is_some_and(|domain| domain.pd() != pd) {
            return Err(Error::Invalid("the thread domain belongs to another protection domain"));
        }
        Ok(())
    }

    /// `caps`, without a receive queue if the receives come from a shared one.
    fn own_receives(&self, caps: QpCaps) -> QpCaps {
        match self.parents.srq {
            Some(_) => QpCaps { max_recv_wr: 0, max_recv_sge: 0, ..caps },
            None => caps,
        }
    }

    /// Returns a C queue pair, and its attributes with the sizes that it was granted. One for the
    /// `ibv_wr_*` calls declares every operation of its transport, or as many as the provider accepts.
    fn create<T: Transport>(
        &self,
        caps: QpCaps,
        provider: Provider,
    ) -> Result<(Handle<ffi::ibv_qp>, ffi::ibv_qp_init_attr_ex)> {
        use Operation::*;
        let create = |operations: Option<u32>| {
            let mut attr = ffi::ibv_qp_init_attr_ex { cap: to_c(caps), ..self.init_attr::<T>() };
            if let Some(operations) = operations {
                (attr.comp_mask, attr.send_ops_flags) =
                    (WITH_PD | WITH_SEND_OPS, operations.into());
            }
            let context = self.parents.pd.context().as_raw();
            // SAFETY: the parents are alive, and of one context.
            let raw = unsafe {
                match provider {
                    Provider::Mlx5 => mlx5::create_qp(context, &mut attr),
                    _ => ffi::ibv_create_qp_ex(context, &mut attr),
                }
            };
            let verb = if operations.is_some() { "ibv_create_qp_ex" } else { "ibv_create_qp" };
            Ok::<_, Error>((Handle::new(verb, raw)?, attr))
        };
        if !self.wr_api {
            return create(None);
        }
        let atomics = CompareSwap.flag() | FetchAdd.flag();
        let windows = BindWindow.flag() | Invalidate.flag();
        let mut all = Send.flag() | SendWithImmediate.flag() | windows;
        all |= Write.flag() | WriteWithImmediate.flag();
        if T::TYPE == Reliable::TYPE {
            all |= Read.flag() | atomics | SendWithInvalidate.flag();
        }
        let keys = windows | SendWithInvalidate.flag();
        // A provider does not say which operation it refuses, so try leaving out each likely one in
        // turn.
        [0, Invalidate.flag(), atomics, keys, atomics | keys, !Send.flag()]
            .into_iter()
            .map(|lacking| create(Some(all & !lacking)))
            .find(
                |outcome| !matches!(outcome, Err(error) if error.errno() == Some(libc::EOPNOTSUPP)),
            )
            .unwrap_or(Err(unsupported("ibv_create_qp_ex")))
    }

    /// # Safety
    /// `handle` must be a queue pair of this builder's parents, which the caller gives up, and on
    /// which nothing is posted. `attr` must be what the provider left of its attributes.
    pub(super) unsafe fn wrap<T: Transport>(
        &self,
        handle: Handle<ffi::ibv_qp>,
        attr: &ffi::ibv_qp_init_attr_ex,
        Poster { provider, send, recv }: Poster,
    ) -> QueuePair<T> {
        let (send, pointer): (Post<_, _>, _) = match provider {
            _ if attr.comp_mask & WITH_SEND_OPS != 0 => {
                let is_soft_roce = provider == Provider::SoftRoce;
                (wr_api::post_send, wr_api::context_pointer(attr.send_ops_flags, is_soft_roce))
            }
            Provider::Siw => (siw::post_send, ptr::null_mut()),
            _ => (send, ptr::null_mut()),
        };
        let caps = self.own_receives(from_c(&attr.cap));
        // SAFETY: the queue pair is ours, and so is its context pointer. The functions are its
        // provider's, or lead to them.
        unsafe {
            (*handle.ptr()).qp_context = pointer;
            QueuePair::new(handle, self.parents.clone(), caps, provider, (send, recv))
        }
    }
}

/// A device's provider, and its functions for posting.
#[derive(Clone, Copy)]
pub(super) struct Poster {
    provider: Provider,
    send: Post<ffi::ibv_qp, ffi::ibv_send_wr>,
    recv: Post<ffi::ibv_qp, ffi::ibv_recv_wr>,
}

impl Poster {
    pub(super) fn of(context: &Context) -> Result<Self> {
        // SAFETY: the context is open, and its operations are constant.
        let ops = unsafe { &(*context.as_raw()).ops };
        Ok(Self {
            provider: context.provider()?,
            send: ops.post_send.ok_or(unsupported("ibv_post_send"))?,
            recv: ops.post_recv.ok_or(unsupported("ibv_post_recv"))?,
        })
    }
}

fn to_c(caps: QpCaps) -> ffi::ibv_qp_cap {
    let QpCaps { max_send_wr, max_recv_wr, max_send_sge, max_recv_sge, max_inline_data } = caps;
    ffi::ibv_qp_cap { max_send_wr, max_recv_wr, max_send_sge, max_recv_sge, max_inline_data }
}

fn from_c(cap: &ffi::ibv_qp_cap) -> QpCaps {
    let ffi::ibv_qp_cap { max_send_wr, max_recv_wr, max_send_sge, max_recv_sge, max_inline_data } =
        *cap;
    QpCaps { max_send_wr, max_recv_wr, max_send_sge, max_recv_sge, max_inline_data }
}
