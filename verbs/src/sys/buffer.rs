//! Registered memory that has one owner at a time: the program or the device.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut, Range};
use std::ptr::NonNull;
use std::sync::Arc;
use std::{fmt, slice};

use super::check;
use super::node::{MAX_LEN, Node, Role};
use super::region::Region;
use crate::error::{at_most, check_range};
use crate::{Access, Error, MemoryBuilder, Paging, ProtectionDomain, Result, Sge, ffi};

/// Buffers start on cache lines.
const ALIGN: usize = 64;

/// Registered bytes that no peer can write. It derefs to a slice.
///
/// Posting moves the buffer into the queue, and its [`Completion`](crate::Completion) hands it
/// back, so the program and the device never have it at once. It is one pointer in size, and
/// may go to any thread. The slice, and every request, is its present [`range`](Self::range).
///
/// A posted buffer can be neither written,
/// ```compile_fail,E0382
/// # use ib_verbs::*;
/// fn send(qp: &mut QueuePair<Reliable>, mut buffer: Buffer) {
///     let _ = qp.post_send(SendRequest::send(1, buffer));
///     buffer[0] = 1;
/// }
/// ```
/// nor read,
/// ```compile_fail,E0382
/// # use ib_verbs::*;
/// fn receive(qp: &mut QueuePair<Reliable>, buffer: Buffer) -> u8 {
///     let _ = qp.post_recv(1, buffer);
///     buffer[0]
/// }
/// ```
/// nor seen through an earlier borrow,
/// ```compile_fail,E0505
/// # use ib_verbs::*;
/// fn receive(qp: &mut QueuePair<Reliable>, buffer: Buffer) -> u8 {
///     let bytes = &buffer[..];
///     let _ = qp.post_recv(1, buffer);
///     bytes[0]
/// }
/// ```
/// and it cannot be lent instead, because `mem::forget` would end a loan early:
/// ```compile_fail,E0277
/// # use ib_verbs::*;
/// fn receive(qp: &mut QueuePair<Reliable>, mut buffer: Buffer) {
///     let _ = qp.post_recv(1, &mut buffer);
/// }
/// ```
#[doc(alias = "ibv_mr", alias = "ibv_dereg_mr")]
pub struct Buffer(
    /// The buffer's node, which it owns. The node is not in a list, and is not a span.
    NonNull<Node>,
);

// SAFETY: a buffer owns its node and its bytes, like a `Box`.
unsafe impl Send for Buffer {}
// SAFETY: a shared reference to a buffer only reads its node and its bytes.
unsafe impl Sync for Buffer {}

impl ProtectionDomain {
    /// Allocates and registers one buffer of `len` bytes, filled with zeros.
    pub fn buffer(&self, len: usize) -> Result<Buffer> {
        Ok(self.buffers(1, len)?.swap_remove(0))
    }

    /// Allocates `count` buffers of `len` bytes, filled with zeros. They are registered as one
    /// region, which is freed when the last buffer is dropped.
    ///
    /// # Errors
    /// Neither number may be zero, and `len` must be less than 2 GiB. If `RLIMIT_MEMLOCK` is too
    /// low, the error is an [`Error::Limit`] whose number is `ENOMEM`.
    #[doc(alias = "ibv_reg_mr")]
    pub fn buffers(&self, count: usize, len: usize) -> Result<Vec<Buffer>> {
        self.buffers_with(count, len, Paging::Pinned)
    }

    /// The same, with a choice of paging. [`memory`](Self::memory) has more choices.
    pub fn buffers_with(&self, count: usize, len: usize, paging: Paging) -> Result<Vec<Buffer>> {
        self.memory().paging(paging).buffers(count, len)
    }
}

