//! The posting end of a send queue, a receive queue or a shared receive queue.
//!
//! A post has two steps. `stage` moves a request's buffers into a slot and writes its C
//! structure; `submit` gives the staged structures to the provider, and takes back those that
//! it refuses.

mod pieces;
mod unsignalled;

use std::mem::{self, zeroed};
use std::ptr;

use super::cq::WeakCq;
use super::node::Node;
use super::slots::{CLOSED, PRIVATE, SHARED, Slot, Slots, Table, Vacancy};
use super::wr::{Head, Post};
use super::{check, ffi};
use crate::completion::Note;
use crate::request::Data;
use crate::{Error, PostError, ProtectionDomain, Result, SgList, Sge};

/// A C object that takes requests.
pub(super) trait Queue {
    /// The kind of its slots. [`SHARED`] requests also finish in any order.
    const KIND: u64;
}

impl Queue for ffi::ibv_qp {
    const KIND: u64 = PRIVATE;
}

impl Queue for ffi::ibv_srq {
    const KIND: u64 = SHARED;
}

/// The most requests that go to the provider in one call.
pub(super) const CHUNK: usize = 64;

/// A value that forces the slow path of [`WorkQueue::stage`]. ORed into `Node::unusual`, it gives
/// neither zero nor the address of a domain, so one comparison tests both the queue and the list.
const VETO: usize = 2;

/// The sizes that the provider granted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) depth: usize,
    pub(super) max_sge: usize,
    pub(super) max_inline: usize,
}

/// A work request on its way to the provider.
#[repr(C)]
pub(super) struct Staged<W> {
    pub(super) wr: W,
    /// The first node inherited from earlier unsignalled requests, which marks the end of this
    /// request's own buffers. It is set only for an unsignalled request.
    earlier: *mut Node,
    /// Room for `max_sge` entries, and at least one.
    sges: *mut Sge,
}

/// The posting end of a work queue. `W` is `ibv_send_wr` or `ibv_recv_wr`, and `Q` is the C queue
/// that takes it.
pub(super) struct WorkQueue<Q, W> {
    /// The slot to fill next: one of `slots`, or `CLOSED`.
    cursor: &'static Slot,
    /// The buffers of the unsignalled requests since the last signalled one. Leaked on drop.
    unsignalled: *mut Node,
    /// The first slot of the present run of unsignalled requests, if there is one.
    run_start: Option<&'static Slot>,
    /// [`VETO`] while a run of unsignalled requests is open or their buffers are waiting, and
    /// otherwise zero. It may stay set a little longer than needed.
    in_run: usize,
    /// [`VETO`] if a request cannot have two pieces, else zero.
    one_piece_only: usize,
    /// Whether the pieces in `unsignalled` may include a span.
    run_has_spans: bool,
    pub(super) queue: *mut Q,
    post: Post<Q, W>,
    verb: &'static str,
    /// The staging area. Between posts, each entry is linked to the next, and the last to null.
    staged: Vec<Staged<W>>,
    /// The last entry of the staging area, which is used to post a single request.
    pub(super) last: *mut Staged<W>,
    _sges: Vec<Sge>,
    limits: Limits,
    /// What `Node::unusual` is for a span of `pd`.
    domain: usize,
    /// The completion queue of a send queue.
    pub(super) return_to: WeakCq,
    pub(super) slots: Slots,
    pub(super) pd: ProtectionDomain,
}

// SAFETY: the pointers lead to what the queue owns and to its C queue, none of which belongs to a
// thread, and they are followed only through `&mut self`.
unsafe impl<Q, W> Send for WorkQueue<Q, W> {}
// SAFETY: the pointers are followed only through `&mut self`.
unsafe impl<Q, W> Sync for WorkQueue<Q, W> {}

/// What is left of a stopped queue.
pub(super) struct Remains {
    pub(super) slots: Slots,
    /// The index of the oldest slot.
    pub(super) oldest: usize,
    pub(super) unsignalled: SgList,
}

