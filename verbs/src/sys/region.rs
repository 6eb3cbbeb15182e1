//! Registrations.

use std::collections::BTreeMap;
use std::mem::{self, zeroed};
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr;
use std::sync::{Arc, Mutex};

use libc::{c_int, c_uint, c_void};

use super::backing::{Backing, DeviceMemory, Owner, Pages, TOO_LARGE, page_size};
use super::{Handle, check, lock};
use crate::*;

// The rest of `ibv_access_flags`.
const LOCAL_WRITE: u32 = 1 << 0;
const ZERO_BASED: u32 = 1 << 5;
const ON_DEMAND: u32 = 1 << 6;

const EMPTY: Error = Error::Invalid("registered memory cannot be empty");
pub(super) const EMPTY_BUFFER: Error = Error::Invalid("a buffer cannot be empty");

// The bindings lack these when they are built on older headers.
unsafe extern "C" {
    fn ibv_reg_mr_iova2(
        pd: *mut ffi::ibv_pd,
        start: *mut c_void,
        len: usize,
        iova: u64,
        access: c_uint,
    ) -> *mut ffi::ibv_mr;
    fn ibv_reg_dmabuf_mr(
        pd: *mut ffi::ibv_pd,
        offset: u64,
        len: usize,
        iova: u64,
        descriptor: c_int,
        access: c_int,
    ) -> *mut ffi::ibv_mr;
}

/// A registration, which owns the memory that it covers.
#[derive(Debug)]
pub(super) struct Region {
    pub(super) raw: Handle<ffi::ibv_mr>,
    /// False once the memory was given back; nothing can reach the region then but its drop.
    registered: bool,
    /// `None` for memory that is not ours to free.
    pub(super) backing: Option<Backing>,
    /// The address of the first byte, as the device sees it.
    pub(super) base: u64,
    pub(super) len: usize,
    pub(super) lkey: u32,
    rkey: u32,
    /// The end of each range of an owner's memory that is out as a buffer, by its start.
    loans: Mutex<BTreeMap<usize, usize>>,
    pub(super) pd: ProtectionDomain,
}

impl Region {
    /// Registers `len` new bytes of host memory.
    pub(super) fn host(options: &MemoryBuilder<'_>, len: usize, access: Access) -> Result<Self> {
        if len == 0 {
            return Err(EMPTY);
        }
        let pages = Pages::zeroed(len, options.page_size)?;
        // SAFETY: the pages stay mapped until they are deregistered.
        let mut region = unsafe { Self::cover(options, pages.start(), len, access) }?;
        region.backing = Some(Backing::Pages(pages));
        Ok(region)
    }

