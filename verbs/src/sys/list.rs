//! Scatter/gather lists, linked through their buffers so that they allocate nothing.

use std::mem::{self, ManuallyDrop};
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::{fmt, iter, slice};

use super::region::Region;
use crate::{Buffer, Sge};

/// The longest piece of a request. Devices read the top bit of a length as a flag.
pub(super) const MAX_LEN: usize = i32::MAX as usize;

/// The `Node::unusual` of a piece without bytes. No protection domain has this address.
pub(super) const EMPTY: usize = 1;

/// A piece of a region: the bytes of a [`Buffer`], or a span of shared memory.
#[repr(C)]
pub(super) struct Node {
    /// A request for this node alone points the provider straight at this.
    pub(super) sge: Sge,
    pub(super) next: *mut Node,
    /// Zero for a buffer with bytes in it, the common case. Otherwise [`EMPTY`], or for a span the
    /// address of its protection domain. It is one word, to be tested together with `next`.
    pub(super) unusual: usize,
    /// The address of the first of its `capacity` bytes. `sge` is a range of those.
    pub(super) origin: u64,
    pub(super) capacity: u32,
    /// Whether a peer may reach the bytes, which are then never borrowed.
    pub(super) span: bool,
    pub(super) region: Arc<Region>,
}

impl Node {
    /// `len` must be at most [`MAX_LEN`], and the range must lie in the region.
    pub(super) fn new(
        region: &Arc<Region>,
        offset: usize,
        len: usize,
        span: bool,
    ) -> NonNull<Self> {
        let (origin, capacity) = (region.base + offset as u64, len as u32);
        let sge = Sge { addr: origin, length: 0, lkey: region.lkey };
        let (next, region) = (ptr::null_mut(), region.clone());
        let mut node = Self { sge, next, unusual: 0, origin, capacity, span, region };
        node.set_len(capacity);
        if span && len != 0 {
            node.unusual = node.region.pd.as_raw().addr();
        }
        Box::leak(Box::new(node)).into()
    }

    /// For a buffer. A span keeps its length.
    #[inline]
    pub(super) fn set_len(&mut self, len: u32) {
        self.sge.length = len;
        self.unusual = if len == 0 { EMPTY } else { 0 };
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.sge.length as usize
    }

    #[inline]
    pub(super) fn start(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.sge.addr as usize)
    }

    /// Whether this is the common case: a buffer with bytes in it, and nothing after it.
    #[inline]
    pub(super) fn is_plain(&self) -> bool {
        self.next.addr() | self.unusual == 0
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
        if !self.span {
            self.region.end_loan((self.origin - self.region.base) as usize);
        }
    }
}

/// An ordered list of buffers: the memory of one request, or what a completion hands back.
///
/// It owns them, allocates nothing, and may go to any thread. It may also hold spans of
/// [`SharedMemory`](crate::SharedMemory) or of a [`DmaBuf`](crate::DmaBuf); these can be posted
/// again, but never come out as buffers.
#[doc(alias = "sg_list")]
pub struct SgList(*mut Node);

// SAFETY: a list owns its nodes, like a `Vec<Buffer>`.
unsafe impl Send for SgList {}
// SAFETY: as above.
unsafe impl Sync for SgList {}

impl SgList {
    /// An empty list. Posted, it is a message of no bytes.
    #[inline]
    pub const fn new() -> Self {
        Self(ptr::null_mut())
    }