impl<Q: Queue, W> WorkQueue<Q, W> {
    /// Creates a queue that refuses requests until [`open`](Self::open) is called.
    ///
    /// # Safety
    /// `W` must begin as [`Head`] and be valid as zeros. `post` must be the provider's function
    /// for `queue`, which must be valid whenever something is staged. The owner must keep a clone
    /// of the slots for as long as the device can use a buffer in them.
    pub(super) unsafe fn new(
        pd: &ProtectionDomain,
        (verb, post, queue): (&'static str, Post<Q, W>, *mut Q),
        limits: Limits,
    ) -> Self {
        let (chunk, room) = (limits.depth.clamp(1, CHUNK), limits.max_sge.max(1));
        let mut sges = vec![Sge::default(); chunk * room];
        let staged = |index| Staged {
            // SAFETY: the caller guarantees that zeros are a valid `W`.
            wr: unsafe { zeroed() },
            earlier: ptr::null_mut(),
            sges: sges.as_mut_ptr().wrapping_add(index * room),
        };
        let mut staged: Vec<_> = (0..chunk).map(staged).collect();
        let first = staged.as_mut_ptr();
        for index in 1..chunk {
            // SAFETY: both entries exist, and the caller guarantees that `W` begins as `Head`.
            unsafe { (*first.add(index - 1).cast::<Head>()).next = first.add(index).cast() };
        }
        Self {
            cursor: &CLOSED,
            unsignalled: ptr::null_mut(),
            run_start: None,
            in_run: 0,
            one_piece_only: if limits.max_sge < 2 { VETO } else { 0 },
            run_has_spans: false,
            queue,
            post,
            verb,
            staged,
            last: first.wrapping_add(chunk - 1),
            _sges: sges,
            limits,
            domain: pd.as_raw().addr(),
            return_to: WeakCq::default(),
            // Spare slots keep the search for a free one short.
            slots: Slots::new(limits.depth * if Q::KIND == SHARED { 2 } else { 1 }),
            pd: pd.clone(),
        }
    }

    /// An empty, closed queue, which stands in for a pair's queue while a half has that queue.
    pub(super) fn placeholder(&self) -> Self {
        let limits = Limits { depth: 0, max_sge: 0, max_inline: 0 };
        // SAFETY: these are the arguments that `self` was made with.
        unsafe { Self::new(&self.pd, (self.verb, self.post, self.queue), limits) }
    }

    /// Starts to take requests.
    pub(super) fn open(&mut self) {
        if self.is_closed() {
            self.cursor = self.slots.first();
        }
    }

    fn is_closed(&self) -> bool {
        ptr::eq(self.cursor, &CLOSED)
    }

    /// Closes the queue, gives it `fresh` slots, and returns what it held.
    ///
    /// # Safety
    /// The device must have stopped using every buffer of this queue.
    pub(super) unsafe fn stop(&mut self, fresh: Slots) -> Remains {
        let cursor = mem::replace(&mut self.cursor, &CLOSED);
        let slots = mem::replace(&mut self.slots, fresh);
        self.run_start = None;
        Remains {
            oldest: slots.position(cursor).unwrap_or(0),
            slots,
            // SAFETY: the caller guarantees that the device has stopped using these buffers.
            unsignalled: unsafe { self.take_unsignalled() },
        }
    }

    /// # Safety
    /// As [`SgList::from_raw`].
    #[inline(always)]
    unsafe fn take_unsignalled(&mut self) -> SgList {
        // SAFETY: the queue owns the chain.
        unsafe { SgList::from_raw(mem::replace(&mut self.unsignalled, ptr::null_mut())) }
    }

    /// The slot for the next request, if there is room.
    #[inline(always)]
    pub(super) fn vacant(&mut self) -> Option<Vacancy> {
        self.cursor.vacancy().or_else(|| if Q::KIND == SHARED { self.search() } else { None })
    }

    #[cold]
    fn search(&mut self) -> Option<Vacancy> {
        // SAFETY: a shared queue is always open, so its cursor is in the ring.
        let ring = std::iter::successors(Some(self.cursor), |slot| Some(unsafe { slot.next() }));
        let count = self.slots.len();
        ring.take(count).find_map(Slot::vacancy).or_else(|| {
            // The slots may be held by receives that were lost with a stopped pair. Then only the
            // provider knows whether the queue is full, so add slots and let it decide.
            self.slots.may_have_lost().then(|| self.slots.grow(count))?.vacancy()
        })
    }

    /// Why there is no vacant slot.
    pub(super) fn no_room(&self) -> Error {
        if self.is_closed() { Error::NotReady } else { Error::QueueFull }
    }

    /// Moves on from the slot that a request has just taken.
    #[inline(always)]
    fn advance(&mut self, taken: Vacancy) {
        // SAFETY: `CLOSED` is never vacant, and any other slot that a queue sees is in its ring.
        self.cursor = unsafe { taken.slot.next() };
    }

    /// Gives the slot to the request of `entry`.
    ///
    /// # Safety
    /// As [`stage`](Self::stage). `vacancy` must be of this queue and still free, and `note` must
    /// be true of `list`.
    #[inline(always)]
    unsafe fn fill(entry: *mut Staged<W>, vacancy: Vacancy, note: Note, list: SgList) {
        // SAFETY: the caller guarantees that `entry` is an unused entry, which begins as `Head`,
        // and that `vacancy` is a free slot of this queue.
        unsafe { (*entry.cast::<Head>()).wr_id = vacancy.fill(Q::KIND, note, list) };
    }

    /// The start of the staging area.
    #[inline(always)]
    pub(super) fn first(&mut self) -> *mut Staged<W> {
        self.staged.as_mut_ptr()
    }

    /// Moves a request's memory into the queue, and writes the [`Head`] of `entry`, except for its
    /// link. `describe` writes the rest. `SEND` says whether this is a send queue, and `fills`
    /// whether the request writes to its memory.
    ///
    /// # Safety
    /// `entry` must be the first unused entry after any that are staged. It must be submitted or
    /// unstaged while `data` is still valid.
    #[inline(always)]
    pub(super) unsafe fn stage<const SEND: bool>(
        &mut self,
        entry: *mut Staged<W>,
        id: u32,
        (signalled, fills): (bool, bool),
        data: Data<'_>,
        describe: impl FnOnce(&mut W),
    ) -> Result<(), PostError> {
        // SAFETY: the caller guarantees that `entry` is the next unused entry, and that it is
        // submitted or unstaged while `data` is valid. We own the list's nodes, and each vacancy
        // was just taken from the cursor.
        unsafe {
            let list = match data {
                Data::Owned(list) if signalled => list,
                Data::Owned(list) => {
                    let [first, second, _] = list.first_three();
                    describe(&mut (*entry).wr);
                    // The common case: one piece with the right key, and a free slot.
                    if second.is_null()
                        && self.point_at_one(entry, first, fills)
                        && let Some(vacancy) = self.cursor.vacancy()
                    {
                        return self.join_run(entry, id, list, first, vacancy);
                    }
                    unlikely();
                    return self.stage_list::<SEND>(entry, id, (false, fills), list);
                }
                other => {
                    describe(&mut (*entry).wr);
                    return self.stage_any::<SEND>(entry, id, (signalled, fills), other);
                }
            };
            // Read the nodes before anything is written, while the compiler still knows them for a
            // list that was just made.
            let nodes = list.first_three();
            describe(&mut (*entry).wr);
            // The fast path is for a short list, a free slot, and no unsignalled buffers to
            // inherit.
            let veto = if SEND { self.in_run } else { 0 };
            if let Some(note) = self.point_at_short(entry, id, nodes, fills, veto)
                && let Some(vacancy) = self.cursor.vacancy()
            {
                Self::fill(entry, vacancy, note, list);
                self.advance(vacancy);
                return Ok(());
            }
            unlikely();
            self.stage_list::<SEND>(entry, id, (true, fills), list)
        }
    }

    /// # Safety
    /// As [`stage`](Self::stage).
    #[inline(never)]
    unsafe fn stage_list<const SEND: bool>(
        &mut self,
        entry: *mut Staged<W>,
        id: u32,
        (signalled, fills): (bool, bool),
        list: SgList,
    ) -> Result<(), PostError> {
        // SAFETY: the caller meets the requirements of `stage`, which `stage_any` shares.
        unsafe { self.stage_any::<SEND>(entry, id, (signalled, fills), Data::Owned(list)) }
    }

    /// # Safety
    /// As [`stage`](Self::stage).
    #[inline(always)]
    unsafe fn stage_any<const SEND: bool>(
        &mut self,
        entry: *mut Staged<W>,
        id: u32,
        (signalled, fills): (bool, bool),
        data: Data<'_>,
    ) -> Result<(), PostError> {
        // SAFETY: the caller meets the requirements of `stage`, and `point_at` returns the last
        // node of `list` as `last`.
        unsafe {
            let (list, last) = self.point_at(entry, data, fills)?;
            let Some(vacancy) = self.vacant() else {
                return Err(self.refuse_for_room(list));
            };
            if !signalled {
                return self.join_run(entry, id, list, last, vacancy);
            } else if SEND && self.in_run != 0 {
                self.end_run(entry, id, list, last, vacancy);
            } else {
                Self::fill(entry, vacancy, Note::new(id), list);
                self.advance(vacancy);
            }
        }
        Ok(())
    }

    #[cold]
    fn refuse_for_room(&self, buffers: SgList) -> PostError {
        refuse(self.no_room(), buffers)
    }

    /// Gives the staged requests from `first` to `last` to the provider.
    ///
    /// # Safety
    /// They must be all that are staged, whole, and linked up to a null after the last.
    #[inline(always)]
    pub(super) unsafe fn submit(
        &mut self,
        first: *mut Staged<W>,
        last: *mut Staged<W>,
    ) -> Result<(), PostError> {
        let mut bad = ptr::null_mut();
        // SAFETY: the requests are valid, and their memory stays so until they complete.
        unsafe {
            match (self.post)(self.queue, first.cast(), &mut bad) {
                0 => Ok(()),
                status => Err(self.take_back(status, bad.cast(), first..last.add(1))),
            }
        }
    }

    /// Undoes the requests from `bad` on, after the provider refused that one.
    ///
    /// # Safety
    /// `staged` must be the staged requests.
    #[cold]
    unsafe fn take_back(
        &mut self,
        status: libc::c_int,
        bad: *mut Staged<W>,
        staged: std::ops::Range<*mut Staged<W>>,
    ) -> PostError {
        let error = self.provider_error(status);
        // Soft-RoCE names no request when its doorbell fails, and has then queued them all.
        let (first, end) = (staged.start, staged.end);
        let bad = if staged.contains(&bad) { bad } else { end };
        // SAFETY: both lie in the staging area, and the provider took nothing from `bad` on.
        unsafe {
            PostError {
                error,
                posted: bad.offset_from_unsigned(first),
                buffers: self.unstage(bad, end),
            }
        }
    }

    pub(super) fn provider_error(&self, status: libc::c_int) -> Error {
        match check(self.verb, status) {
            Err(error) if !matches!(error.errno(), Some(libc::ENOMEM | libc::ENOSPC)) => error,
            _ => Error::QueueFull,
        }
    }

    /// Undoes the staging of the requests in `from..end`, and returns their buffers in order.
    ///
    /// # Safety
    /// They must be the last that were staged, and the provider must not have taken them.
    pub(super) unsafe fn unstage(
        &mut self,
        from: *mut Staged<W>,
        mut end: *mut Staged<W>,
    ) -> SgList {
        let (mut buffers, mut table) = (SgList::new(), Table::default());
        // SAFETY: both lie in the staging area.
        let count = unsafe { end.offset_from_unsigned(from) };
        if Q::KIND == PRIVATE && count > 0 {
            self.cursor = self.slots.before(self.cursor, count);
        }
        while end != from {
            // SAFETY: the provider did not take the request, so no completion can come for it. Only
            // the request's own buffers leave the queue. Those that it inherited may be in use, and
            // go back to waiting.
            unsafe {
                end = end.sub(1);
                let wr_id = (*end.cast::<Head>()).wr_id;
                let (own, earlier) = match table.slot(wr_id) {
                    Some(slot) => {
                        match Q::KIND {
                            PRIVATE => self.run_start = Some(slot),
                            _ => self.cursor = slot,
                        }
                        let Some((note, mut list)) = table.take(wr_id) else {
                            continue;
                        };
                        let earlier = note.split_off_earlier(&mut list);
                        (list, earlier)
                    }
                    None => {
                        let mut list = self.take_unsignalled();
                        let earlier = list.split_off((*end).earlier);
                        (list, Some(earlier))
                    }
                };
                if let Some(earlier) = earlier {
                    (self.unsignalled, self.in_run, self.run_has_spans) =
                        (earlier.into_raw(), VETO, true);
                }
                buffers.push_front(own);
            }
        }
        // The rest of the unsignalled run stays open, unless the cursor is back at its start.
        self.run_start = self.run_start.filter(|&start| !ptr::eq(start, self.cursor));
        buffers
    }
}

/// Marks the branch that calls it as unlikely, so that the compiler keeps it off the fast path.
#[cold]
#[inline]
pub(super) fn unlikely() {}

#[cold]
pub(super) fn refuse(error: Error, buffers: SgList) -> PostError {
    PostError { error, posted: 0, buffers }
}
