//! One piece of registered memory, as buffers and lists hold it.

use std::ptr::{self, NonNull};
use std::sync::Arc;

use super::cq::WeakCq;
use super::region::{Region, Registration};
use crate::{ProtectionDomain, Result, Sge};

/// The longest piece of a request. Devices read the top bit of a length as a flag.
pub(super) const MAX_LEN: usize = i32::MAX as usize;

// A protection domain is aligned to 8 bytes, which leaves three bits of its address free.
/// The value of `Node::unusual` for a piece of length zero.
pub(super) const EMPTY: usize = 1;
/// A flag in `Node::unusual`, set if no request may write into the piece.
pub(super) const READ_ONLY: usize = 4;

/// What a node is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A buffer that was made by itself.
    Buffer,
    /// A buffer that was made together with others, and so is likely to be part of a pool.
    Pooled,
    /// A piece of memory that others may use at the same time. Its bytes are never borrowed.
    Span,
}

/// A piece of a region: the bytes of a [`Buffer`](crate::Buffer), or a span.
#[repr(C)]
pub(super) struct Node {
    /// A request for this node alone points the provider straight at this.
    pub(super) sge: Sge,
    pub(super) next: *mut Node,
    /// [`EMPTY`] if the piece has no bytes, and otherwise a copy of `domain`. It is zero in the
    /// common case, so a post can rule out every special case with one test.
    pub(super) unusual: usize,
    /// Zero for a buffer that is registered in one domain. For any other piece, the address of the
    /// domain whose key is in `sge`, perhaps with [`READ_ONLY`].
    pub(super) domain: usize,
    /// For a buffer, the address of the first of its `capacity` bytes. `sge` is a range of those.
    pub(super) origin: u64,
    pub(super) capacity: u32,
    pub(super) role: Role,
    pub(super) region: Arc<Region>,
    /// For the first piece that a completion inherited from unsignalled requests, this is that
    /// completion's queue. Unclaimed buffers are returned there.
    pub(super) return_to: WeakCq,
}

impl Node {
    /// `len` must be at most [`MAX_LEN`], and the range must lie in the region.
    pub(super) fn new(
        region: &Arc<Region>,
        offset: usize,
        len: usize,
        role: Role,
    ) -> NonNull<Self> {
        let (origin, capacity) = (region.base + offset as u64, len as u32);
        let mut node = Self {
            sge: Sge { addr: origin, length: capacity, lkey: 0 },
            next: ptr::null_mut(),
            unusual: 0,
            domain: 0,
            origin,
            capacity,
            role,
            region: region.clone(),
            return_to: WeakCq::default(),
        };
        node.take_key(key(region, region.first(), role));
        Box::leak(Box::new(node)).into()
    }

    /// Switches the node to its local key in `pd`, if its memory is registered there.
    pub(super) fn switch_to(&mut self, pd: &ProtectionDomain) -> Result<()> {
        self.take_key(key(&self.region, self.region.on(pd)?, self.role));
        Ok(())
    }

    fn take_key(&mut self, (lkey, domain): (u32, usize)) {
        (self.sge.lkey, self.domain) = (lkey, domain);
        self.set_len(self.sge.length);
    }

    #[inline]
    pub(super) fn set_len(&mut self, len: u32) {
        self.sge.length = len;
        self.unusual = if len == 0 { EMPTY } else { self.domain };
    }

    #[inline]
    pub(super) fn is_span(&self) -> bool {
        self.role == Role::Span
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.sge.length as usize
    }

    #[inline]
    pub(super) fn start(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.sge.addr as usize)
    }

    /// # Safety
    /// The caller gives up `node`, which may be null, and all nodes after it.
    #[inline(never)]
    pub(super) unsafe fn free_chain(mut node: *mut Node) {
        while !node.is_null() {
            // SAFETY: the node came from `Node::new`, and the caller owns it.
            node = unsafe { Box::from_raw(node) }.next;
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if !self.is_span() {
            self.region.end_loan((self.origin - self.region.base) as usize);
        }
    }
}

/// The local key of a piece in this registration, and its `Node::domain`.
fn key(region: &Region, registration: &Registration, role: Role) -> (u32, usize) {
    if role != Role::Span && region.registrations.len() == 1 {
        return (registration.lkey, 0);
    }
    (
        registration.lkey,
        registration.pd.as_raw().addr() | if region.writable { 0 } else { READ_ONLY },
    )
}
