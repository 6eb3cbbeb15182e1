//! The C structures of work requests.

use std::mem::offset_of;

use libc::c_int;

use super::ffi;
use crate::request::{Operation, Target};
use crate::{Destination, Sge};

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
        Target::Datagram(to) => wr.wr.ud = address(to),
        Target::MemoryOf(peer, at) => {
            wr.wr.rdma = ffi::rdma_t { remote_addr: at.addr, rkey: at.rkey };
            // SAFETY: the place lies in the request.
            unsafe { peer_of_rdma(wr).write(address(peer)) };
        }
    }
}

#[inline(always)]
fn address(to: Destination<'_>) -> ffi::ud_t {
    ffi::ud_t { ah: to.handle.as_raw(), remote_qpn: to.qp_num, remote_qkey: to.qkey }
}

/// Where an SRD write or read stores its destination. `ibv_send_wr` has no field for that, so it
/// borrows the space of a bind's arguments. Only the `ibv_wr_*` calls can post such a request.
#[inline(always)]
pub(super) fn peer_of_rdma(wr: *mut ffi::ibv_send_wr) -> *mut ffi::ud_t {
    const { assert!(size_of::<ffi::ud_t>() <= size_of::<ffi::bind_mw_t>()) };
    wr.wrapping_byte_add(offset_of!(ffi::ibv_send_wr, bind_mw_tso_union)).cast()
}
