//! The scatter/gather list of a staged request.

use std::ptr;

use super::{Queue, Staged, WorkQueue, refuse, unlikely};
use crate::completion::Note;
use crate::error::at_most;
use crate::request::Data;
use crate::sys::node::{EMPTY, Node, READ_ONLY};
use crate::sys::region;
use crate::sys::wr::Head;
use crate::{Error, PostError, Result, SgList, Sge};

/// What a request without memory points at. irdma and erdma use the first entry of a read or an
/// atomic without looking at the count, so it must not be that of an earlier request.
static NO_MEMORY: Sge = Sge { addr: 0, length: 0, lkey: 0 };

/// Returned in place of a count if a piece is not registered in the queue's domain.
const FOREIGN: usize = usize::MAX;
/// Returned in place of a count if the request would write to read-only memory.
const UNWRITABLE: usize = usize::MAX - 1;
const PIECES: &str = "the number of buffers in the request";

impl<Q: Queue, W> WorkQueue<Q, W> {
    /// The fast path for setting the scatter/gather list of `entry`, given the list's first three
    /// nodes. It applies if `veto` is zero and the list is one buffer, two buffers or one span,
    /// none of them empty. Returns the list's note if it applied.
    ///
    /// # Safety
    /// As [`stage`](Self::stage), and the caller must own the nodes.
    #[inline(always)]
    pub(super) unsafe fn point_at_short(
        &self,
        entry: *mut Staged<W>,
        id: u32,
        [first, second, third]: [*mut Node; 3],
        fills: bool,
        veto: usize,
    ) -> Option<Note> {
        let head = entry.cast::<Head>();
        // SAFETY: the caller guarantees that `entry` is unused and that it owns the nodes. The
        // entry has room for two pieces unless `one_piece_only` is set.
        unsafe {
            if first.is_null() {
                return None;
            }
            let unusual = (*first).unusual | veto;
            if second.is_null() {
                ((*head).sg_list, (*head).num_sge) = (&raw const (*first).sge, 1);
                if unusual == 0 {
                    return Some(Note::one_buffer(id));
                }
                unlikely();
                return self.has_our_key(unusual, fills).then_some(Note::new(id));
            }
            if unusual | (*second).unusual | third.addr() | self.one_piece_only != 0 {
                return None;
            }
            let room = (*entry).sges;
            *room = (*first).sge;
            *room.add(1) = (*second).sge;
            ((*head).sg_list, (*head).num_sge) = (room, 2);
        }
        Some(Note::new(id))
    }

    /// Sets the scatter/gather list of `entry` to `node` alone, if that is not null or empty and
    /// needs no other key.
    ///
    /// # Safety
    /// As [`point_at_short`](Self::point_at_short).
    #[inline(always)]
    pub(super) unsafe fn point_at_one(
        &mut self,
        entry: *mut Staged<W>,
        node: *mut Node,
        fills: bool,
    ) -> bool {
        let head = entry.cast::<Head>();
        // SAFETY: the caller guarantees that `entry` is unused, and that it owns `node` if that is
        // not null.
        unsafe {
            if node.is_null() {
                return false;
            }
            ((*head).sg_list, (*head).num_sge) = (&raw const (*node).sge, 1);
            (*node).unusual == 0 || {
                unlikely();
                self.run_has_spans |= (*node).is_span();
                self.has_our_key((*node).unusual, fills)
            }
        }
    }

    /// Whether a piece with this `Node::unusual` has the key of this queue's domain, and may be
    /// used by the request.
    #[inline(always)]
    fn has_our_key(&self, unusual: usize, fills: bool) -> bool {
        unusual == self.domain || !fills && unusual == self.domain | READ_ONLY
    }

    /// Sets the scatter/gather list of `entry`. Returns the buffers, and the last of their nodes.
    ///
    /// # Safety
    /// As [`stage`](Self::stage).
    #[inline(always)]
    pub(super) unsafe fn point_at(
        &mut self,
        entry: *mut Staged<W>,
        data: Data<'_>,
        fills: bool,
    ) -> Result<(SgList, *mut Node), PostError> {
        // SAFETY: the entry and its room are ours to write, and `data` owns its nodes.
        unsafe {
            let (sg_list, count, list, last): (*const Sge, _, _, _) = match data {
                Data::Owned(list) => match self.gather((*entry).sges, list.head(), fills) {
                    (0, last) => (&NO_MEMORY, 0, list, last),
                    (count, last) if count <= self.limits.max_sge => {
                        ((*entry).sges, count, list, last)
                    }
                    (count, _) => return Err(self.refuse_list(count, list)),
                },
                Data::Inline(bytes) => {
                    let fits = at_most(
                        "the length of the inline data",
                        bytes.len(),
                        self.limits.max_inline,
                    );
                    fits.map_err(|error| refuse(error, SgList::new()))?;
                    let addr = bytes.as_ptr().expose_provenance() as u64;
                    *(*entry).sges = Sge { addr, length: bytes.len() as u32, lkey: 0 };
                    ((*entry).sges, usize::from(!bytes.is_empty()), SgList::new(), ptr::null_mut())
                }
                Data::Raw(raw) if raw.0.is_empty() => {
                    (&NO_MEMORY, 0, SgList::new(), ptr::null_mut())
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

    /// Copies the entries of a list to `room`. Returns their number, [`FOREIGN`] or
    /// [`UNWRITABLE`], and the list's last node.
    ///
    /// # Safety
    /// `room` must hold `max_sge` entries, and the caller must own the list.
    #[inline]
    unsafe fn gather(
        &mut self,
        room: *mut Sge,
        mut next: *mut Node,
        fills: bool,
    ) -> (usize, *mut Node) {
        let (mut count, mut last, max_sge) = (0, ptr::null_mut(), self.limits.max_sge);
        // SAFETY: the caller owns the list, so each pointer is null or a node that only we use.
        while let Some(node) = unsafe { next.as_mut() } {
            (last, next) = (next, node.next);
            if node.unusual != 0 {
                self.run_has_spans |= node.is_span();
                // A device rejects another domain's key because the address does not match. Device
                // memory has no address, so that check cannot be relied on.
                let domain = node.domain & !READ_ONLY;
                if domain != 0 && domain != self.domain && node.switch_to(&self.pd).is_err() {
                    return (FOREIGN, last);
                }
                if fills && node.domain & READ_ONLY != 0 {
                    return (UNWRITABLE, last);
                }
                // Some devices read a length of zero as 2 GiB.
                if node.unusual == EMPTY {
                    continue;
                }
            }
            if count < max_sge {
                // SAFETY: there is room.
                unsafe { *room.add(count) = node.sge };
            }
            count += 1;
        }
        (count, last)
    }

    #[cold]
    fn refuse_list(&self, count: usize, buffers: SgList) -> PostError {
        let error = match count {
            FOREIGN => region::FOREIGN,
            UNWRITABLE => Error::Invalid("the request would write to read-only memory"),
            value => Error::Limit { what: PIECES, value, limit: self.limits.max_sge, errno: None },
        };
        refuse(error, buffers)
    }
}