    /// Whether there is neither a buffer nor a span.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_null()
    }

    /// Puts a buffer, or a whole list, in front. The cost grows with what is added.
    #[inline]
    pub fn push_front(&mut self, front: impl Into<SgList>) {
        let mut front = front.into();
        *front.end() = mem::take(self).into_raw();
        *self = front;
    }

    /// Takes the first buffer out, and drops any spans before it.
    #[inline]
    pub fn pop_front(&mut self) -> Option<Buffer> {
        loop {
            let mut node = NonNull::new(self.0)?;
            // SAFETY: the list owns the node, and gives it up once it is unlinked.
            unsafe {
                self.0 = mem::replace(&mut node.as_mut().next, ptr::null_mut());
                if !node.as_ref().span {
                    return Some(Buffer::from_node(node));
                }
                Node::free_chain(node.as_ptr());
            }
        }
    }

    /// Takes the first piece out, whether a buffer or a span, as a list of its own.
    #[inline]
    pub fn pop_piece(&mut self) -> Option<SgList> {
        let rest = self.split_at(1);
        Some(mem::replace(self, rest)).filter(|first| !first.is_empty())
    }

    /// The bytes of each buffer in order, leaving out spans.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.nodes().filter(|node| !node.span).map(|node| {
            // SAFETY: the bytes are mapped and initialised, and only this list reaches them.
            unsafe { slice::from_raw_parts(node.start(), node.len()) }
        })
    }

    #[inline]
    pub(crate) fn into_first(self) -> Option<Buffer> {
        #[cold]
        fn first_of_many(mut list: SgList) -> Option<Buffer> {
            list.pop_front()
        }
        if !self.nodes().next()?.is_plain() {
            return first_of_many(self);
        }
        // SAFETY: the list's only node is a buffer, and the list gives it up.
        Some(unsafe { Buffer::from_node(NonNull::new_unchecked(self.into_raw())) })
    }

    #[inline]
    pub(super) fn nodes(&self) -> impl Iterator<Item = &Node> {
        // SAFETY: the list owns its nodes, and is borrowed.
        iter::successors(unsafe { self.0.as_ref() }, |node| unsafe { node.next.as_ref() })
    }

    /// The link that points at `node`, which is one of the list's or null.
    #[inline]
    fn link_to(&mut self, node: *mut Node) -> &mut *mut Node {
        let mut link = &mut self.0;
        while *link != node && !link.is_null() {
            // SAFETY: the list owns its nodes, and is borrowed.
            link = unsafe { &mut (**link).next };
        }
        link
    }

    /// The null link at the end.
    #[inline]
    fn end(&mut self) -> &mut *mut Node {
        self.link_to(ptr::null_mut())
    }

    /// Splits off all but the first `count` pieces.
    #[inline]
    pub(crate) fn split_at(&mut self, count: usize) -> Self {
        let rest = self.nodes().nth(count).map_or(ptr::null(), ptr::from_ref);
        self.split_off(rest.cast_mut())
    }

    /// Splits off `node` and all that follows it.
    #[inline]
    pub(super) fn split_off(&mut self, node: *mut Node) -> Self {
        Self(mem::replace(self.link_to(node), ptr::null_mut()))
    }

    /// The first three nodes, with nulls for those that there are not.
    #[inline(always)]
    pub(super) fn first_three(&self) -> [*mut Node; 3] {
        let mut links = self.nodes().map(|node| node.next);
        let mut next = || links.next().unwrap_or(ptr::null_mut());
        [self.0, next(), next()]
    }

    #[inline]
    pub(super) fn head(&self) -> *mut Node {
        self.0
    }

    #[inline]
    pub(super) fn into_raw(self) -> *mut Node {
        ManuallyDrop::new(self).0
    }

    /// # Safety
    /// The caller gives up `head`, which may be null, and all nodes after it. The device must be
    /// done with their buffers before the list is read or dropped.
    #[inline]
    pub(super) unsafe fn from_raw(head: *mut Node) -> Self {
        Self(head)
    }
}

impl Default for SgList {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for SgList {
    #[inline]
    fn drop(&mut self) {
        if !self.is_empty() {
            // SAFETY: the list owns its nodes.
            unsafe { Node::free_chain(self.0) }
        }
    }
}

impl From<Buffer> for SgList {
    #[inline]
    fn from(buffer: Buffer) -> Self {
        let node = buffer.into_node();
        // SAFETY: a buffer is in no list. Saying so saves a test when it is posted.
        unsafe { std::hint::assert_unchecked(node.as_ref().next.is_null()) };
        Self(node.as_ptr())
    }
}

impl<const N: usize> From<[Buffer; N]> for SgList {
    #[inline]
    fn from(buffers: [Buffer; N]) -> Self {
        let nodes = buffers.map(|buffer| Self::from(buffer).into_raw());
        for pair in nodes.windows(2) {
            // SAFETY: the nodes are ours, and in no list.
            unsafe { (*pair[0]).next = pair[1] };
        }
        if let Some(&last) = nodes.last() {
            // SAFETY: no two buffers are one node. Saying so saves a test when they are posted.
            unsafe { std::hint::assert_unchecked((*last).next.is_null()) };
        }
        Self(nodes.first().copied().unwrap_or(ptr::null_mut()))
    }
}

/// Joins buffers, or lists, in order.
impl<L: Into<SgList>> FromIterator<L> for SgList {
    #[inline]
    fn from_iter<I: IntoIterator<Item = L>>(parts: I) -> Self {
        let mut list = Self::new();
        let mut end = &mut list.0;
        for part in parts {
            *end = part.into().into_raw();
            while !end.is_null() {
                // SAFETY: the list owns its nodes.
                end = unsafe { &mut (**end).next };
            }
        }
        list
    }
}

/// Takes the buffers out in order.
impl IntoIterator for SgList {
    type Item = Buffer;
    type IntoIter = Buffers;

    #[inline]
    fn into_iter(self) -> Buffers {
        Buffers(self)
    }
}

/// The buffers of an [`SgList`], in order.
#[derive(Debug)]
pub struct Buffers(SgList);

impl Iterator for Buffers {
    type Item = Buffer;

    #[inline]
    fn next(&mut self) -> Option<Buffer> {
        self.0.pop_front()
    }
}

/// Shows the length of each piece.
impl fmt::Debug for SgList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.nodes().map(Node::len)).finish()
    }
}

/// A scatter/gather list over memory that the caller manages: the raw form of posting.
#[derive(Debug)]
pub struct RawList<'a>(pub(super) &'a [Sge]);

impl<'a> RawList<'a> {
    /// Vouches for `entries`, for one request. The slice itself is needed only during the post.
    ///
    /// # Safety
    /// The memory must stay allocated and registered until the request is over: until its
    /// completion, or a later one of the same send queue, is polled. Until then the program must
    /// not write to it, nor read it if the request fills it. No entry may have length zero, which
    /// some devices read as 2 GiB.
    #[inline]
    pub unsafe fn new(entries: &'a [Sge]) -> Self {
        Self(entries)
    }
}
