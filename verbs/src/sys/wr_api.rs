//! Posting through the `ibv_wr_*` calls.
//!
//! Requests are staged as for `ibv_post_send`, and translated here. What the translation must know
//! of a queue pair is kept in the pair's context pointer.

use std::ptr;

use libc::c_int;

use super::{ffi, wr};
use crate::qp::Sealed;
use crate::request::{INLINE, Operation};
use crate::{Datagram, ReliableDatagram};

/// The bits of the context pointer that hold the operations which the pair did not declare.
const LACKING: usize = 0xffff;
/// The bit of the context pointer that is set if the provider is Soft-RoCE.
const SOFT_ROCE: usize = 1 << 16;

/// The context pointer for a pair that was made with these `send_ops_flags`.
pub(super) fn context_pointer(declared: u64, is_soft_roce: bool) -> *mut libc::c_void {
    // Soft-RoCE performs an invalidation on an unreliable pair, but does not let the pair declare
    // it. It needs no more room than a bind, so allow it whenever binds are declared.
    let binds = declared & u64::from(Operation::BindWindow.flag()) != 0;
    let declared =
        declared as usize | if binds { Operation::Invalidate.flag() as usize } else { 0 };
    ptr::without_provenance_mut(!declared & LACKING | if is_soft_roce { SOFT_ROCE } else { 0 })
}

/// Whether a queue pair takes requests of this opcode. mlx5 leaves no room in its queue for those
/// that were not declared.
///
/// # Safety
/// The queue pair must be alive.
pub(super) unsafe fn is_declared(qp: *mut ffi::ibv_qp, opcode: u32) -> bool {
    // SAFETY: the caller guarantees that the queue pair is alive, and the field is constant.
    unsafe { (*qp).qp_context.addr() & 1 << opcode == 0 }
}

/// A `post_send` that takes sends, writes and reads through the `ibv_wr_*` calls, with one doorbell
/// for all that come in a row. The other requests go to `ibv_post_send`.
///
/// # Safety
/// As `ibv_post_send`, on a queue pair that has a [`context_pointer`]. The requests must be writable.
pub(super) unsafe extern "C" fn post_send(
    qp: *mut ffi::ibv_qp,
    mut first: *mut ffi::ibv_send_wr,
    bad: *mut *mut ffi::ibv_send_wr,
) -> c_int {
    let mut most = usize::MAX;
    // SAFETY: the caller guarantees that the queue pair is alive and has a `context_pointer`, and
    // that the requests are valid and writable.
    unsafe {
        while !first.is_null() {
            let (mut end, mut count) = (first, 0);
            while count < most && !end.is_null() && can_build(qp, end) {
                (end, count) = ((*end).next, count + 1);
            }
            let (status, is_queued) = if count == 0 {
                end = (*first).next;
                post_alone(qp, first)
            } else {
                build_all(qp, first, end)
            };
            match status {
                0 => first = end,
                // The provider takes all of the requests or none, so post them one at a time to
                // find the one that it refuses.
                _ if count > 1 && !is_queued => most = 1,
                _ => {
                    *bad = if is_queued { end } else { first };
                    return status;
                }
            }
        }
    }
    0
}

/// # Safety
/// As [`post_send`].
unsafe fn can_build(qp: *mut ffi::ibv_qp, wr: *mut ffi::ibv_send_wr) -> bool {
    // SAFETY: the caller guarantees that the queue pair is alive and that the request is valid.
    unsafe {
        // Soft-RoCE miscounts the length of several pieces, and EFA has no other way to post them.
        let has_fit_list = (*wr).num_sge == 1 || (*qp).qp_type == ReliableDatagram::TYPE;
        (*wr).opcode <= Operation::Read as u32 && is_declared(qp, (*wr).opcode) && has_fit_list
    }
}

