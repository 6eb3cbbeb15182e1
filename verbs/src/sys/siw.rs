//! Where siw, the software iWARP device, departs from the contract of `ibv_post_send`.

use std::ptr;

use libc::c_int;

use super::ffi;
use crate::request::{FENCE, Operation, SIGNALED};

/// A `post_send` whose requests complete in order, and whose success means that all were taken.
///
/// # Safety
/// As `ibv_post_send`. The requests must be writable.
pub(super) unsafe extern "C" fn post_send(
    qp: *mut ffi::ibv_qp,
    mut wr: *mut ffi::ibv_send_wr,
    bad: *mut *mut ffi::ibv_send_wr,
) -> c_int {
    // SAFETY: the caller guarantees a live queue pair and a valid, writable list of requests. siw
    // clears `bad`, and sets it only to a request that it has not taken.
    unsafe {
        fence(wr);
        // siw reports success even when it has refused the rest of a list, if it has then rung its
        // doorbell. Post the rest again: siw then either takes it or returns the error.
        loop {
            let status = ffi::ibv_post_send(qp, wr, bad);
            if status != 0 || (*bad).is_null() {
                return status;
            }
            wr = bad.replace(ptr::null_mut());
        }
    }
}

/// Keeps each signalled request from completing while an earlier read still fills its memory.
/// Reads stay in order by themselves, and siw fails one that is fenced.
///
/// # Safety
/// `next` must be a list of writable requests.
unsafe fn fence(mut next: *mut ffi::ibv_send_wr) {
    // SAFETY: the caller guarantees that each pointer in the list is null or a writable request.
    while let Some(wr) = unsafe { next.as_mut() } {
        if wr.send_flags & SIGNALED != 0 && wr.opcode != Operation::Read as u32 {
            wr.send_flags |= FENCE;
        }
        next = wr.next;
    }
}