    /// Registers the bytes of `memory`.
    pub(super) fn own<M: AsMut<[u8]> + Send + 'static>(
        options: &MemoryBuilder<'_>,
        memory: M,
        access: Access,
    ) -> Result<Self, Refused<M>> {
        let (owner, bytes) = Owner::new(memory);
        let region = if bytes.is_empty() {
            Err(EMPTY)
        } else if options.page_size != PageSize::Normal {
            Err(Error::Invalid("the page size cannot be chosen for memory that exists"))
        } else {
            // SAFETY: the owner is kept, untouched, until its bytes are deregistered.
            unsafe { Self::cover(options, bytes.cast(), bytes.len(), access) }
        };
        match region {
            Ok(mut region) => {
                region.backing = Some(Backing::Owner(owner));
                Ok(region)
            }
            // SAFETY: the owner was just made of an `M`.
            Err(error) => Err(Refused { error, value: unsafe { owner.into_inner() } }),
        }
    }

    /// Registers host memory, without owning it.
    ///
    /// # Safety
    /// As [`ProtectionDomain::register_raw`].
    unsafe fn cover(
        options: &MemoryBuilder<'_>,
        start: *mut u8,
        len: usize,
        access: Access,
    ) -> Result<Self> {
        let mut flags = access_flags(access)?;
        if options.relaxed_ordering {
            flags |= Access::RELAXED_ORDERING.bits();
        }
        let (from, covered, flags) = match options.paging {
            Paging::Pinned => (start, len, flags),
            Paging::OnDemand => (start, len, flags | ON_DEMAND),
            Paging::Implicit if access.intersects(Access::all()) => {
                return Err(Error::Invalid("a key for the whole address space cannot be shared"));
            }
            Paging::Implicit => (ptr::null_mut(), usize::MAX, flags | ON_DEMAND),
        };
        let pd = options.pd;
        // SAFETY: the domain is alive, and the caller answers for the memory. Only the second call
        // leaves an optional flag out for a kernel that would refuse it.
        let raw = unsafe {
            match flags & Access::RELAXED_ORDERING.bits() {
                0 => ffi::ibv_reg_mr(pd.as_raw(), from.cast(), covered, flags.cast_signed()),
                _ => ibv_reg_mr_iova2(pd.as_raw(), from.cast(), covered, from.addr() as u64, flags),
            }
        };
        Ok(Self::new(
            pd,
            Handle::new("ibv_reg_mr", raw)?,
            start.expose_provenance() as u64,
            len,
            None,
        ))
    }

    /// Registers `len` new bytes of the device's own memory.
    pub(super) fn device(pd: &ProtectionDomain, len: usize, access: Access) -> Result<Self> {
        let (context, flags) = (pd.context(), access_flags(access)? | ZERO_BASED);
        // SAFETY: the attributes hold only numbers, the domain and its context are alive, and the
        // memory stays allocated until it is deregistered.
        unsafe {
            let mut attr = ffi::ibv_alloc_dm_attr { length: len, ..zeroed() };
            let memory = DeviceMemory {
                raw: Handle::new("ibv_alloc_dm", ffi::ibv_alloc_dm(context.as_raw(), &mut attr))?,
            };
            let raw = Handle::new(
                "ibv_reg_dm_mr",
                ffi::ibv_reg_dm_mr(pd.as_raw(), memory.raw.ptr(), 0, len, flags),
            )?;
            Ok(Self::new(pd, raw, 0, len, Some(Backing::Device(memory))))
        }
    }

    /// Registers a part of a dma-buf.
    pub(super) fn dma_buf(
        pd: &ProtectionDomain,
        descriptor: BorrowedFd<'_>,
        offset: u64,
        len: usize,
        access: Access,
    ) -> Result<Self> {
        if len == 0 {
            return Err(EMPTY);
        }
        let flags = access_flags(access)?.cast_signed();
        // mlx5 may copy to a request's address with the processor, so no memory of this process
        // may have it. The kernel wants it as far into its page as `offset` is.
        let skip = offset % page_size();
        let addresses = Pages::reserved(len.checked_add(skip as usize).ok_or(TOO_LARGE)?)?;
        let base = addresses.start().addr() as u64 + skip;
        // SAFETY: the domain is alive and the descriptor open. The kernel keeps the memory.
        let raw = Handle::new("ibv_reg_dmabuf_mr", unsafe {
            ibv_reg_dmabuf_mr(pd.as_raw(), offset, len, base, descriptor.as_raw_fd(), flags)
        })?;
        Ok(Self::new(pd, raw, base, len, Some(Backing::Pages(addresses))))
    }

    fn new(
        pd: &ProtectionDomain,
        raw: Handle<ffi::ibv_mr>,
        base: u64,
        len: usize,
        backing: Option<Backing>,
    ) -> Self {
        // SAFETY: the region was just registered.
        let (lkey, rkey) = unsafe { ((*raw.ptr()).lkey, (*raw.ptr()).rkey) };
        let (loans, pd) = (Mutex::default(), pd.clone());
        Self { raw, registered: true, backing, base, len, lkey, rkey, loans, pd }
    }

    pub(super) fn remote(&self) -> RemoteRegion {
        RemoteRegion::registered(RemoteAddr { addr: self.base, rkey: self.rkey }, self.len)
    }

    /// Marks `range` as out, unless a part of it is.
    pub(super) fn lend(&self, range: &Range<usize>) -> Result<()> {
        if range.is_empty() {
            return Err(EMPTY_BUFFER);
        }
        let mut loans = lock(&self.loans);
        if loans.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start) {
            return Err(Error::Invalid("the range overlaps a buffer that is still out"));
        }
        loans.insert(range.start, range.end);
        Ok(())
    }

    /// Frees the range of the buffer that started at this offset.
    pub(super) fn end_loan(&self, start: usize) {
        if let Some(Backing::Owner(_)) = self.backing {
            lock(&self.loans).remove(&start);
        }
    }

    /// Deregisters an owner's memory, and returns the owner. The region must then only be dropped.
    pub(super) fn give_back<M: 'static>(region: &mut Arc<Self>) -> Result<M> {
        let region = Arc::get_mut(region)
            .ok_or(Error::Invalid("a buffer, span or window of the memory is still out"))?;
        if matches!(&region.backing, Some(Backing::Owner(owner)) if owner.is::<M>()) {
            region.deregister()?;
            if let Some(Backing::Owner(owner)) = region.backing.take() {
                // SAFETY: its type was just checked.
                return Ok(unsafe { owner.into_inner() });
            }
        }
        Err(Error::Invalid("the memory was not handed over as this type"))
    }

    fn deregister(&mut self) -> Result<()> {
        if self.registered {
            // SAFETY: every buffer, span and window of the region holds it, so none is left.
            check("ibv_dereg_mr", unsafe { ffi::ibv_dereg_mr(self.raw.ptr()) })?;
        }
        self.registered = false;
        Ok(())
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if self.deregister().is_err() {
            // The device can still reach the memory, so its addresses must never be used again.
            mem::forget((self.backing.take(), self.pd.clone()));
        }
    }
}

/// The C flags for `access`.
fn access_flags(access: Access) -> Result<u32> {
    let known = (Access::all() | Access::RELAXED_ORDERING).bits() | LOCAL_WRITE;
    if access.bits() & !known != 0 {
        return Err(Error::Invalid("the access flags have a bit that this crate has no name for"));
    }
    Ok(access.bits() | LOCAL_WRITE)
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
        // SAFETY: by the caller's word.
        unsafe { Region::cover(&self.memory(), start, len, access) }.map(RawRegion)
    }
}

impl RawRegion {
    /// The C object; see [`ffi`].
    pub fn as_raw(&self) -> *mut ffi::ibv_mr {
        self.0.raw.ptr()
    }

    /// The key for local requests.
    pub fn lkey(&self) -> u32 {
        self.0.lkey
    }

    /// The key for a peer's requests.
    pub fn rkey(&self) -> u32 {
        self.0.rkey
    }
}
