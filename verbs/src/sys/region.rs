//! Memory, and its registrations in one or more protection domains.

use std::collections::BTreeMap;
use std::mem::{self, zeroed};
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr;
use std::sync::{Arc, Mutex};

use libc::{c_int, c_uint, c_void};

use super::backing::{Backing, DeviceMemory, Owner, Pages, TOO_LARGE, page_size};
use super::fork::Protection;
use super::{Handle, check, lock, mlx5};
use crate::*;

// The flags of `ibv_access_flags` that `Access` does not have.
const LOCAL_WRITE: u32 = 1 << 0;
const ZERO_BASED: u32 = 1 << 5;
const ON_DEMAND: u32 = 1 << 6;
const RELAXED_ORDERING: u32 = 1 << 20;

const EMPTY: Error = Error::Invalid("registered memory cannot be empty");
pub(super) const EMPTY_BUFFER: Error = Error::Invalid("a buffer cannot be empty");
pub(super) const FOREIGN: Error =
    Error::Invalid("the memory is not registered in this protection domain");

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

/// The kinds of memory that are registered by their address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Pages that this crate mapped.
    New,
    /// The caller's host memory.
    Writable,
    ReadOnly,
    Gpu,
}

/// The registration of the memory in one protection domain.
#[derive(Debug)]
pub(super) struct Registration {
    pub(super) raw: Handle<ffi::ibv_mr>,
    pub(super) lkey: u32,
    pub(super) rkey: u32,
    pub(super) pd: ProtectionDomain,
}

/// Memory together with its registrations. The region owns both.
#[derive(Debug)]
pub(super) struct Region {
    /// Empty only while the region is being made or dropped, or once its memory was given back.
    pub(super) registrations: Vec<Registration>,
    /// `None` for memory that is not ours to free.
    pub(super) backing: Option<Backing>,
    /// The address of the first byte, as the devices see it.
    pub(super) base: u64,
    pub(super) len: usize,
    /// Whether local requests may fill it.
    pub(super) writable: bool,
    /// The ranges of the caller's memory that are lent out as buffers, as a map from start to end.
    loans: Mutex<BTreeMap<usize, usize>>,
}

impl Region {
    /// Memory that is not yet registered anywhere.
    fn new(base: u64, len: usize, backing: Option<Backing>) -> Self {
        Self {
            registrations: Vec::new(),
            backing,
            base,
            len,
            writable: true,
            loans: Mutex::default(),
        }
    }

    /// Registers `len` new bytes of host memory.
    pub(super) fn host(options: &MemoryBuilder<'_>, len: usize, access: Access) -> Result<Self> {
        if len == 0 {
            return Err(EMPTY);
        }
        let pages = Pages::zeroed(len, options.page_size)?;
        if options.pd.context().fork_protection() != Protection::Kernel {
            pages.keep_from_children()?;
        }
        let mut region =
            Self::new(pages.start().expose_provenance() as u64, len, Some(Backing::Pages(pages)));
        // SAFETY: the pages stay mapped until they are deregistered.
        unsafe { region.register_in_domains(options, Kind::New, access) }?;
        Ok(region)
    }