impl MemoryBuilder<'_> {
    /// As [`ProtectionDomain::buffers`].
    pub fn buffers(&self, count: usize, len: usize) -> Result<Vec<Buffer>> {
        at_most("the length of a buffer", len, MAX_LEN)?;
        let stride = len.next_multiple_of(ALIGN);
        let total = stride
            .checked_mul(count)
            .ok_or(Error::Invalid("the buffers exceed the address space"))?;
        let region = Arc::new(Region::host(self, total, Access::empty())?);
        let role = if count > 1 { Role::Pooled } else { Role::Buffer };
        Ok((0..count).map(|index| Buffer(Node::new(&region, index * stride, len, role))).collect())
    }
}

impl Buffer {
    /// The length that the buffer was made with.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.node().capacity as usize
    }

    /// The part of the capacity that is in use. It starts as all of it.
    #[inline]
    pub fn range(&self) -> Range<usize> {
        let start = (self.node().sge.addr - self.node().origin) as usize;
        start..start + self.len()
    }

    /// Sets which part of the capacity is in use. No byte changes, and nothing is allocated.
    #[inline]
    pub fn set_range(&mut self, range: Range<usize>) -> Result<()> {
        check_range(&range, self.capacity())?;
        // SAFETY: the buffer owns its node.
        let node = unsafe { self.0.as_mut() };
        node.sge.addr = node.origin + range.start as u64;
        node.set_len((range.end - range.start) as u32);
        Ok(())
    }

    /// Sets the length, up to the end of the capacity. The start stays, and no byte changes.
    #[inline]
    pub fn set_len(&mut self, len: usize) -> Result<()> {
        at_most("the length of the buffer", len, self.capacity() - self.range().start)?;
        // SAFETY: the buffer owns its node.
        unsafe { self.0.as_mut() }.set_len(len as u32);
        Ok(())
    }

    /// Makes the buffer a copy of `bytes`, which must fit as for [`set_len`](Self::set_len).
    #[inline]
    pub fn set(&mut self, bytes: &[u8]) -> Result<()> {
        self.set_len(bytes.len())?;
        self.copy_from_slice(bytes);
        Ok(())
    }

    /// Faults the pages of a buffer that is paged on demand into the device, and waits for that.
    #[doc(alias = "ibv_advise_mr")]
    pub fn prefetch(&self) -> Result<()> {
        const PREFETCH_WRITE: u32 = 1;
        const FLUSH: u32 = 1;
        self.node().region.registrations.iter().try_for_each(|registration| {
            let (pd, mut sge) =
                (&registration.pd, Sge { lkey: registration.lkey, ..self.node().sge });
            // SAFETY: the domain is alive, `Sge` is laid out as `ibv_sge`, and advice changes no byte.
            check("ibv_advise_mr", unsafe {
                ffi::ibv_advise_mr(pd.as_raw(), PREFETCH_WRITE, FLUSH, (&raw mut sge).cast(), 1)
            })
        })
    }

    /// The C object of its whole registration; see [`ffi`].
    pub fn as_raw(&self) -> *mut ffi::ibv_mr {
        self.node().region.first().raw.ptr()
    }

    #[inline]
    fn node(&self) -> &Node {
        // SAFETY: the buffer owns its node.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub(super) fn into_node(self) -> NonNull<Node> {
        ManuallyDrop::new(self).0
    }

    /// # Safety
    /// The caller gives up `node`, which must be in no list and not a span.
    #[inline]
    pub(super) unsafe fn from_node(node: NonNull<Node>) -> Self {
        Self(node)
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are mapped and initialised, and only this buffer reaches them.
        unsafe { slice::from_raw_parts(self.node().start(), self.node().len()) }
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the bytes are mapped and initialised, and only this buffer, which is borrowed
        // mutably, reaches them.
        unsafe { slice::from_raw_parts_mut(self.node().start(), self.node().len()) }
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the buffer owns its node.
        unsafe { Node::free_chain(self.0.as_ptr()) }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer")
            .field("len", &self.len())
            .field("capacity", &self.capacity())
            .finish()
    }
}
