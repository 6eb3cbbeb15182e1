//! Where posted buffers wait for their completions.
//!
//! One thread fills a slot and posts its address as the `wr_id`; the thread that polls that
//! completion empties it. Each hands over with one release store, so neither takes a lock.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use super::list::Node;
use super::window::Window;
use crate::SgList;

/// In `Slot::buffers`: no request has the slot. Null is a request without buffers.
const FREE: *mut Node = ptr::without_provenance_mut(1);

/// In a `wr_id`: the upper half is the identifier of an unsignalled request, which has no slot.
const UNSIGNALLED: u64 = 1;
/// In a `wr_id`: the slot is that of a window's bind.
const BIND: u64 = 2;

/// In `Slot::id`: the list ends with the buffers of earlier, unsignalled requests.
const INHERITS: u64 = 1 << 32;

#[derive(Debug)]
pub(super) struct Slot {
    buffers: AtomicPtr<Node>,
    /// The window that the request binds, from `Arc::into_raw`; else null.
    window: AtomicPtr<Window>,
    /// The slot to fill after this one. It never changes.
    next: *const Slot,
    /// The request's identifier, and [`INHERITS`].
    id: AtomicU64,
}

// SAFETY: `next` is constant, and what the atomics own may go to any thread.
unsafe impl Send for Slot {}
// SAFETY: as above.
unsafe impl Sync for Slot {}

/// A slot that is never free. A queue that takes no requests yet points here, so that posting
/// needs no test of the state.
pub(super) static CLOSED: Slot = Slot::new(ptr::null_mut());

impl Slot {
    const fn new(buffers: *mut Node) -> Self {
        Self {
            buffers: AtomicPtr::new(buffers),
            window: AtomicPtr::new(ptr::null_mut()),
            next: ptr::null(),
            id: AtomicU64::new(0),
        }
    }

    #[inline]
    pub(super) fn is_free(&self) -> bool {
        self.buffers.load(Acquire) == FREE
    }

    #[inline]
    pub(super) fn next(&self) -> *const Slot {
        self.next
    }

    #[inline]
    pub(super) fn inherits(&self) -> bool {
        self.id.load(Relaxed) & INHERITS != 0
    }

    /// Fills a free slot, and returns the `wr_id` to post.
    #[inline]
    pub(super) fn fill(&self, id: u32, buffers: SgList, inherits: bool) -> u64 {
        self.id.store(u64::from(id) | if inherits { INHERITS } else { 0 }, Relaxed);
        self.buffers.store(buffers.into_raw(), Release);
        ptr::from_ref(self).expose_provenance() as u64
    }

    /// Fills a free slot for a bind, and returns the `wr_id` to post.
    pub(super) fn fill_with_window(&self, id: u32, window: Arc<Window>) -> u64 {
        let wr_id = self.fill(id, SgList::new(), false) | BIND;
        self.window.store(Arc::into_raw(window).cast_mut(), Release);
        wr_id
    }

    /// The `wr_id` of the request that has the slot, if one has.
    pub(super) fn wr_id(&self) -> Option<u64> {
        let tag = if self.window.load(Acquire).is_null() { 0 } else { BIND };
        (!self.is_free()).then(|| ptr::from_ref(self).expose_provenance() as u64 | tag)
    }

    /// Frees the slot if a bind has it. A provider can queue a bind and still report failure, so
    /// this may come twice for one bind, and must then leave a later request's buffers alone.
    fn release_window(&self) {
        let window = self.window.swap(ptr::null_mut(), AcqRel);
        if !window.is_null() {
            self.buffers.store(FREE, Release);
            // SAFETY: the pointer came from `Arc::into_raw`, and the swap gave it to us alone.
            drop(unsafe { Arc::from_raw(window) });
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.release_window();
        if !self.is_free() {
            // SAFETY: the slot owns the list, and slots are dropped only once their queue stopped.
            drop(unsafe { SgList::from_raw(*self.buffers.get_mut()) });
        }
    }
}

/// The `wr_id` of an unsignalled request.
#[inline]
pub(super) fn unsignalled(id: u32) -> u64 {
    u64::from(id) << 32 | UNSIGNALLED
}

/// The slot that a `wr_id` names, if it names one.
#[inline]
pub(super) fn slot_of(wr_id: u64) -> Option<*const Slot> {
    (wr_id & UNSIGNALLED == 0).then(|| ptr::with_exposed_provenance((wr_id & !BIND) as usize))
}

/// Ends the request of this `wr_id`, and returns its identifier and buffers.
///
/// # Safety
/// The `wr_id` must come from this module and its slots must be alive. The device must be done
/// with the request, or never have seen it, and the request must not have been ended before.
#[inline]
pub(super) unsafe fn finish(wr_id: u64) -> (u32, SgList) {
    // SAFETY: by the caller's word, the slot is alive and filled, and its list is ours to take.
    unsafe {
        if wr_id & (UNSIGNALLED | BIND) != 0 {
            return (finish_bare(wr_id), SgList::new());
        }
        let slot = &*ptr::with_exposed_provenance::<Slot>(wr_id as usize);
        let buffers = SgList::from_raw(slot.buffers.load(Acquire));
        let id = slot.id.load(Relaxed) as u32;
        slot.buffers.store(FREE, Release);
        (id, buffers)
    }
}

/// Ends a request whose completion carries no buffers.
///
/// # Safety
/// If the `wr_id` names a slot, that must be alive.
#[cold]
unsafe fn finish_bare(wr_id: u64) -> u32 {
    let Some(slot) = slot_of(wr_id) else {
        return (wr_id >> 32) as u32;
    };
    // SAFETY: by the caller's word.
    let slot = unsafe { &*slot };
    // This pairs with the store that published the bind, and so its identifier.
    slot.window.load(Acquire);
    let id = slot.id.load(Relaxed) as u32;
    slot.release_window();
    id
}

/// The slots of one work queue, linked in a ring. Clones share them.
#[derive(Clone, Debug)]
pub(super) struct Slots(Arc<Vec<Slot>>);

impl Slots {
    pub(super) fn new(count: usize) -> Self {
        let count = count.max(1);
        let mut slots = Vec::<Slot>::with_capacity(count);
        let first = slots.as_ptr();
        for index in 1..=count {
            let mut slot = Slot::new(FREE);
            slot.next = first.wrapping_add(index % count);
            slots.push(slot);
        }
        Self(Arc::new(slots))
    }

    pub(super) fn first(&self) -> *const Slot {
        self.0.as_ptr()
    }

    pub(super) fn as_slice(&self) -> &[Slot] {
        &self.0
    }
}