    /// Registers the bytes of `memory`.
    pub(super) fn own<M: AsMut<[u8]> + Send + 'static>(
        options: &MemoryBuilder<'_>,
        memory: M,
        access: Access,
    ) -> Result<Self, Refused<M>> {
        // SAFETY: the bytes are borrowed from the owner, for writing.
        unsafe {
            Self::with_owner(options, memory, |memory| memory.as_mut(), Kind::Writable, access)
        }
    }

    /// Keeps `value`, and registers the bytes that `borrow` finds.
    ///
    /// # Safety
    /// The bytes must be memory of this kind, and stay so for as long as `value` is left alone.
    pub(super) unsafe fn with_owner<M: Send + 'static>(
        options: &MemoryBuilder<'_>,
        value: M,
        borrow: impl FnOnce(&mut M) -> *mut [u8],
        kind: Kind,
        access: Access,
    ) -> Result<Self, Refused<M>> {
        let (owner, bytes) = Owner::new(value, borrow);
        let base = bytes.cast::<u8>().expose_provenance() as u64;
        let mut region = Self::new(base, bytes.len(), Some(Backing::Owner(owner)));
        // SAFETY: the owner is kept, untouched, until its bytes are deregistered.
        match unsafe { region.register_in_domains(options, kind, access) } {
            Ok(()) => Ok(region),
            Err(error) => match region.take_owner() {
                Ok(value) => Err(Refused { error, value }),
                // Peers may still reach the memory, so dropping the region leaks it.
                Err(also) => panic!("{error}, and the memory cannot be handed back: {also}"),
            },
        }
    }

    /// Registers the caller's memory, without owning it.
    ///
    /// # Safety
    /// As [`ProtectionDomain::register_raw`].
    pub(super) unsafe fn raw(
        options: &MemoryBuilder<'_>,
        start: *mut u8,
        len: usize,
        access: Access,
    ) -> Result<Self> {
        let mut region = Self::new(start.expose_provenance() as u64, len, None);
        // SAFETY: the caller guarantees that the memory stays allocated and writable until the
        // region is dropped, which deregisters it.
        unsafe { region.register_in_domains(options, Kind::Writable, access) }?;
        Ok(region)
    }

    /// Registers the region's addresses in each domain. After an error, they may still be
    /// registered in some of the domains.
    ///
    /// # Safety
    /// The addresses must be memory of this kind, and stay so until they are deregistered.
    unsafe fn register_in_domains(
        &mut self,
        options: &MemoryBuilder<'_>,
        kind: Kind,
        access: Access,
    ) -> Result<()> {
        self.writable = kind != Kind::ReadOnly;
        let (flags, len) = (self.flags(options, access)?, self.len);
        if kind != Kind::New && options.page_size != PageSize::Normal {
            return Err(Error::Invalid(
                "the page size can be chosen only for newly allocated memory",
            ));
        }
        let start = ptr::with_exposed_provenance_mut::<c_void>(self.base as usize);
        let (from, covered, flags) = match options.paging {
            Paging::Pinned => (start, len, flags),
            Paging::OnDemand => (start, len, flags | ON_DEMAND),
            Paging::Implicit if access.intersects(Access::all()) => {
                return Err(Error::Invalid("a key for the whole address space cannot be shared"));
            }
            Paging::Implicit => (ptr::null_mut(), usize::MAX, flags | ON_DEMAND),
        };
        let pinned = options.paging == Paging::Pinned;
        for pd in options.domains() {
            if kind == Kind::Gpu {
                mlx5::check_copy_is_off(pd.context())?;
            }
            if pinned
                && kind == Kind::Writable
                && pd.context().fork_protection() == Protection::Nothing
            {
                return Err(Error::Invalid(
                    "on this kernel a fork could detach the memory from the device, and other code used \
                     libibverbs before that could be prevented; start the program with RDMAV_FORK_SAFE=1",
                ));
            }
            // SAFETY: the domain is alive, and the caller guarantees that the memory stays valid
            // while it is registered. Only the second call leaves an optional flag out for a kernel
            // that would refuse it.
            let raw = unsafe {
                match flags & RELAXED_ORDERING {
                    0 => ffi::ibv_reg_mr(pd.as_raw(), from, covered, flags.cast_signed()),
                    _ => ibv_reg_mr_iova2(pd.as_raw(), from, covered, from.addr() as u64, flags),
                }
            };
            let raw = Handle::new("ibv_reg_mr", raw).map_err(|error| {
                explain(kind, pd.context().registration_refusal(error, len, pinned))
            })?;
            self.add(pd, raw);
        }
        Ok(())
    }

    /// Registers `len` new bytes of the device's own memory.
    pub(super) fn device(pd: &ProtectionDomain, len: usize, access: Access) -> Result<Self> {
        let (context, mut region) = (pd.context(), Self::new(0, len, None));
        let flags = region.flags(&pd.memory(), access)? | ZERO_BASED;
        mlx5::check_copy_is_off(context)?;
        // SAFETY: the attributes hold only numbers, the domain and its context are alive, and the
        // memory stays allocated until it is deregistered.
        unsafe {
            let mut attr = ffi::ibv_alloc_dm_attr { length: len, ..zeroed() };
            let raw = Handle::new("ibv_alloc_dm", ffi::ibv_alloc_dm(context.as_raw(), &mut attr))
                .map_err(|error| context.device_memory_refusal(error, len))?;
            let memory = raw.ptr();
            region.backing = Some(Backing::Device(DeviceMemory { raw, _context: context.clone() }));
            let raw = ffi::ibv_reg_dm_mr(pd.as_raw(), memory, 0, len, flags);
            region.add(pd, Handle::new("ibv_reg_dm_mr", raw)?);
        }
        Ok(region)
    }

    /// Registers a part of a dma-buf at `iova`, or else at reserved addresses that no memory uses.
    pub(super) fn dma_buf(
        options: &MemoryBuilder<'_>,
        descriptor: BorrowedFd<'_>,
        (offset, len): (u64, usize),
        iova: Option<u64>,
        access: Access,
    ) -> Result<Self> {
        let mut region = Self::new(0, len, None);
        let flags = region.flags(options, access)?.cast_signed();
        if options.paging != Paging::Pinned || options.page_size != PageSize::Normal {
            return Err(Error::Invalid(
                "the paging and the page size cannot be chosen for a dma-buf",
            ));
        }
        // The kernel requires the address and `offset` to have the same offset within a page.
        let page = page_size() as u64;
        region.base = match iova {
            Some(iova) if iova % page != offset % page => {
                return Err(Error::Invalid(
                    "the iova must be as far into its page as the offset is",
                ));
            }
            Some(iova) => iova.checked_add(len as u64).map(|_| iova).ok_or(TOO_LARGE)?,
            None => {
                let skip = offset % page;
                let addresses = Pages::reserved(len.checked_add(skip as usize).ok_or(TOO_LARGE)?)?;
                let base = addresses.start().addr() as u64 + skip;
                region.backing = Some(Backing::Pages(addresses));
                base
            }
        };
        for pd in options.domains() {
            mlx5::check_copy_is_off(pd.context())?;
            // SAFETY: the domain is alive and the descriptor open. The kernel keeps the memory.
            let raw = Handle::new("ibv_reg_dmabuf_mr", unsafe {
                ibv_reg_dmabuf_mr(
                    pd.as_raw(),
                    offset,
                    len,
                    region.base,
                    descriptor.as_raw_fd(),
                    flags,
                )
            });
            region.add(
                pd,
                raw.map_err(|error| pd.context().registration_refusal(error, len, false))?,
            );
        }
        Ok(region)
    }

    /// The C flags for registering the region, if it can be registered in this way.
    fn flags(&self, options: &MemoryBuilder<'_>, access: Access) -> Result<u32> {
        if self.len == 0 {
            return Err(EMPTY);
        }
        if !Access::all().contains(access) {
            return Err(Error::Invalid(
                "the access flags have a bit that this crate has no name for",
            ));
        }
        if !self.writable && !Access::REMOTE_READ.contains(access) {
            return Err(Error::Invalid("read-only memory allows only REMOTE_READ access"));
        }
        let local = if self.writable { LOCAL_WRITE } else { 0 };
        Ok(access.bits() | local | if options.relaxed_ordering { RELAXED_ORDERING } else { 0 })
    }

    /// Takes over a new registration of the memory.
    fn add(&mut self, pd: &ProtectionDomain, raw: Handle<ffi::ibv_mr>) {
        // SAFETY: the memory was just registered.
        let (lkey, rkey) = unsafe { ((*raw.ptr()).lkey, (*raw.ptr()).rkey) };
        self.registrations.push(Registration { raw, lkey, rkey, pd: pd.clone() });
    }

    /// The registration in the domain whose builder made the region.
    pub(super) fn first(&self) -> &Registration {
        &self.registrations[0]
    }

    pub(super) fn on(&self, pd: &ProtectionDomain) -> Result<&Registration> {
        self.registrations.iter().find(|registration| registration.pd == *pd).ok_or(FOREIGN)
    }

    pub(super) fn remote(&self, registration: &Registration) -> RemoteRegion {
        RemoteRegion::registered(RemoteAddr { addr: self.base, rkey: registration.rkey }, self.len)
    }

    /// Marks `range` as lent out. It is an error if a part of it already is.
    pub(super) fn lend(&self, range: &Range<usize>) -> Result<()> {
        if range.is_empty() {
            return Err(EMPTY_BUFFER);
        }
        let mut loans = lock(&self.loans);
        if loans.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start) {
            return Err(Error::Invalid("the range overlaps a buffer that is still in use"));
        }
        loans.insert(range.start, range.end);
        Ok(())
    }

    /// Marks the range that starts at this offset as no longer lent out.
    pub(super) fn end_loan(&self, start: usize) {
        if let Some(Backing::Owner(_)) = self.backing {
            lock(&self.loans).remove(&start);
        }
    }

    /// Deregisters an owner's memory, and returns the owner. The region must then only be dropped.
    pub(super) fn give_back<M: 'static>(region: &mut Arc<Self>) -> Result<M> {
        let out = Error::Invalid("a buffer, span or window of the memory is still in use");
        Arc::get_mut(region).ok_or(out)?.take_owner()
    }

    fn take_owner<M: 'static>(&mut self) -> Result<M> {
        if matches!(&self.backing, Some(Backing::Owner(owner)) if owner.is::<M>()) {
            self.deregister()?;
            if let Some(Backing::Owner(owner)) = self.backing.take() {
                // SAFETY: its type was just checked.
                return Ok(unsafe { owner.into_inner() });
            }
        }
        Err(Error::Invalid("the memory was not registered from a value of this type"))
    }

    /// Deregisters the memory from every device that allows it. After an error, the registrations
    /// that failed remain.
    fn deregister(&mut self) -> Result<()> {
        let mut outcome = Ok(());
        self.registrations.retain(|registration| {
            // SAFETY: every buffer, span and window of the region holds it, so none is left.
            let status = unsafe { ffi::ibv_dereg_mr(registration.raw.ptr()) };
            check("ibv_dereg_mr", status).map_err(|error| outcome = Err(error)).is_err()
        });
        outcome
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if self.deregister().is_err() {
            // A device can still reach the memory, so its addresses must never be used again.
            mem::forget((self.backing.take(), mem::take(&mut self.registrations)));
        }
    }
}

/// Says why the kernel could not pin memory of this kind.
fn explain(kind: Kind, error: Error) -> Error {
    let cause = match kind {
        Kind::New => return error,
        Kind::Writable => {
            "the memory is not mapped for writing, or is of a kind that cannot be pinned"
        }
        Kind::ReadOnly => {
            "the memory cannot be pinned; before Linux 6.2, map a read-only file with MAP_PRIVATE"
        }
        Kind::Gpu => {
            "the kernel cannot pin this address; GPU memory needs a peer memory module such as \
             nvidia-peermem, or else register it as a dma-buf"
        }
    };
    error.explain(libc::EFAULT, cause)
}
