//! Registrations of memory that the caller manages.

use super::region::Region;
use crate::*;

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
        // SAFETY: the caller meets the requirements of `MemoryBuilder::register_raw`, which are the
        // same.
        unsafe { self.memory().register_raw(start, len, access) }
    }
}

impl MemoryBuilder<'_> {
    /// As [`ProtectionDomain::register_raw`]. The result has the keys of one domain, so
    /// [`also_on`](Self::also_on) is refused.
    ///
    /// # Safety
    /// As [`ProtectionDomain::register_raw`].
    pub unsafe fn register_raw(
        &self,
        start: *mut u8,
        len: usize,
        access: Access,
    ) -> Result<RawRegion> {
        if self.domains().count() > 1 {
            return Err(Error::Invalid("raw memory is registered in one domain at a time"));
        }
        // SAFETY: the caller guarantees that the memory stays allocated and writable while it is
        // registered, and that no Rust reference forbids a peer's access to it.
        unsafe { Region::raw(self, start, len, access) }.map(RawRegion)
    }
}

impl RawRegion {
    /// The C object; see [`ffi`].
    pub fn as_raw(&self) -> *mut ffi::ibv_mr {
        self.0.first().raw.ptr()
    }

    /// The key for local requests.
    pub fn lkey(&self) -> u32 {
        self.0.first().lkey
    }

    /// The key for a peer's requests.
    pub fn rkey(&self) -> u32 {
        self.0.first().rkey
    }
}
