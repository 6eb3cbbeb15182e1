//! Scatter/gather lists, linked through their buffers so that they allocate nothing.

use std::mem::{self, ManuallyDrop};
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::{fmt, iter, slice};

use super::node::{MAX_LEN, Node, Role};
use super::region::Region;
use crate::completion::Note;
use crate::error::{at_most, check_range};
use crate::{Buffer, Completion, Error, Result, Sge};

/// An ordered list of buffers: the memory of one request, or what a completion hands back.
///
/// It owns them, allocates nothing, and may go to any thread. It may also hold spans of
/// [`SharedMemory`](crate::SharedMemory), of read-only memory or of a GPU's; these can be posted
/// again, but never come out as buffers.
#[doc(alias = "sg_list", alias = "ibv_wr_set_sge_list")]
pub struct SgList(*mut Node);

// SAFETY: a list owns its nodes, like a `Vec<Buffer>`.
unsafe impl Send for SgList {}
// SAFETY: a shared reference to a list only reads its nodes and their bytes.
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
                if !node.as_ref().is_span() {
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
        self.nodes().filter(|node| !node.is_span()).map(|node| {
            // SAFETY: the bytes are mapped and initialised, and only this list reaches them.
            unsafe { slice::from_raw_parts(node.start(), node.len()) }
        })
    }

    /// Points a span at another `range` of its memory, counted from the start of that memory.
    /// Nothing is allocated.
    ///
    /// # Errors
    /// The list must be one span, and the range must be one that `span` would take. After an error
    /// the list is unchanged.
    #[inline]
    pub fn aim(&mut self, range: Range<usize>) -> Result<()> {
        #[cold]
        fn refusal(span: Option<&mut Node>, range: Range<usize>) -> Result<()> {
            let span = span.ok_or(Error::Invalid("only a list of one span can be aimed"))?;
            check_span(&range, span.region.len)
        }
        // SAFETY: the list owns its nodes, and is borrowed.
        match unsafe { self.0.as_mut() }.filter(|node| node.is_span() && node.next.is_null()) {
            Some(span) if is_span(&range, span.region.len) => {
                span.sge.addr = span.region.base + range.start as u64;
                span.set_len((range.end - range.start) as u32);
                Ok(())
            }
            other => refusal(other, range),
        }
    }

    /// A list of one span. The region's bytes must never be borrowed for writing, nor for reading
    /// if the region is writable.
    pub(super) fn span(region: &Arc<Region>, range: Range<usize>) -> Result<Self> {
        check_span(&range, region.len)?;
        Ok(Self(Node::new(region, range.start, range.len(), Role::Span).as_ptr()))
    }

    /// # Safety
    /// The list must be exactly one buffer.
    #[inline]
    unsafe fn into_only_buffer(self) -> Buffer {
        // SAFETY: the caller guarantees that the list is exactly one buffer, so its node is not
        // null, not a span and not linked to another. The list gives the node up.
        unsafe { Buffer::from_node(NonNull::new_unchecked(self.into_raw())) }
    }

    /// Disposes of the pieces that a completion inherited from unsignalled requests, when the
    /// caller did not take them. Pool buffers go back to the completion queue, which returns them
    /// in an error. Other pieces can be created again, so they are dropped.
    fn abandon(self) {
        let Some(return_to) = self.nodes().next().and_then(|first| first.return_to.upgrade())
        else {
            return;
        };
        let pieces = self.into_iter().map(Self::from);
        let pooled: Self =
            pieces.filter(|piece| piece.nodes().all(|node| node.role == Role::Pooled)).collect();
        if !pooled.is_empty() {
            return_to.retirement().add_unclaimed(pooled);
        }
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

    /// The first three nodes, padded with nulls if the list is shorter.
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

/// Whether [`check_span`] would pass, in fewer instructions.
#[inline]
fn is_span(range: &Range<usize>, len: usize) -> bool {
    range.end <= len && range.end.checked_sub(range.start).is_some_and(|len| len <= MAX_LEN)
}

fn check_span(range: &Range<usize>, len: usize) -> Result<()> {
    check_range(range, len)?;
    at_most("the length of a span", range.len(), MAX_LEN)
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
        // SAFETY: a buffer's node is never in a list, so its `next` is null. Telling the compiler
        // saves a test when the buffer is posted.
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

impl Completion {
    /// The request's own first buffer. Any others that it has are freed.
    ///
    /// After unsignalled requests, use [`into_parts`](Self::into_parts) or
    /// [`into_buffers`](Self::into_buffers), which also give you theirs. If you call this instead,
    /// those that came from `buffers` or `split` are not freed, since that would drain your pool
    /// unnoticed: a later poll of the queue hands them back in [`Error::Unclaimed`].
    #[inline]
    pub fn into_buffer(self) -> Option<Buffer> {
        #[cold]
        fn first_of_own(note: Note, mut own: SgList) -> Option<Buffer> {
            note.split_off_earlier(&mut own).unwrap_or_default().abandon();
            own.pop_front()
        }
        if !self.note.is_one_buffer() {
            return first_of_own(self.note, self.buffers);
        }
        // SAFETY: the note says that the list is exactly one buffer, and nothing changes the list
        // of a completion.
        Some(unsafe { self.buffers.into_only_buffer() })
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
    /// Wraps `entries` for one request. The slice itself is needed only during the post.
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
