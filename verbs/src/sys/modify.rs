//! The attributes that each change of state needs, by transport.

use std::mem::zeroed;

use super::ah::ah_attr;
use super::device::Provider;
use super::ffi::{self, ibv_qp_attr_mask as Mask};
use super::qp::Control;
use super::{check, lock};
use crate::connect::Setup;
use crate::qp::Sealed;
use crate::*;

/// A change of state.
pub(crate) enum Change<'a> {
    Init(&'a QpConfig),
    /// For a connected pair.
    ReadyToReceive {
        setup: &'a Setup,
        peer: &'a Endpoint,
        address: &'a Address,
        mtu: Mtu,
    },
    ReadyToSend(&'a Setup),
    /// A change that needs no attribute but the new state.
    Only(QpState),
}

/// Sets attributes together with their bits in the mask.
macro_rules! set {
    ($attr:ident, $mask:ident, $($bit:ident: $field:ident = $value:expr),+ $(,)?) => {{
        $($attr.$field = $value; $mask |= Mask::$bit;)+
    }};
}

impl Change<'_> {
    fn state(&self) -> QpState {
        match *self {
            Self::Init(_) => QpState::Init,
            Self::ReadyToReceive { .. } => QpState::ReadyToReceive,
            Self::ReadyToSend(_) => QpState::ReadyToSend,
            Self::Only(state) => state,
        }
    }

    pub(super) fn attributes(&self, qp_type: u32) -> Result<(ffi::ibv_qp_attr, Mask)> {
        // SAFETY: the structure holds only numbers.
        let mut attr = ffi::ibv_qp_attr { qp_state: self.state().raw(), ..unsafe { zeroed() } };
        let mut mask = Mask::IBV_QP_STATE;
        let reliable = qp_type == Reliable::TYPE;
        match *self {
            Self::Init(config) => {
                set!(attr, mask, IBV_QP_PORT: port_num = config.port, IBV_QP_PKEY_INDEX: pkey_index = config.pkey_index);
                if matches!(qp_type, Datagram::TYPE | ReliableDatagram::TYPE) {
                    set!(attr, mask, IBV_QP_QKEY: qkey = config.qkey);
                } else {
                    let possible = if reliable { Access::REMOTE } else { Access::REMOTE_WRITE };
                    set!(attr, mask, IBV_QP_ACCESS_FLAGS: qp_access_flags = (config.access & possible).bits());
                }
            }
            Self::ReadyToReceive { setup, peer, address, mtu } => {
                set!(attr, mask,
                    IBV_QP_AV: ah_attr = ah_attr(address)?,
                    IBV_QP_PATH_MTU: path_mtu = mtu.raw(),
                    IBV_QP_DEST_QPN: dest_qp_num = peer.qp_num,
                    IBV_QP_RQ_PSN: rq_psn = peer.psn,
                );
                if reliable {
                    set!(attr, mask,
                        IBV_QP_MAX_DEST_RD_ATOMIC: max_dest_rd_atomic = setup.local.max_rd_atomic,
                        IBV_QP_MIN_RNR_TIMER: min_rnr_timer = setup.config.min_rnr_timer,
                    );
                }
            }
            Self::ReadyToSend(setup) => {
                set!(attr, mask, IBV_QP_SQ_PSN: sq_psn = setup.local.psn);
                if reliable {
                    set!(attr, mask,
                        IBV_QP_TIMEOUT: timeout = setup.config.timeout,
                        IBV_QP_RETRY_CNT: retry_cnt = setup.config.retry_count,
                        IBV_QP_RNR_RETRY: rnr_retry = setup.config.rnr_retry,
                        IBV_QP_MAX_QP_RD_ATOMIC: max_rd_atomic = setup.initiator_depth,
                    );
                }
            }
            Self::Only(_) => {}
        }
        Ok((attr, mask))
    }
}

impl<T: Transport> QueuePair<T> {
    /// Asks the device for the state, which it changes by itself when a request fails.
    /// siw in Linux 6.1 always answers `Reset`.
    #[doc(alias = "ibv_query_qp")]
    pub fn state(&self) -> Result<QpState> {
        let _alone = lock(&self.shared.control);
        // SAFETY: zeros are valid attributes, and the queue pair is alive.
        unsafe {
            let (mut attr, mut init): (ffi::ibv_qp_attr, _) = (zeroed(), zeroed());
            let mask = Mask::IBV_QP_STATE.0.cast_signed();
            check("ibv_query_qp", ffi::ibv_query_qp(self.as_raw(), &mut attr, mask, &mut init))?;
            Ok(QpState::from_raw(attr.qp_state))
        }
    }

    /// Changes the state, and allows posting on the work queue that the new state permits.
    pub(crate) fn modify(&mut self, change: Change<'_>) -> Result<()> {
        let (attr, mask) = change.attributes(T::TYPE)?;
        lock(&self.shared.control).modify(attr, mask)?;
        self.open_queue_for(change.state());
        Ok(())
    }

    /// The state of the last change that was asked for, whatever the device has done since.
    pub(crate) fn last_state(&self) -> QpState {
        lock(&self.shared.control).state
    }

    /// Starts to take sends, after the connection manager or the caller has changed the state.
    pub(crate) fn mark_ready_to_send(&mut self) {
        lock(&self.shared.control).state = QpState::ReadyToSend;
        self.open_queue_for(QpState::ReadyToSend);
    }

    /// Allows posting on the work queue that `state` permits.
    pub(super) fn open_queue_for(&mut self, state: QpState) {
        match state {
            QpState::Init if !self.has_srq() => self.recv.open(),
            QpState::ReadyToSend => self.send.open(),
            _ => {}
        }
    }
}

impl Control {
    /// Does nothing to a queue pair that is destroyed.
    pub(super) fn modify(&mut self, mut attr: ffi::ibv_qp_attr, mask: Mask) -> Result<()> {
        let Some(raw) = &self.raw else {
            return Ok(());
        };
        if self.provider == Provider::SoftRoce {
            // Soft-RoCE takes 7 to mean no limit, and would retry for ever when the peer is dead.
            attr.retry_cnt = attr.retry_cnt.min(6);
        }
        // SAFETY: the queue pair is alive.
        check("ibv_modify_qp", unsafe {
            ffi::ibv_modify_qp(raw.ptr(), &mut attr, mask.0.cast_signed())
        })?;
        self.state = QpState::from_raw(attr.qp_state);
        self.resets += u64::from(self.state == QpState::Reset);
        Ok(())
    }
}
