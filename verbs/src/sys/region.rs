//! Registered memory, and the pages under it.

use std::mem::{self, zeroed};
use std::ptr;

use libc::c_void;

use super::{Handle, extended_verb, ffi, last_error, unsupported};
use crate::{Access, Error, Paging, ProtectionDomain, Result};

// The rest of `ibv_access_flags`.
const LOCAL_WRITE: u32 = 1 << 0;
const ZERO_BASED: u32 = 1 << 5;
const ON_DEMAND: u32 = 1 << 6;

/// Zeroed pages that share none of their bytes with other allocations.
#[derive(Debug)]
pub(super) struct Pages {
    start: Handle<c_void>,
    len: usize,
}

impl Pages {
    fn new(len: usize) -> Result<Self> {
        let (protection, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping replaces nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), len, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(last_error("mmap"));
        }
        Ok(Self { start: Handle::new("mmap", start)?, len })
    }

    pub(super) fn start(&self) -> *mut u8 {
        self.start.ptr().cast()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the pages are ours, and neither registered nor borrowed any more.
        unsafe { libc::munmap(self.start.ptr(), self.len) };
    }
}

/// Memory on the device.
#[derive(Debug)]
pub(super) struct DeviceMemory {
    pub(super) raw: Handle<ffi::ibv_dm>,
    free: unsafe extern "C" fn(*mut ffi::ibv_dm) -> libc::c_int,
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        // SAFETY: the memory is not registered any more, and its owner still holds the context.
        unsafe { (self.free)(self.raw.ptr()) };
    }
}

#[derive(Debug)]
pub(super) enum Backing {
    Host(Pages),
    Device(DeviceMemory),
}

/// A registration, which owns the memory that it covers.
#[derive(Debug)]
pub(super) struct Region {
    pub(super) raw: Handle<ffi::ibv_mr>,
    /// `None` for memory that is not ours to free.
    pub(super) backing: Option<Backing>,
    /// The address of the first byte, as the device sees it.
    pub(super) base: u64,
    pub(super) lkey: u32,
    pub(super) rkey: u32,
    pub(super) pd: ProtectionDomain,
}

impl Region {
    /// Registers `len` new bytes of host memory.
    pub(super) fn host(
        pd: &ProtectionDomain,
        len: usize,
        access: Access,
        paging: Paging,
    ) -> Result<Self> {
        if len == 0 {
            return Err(Error::Invalid("registered memory cannot be empty"));
        }
        let pages = Pages::new(len)?;
        let (start, len, access, extra) = match paging {
            Paging::Pinned => (pages.start(), len, access, 0),
            Paging::OnDemand => (pages.start(), len, access, ON_DEMAND),
            // This key covers the whole process, so no peer may ever use it.
            Paging::Implicit => (ptr::null_mut(), usize::MAX, Access::empty(), ON_DEMAND),
        };
        let flags = (access_flags(access) | extra).cast_signed();
        // SAFETY: the pages stay mapped until they are deregistered, and the domain is alive.
        let raw = unsafe { ffi::ibv_reg_mr(pd.ptr(), start.cast(), len, flags) };
        let base = pages.start().expose_provenance() as u64;
        Ok(Self::new(pd, Handle::new("ibv_reg_mr", raw)?, base, Some(Backing::Host(pages))))
    }

    /// Registers `len` new bytes of the device's own memory.
    pub(super) fn device(pd: &ProtectionDomain, len: usize, access: Access) -> Result<Self> {
        let context = pd.context();
        let (Some(alloc), Some(free), Some(register)) = (
            extended_verb!(context, alloc_dm),
            extended_verb!(context, free_dm),
            extended_verb!(context, reg_dm_mr),
        ) else {
            return Err(unsupported("ibv_alloc_dm"));
        };
        // SAFETY: the attributes hold only numbers, the domain and its context are alive, and the
        // memory stays allocated until it is deregistered.
        unsafe {
            let mut attr = ffi::ibv_alloc_dm_attr { length: len, ..zeroed() };
            let memory = DeviceMemory {
                raw: Handle::new("ibv_alloc_dm", alloc(context.ptr(), &mut attr))?,
                free,
            };
            let raw =
                register(pd.ptr(), memory.raw.ptr(), 0, len, access_flags(access) | ZERO_BASED);
            Ok(Self::new(pd, Handle::new("ibv_reg_dm_mr", raw)?, 0, Some(Backing::Device(memory))))
        }
    }

    fn new(
        pd: &ProtectionDomain,
        raw: Handle<ffi::ibv_mr>,
        base: u64,
        backing: Option<Backing>,
    ) -> Self {
        // SAFETY: the region was just registered.
        let (lkey, rkey) = unsafe { ((*raw.ptr()).lkey, (*raw.ptr()).rkey) };
        Self { raw, backing, base, lkey, rkey, pd: pd.clone() }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: every buffer and window of the region holds it, so none is left.
        if unsafe { ffi::ibv_dereg_mr(self.raw.ptr()) } != 0 {
            // The device can still reach the memory, so its addresses must never be used again.
            mem::forget((self.backing.take(), self.pd.clone()));
        }
    }
}

/// The C flags for `access`, without any bit that `Access` has no name for.
fn access_flags(access: Access) -> u32 {
    (access & Access::all()).bits() | LOCAL_WRITE
}

/// The registration of memory that this crate does not own. Dropping it deregisters the memory.
#[derive(Debug)]
pub struct RawRegion(Region);

impl ProtectionDomain {
    /// Registers `len` bytes at `start`, for use in a [`RawList`](crate::RawList).
    ///
    /// # Safety
    /// The memory must stay allocated and writable until the result is dropped. As far as `access`
    /// allows, a peer can read or change it at any time until then, so no Rust reference may
    /// rule that out.
    #[doc(alias = "ibv_reg_mr")]
    pub unsafe fn register_raw(
        &self,
        start: *mut u8,
        len: usize,
        access: Access,
    ) -> Result<RawRegion> {
        let flags = access_flags(access).cast_signed();
        // SAFETY: the domain is alive, and the caller answers for the memory.
        let raw = Handle::new("ibv_reg_mr", unsafe {
            ffi::ibv_reg_mr(self.ptr(), start.cast(), len, flags)
        })?;
        Ok(RawRegion(Region::new(self, raw, start.expose_provenance() as u64, None)))
    }
}

impl RawRegion {
    /// The key for local requests.
    pub fn lkey(&self) -> u32 {
        self.0.lkey
    }

    /// The key for a peer's requests.
    pub fn rkey(&self) -> u32 {
        self.0.rkey
    }
}
