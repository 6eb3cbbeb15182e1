//! Where posted buffers wait for their completions.
//!
//! One thread fills a slot and posts a `wr_id` that names it; the thread that polls that
//! completion empties it. Each hands over with one release store, so neither takes a lock. The
//! poller cannot see a completion and miss the first of those stores, because providers put a
//! barrier before they tell the device of a request, and another after they read a completion.
//!
//! A `wr_id` is never an address. Its lower half is an index into the process's [`Table`], and its
//! upper half counts the uses of that slot. Slots are reused but never freed, so any `wr_id` that a
//! provider reports can safely be looked up. A late, repeated or invented `wr_id` matches nothing.

use std::panic::RefUnwindSafe;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{fmt, ptr};

use super::lock;
use super::sync::{Arc, AtomicBool, AtomicPtr, AtomicU64, Mutex, UnsafeCell, statics};
use super::window::Window;
use crate::SgList;
use crate::completion::Note;

/// The flag in [`Slot::tag`] for a slot that holds no request. Filling and emptying the slot each
/// add this value, so every second addition carries into the count of uses.
const FREE: u64 = 1 << 31;
/// The kind, in a tag, of a request that only the poller of one completion queue can end.
pub(super) const PRIVATE: u64 = 0;
/// The kind, in a tag, of a receive on a shared queue. Dropping that queue may end the receive
/// while another thread polls, so a thread must claim the slot before it empties it.
pub(super) const SHARED: u64 = 1 << 30;
/// The kind, in a tag, of a bind. Its slot holds a window in place of buffers.
const BIND: u64 = 1 << 29;
/// The kind, in a tag, while a thread that has claimed the slot is emptying it.
const CLAIMED: u64 = SHARED | BIND;
/// A slot's index must stay below the flag bits of a tag.
const MAX_SLOTS: usize = BIND as usize;

/// The lower half of the `wr_id` of a request that has no slot. The upper half is then the
/// request's identifier.
const NO_SLOT: u32 = u32::MAX;

pub(super) struct Slot {
    /// The `wr_id` of the latest request, with its kind or with [`FREE`].
    tag: AtomicU64,
    /// The head of a list, or a window from `Arc::into_raw`.
    contents: UnsafeCell<*mut ()>,
    note: UnsafeCell<Note>,
    /// The slot to fill after this one. Only the queue that posts uses it.
    next: AtomicPtr<Slot>,
}

// SAFETY: the cells belong to the poster while the tag is free, and then to the one thread that
// matches the tag. What they own may go to any thread.
unsafe impl Send for Slot {}
// SAFETY: the tag gives the cells to one thread at a time, as explained above.
unsafe impl Sync for Slot {}
impl RefUnwindSafe for Slot {}

statics! {
    /// A slot that is never free. The cursor of a queue that takes no requests yet points here, so
    /// that a post need not test the queue's state separately.
    pub(super) static CLOSED: Slot = Slot {
        tag: AtomicU64::new(CLAIMED),
        contents: UnsafeCell::new(ptr::null_mut()),
        note: UnsafeCell::new(Note::new(0)),
        next: AtomicPtr::new(ptr::null_mut()),
    };
}

impl Slot {
    fn new(tag: u64) -> Self {
        Self {
            tag: AtomicU64::new(tag),
            contents: UnsafeCell::new(ptr::null_mut()),
            note: UnsafeCell::new(Note::new(0)),
            next: AtomicPtr::new(ptr::null_mut()),
        }
    }

    /// The right to fill the slot, if it is free.
    #[inline(always)]
    pub(super) fn vacancy(&'static self) -> Option<Vacancy> {
        let tag = self.tag.load(Acquire);
        (tag & FREE != 0).then_some(Vacancy { slot: self, wr_id: tag.wrapping_add(FREE) })
    }

