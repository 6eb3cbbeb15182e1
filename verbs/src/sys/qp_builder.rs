//! The making of queue pairs.

use std::mem::zeroed;
use std::ptr;

use super::qp::Parents;
use super::{Handle, siw, unsupported, wr};
use crate::qp::Sealed;
use crate::request::Operation;
use crate::*;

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

    /// Posts a connected pair's plain sends of one buffer through the provider's `ibv_wr_*` calls,
    /// and not `ibv_post_send`. They mean the same; this serves to exercise that path of a provider.
    /// Such a pair must declare its operations, and one that the provider would not let it declare
    /// gives `EOPNOTSUPP`.
    #[doc(alias = "ibv_create_qp_ex", alias = "ibv_wr_send")]
    pub fn wr_api(self, wr_api: bool) -> Self {
        Self { wr_api, ..self }
    }

    /// Makes a queue pair, in the state `Reset`.
    #[doc(alias = "ibv_create_qp")]
    pub fn build<T: Transport>(&self) -> Result<QueuePair<T>> {
        self.check::<T>()?;
        let context = self.parents.pd.context();
        // SAFETY: the context is open, and its operations are constant.
        let ops = unsafe { &(*context.as_raw()).ops };
        let post_send = match ops.post_send.ok_or(unsupported("ibv_post_send"))? {
            _ if self.wr_api => wr::post_with_wr_api,
            _ if siw::is_siw(context)? => siw::post_send,
            post_send => post_send,
        };
        let post_recv = ops.post_recv.ok_or(unsupported("ibv_post_recv"))?;
        let (handle, caps) =
            if self.wr_api { self.create_extended(T::TYPE) } else { self.create(T::TYPE, None) }?;
        // SAFETY: the queue pair is new, and the functions are its provider's or lead to them.
        Ok(unsafe { QueuePair::new(handle, self.parents.clone(), caps, post_send, post_recv) })
    }

    /// Makes a C queue pair for the `ibv_wr_*` calls, declaring every operation of its transport,
    /// or else as many as the provider accepts.
    fn create_extended(&self, qp_type: u32) -> Result<(Handle<ffi::ibv_qp>, QpCaps)> {
        use Operation::*;
        let atomics = CompareSwap.flag() | FetchAdd.flag();
        let windows = BindWindow.flag() | Invalidate.flag();
        let mut all = Send.flag() | SendWithImmediate.flag() | windows;
        all |= Write.flag() | WriteWithImmediate.flag();
        if qp_type == Reliable::TYPE {
            all |= Read.flag() | atomics | SendWithInvalidate.flag();
        }
        let keys = windows | SendWithInvalidate.flag();
        let mut outcome = Err(unsupported("ibv_create_qp_ex"));
        // A provider does not say which operation it refuses, so the likely ones go in turn.
        for lacking in [0, Invalidate.flag(), atomics, keys, atomics | keys, !Send.flag()] {
            outcome = self.create(qp_type, Some(all & !lacking));
            match &outcome {
                Err(error) if error.errno() == Some(libc::EOPNOTSUPP) => continue,
                Err(_) => break,
                Ok((qp, _)) => {
                    // Soft-RoCE carries out an invalidation on an unreliable pair, but will not
                    // have it declared. It takes no more room than a bind.
                    let lacking = if lacking == Invalidate.flag() { 0 } else { lacking };
                    // SAFETY: the queue pair is new, and its context pointer is ours to set.
                    // `wr::is_declared` reads it.
                    unsafe {
                        (*qp.ptr()).qp_context = ptr::without_provenance_mut(lacking as usize)
                    };
                    break;
                }
            }
        }
        outcome
    }

    /// Providers take every object for one of their own, so a foreign one must never reach them.
    fn check<T: Transport>(&self) -> Result<()> {
        let Parents { srq, send_cq, recv_cq, pd } = &self.parents;
        if [send_cq, recv_cq].iter().any(|cq| cq.context().as_raw() != pd.context().as_raw()) {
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

    /// Returns the C queue pair and the sizes that it was granted. With `operations` to declare,
    /// it is an extended one.
    fn create(
        &self,
        qp_type: u32,
        operations: Option<u32>,
    ) -> Result<(Handle<ffi::ibv_qp>, QpCaps)> {
        const WITH_PD_AND_SEND_OPS: u32 = 1 << 0 | 1 << 6;
        let Parents { srq, send_cq, recv_cq, pd } = &self.parents;
        let own_receives = |caps: QpCaps| match srq {
            Some(_) => QpCaps { max_recv_wr: 0, max_recv_sge: 0, ..caps },
            None => caps,
        };
        let QpCaps { max_send_wr, max_recv_wr, max_send_sge, max_recv_sge, max_inline_data } =
            own_receives(self.caps);
        let mut attr = ffi::ibv_qp_init_attr_ex {
            send_cq: send_cq.as_raw(),
            recv_cq: recv_cq.as_raw(),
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
            pd: pd.as_raw(),
            send_ops_flags: operations.unwrap_or(0).into(),
            // SAFETY: zeros are valid attributes.
            ..unsafe { zeroed() }
        };
        let raw = if operations.is_some() {
            // SAFETY: the parents are alive, and of one context.
            Handle::new("ibv_create_qp_ex", unsafe {
                ffi::ibv_create_qp_ex(pd.context().as_raw(), &mut attr)
            })?
        } else {
            // SAFETY: as above, and the extended attributes begin as the plain ones.
            Handle::new("ibv_create_qp", unsafe {
                ffi::ibv_create_qp(pd.as_raw(), (&raw mut attr).cast())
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
