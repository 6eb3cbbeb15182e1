//! The C structures of work requests.

use std::mem::offset_of;
use std::ptr;

use libc::c_int;

use super::ffi;
use crate::Sge;
use crate::request::{INLINE, Operation, Target};

/// The fields that `ibv_send_wr` and `ibv_recv_wr` both begin with.
#[repr(C)]
pub(super) struct Head {
    pub(super) wr_id: u64,
    pub(super) next: *mut Head,
    pub(super) sg_list: *const Sge,
    pub(super) num_sge: c_int,
}

const _: () = {
    assert!(offset_of!(Head, next) == offset_of!(ffi::ibv_send_wr, next));
    assert!(offset_of!(Head, next) == offset_of!(ffi::ibv_recv_wr, next));
    assert!(offset_of!(Head, num_sge) == offset_of!(ffi::ibv_send_wr, num_sge));
    assert!(offset_of!(Head, num_sge) == offset_of!(ffi::ibv_recv_wr, num_sge));
    assert!(size_of::<Sge>() == size_of::<ffi::ibv_sge>());
    assert!(offset_of!(Sge, lkey) == offset_of!(ffi::ibv_sge, lkey));
};

/// A provider's `post_send`, `post_recv` or `post_srq_recv`.
pub(super) type Post<Q, W> = unsafe extern "C" fn(*mut Q, *mut W, *mut *mut W) -> c_int;

/// Sets the fields that say what a send request does. Providers read only those of its opcode.
#[inline(always)]
pub(super) fn describe(
    wr: &mut ffi::ibv_send_wr,
    operation: Operation,
    flags: u32,
    extra: Option<u32>,
    target: Target<'_>,
) {
    wr.opcode = operation as u32;
    wr.send_flags = flags;
    if let Some(extra) = extra {
        wr.imm_data_invalidated_rkey_union.imm_data = extra;
    }
    match target {
        Target::Peer => {}
        Target::Memory(at) => wr.wr.rdma = ffi::rdma_t { remote_addr: at.addr, rkey: at.rkey },
        Target::Atomic { at, compare_add, swap } => {
            wr.wr.atomic = ffi::atomic_t { remote_addr: at.addr, compare_add, swap, rkey: at.rkey };
        }
        Target::Datagram(to) => {
            wr.wr.ud =
                ffi::ud_t { ah: to.handle.as_raw(), remote_qpn: to.qp_num, remote_qkey: to.qkey };
        }
    }
}

/// Whether a queue pair takes requests of this opcode. One made for the `ibv_wr_*` calls has the
/// operations that it lacks in its context pointer; mlx5 leaves no room for them in its queue.
///
/// # Safety
/// The queue pair must be alive.
pub(super) unsafe fn is_declared(qp: *mut ffi::ibv_qp, opcode: u32) -> bool {
    // SAFETY: by the caller's word, and the field is constant.
    unsafe { (*qp).qp_context.addr() & 1 << opcode == 0 }
}

/// A `post_send` that takes plain sends of one buffer through the `ibv_wr_*` calls.
///
/// # Safety
/// As `ibv_post_send`, on a connected queue pair made with `IBV_QP_EX_WITH_SEND`.
pub(super) unsafe extern "C" fn post_with_wr_api(
    qp: *mut ffi::ibv_qp,
    mut wr: *mut ffi::ibv_send_wr,
    bad: *mut *mut ffi::ibv_send_wr,
) -> c_int {
    // SAFETY: the queue pair and the requests are valid, by the caller's word.
    unsafe {
        while !wr.is_null() {
            let next = ptr::replace(&raw mut (*wr).next, ptr::null_mut());
            let mut refused = ptr::null_mut();
            let status = if (*wr).opcode == Operation::Send as u32 && (*wr).num_sge == 1 {
                build_send(ffi::ibv_qp_to_qp_ex(qp), wr, &mut refused)
            } else if is_declared(qp, (*wr).opcode) {
                ffi::ibv_post_send(qp, wr, &mut refused)
            } else {
                refused = wr;
                libc::EOPNOTSUPP
            };
            // The list is the caller's, which keeps its links from one post to the next.
            (*wr).next = next;
            if status != 0 {
                *bad = if refused.is_null() { next } else { refused };
                return status;
            }
            wr = next;
        }
    }
    0
}

/// # Safety
/// As [`post_with_wr_api`], for one send of one buffer.
unsafe fn build_send(
    qp: *mut ffi::ibv_qp_ex,
    wr: *mut ffi::ibv_send_wr,
    refused: &mut *mut ffi::ibv_send_wr,
) -> c_int {
    // SAFETY: the queue pair and the request are valid, by the caller's word.
    unsafe {
        let sge = *(*wr).sg_list;
        ffi::ibv_wr_start(qp);
        (*qp).wr_id = (*wr).wr_id;
        (*qp).wr_flags = (*wr).send_flags;
        ffi::ibv_wr_send(qp);
        if (*wr).send_flags & INLINE == 0 {
            ffi::ibv_wr_set_sge(qp, sge.lkey, sge.addr, sge.length);
        } else {
            let start = ptr::with_exposed_provenance_mut(sge.addr as usize);
            ffi::ibv_wr_set_inline_data(qp, start, sge.length as usize);
        }
        let status = ffi::ibv_wr_complete(qp);
        // Soft-RoCE's other errors come from its doorbell, when the request is already queued.
        if matches!(status, libc::ENOMEM | libc::ENOSPC) {
            *refused = wr;
        }
        status
    }
}