    /// # Safety
    /// The slot must be in a ring, which [`CLOSED`] is not.
    #[inline(always)]
    pub(super) unsafe fn next(&self) -> &'static Slot {
        // SAFETY: a ring links slots, and no slot is ever freed.
        unsafe { &*self.next.load(Relaxed) }
    }

    /// The `wr_id` of the request that has the slot, if one has.
    fn wr_id(&self) -> Option<u64> {
        let tag = self.tag.load(Acquire);
        (tag & FREE == 0 && tag & CLAIMED != CLAIMED).then_some(tag & !CLAIMED)
    }

    /// Takes the sole right to empty the slot, if it holds this request of this kind.
    #[inline(always)]
    fn claim(&self, wr_id: u64, kind: u64) -> bool {
        self.tag.compare_exchange(wr_id | kind, wr_id | CLAIMED, Acquire, Relaxed).is_ok()
    }

    /// # Safety
    /// The slot must hold the request `wr_id`, and no other thread may empty it.
    #[inline(always)]
    unsafe fn empty(&self, wr_id: u64) -> (Note, *mut ()) {
        // SAFETY: the caller guarantees that the slot holds the request and that no other thread
        // empties it, so the cells are ours until the tag is stored.
        let held = unsafe { (self.note.read(), self.contents.read()) };
        self.tag.store(wr_id.wrapping_add(FREE), Release);
        held
    }

    /// Ends the request `wr_id`, if the slot holds it. Any number of threads may try at once.
    ///
    /// # Safety
    /// As [`Table::take`], and `wr_id` must name this slot.
    unsafe fn take(&self, wr_id: u64) -> Option<(Note, SgList)> {
        let kind = [PRIVATE, SHARED, BIND].into_iter().find(|&kind| self.claim(wr_id, kind))?;
        // SAFETY: the claim gave the contents to us alone, and the kind says what they are.
        unsafe {
            let (note, contents) = self.empty(wr_id);
            if kind == BIND {
                drop(Arc::from_raw(contents.cast::<Window>()));
                return Some((note, SgList::new()));
            }
            Some((note, SgList::from_raw(contents.cast())))
        }
    }
}

/// A free slot, and the `wr_id` of its next request.
#[derive(Clone, Copy)]
pub(super) struct Vacancy {
    pub(super) slot: &'static Slot,
    wr_id: u64,
}

impl Vacancy {
    /// Fills the slot, and returns the `wr_id` to post. `kind` is [`PRIVATE`] or [`SHARED`].
    ///
    /// # Safety
    /// The caller must be the queue that posts from the slot's ring, and must not have filled the
    /// slot since it found it free.
    #[inline(always)]
    pub(super) unsafe fn fill(self, kind: u64, note: Note, buffers: SgList) -> u64 {
        // SAFETY: the caller guarantees that it is the slot's only poster, and that the slot is
        // still free.
        unsafe { self.put(kind, note, buffers.into_raw().cast()) }
    }

    /// Fills the slot for a bind, and returns the `wr_id` to post.
    ///
    /// # Safety
    /// As [`fill`](Self::fill).
    pub(super) unsafe fn fill_with_window(self, id: u32, window: Arc<Window>) -> u64 {
        // SAFETY: the caller guarantees that it is the slot's only poster, and that the slot is
        // still free.
        unsafe { self.put(BIND, Note::new(id), Arc::into_raw(window).cast_mut().cast()) }
    }

    #[inline(always)]
    unsafe fn put(self, kind: u64, note: Note, contents: *mut ()) -> u64 {
        // SAFETY: the cells of a free slot are its poster's.
        unsafe {
            self.slot.note.write(note);
            self.slot.contents.write(contents);
        }
        self.slot.tag.store(self.wr_id | kind, Release);
        self.wr_id
    }
}

/// The `wr_id` for a request that you post through a raw handle, so that
/// [`poll`](crate::CompletionQueue::poll) reports it, under `id` and with no buffers. It drops a
/// completion whose `wr_id` it does not know.
#[inline]
pub const fn raw_wr_id(id: u32) -> u64 {
    (id as u64) << 32 | NO_SLOT as u64
}

/// A view of the process's slots. It may lack those that were added since it was last refreshed.
#[derive(Clone, Copy, Default)]
pub(super) struct Table(&'static [&'static Slot]);

impl Table {
    /// The slot that a `wr_id` names, if it names one.
    pub(super) fn slot(&mut self, wr_id: u64) -> Option<&'static Slot> {
        let place = wr_id as u32 as usize;
        if (self.0.len()..MAX_SLOTS).contains(&place) {
            *self = lock(&STOCK).table;
        }
        self.0.get(place).copied()
    }

    /// Ends the request of this `wr_id`. Returns `None`, and changes nothing, if there is none.
    ///
    /// # Safety
    /// If there is one, the device must be done with it or never have seen it, and no thread may
    /// [`finish`](Self::finish) it meanwhile, unless it is a bind or [`SHARED`].
    #[cold]
    pub(super) unsafe fn take(&mut self, wr_id: u64) -> Option<(Note, SgList)> {
        if wr_id as u32 == NO_SLOT {
            return Some((Note::new((wr_id >> 32) as u32), SgList::new()));
        }
        // SAFETY: the slot is the one that `wr_id` names. The caller guarantees that the device is
        // not using the request, and that no thread finishes it meanwhile.
        unsafe { self.slot(wr_id)?.take(wr_id) }
    }

    /// The fast path for the poller of the request's completion queue, which needs no locked
    /// instruction for a [`PRIVATE`] request. If it returns `None`, call [`take`](Self::take).
    ///
    /// # Safety
    /// As [`take`](Self::take), and no other thread may end a [`PRIVATE`] request of this `wr_id`.
    #[inline(always)]
    pub(super) unsafe fn finish(self, wr_id: u64) -> Option<(Note, SgList)> {
        let slot = *self.0.get(wr_id as u32 as usize)?;
        if slot.tag.load(Acquire) != wr_id && !slot.claim(wr_id, SHARED) {
            return None;
        }
        // SAFETY: an index in the table has none of a tag's flag bits, so an equal tag belongs to
        // this very request, which holds a list. The caller guarantees that the device is done with
        // the request, and that no other thread ends it.
        unsafe {
            let (note, head) = slot.empty(wr_id);
            Some((note, SgList::from_raw(head.cast())))
        }
    }
}

