//! The posting end of a send queue, a receive queue or a shared receive queue.
//!
//! A post has two steps. `stage` moves a request's buffers into a slot and writes its C
//! structure; `submit` gives the staged structures to the provider, and takes back those that
//! it refuses.

use std::mem::{self, zeroed};
use std::ptr;

use super::check;
use super::list::Node;
use super::slots::{self, CLOSED, Slot, Slots};
use super::wr::{Head, Post};
use crate::error::at_most;
use crate::request::Data;
use crate::{Error, PostError, ProtectionDomain, Result, SgList, Sge};

/// The most requests that go to the provider in one call.
pub(super) const CHUNK: usize = 64;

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
    /// The first buffer of the unsignalled requests before it, where its own buffers end.
    earlier: *mut Node,
    /// Room for `max_sge` entries, and at least one.
    sges: *mut Sge,
}

/// `W` is `ibv_send_wr` or `ibv_recv_wr`, and `Q` the C queue that takes it.
pub(super) struct WorkQueue<Q, W> {
    /// The slot to fill next: one of `slots`, or `CLOSED`.
    cursor: *const Slot,
    /// The buffers of the unsignalled requests since the last signalled one. Leaked on drop.
    unsignalled: *mut Node,
    pub(super) queue: *mut Q,
    post: Post<Q, W>,
    verb: &'static str,
    staged: Vec<Staged<W>>,
    _sges: Vec<Sge>,
    limits: Limits,
    /// Whether requests finish in any order, as on a shared queue.
    unordered: bool,
    pub(super) slots: Slots,
    pub(super) pd: ProtectionDomain,
}

// SAFETY: the pointers lead to what the queue owns and to its C queue, none of which belongs to a
// thread, and they are followed only through `&mut self`.
unsafe impl<Q, W> Send for WorkQueue<Q, W> {}
// SAFETY: as above.
unsafe impl<Q, W> Sync for WorkQueue<Q, W> {}

/// What is left of a stopped queue.
pub(super) struct Remains {
    pub(super) slots: Slots,
    /// The index of the oldest slot.
    pub(super) oldest: usize,
    pub(super) unsignalled: SgList,
}

