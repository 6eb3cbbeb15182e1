//! The C completion queue, and the reading of its entries.

use std::mem::{offset_of, zeroed};

use libc::c_int;

use super::{Handle, check, ffi};
use crate::completion::Wc;
use crate::{Error, Result};

const _: () = {
    assert!(size_of::<Wc>() == size_of::<ffi::ibv_wc>());
    assert!(offset_of!(Wc, qp_num) == offset_of!(ffi::ibv_wc, qp_num));
    assert!(offset_of!(Wc, dlid_path_bits) == offset_of!(ffi::ibv_wc, dlid_path_bits));
};

/// A provider's `poll_cq`.
pub(super) type Poll = unsafe extern "C" fn(*mut ffi::ibv_cq, c_int, *mut ffi::ibv_wc) -> c_int;

/// A C completion queue, which it owns. Any thread may fetch from it.
#[derive(Debug)]
pub(super) struct RawCq {
    pub(super) handle: Handle<ffi::ibv_cq>,
    pub(super) poll: Poll,
    /// Whether it is an extended queue with the standard fields and timestamps.
    pub(super) stamped: bool,
}

/// How many entries were fetched, and the time of the last.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fetched {
    pub(super) count: usize,
    pub(super) time: Option<u64>,
}

impl RawCq {
    /// Fills `entries`, which must not be empty, from the start.
    #[inline]
    pub(super) fn fetch(&self, entries: &mut [Wc]) -> Result<Fetched> {
        let raw = self.handle.ptr();
        // SAFETY: the queue is alive, and extended if `stamped`. The provider is told the room.
        unsafe {
            if self.stamped {
                let time = fetch_stamped(raw.cast(), &mut entries[0])?;
                return Ok(Fetched { count: time.is_some().into(), time });
            }
            let polled = (self.poll)(raw, entries.len() as c_int, entries.as_mut_ptr().cast());
            Ok(Fetched { count: count(polled)?, time: None })
        }
    }

    pub(super) fn capacity(&self) -> u32 {
        // SAFETY: the queue is alive.
        unsafe { (*self.handle.ptr()).cqe }.cast_unsigned()
    }
}

impl Drop for RawCq {
    fn drop(&mut self) {
        // SAFETY: its queue pairs hold the queue, so none is left. Every event was acknowledged.
        unsafe { ffi::ibv_destroy_cq(self.handle.ptr()) };
    }
}

#[inline(always)]
pub(super) fn count(polled: c_int) -> Result<usize> {
    // Providers return their own negative codes here, not error numbers.
    usize::try_from(polled).map_err(|_| Error::Os { verb: "ibv_poll_cq", errno: libc::EIO })
}

/// Reads one completion into `entry`, and returns its time.
///
/// # Safety
/// `cq` must be a live extended queue with the standard fields and timestamps.
#[inline(never)]
unsafe fn fetch_stamped(cq: *mut ffi::ibv_cq_ex, entry: &mut Wc) -> Result<Option<u64>> {
    // SAFETY: the caller guarantees that `cq` is a live extended queue with these fields. They are
    // read between the start and the end of a poll.
    unsafe {
        match ffi::ibv_start_poll(cq, &mut zeroed()) {
            libc::ENOENT => return Ok(None),
            status => check("ibv_start_poll", status)?,
        }
        *entry = Wc { wr_id: (*cq).wr_id, status: (*cq).status, ..Wc::default() };
        entry.vendor_err = ffi::ibv_wc_read_vendor_err(cq);
        entry.qp_num = ffi::ibv_wc_read_qp_num(cq);
        if entry.status == 0 {
            entry.opcode = ffi::ibv_wc_read_opcode(cq);
            entry.byte_len = ffi::ibv_wc_read_byte_len(cq);
            entry.imm_data = ffi::ibv_wc_read_imm_data(cq);
            entry.src_qp = ffi::ibv_wc_read_src_qp(cq);
            entry.wc_flags = ffi::ibv_wc_read_wc_flags(cq);
            entry.slid = ffi::ibv_wc_read_slid(cq) as u16;
            entry.sl = ffi::ibv_wc_read_sl(cq);
            entry.dlid_path_bits = ffi::ibv_wc_read_dlid_path_bits(cq);
        }
        let timestamp = ffi::ibv_wc_read_completion_ts(cq);
        ffi::ibv_end_poll(cq);
        Ok(Some(timestamp))
    }
}
