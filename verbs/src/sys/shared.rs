//! Registered memory that a peer can reach at any time.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::backing::Backing;
use super::cells::Cells;
use super::region::Region;
use super::{check, unsupported};
use crate::error::check_range;
use crate::*;

/// Registered memory that peers may read, write and use for atomics.
///
/// It can change at any moment, so it offers copies and atomic words, and never a slice:
/// ```compile_fail,E0608
/// fn peek(memory: &ib_verbs::SharedMemory) -> u8 {
///     memory[0]
/// }
/// ```
/// A copy that overlaps a peer's write gets some old bytes and some new; in host memory, each
/// aligned 8-byte word is copied in one access. Any number of threads may use it at once. Peers lose
/// access once it, its spans and its windows are all dropped.
///
/// In host memory, other threads and devices see a [`write`](Self::write) only after everything
/// that the thread did before it. Accesses that follow a [`read`](Self::read) see nothing older
/// than that read did. So you can write data and then a flag, and a reader can read the flag and
/// then the data.
///
/// If peers need only read, [`MemoryBuilder::register_readable`] gives you plain slices.
#[derive(Debug)]
#[doc(alias = "ibv_mr", alias = "ibv_free_dm")]
pub struct SharedMemory {
    pub(super) region: Arc<Region>,
}

impl ProtectionDomain {
    /// Allocates and registers `len` bytes, filled with zeros. Every peer of this domain may use
    /// them as `access` allows. Keys are easy to guess, so they do not protect one peer from
    /// another.
    #[doc(alias = "ibv_reg_mr")]
    pub fn share(&self, len: usize, access: Access) -> Result<SharedMemory> {
        self.memory().share(len, access)
    }

    /// As [`share`](Self::share), for your own `memory`, which it takes over as
    /// [`register`](Self::register) does. [`SharedMemory::into_inner`] gives it back.
    pub fn share_own<M>(&self, memory: M, access: Access) -> Result<SharedMemory, Refused<M>>
    where
        M: AsMut<[u8]> + Send + 'static,
    {
        self.memory().share_own(memory, access)
    }

    /// Registers `len` bytes of the device's own memory, which start unspecified. Devices may
    /// demand that copies be aligned to 4 bytes.
    ///
    /// # Errors
    /// `EOPNOTSUPP` if [`max_dm_size`](crate::DeviceAttrEx::max_dm_size) is zero.
    #[doc(alias = "ibv_alloc_dm", alias = "ibv_reg_dm_mr")]
    pub fn share_on_device(&self, len: usize, access: Access) -> Result<SharedMemory> {
        Ok(SharedMemory { region: Arc::new(Region::device(self, len, access)?) })
    }
}

impl MemoryBuilder<'_> {
    /// As [`ProtectionDomain::share`].
    pub fn share(&self, len: usize, access: Access) -> Result<SharedMemory> {
        Ok(SharedMemory { region: Arc::new(Region::host(self, len, access)?) })
    }

    /// As [`ProtectionDomain::share_own`].
    pub fn share_own<M>(&self, memory: M, access: Access) -> Result<SharedMemory, Refused<M>>
    where
        M: AsMut<[u8]> + Send + 'static,
    {
        Ok(SharedMemory { region: Arc::new(Region::own(self, memory, access)?) })
    }
}

impl SharedMemory {
    span_methods!();

    /// What a peer needs to reach the first byte, without the size.
    pub fn remote(&self) -> RemoteAddr {
        self.remote_region().start()
    }

    /// Copies the bytes at `offset` into `bytes`. A range past the end is [`Error::Limit`].
    #[doc(alias = "ibv_memcpy_from_dm")]
    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        check_range(&(offset..offset.saturating_add(bytes.len())), self.region.len)?;
        match self.place() {
            Place::Host(cells) => cells.read(offset, bytes),
            // SAFETY: the memory is allocated, and the range is inside it.
            Place::Device(raw) => unsafe {
                let copy = (*raw).memcpy_from_dm.ok_or(unsupported("ibv_memcpy_from_dm"))?;
                check(
                    "ibv_memcpy_from_dm",
                    copy(bytes.as_mut_ptr().cast(), raw, offset as u64, bytes.len()),
                )?;
            },
        }
        Ok(())
    }

    /// Copies `bytes` to `offset`. A range past the end is [`Error::Limit`].
    #[doc(alias = "ibv_memcpy_to_dm")]
    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        check_range(&(offset..offset.saturating_add(bytes.len())), self.region.len)?;
        match self.place() {
            Place::Host(cells) => cells.write(offset, bytes),
            // SAFETY: the memory is allocated, and the range is inside it.
            Place::Device(raw) => unsafe {
                let copy = (*raw).memcpy_to_dm.ok_or(unsupported("ibv_memcpy_to_dm"))?;
                check(
                    "ibv_memcpy_to_dm",
                    copy(raw, offset as u64, bytes.as_ptr().cast(), bytes.len()),
                )?;
            },
        }
        Ok(())
    }

    /// The bytes in `range` as words, to be filled or read in place by any number of threads.
    ///
    /// `Relaxed` loads and stores are enough, and cost no more than plain ones. A post is ordered
    /// after the thread's earlier stores, and the thread's loads are ordered after a completion
    /// that it has polled.
    ///
    /// ```no_run
    /// # use std::sync::atomic::Ordering::Relaxed;
    /// # fn fill(pool: &ib_verbs::SharedMemory) -> ib_verbs::Result<()> {
    /// let words = pool.words(0..pool.size())?;
    /// std::thread::scope(|scope| {
    ///     for block in words.chunks(1 << 17) {
    ///         scope.spawn(move || block.iter().for_each(|word| word.store(7, Relaxed)));
    ///     }
    /// });
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// The range must begin and end at addresses that are multiples of 8. Memory from
    /// [`share`](ProtectionDomain::share) begins at one. Device memory has no addresses.
    pub fn words(&self, range: Range<usize>) -> Result<&[AtomicU64]> {
        check_range(&range, self.region.len)?;
        let unaligned = Error::Invalid("the range does not begin and end at multiples of 8 bytes");
        match self.place() {
            Place::Host(cells) => cells.words(range).ok_or(unaligned),
            Place::Device(_) => {
                Err(Error::Invalid("device memory cannot be accessed in place; use read or write"))
            }
        }
    }

    /// Takes the peers' access away, and gives back the `M` that
    /// [`share_own`](ProtectionDomain::share_own) was given. Refused while a span or window of it
    /// exists, posted or not.
    pub fn into_inner<M: 'static>(mut self) -> Result<M, Refused<Self>> {
        Region::give_back(&mut self.region).map_err(|error| Refused { error, value: self })
    }

    #[inline]
    fn place(&self) -> Place<'_> {
        if let Some(Backing::Device(memory)) = &self.region.backing {
            return Place::Device(memory.raw.ptr());
        }
        let start = std::ptr::with_exposed_provenance_mut(self.region.base as usize);
        // SAFETY: the region keeps the bytes mapped and writable, and the program can reach them
        // only through cells that are made here.
        Place::Host(unsafe { Cells::new(start, self.region.len) })
    }
}

enum Place<'a> {
    Host(Cells<'a>),
    Device(*mut ffi::ibv_dm),
}
