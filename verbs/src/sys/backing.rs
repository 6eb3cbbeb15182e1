//! The memory under a registration.

use std::any::TypeId;
use std::mem::ManuallyDrop;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::{self, NonNull};

use libc::{c_int, c_void};

use super::{Handle, check, ffi, last_error};
use crate::{Context, Error, PageSize, Result};

#[derive(Debug)]
pub(super) enum Backing {
    /// Pages that the crate mapped. For a dma-buf, they only reserve addresses, and cannot be
    /// accessed.
    Pages(#[allow(dead_code, reason = "it is held for its drop")] Pages),
    Owner(Owner),
    Device(DeviceMemory),
}

/// Pages that share none of their bytes with other allocations.
#[derive(Debug)]
pub(super) struct Pages {
    start: Handle<c_void>,
    len: usize,
}

impl Pages {
    /// Maps at least `len` bytes, filled with zeros.
    pub(super) fn zeroed(len: usize, size: PageSize) -> Result<Self> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let shift = match size {
            PageSize::Normal => return Self::map("mmap", len, protection, 0),
            PageSize::Huge2M => 21,
            PageSize::Huge1G => 30,
        };
        // `munmap` refuses a part of a huge page.
        let len = len.checked_next_multiple_of(1 << shift).ok_or(TOO_LARGE)?;
        let flags = libc::MAP_HUGETLB | shift << libc::MAP_HUGE_SHIFT;
        Self::map("mmap of huge pages", len, protection, flags)
    }

    /// Reserves `len` bytes of address space, with no memory behind them.
    pub(super) fn reserved(len: usize) -> Result<Self> {
        Self::map("mmap", len, libc::PROT_NONE, libc::MAP_NORESERVE)
    }

    fn map(verb: &'static str, len: usize, protection: c_int, flags: c_int) -> Result<Self> {
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping replaces nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), len, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(last_error(verb));
        }
        Ok(Self { start: Handle::new(verb, start)?, len })
    }

    /// Leaves the whole mapping out of any child process. libibverbs does the same for the part
    /// that is registered, but the kernel would not let it split a huge page.
    pub(super) fn keep_from_children(&self) -> Result<()> {
        // SAFETY: the pages are ours, and the advice changes nothing in this process.
        check("madvise", unsafe { libc::madvise(self.start.ptr(), self.len, libc::MADV_DONTFORK) })
    }

    pub(super) fn start(&self) -> *mut u8 {
        self.start.ptr().cast()
    }
}

pub(super) const TOO_LARGE: Error = Error::Invalid("the memory exceeds the address space");

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the pages are ours, and neither registered nor borrowed any more.
        unsafe { libc::munmap(self.start.ptr(), self.len) };
    }
}

pub(crate) fn page_size() -> usize {
    // SAFETY: the call only reads a constant.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// A value from the caller, whose bytes stay borrowed for as long as this lives.
///
/// It stays at one address and is not touched, not even through a shared reference, until it is
/// dropped or given back. So it does not matter where it keeps its bytes, or what a second call of
/// `as_mut` would answer.
#[derive(Debug)]
pub(super) struct Owner {
    value: NonNull<dyn Send>,
    kind: TypeId,
}

// SAFETY: the value is `Send`, and is owned as by a `Box`.
unsafe impl Send for Owner {}
// SAFETY: nothing reaches the value through `&self`.
unsafe impl Sync for Owner {}
impl UnwindSafe for Owner {}
impl RefUnwindSafe for Owner {}

impl Owner {
    /// Also returns the bytes that `borrow` finds. They stay borrowed while the owner lives.
    pub(super) fn new<M: Send + 'static>(
        value: M,
        borrow: impl FnOnce(&mut M) -> *mut [u8],
    ) -> (Self, *mut [u8]) {
        let value = NonNull::from(Box::leak(Box::new(value)));
        let owner = Self { value, kind: TypeId::of::<M>() };
        // SAFETY: the value is alive, and this is its only borrow.
        (owner, borrow(unsafe { &mut *value.as_ptr() }))
    }

    pub(super) fn is<M: 'static>(&self) -> bool {
        self.kind == TypeId::of::<M>()
    }

    /// Gives the value back. Its bytes must not be used any more.
    ///
    /// # Safety
    /// The value must be an `M`.
    pub(super) unsafe fn into_inner<M>(self) -> M {
        // SAFETY: the pointer is that of a `Box<M>`, and the owner is not dropped.
        *unsafe { Box::from_raw(ManuallyDrop::new(self).value.as_ptr().cast::<M>()) }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: the pointer is that of a box, whose bytes are neither registered nor borrowed.
        drop(unsafe { Box::from_raw(self.value.as_ptr()) });
    }
}

/// Memory on the device.
#[derive(Debug)]
pub(super) struct DeviceMemory {
    pub(super) raw: Handle<ffi::ibv_dm>,
    pub(super) _context: Context,
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        // SAFETY: the memory is not registered any more, and its context is open.
        unsafe { ffi::ibv_free_dm(self.raw.ptr()) };
    }
}