impl<Q, W> WorkQueue<Q, W> {
    /// A queue that is still closed.
    ///
    /// # Safety
    /// `W` must begin as [`Head`] and be valid as zeros. `post` must be the provider's function
    /// for `queue`, which must be valid whenever something is staged. The owner must keep a clone
    /// of the slots for as long as the device can use a buffer in them or report one.
    pub(super) unsafe fn new(
        pd: &ProtectionDomain,
        (verb, post, queue): (&'static str, Post<Q, W>, *mut Q),
        limits: Limits,
        unordered: bool,
    ) -> Self {
        let (chunk, room) = (limits.depth.clamp(1, CHUNK), limits.max_sge.max(1));
        let mut sges = vec![Sge::default(); chunk * room];
        let staged = |index| Staged {
            // SAFETY: by the caller's word.
            wr: unsafe { zeroed() },
            earlier: ptr::null_mut(),
            sges: sges.as_mut_ptr().wrapping_add(index * room),
        };
        Self {
            cursor: &CLOSED,
            unsignalled: ptr::null_mut(),
            queue,
            post,
            verb,
            staged: (0..chunk).map(staged).collect(),
            _sges: sges,
            limits,
            unordered,
            // Spare slots keep the search for a free one short.
            slots: Slots::new(limits.depth * if unordered { 2 } else { 1 }),
            pd: pd.clone(),
        }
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
        Remains {
            oldest: slots
                .as_slice()
                .iter()
                .position(|slot| ptr::eq(slot, cursor))
                .unwrap_or(0),
            slots,
            // SAFETY: by the caller's word.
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
    pub(super) fn vacant<'s>(&mut self) -> Option<&'s Slot> {
        // SAFETY: the cursor points at a live slot, and callers use it before the queue stops.
        let slot = unsafe { &*self.cursor };
        if slot.is_free() {
            Some(slot)
        } else {
            self.search()
        }
    }

    #[cold]
    fn search<'s>(&mut self) -> Option<&'s Slot> {
        if !self.unordered {
            return None;
        }
        // SAFETY: a shared queue is always open, and its ring links live slots.
        let ring = std::iter::successors(Some(unsafe { &*self.cursor }), |slot| {
            Some(unsafe { &*slot.next() })
        });
        ring.take(self.slots.as_slice().len())
            .find(|slot| slot.is_free())
    }

    /// Why there is no vacant slot.
    pub(super) fn no_room(&self) -> Error {
        if self.is_closed() {
            Error::NotReady
        } else {
            Error::QueueFull
        }
    }

    /// Moves on from a slot that was just filled.
    #[inline(always)]
    pub(super) fn advance(&mut self, filled: &Slot) {
        self.cursor = filled.next();
    }

    /// The place of the first staged request.
    #[inline(always)]
    pub(super) fn first(&mut self) -> *mut Staged<W> {
        self.staged.as_mut_ptr()
    }

    /// Moves a request's memory into the queue, and writes the [`Head`] of `entry` but for its link.
    /// `SEND` says whether the queue can have unsignalled requests.
    ///
    /// # Safety
    /// `entry` must be the first unused place from [`first`](Self::first). It must be submitted
    /// or unstaged while `data` is still valid.
    #[inline(always)]
    pub(super) unsafe fn stage<const SEND: bool>(
        &mut self,
        entry: *mut Staged<W>,
        id: u32,
        signalled: bool,
        data: Data<'_>,
    ) -> Result<(), PostError> {
        let Some(slot) = self.vacant() else {
            return Err(self.refuse_for_room(data.into_buffers()));
        };
        // SAFETY: the entry is ours to write, and the nodes are owned by `data` and then by the
        // queue. The device is done with the unsignalled buffers before their new list comes back,
        // because a send queue completes in order.
        unsafe {
            let head = entry.cast::<Head>();
            let (mut list, last) = self.point_at(entry, data)?;
            if SEND {
                (*entry).earlier = self.unsignalled;
                match last.as_mut() {
                    Some(last) => last.next = self.take_unsignalled().into_raw(),
                    None => mem::forget(mem::replace(&mut list, self.take_unsignalled())),
                }
            }
            if signalled {
                (*head).wr_id = slot.fill(id, list);
                self.advance(slot);
            } else {
                (*head).wr_id = slots::unsignalled(id);
                self.unsignalled = list.into_raw();
            }
        }
        Ok(())
    }

    /// Sets the scatter/gather list of `entry`. Returns the buffers, and the last of their nodes.
    ///
    /// # Safety
    /// As [`stage`](Self::stage).
    #[inline(always)]
    unsafe fn point_at(
        &mut self,
        entry: *mut Staged<W>,
        data: Data<'_>,
    ) -> Result<(SgList, *mut Node), PostError> {
        // SAFETY: the entry and its room are ours to write, and `data` owns its nodes.
        unsafe {
            let (sg_list, count, list, last): (*const Sge, _, _, _) = match data {
                Data::Owned(list) if list.nodes().next().is_some_and(Node::is_plain) => {
                    let node = list.head();
                    (&raw const (*node).sge, 1, list, node)
                }
                Data::Owned(list) => match self.gather((*entry).sges, list.head()) {
                    Ok((count, last)) => ((*entry).sges, count, list, last),
                    Err(error) => return Err(refuse(error, list)),
                },
                Data::Inline(bytes) => {
                    let fits = at_most(
                        "the length of the inline data",
                        bytes.len(),
                        self.limits.max_inline,
                    );
                    fits.map_err(|error| refuse(error, SgList::new()))?;
                    let addr = bytes.as_ptr().expose_provenance() as u64;
                    *(*entry).sges = Sge {
                        addr,
                        length: bytes.len() as u32,
                        lkey: 0,
                    };
                    (
                        (*entry).sges,
                        usize::from(!bytes.is_empty()),
                        SgList::new(),
                        ptr::null_mut(),
                    )
                }
                Data::Raw(raw) => {
                    let fits = at_most(PIECES, raw.0.len(), self.limits.max_sge);
                    fits.map_err(|error| refuse(error, SgList::new()))?;
                    (raw.0.as_ptr(), raw.0.len(), SgList::new(), ptr::null_mut())
                }
            };
            let head = entry.cast::<Head>();
            (*head).sg_list = sg_list;
            (*head).num_sge = count as libc::c_int;
            Ok((list, last))
        }
    }

    /// Copies the entries of a list to `room`. Returns their number, and the list's last node.
    ///
    /// # Safety
    /// `room` must hold `max_sge` entries, and the caller must own the list.
    #[inline(never)]
    unsafe fn gather(&self, room: *mut Sge, mut next: *mut Node) -> Result<(usize, *mut Node)> {
        let (mut count, mut last) = (0, ptr::null_mut());
        // SAFETY: by the caller's word.
        while let Some(node) = unsafe { next.as_ref() } {
            // A device refuses a foreign key by its address, but device memory has none.
            if node.span && node.region.pd != self.pd {
                return Err(Error::Invalid(
                    "the span belongs to another protection domain",
                ));
            }
            // Some devices read a length of zero as 2 GiB.
            if node.len() != 0 {
                if count < self.limits.max_sge {
                    // SAFETY: there is room.
                    unsafe { *room.add(count) = node.sge };
                }
                count += 1;
            }
            (last, next) = (next, node.next);
        }
        at_most(PIECES, count, self.limits.max_sge).map(|()| (count, last))
    }

    #[cold]
    fn refuse_for_room(&self, buffers: SgList) -> PostError {
        refuse(self.no_room(), buffers)
    }

    /// Gives the staged requests from `first` to `last` to the provider.
    ///
    /// # Safety
    /// They must be all that are staged, whole, and each but the last linked to the next.
    #[inline(always)]
    pub(super) unsafe fn submit(
        &mut self,
        first: *mut Staged<W>,
        last: *mut Staged<W>,
    ) -> Result<(), PostError> {
        let mut bad = ptr::null_mut();
        // SAFETY: the requests are valid, and their memory stays so until they complete.
        unsafe {
            (*last.cast::<Head>()).next = ptr::null_mut();
            match (self.post)(self.queue, first.cast(), &mut bad) {
                0 => Ok(()),
                status => Err(self.take_back(status, bad.cast(), last.add(1))),
            }
        }
    }

    /// Undoes the requests from `bad` on, after the provider refused that one.
    ///
    /// # Safety
    /// `end` must be the end of the staged requests.
    #[cold]
    unsafe fn take_back(
        &mut self,
        status: libc::c_int,
        bad: *mut Staged<W>,
        end: *mut Staged<W>,
    ) -> PostError {
        let error = self.provider_error(status);
        // Soft-RoCE names no request when its doorbell fails, and has then queued them all.
        let first = self.first();
        let bad = if (first..end).contains(&bad) {
            bad
        } else {
            end
        };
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
        let mut buffers = SgList::new();
        while end != from {
            // SAFETY: no completion can come for the request. Of its list, only its own buffers
            // leave the queue; the earlier ones may be in use, and go back to waiting.
            unsafe {
                end = end.sub(1);
                let wr_id = (*end.cast::<Head>()).wr_id;
                let mut list = match slots::slot_of(wr_id) {
                    Some(slot) => {
                        self.cursor = slot;
                        slots::finish(wr_id).1
                    }
                    None => self.take_unsignalled(),
                };
                self.unsignalled = list.split_off((*end).earlier).into_raw();
                buffers.push_front(list);
            }
        }
        buffers
    }

    /// The end of the staging area.
    #[inline(always)]
    pub(super) fn end(&mut self) -> *mut Staged<W> {
        self.first().wrapping_add(self.staged.len())
    }
}

const PIECES: &str = "the number of buffers in the request";

#[cold]
pub(super) fn refuse(error: Error, buffers: SgList) -> PostError {
    PostError {
        error,
        posted: 0,
        buffers,
    }
}
