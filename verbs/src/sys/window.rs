//! Memory windows.

use std::mem::{self, zeroed};
use std::ops::Range;
use std::ptr;
use std::sync::{Arc, OnceLock};

use super::qp::Qp;
use super::region::Region;
use super::slots::Table;
use super::work_queue::WorkQueue;
use super::{Handle, unsupported, wr_api};
use crate::error::check_range;
use crate::request::{Operation, SIGNALED};
use crate::*;

/// The part of a window that a bind in flight holds.
#[derive(Debug)]
pub(super) struct Window {
    raw: Handle<ffi::ibv_mw>,
    /// The queue pair that a window of type 2 is tied to.
    qp: OnceLock<Arc<Qp>>,
    region: Arc<Region>,
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: no bind is in flight, and the region keeps the context open.
        if unsafe { ffi::ibv_dealloc_mw(self.raw.ptr()) } != 0 {
            // Peers may still reach the memory.
            mem::forget((self.region.clone(), self.qp.take()));
        }
    }
}

/// A separate key for a part of a [`SharedMemory`], which you can grant and withdraw without a
/// system call.
///
/// It keeps the memory alive, and may go to any thread. Dropping it withdraws the key, as soon as
/// the completion of its last bind has been polled.
#[derive(Debug)]
#[doc(alias = "ibv_mw", alias = "ibv_dealloc_mw")]
pub struct MemoryWindow {
    shared: Arc<Window>,
    kind: WindowType,
}

impl SharedMemory {
    /// Makes a window, not yet bound, for this memory. To bind it, the memory needs
    /// [`Access::MW_BIND`]. The window is of the first domain that the memory was registered in.
    #[doc(alias = "ibv_alloc_mw")]
    pub fn create_window(&self, kind: WindowType) -> Result<MemoryWindow> {
        let pd = &self.region.first().pd;
        // SAFETY: the domain and its context are alive.
        let raw =
            Handle::new("ibv_alloc_mw", unsafe { ffi::ibv_alloc_mw(pd.as_raw(), kind as u32) })?;
        let shared = Arc::new(Window { raw, qp: OnceLock::new(), region: self.region.clone() });
        Ok(MemoryWindow { shared, kind })
    }
}

impl<T: Connected> QueuePair<T> {
    /// Posts a signalled request that opens `range` of the window's memory to peers.
    ///
    /// Returns the start of the range under the window's new key. It works once the request has
    /// succeeded, and may be sent at once on this queue pair. The completion carries no buffers.
    ///
    /// # Errors
    /// As [`post_send`](Self::post_send). The window must be of this protection domain, and one of
    /// type 2 stays with the first queue pair that binds it.
    #[doc(alias = "ibv_bind_mw", alias = "IBV_WR_BIND_MW", alias = "ibv_wr_bind_mw")]
    pub fn bind_window(
        &mut self,
        id: u32,
        window: &mut MemoryWindow,
        range: Range<usize>,
        access: Access,
    ) -> Result<RemoteAddr> {
        window.bind(&mut self.send, &self.shared, id, range, access)
    }
}

impl MemoryWindow {
    /// The C object; see [`ffi`].
    pub fn as_raw(&self) -> *mut ffi::ibv_mw {
        self.shared.raw.ptr()
    }

    /// Posts a bind on `send`, the send queue of `pair`.
    pub(super) fn bind(
        &mut self,
        send: &mut WorkQueue<ffi::ibv_qp, ffi::ibv_send_wr>,
        pair: &Arc<Qp>,
        id: u32,
        range: Range<usize>,
        access: Access,
    ) -> Result<RemoteAddr> {
        let Window { raw, qp, region } = &*self.shared;
        check_range(&range, region.len)?;
        if region.first().pd != send.pd {
            return Err(Error::Invalid("the window belongs to another protection domain"));
        }
        // SAFETY: `pair` keeps the queue pair alive.
        if !unsafe { wr_api::is_declared(send.queue, Operation::BindWindow as u32) } {
            return Err(unsupported("ibv_bind_mw"));
        }
        let vacancy = send.vacant().ok_or_else(|| send.no_room())?;
        if self.kind == WindowType::Type2 && !Arc::ptr_eq(qp.get_or_init(|| pair.clone()), pair) {
            return Err(Error::Invalid("the window is tied to another queue pair"));
        }
        let addr = region.base + range.start as u64;
        let mut bind = ffi::ibv_mw_bind {
            // SAFETY: the slot was just found free.
            wr_id: unsafe { send.slot_to_fill(vacancy).fill_with_window(id, self.shared.clone()) },
            send_flags: SIGNALED,
            bind_info: ffi::ibv_mw_bind_info {
                mr: region.first().raw.ptr(),
                addr,
                length: range.len() as u64,
                mw_access_flags: (access & Access::REMOTE).bits(),
            },
        };
        // SAFETY: the queue pair, the window and the region are alive and of one domain, and the
        // slot keeps the last two so. Only this call, with the window borrowed, touches its key.
        unsafe {
            let status = match self.kind {
                WindowType::Type1 => ffi::ibv_bind_mw(send.queue, raw.ptr(), &mut bind),
                WindowType::Type2 => bind_type_2(send.queue, raw.ptr(), &bind),
            };
            if status != 0 {
                let error = send.provider_error(status);
                // The provider may have queued the bind all the same. Its completion then matches
                // nothing.
                drop(Table::default().take(bind.wr_id));
                return Err(error);
            }
            send.advance_signalled(vacancy);
            Ok(RemoteAddr { addr, rkey: (*raw.ptr()).rkey })
        }
    }
}

/// Does for a window of type 2 what `ibv_bind_mw` does for one of type 1.
///
/// # Safety
/// As `ibv_bind_mw`.
unsafe fn bind_type_2(
    qp: *mut ffi::ibv_qp,
    mw: *mut ffi::ibv_mw,
    bind: &ffi::ibv_mw_bind,
) -> libc::c_int {
    // SAFETY: zeros are a valid request, and the caller guarantees that the queue pair, the window
    // and the bind are valid, as `ibv_bind_mw` requires.
    unsafe {
        // The low byte of the key is the consumer's to choose.
        let rkey = (*mw).rkey & !0xff | (*mw).rkey.wrapping_add(1) & 0xff;
        let mut wr: ffi::ibv_send_wr = zeroed();
        wr.wr_id = bind.wr_id;
        wr.opcode = Operation::BindWindow as u32;
        wr.send_flags = bind.send_flags;
        wr.bind_mw_tso_union.bind_mw = ffi::bind_mw_t { mw, rkey, bind_info: bind.bind_info };
        let status = ffi::ibv_post_send(qp, &mut wr, &mut ptr::null_mut());
        if status == 0 {
            (*mw).rkey = rkey;
        }
        status
    }
}
