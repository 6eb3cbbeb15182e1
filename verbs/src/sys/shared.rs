//! Registered memory that a peer can reach at any time.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64, fence};

use super::backing::Backing;
use super::list::{MAX_LEN, Node};
use super::region::Region;
use super::{check, unsupported};
use crate::error::{at_most, check_range};
use crate::*;

const WORD: usize = size_of::<u64>();

/// Registered memory that peers may read, write and use for atomics.
///
/// It can change at any moment, so it offers copies and never a slice:
/// ```compile_fail,E0608
/// fn peek(memory: &ib_verbs::SharedMemory) -> u8 {
///     memory[0]
/// }
/// ```
/// A copy that overlaps a peer's write gets some old bytes and some new; in host memory, each
/// aligned 8-byte word is copied in one access. Any thread may use it. Peers lose access once it,
/// its spans and its windows are all dropped.
#[doc(alias = "ibv_mr")]
#[derive(Debug)]
pub struct SharedMemory {
    pub(super) region: Arc<Region>,
}

impl ProtectionDomain {
    /// Registers `len` zeros that every peer of this domain may use as `access` says. Keys are
    /// easy to guess, so they are no protection between peers.
    #[doc(alias = "ibv_reg_mr")]
    pub fn share(&self, len: usize, access: Access) -> Result<SharedMemory> {
        self.memory().share(len, access)
    }

    /// The same for your own `memory`, which it takes over as [`register`](Self::register) does.
    /// [`SharedMemory::into_inner`] gives it back.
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
    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.region.len
    }

    /// What a peer needs to reach the first byte.
    pub fn remote(&self) -> RemoteAddr {
        self.remote_region().start()
    }

    /// The same with the size, to be sent to a peer.
    pub fn remote_region(&self) -> RemoteRegion {
        self.region.remote()
    }

    /// Copies the bytes at `offset` into `bytes`. A range past the end is [`Error::Limit`].
    #[doc(alias = "ibv_memcpy_from_dm")]
    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        check_range(&(offset..offset.saturating_add(bytes.len())), self.region.len)?;
        match self.on_device() {
            // SAFETY: the range is inside the memory, and no thread writes while `self` is shared.
            None => unsafe { load(self.start().add(offset), bytes) },
            // SAFETY: the memory is allocated, and the range is inside it.
            Some(raw) => unsafe {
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
    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        check_range(&(offset..offset.saturating_add(bytes.len())), self.region.len)?;
        match self.on_device() {
            // SAFETY: the range is inside the memory, and no other thread has `self`.
            None => unsafe { store(self.start().add(offset), bytes) },
            // SAFETY: the memory is allocated, and the range is inside it.
            Some(raw) => unsafe {
                let copy = (*raw).memcpy_to_dm.ok_or(unsupported("ibv_memcpy_to_dm"))?;
                check(
                    "ibv_memcpy_to_dm",
                    copy(raw, offset as u64, bytes.as_ptr().cast(), bytes.len()),
                )?;
            },
        }
        Ok(())
    }

    /// A list of one piece, with which local requests use `range` in place. Spans may overlap.
    /// Making one allocates, so post it again when [`Completion::into_parts`] hands it back.
    pub fn span(&self, range: Range<usize>) -> Result<SgList> {
        span(&self.region, range)
    }

    /// Takes the peers' access away, and gives back the `M` that
    /// [`share_own`](ProtectionDomain::share_own) was given. Refused while a span or window of it
    /// exists, posted or not.
    pub fn into_inner<M: 'static>(mut self) -> Result<M, Refused<Self>> {
        Region::give_back(&mut self.region).map_err(|error| Refused { error, value: self })
    }

    /// The C object; see [`ffi`].
    pub fn as_raw(&self) -> *mut ffi::ibv_mr {
        self.region.raw.ptr()
    }

    fn on_device(&self) -> Option<*mut ffi::ibv_dm> {
        match &self.region.backing {
            Some(Backing::Device(memory)) => Some(memory.raw.ptr()),
            _ => None,
        }
    }

    /// The first byte of host memory.
    fn start(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.region.base as usize)
    }
}

/// A span of memory that is never borrowed.
pub(super) fn span(region: &Arc<Region>, range: Range<usize>) -> Result<SgList> {
    check_range(&range, region.len)?;
    at_most("the length of a span", range.len(), MAX_LEN)?;
    let node = Node::new(region, range.start, range.len(), true);
    // SAFETY: the node is new.
    Ok(unsafe { SgList::from_raw(node.as_ptr()) })
}

/// The part of `len` bytes at `start` that is made of whole aligned words.
fn words(start: *mut u8, len: usize) -> Range<usize> {
    let first = (start.addr().wrapping_neg() % WORD).min(len);
    first..first + (len - first) / WORD * WORD
}

/// # Safety
/// `bytes.len()` bytes at `from` must be mapped, and no thread may write them meanwhile.
unsafe fn load(from: *mut u8, bytes: &mut [u8]) {
    let words = words(from, bytes.len());
    // SAFETY: every offset is in range, and the words are aligned.
    unsafe {
        for offset in (0..words.start).chain(words.end..bytes.len()) {
            bytes[offset] = AtomicU8::from_ptr(from.add(offset)).load(Relaxed);
        }
        for offset in words.step_by(WORD) {
            let word = AtomicU64::from_ptr(from.add(offset).cast()).load(Relaxed);
            bytes[offset..offset + WORD].copy_from_slice(&word.to_ne_bytes());
        }
    }
    fence(Acquire);
}

/// # Safety
/// `bytes.len()` bytes at `to` must be mapped, and no other thread may use them meanwhile.
unsafe fn store(to: *mut u8, bytes: &[u8]) {
    let words = words(to, bytes.len());
    fence(Release);
    // SAFETY: every offset is in range, and the words are aligned.
    unsafe {
        for offset in (0..words.start).chain(words.end..bytes.len()) {
            AtomicU8::from_ptr(to.add(offset)).store(bytes[offset], Relaxed);
        }
        for offset in words.step_by(WORD) {
            let word = bytes.as_ptr().add(offset).cast::<u64>().read_unaligned();
            AtomicU64::from_ptr(to.add(offset).cast()).store(word, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_touch_exactly_their_range_at_every_alignment() {
        for (offset, len) in (0..9).flat_map(|offset| (0..30).map(move |len| (offset, len))) {
            let mut memory = [0u64; 5];
            let start = memory.as_mut_ptr().cast::<u8>();
            let bytes: Vec<u8> = (1..=len as u8).collect();
            let mut read = vec![0; len];
            // SAFETY: the range lies in the 40 bytes of `memory`.
            unsafe {
                store(start.add(offset), &bytes);
                load(start.add(offset), &mut read);
            }
            let mut expected = [0; 40];
            expected[offset..offset + len].copy_from_slice(&bytes);
            assert_eq!(memory.map(u64::to_ne_bytes).concat(), expected);
            assert_eq!(read, bytes);
        }
    }
}