/// Gives one request to `ibv_post_send`. Returns the status, and whether the request was queued.
///
/// # Safety
/// As [`post_send`].
unsafe fn post_alone(qp: *mut ffi::ibv_qp, wr: *mut ffi::ibv_send_wr) -> (c_int, bool) {
    // SAFETY: the caller guarantees that the queue pair is alive, and that the request is valid and
    // writable.
    unsafe {
        if !is_declared(qp, (*wr).opcode) {
            return (libc::EOPNOTSUPP, false);
        }
        // The list is the caller's, which keeps its links from one post to the next.
        let (next, mut refused) =
            (ptr::replace(&raw mut (*wr).next, ptr::null_mut()), ptr::null_mut());
        let status = ffi::ibv_post_send(qp, wr, &mut refused);
        (*wr).next = next;
        (status, refused.is_null())
    }
}

/// Posts the requests in `next..end`. Returns the status, and whether they were queued.
///
/// # Safety
/// As [`post_send`], and [`can_build`] must hold for each.
unsafe fn build_all(
    qp: *mut ffi::ibv_qp,
    mut next: *mut ffi::ibv_send_wr,
    end: *mut ffi::ibv_send_wr,
) -> (c_int, bool) {
    // SAFETY: the caller guarantees that the queue pair is alive, that the requests are valid, and
    // that `can_build` holds for each.
    unsafe {
        let is_addressed = matches!((*qp).qp_type, Datagram::TYPE | ReliableDatagram::TYPE);
        let builder = ffi::ibv_qp_to_qp_ex(qp);
        ffi::ibv_wr_start(builder);
        while next != end {
            build(builder, next, is_addressed);
            next = (*next).next;
        }
        let status = ffi::ibv_wr_complete(builder);
        // Soft-RoCE's other errors come from its doorbell, when the requests are already queued.
        let is_full = matches!(status, libc::ENOMEM | libc::ENOSPC);
        (status, status == 0 || (*qp).qp_context.addr() & SOFT_ROCE != 0 && !is_full)
    }
}

/// # Safety
/// As [`build_all`], between `ibv_wr_start` and `ibv_wr_complete`.
unsafe fn build(qp: *mut ffi::ibv_qp_ex, wr: *mut ffi::ibv_send_wr, is_addressed: bool) {
    use ffi::ibv_wr_opcode::*;
    // SAFETY: the caller guarantees a valid request for which `can_build` holds, and that
    // `ibv_wr_start` has been called. The unions hold only numbers, and began as zeros.
    unsafe {
        let (opcode, flags, rdma) = ((*wr).opcode, (*wr).send_flags, (*wr).wr.rdma);
        let immediate = (*wr).imm_data_invalidated_rkey_union.imm_data;
        ((*qp).wr_id, (*qp).wr_flags) = ((*wr).wr_id, flags);
        match opcode {
            IBV_WR_SEND => ffi::ibv_wr_send(qp),
            IBV_WR_SEND_WITH_IMM => ffi::ibv_wr_send_imm(qp, immediate),
            IBV_WR_RDMA_WRITE => ffi::ibv_wr_rdma_write(qp, rdma.rkey, rdma.remote_addr),
            IBV_WR_RDMA_WRITE_WITH_IMM => {
                ffi::ibv_wr_rdma_write_imm(qp, rdma.rkey, rdma.remote_addr, immediate);
            }
            _ => ffi::ibv_wr_rdma_read(qp, rdma.rkey, rdma.remote_addr),
        }
        if is_addressed {
            let is_send = matches!(opcode, IBV_WR_SEND | IBV_WR_SEND_WITH_IMM);
            let to = if is_send { (*wr).wr.ud } else { wr::peer_of_rdma(wr).read() };
            ffi::ibv_wr_set_ud_addr(qp, to.ah, to.remote_qpn, to.remote_qkey);
        }
        let list = (*wr).sg_list;
        match (*wr).num_sge {
            1 if flags & INLINE != 0 => {
                let start = ptr::with_exposed_provenance_mut((*list).addr as usize);
                ffi::ibv_wr_set_inline_data(qp, start, (*list).length as usize);
            }
            1 => ffi::ibv_wr_set_sge(qp, (*list).lkey, (*list).addr, (*list).length),
            count => ffi::ibv_wr_set_sge_list(qp, count as usize, list),
        }
    }
}