/// The process's slots.
struct Stock {
    table: Table,
    /// The slots that are in no ring. All of them are free.
    spare: Vec<&'static Slot>,
}

statics! {
    static STOCK: Mutex<Stock> = Mutex::new(Stock { table: Table(&[]), spare: Vec::new() });
}

impl Stock {
    fn draw(&mut self, count: usize) -> Vec<&'static Slot> {
        if self.spare.len() < count {
            // Pollers may still read the old table, so it is leaked. With doubling, all the old
            // ones together are no larger than the new.
            let old = self.table.0;
            let places = old.len()..(old.len() + count).max(2 * old.len());
            assert!(places.end <= MAX_SLOTS, "the work queues exceed any memory");
            let new = &*Vec::from_iter(places.map(|place| Slot::new(place as u64 | FREE))).leak();
            self.table = Table(Vec::from_iter(old.iter().copied().chain(new)).leak());
            self.spare.extend(new);
        }
        self.spare.split_off(self.spare.len() - count)
    }
}

/// The slots of one work queue, linked in a ring. Clones share them. Dropping the last clone frees
/// the buffers in the slots, so a clone must live for as long as the device may use those buffers.
#[derive(Clone, Default)]
pub(super) struct Slots(Arc<Ring>);

#[derive(Default)]
struct Ring {
    slots: Mutex<Vec<&'static Slot>>,
    /// Whether a pair that stopped may have taken a shared receive with it, whose slot then stays
    /// filled.
    may_have_lost: AtomicBool,
}

impl Slots {
    pub(super) fn new(count: usize) -> Self {
        let slots = Self::default();
        slots.grow(count.max(1));
        slots
    }

    /// Adds slots to the ring, and returns the first of them. `count` must not be zero.
    pub(super) fn grow(&self, count: usize) -> &'static Slot {
        let new = lock(&STOCK).draw(count);
        let mut slots = lock(&self.0.slots);
        slots.extend(&new);
        for (slot, &next) in slots.iter().zip(slots.iter().cycle().skip(1)) {
            slot.next.store(ptr::from_ref(next).cast_mut(), Relaxed);
        }
        new[0]
    }

    pub(super) fn len(&self) -> usize {
        lock(&self.0.slots).len()
    }

    /// The first slot, or [`CLOSED`] if the ring is empty.
    pub(super) fn first(&self) -> &'static Slot {
        lock(&self.0.slots).first().copied().unwrap_or(&CLOSED)
    }

    /// The position of `slot` in the ring.
    pub(super) fn position(&self, slot: &Slot) -> Option<usize> {
        lock(&self.0.slots).iter().position(|&ours| ptr::eq(ours, slot))
    }

    /// The slot that is `count` places before `slot` in the ring, which has at least that many.
    pub(super) fn before(&self, slot: &'static Slot, count: usize) -> &'static Slot {
        let position = self.position(slot);
        let slots = lock(&self.0.slots);
        position.map_or(slot, |position| slots[(position + slots.len() - count) % slots.len()])
    }

    /// Advances through the ring positions in `places` to the first slot that holds a request, and
    /// returns that request's `wr_id`.
    pub(super) fn next_request(&self, places: &mut std::ops::Range<usize>) -> Option<u64> {
        let slots = lock(&self.0.slots);
        places.find_map(|place| slots[place % slots.len()].wr_id())
    }

    pub(super) fn note_possible_loss(&self) {
        self.0.may_have_lost.store(true, Relaxed);
    }

    pub(super) fn may_have_lost(&self) -> bool {
        self.0.may_have_lost.load(Relaxed)
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        let mut slots = std::mem::take(&mut *lock(&self.slots));
        slots.retain(|slot| {
            // SAFETY: the queue has stopped. A private ring is dropped by its poller, or when there
            // is none any more.
            drop(slot.wr_id().and_then(|wr_id| unsafe { slot.take(wr_id) }));
            // A slot that another thread is emptying right now is never reused.
            slot.vacancy().is_some()
        });
        lock(&STOCK).spare.extend(slots);
    }
}

impl fmt::Debug for Slots {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Slots").field(&self.len()).finish()
    }
}
