//! Taking over a queue pair that another library made.

use super::qp_builder::{Poster, WITH_SEND_OPS};
use super::{Handle, lock};
use crate::qp::Sealed;
use crate::*;

impl QpBuilder {
    /// Takes over a queue pair that was made elsewhere, as by `mlx5dv_create_qp` or
    /// `efadv_create_qp_ex`, of this builder's protection domain and queues. From then on it is like
    /// any other, and is destroyed when the result is dropped.
    ///
    /// `attr` must hold the attributes that the queue pair was created with, as the creating call
    /// left them; start from [`init_attr`](Self::init_attr). The sizes and the operations are taken
    /// from `attr`. If it declares operations in `send_ops_flags`, requests are posted as with
    /// [`wr_api`](Self::wr_api). The pair may be in any state that `ibv_modify_qp` brought it to,
    /// but `init`, `connect` and [`cm`] can only set it up from `Reset`. Its context pointer is
    /// overwritten.
    ///
    /// ```no_run
    /// # use ib_verbs::*;
    /// # fn adopt(pd: &ProtectionDomain, cq: &CompletionQueue) -> Result<QueuePair<Reliable>> {
    /// let builder = pd.qp_builder(cq, cq);
    /// let mut attr = builder.init_attr::<Reliable>();
    /// unsafe {
    ///     // Or the call of a provider's own library.
    ///     let raw = ffi::ibv_create_qp_ex(pd.context().as_raw(), &mut attr);
    ///     builder.adopt(raw, &attr)
    /// }
    /// # }
    /// ```
    ///
    /// # Errors
    /// The present `errno` if `raw` is null, and [`Error::Invalid`] if the pair is not of this
    /// builder's objects or of the transport `T`. After an error the pair is still yours.
    ///
    /// # Safety
    /// - `raw` must be null, or a live queue pair that nothing else will use or destroy, with no
    ///   request posted and no completion waiting. `attr` must be its attributes.
    /// - It must behave as its transport does. A [`ReliableDatagram`] pair must take its peer from
    ///   `ibv_wr_set_ud_addr`, which mlx5's DC pairs do not.
    /// - On mlx5, unless it was made with `MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE`, nothing may be
    ///   received or read through it into GPU memory, a dma-buf or device memory. The provider
    ///   would copy a short message there with the processor.
    #[doc(alias = "mlx5dv_create_qp", alias = "efadv_create_qp_ex", alias = "from_raw")]
    pub unsafe fn adopt<T: Transport>(
        &self,
        raw: *mut ffi::ibv_qp,
        attr: &ffi::ibv_qp_init_attr_ex,
    ) -> Result<QueuePair<T>> {
        let handle = Handle::new("creating the queue pair to adopt", raw)?;
        self.check_parents()?;
        let ours = self.init_attr::<T>();
        // SAFETY: `raw` is not null, so the caller guarantees that it is a live queue pair.
        let (parents, qp_type, state) = unsafe {
            let qp = &*raw;
            ((qp.pd, qp.send_cq, qp.recv_cq, qp.srq), qp.qp_type, QpState::from_raw(qp.state))
        };
        if parents != (ours.pd, ours.send_cq, ours.recv_cq, ours.srq) {
            return Err(Error::Invalid(
                "the queue pair does not use the builder's protection domain and queues",
            ));
        }
        if qp_type != T::TYPE {
            return Err(Error::Invalid("the queue pair is of another transport"));
        }
        if qp_type == ReliableDatagram::TYPE && attr.comp_mask & WITH_SEND_OPS == 0 {
            return Err(Error::Invalid(
                "a pair of this transport must be made with send_ops_flags",
            ));
        }
        let poster = Poster::of(self.parents.pd.context())?;
        // SAFETY: its parents were just checked to be this builder's. The caller guarantees that it
        // gives up the pair, that nothing is posted on it, and that `attr` holds its attributes.
        let mut qp = unsafe { self.wrap::<T>(handle, attr, poster) };
        lock(&qp.shared.control).state = state;
        if matches!(state, QpState::Init | QpState::ReadyToReceive | QpState::ReadyToSend) {
            qp.open_queue_for(QpState::Init);
            qp.open_queue_for(state);
        }
        Ok(qp)
    }
}
