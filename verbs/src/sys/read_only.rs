//! Registered memory that nothing may change.

use std::sync::Arc;
use std::{ptr, slice};

use super::region::{Kind, Region};
use crate::*;

/// Registered memory that is only ever read, such as the mapping of a model's weights.
///
/// You, local requests and peers may all read it at once. A receive, a read or an atomic into one
/// of its spans is refused when it is posted. Peers lose access once it and its spans are all
/// dropped.
#[doc(alias = "ibv_mr")]
#[derive(Debug)]
pub struct ReadOnlyMemory {
    region: Arc<Region>,
}

impl ProtectionDomain {
    /// Takes `memory` over, and registers the bytes that its `as_ref` gives. It may be a mapping
    /// without write permission, an `Arc<[u8]>`, a `Bytes` or a static. Nothing is copied.
    ///
    /// # Errors
    /// `access` must be [`Access::REMOTE_READ`], or empty to keep peers out. Before Linux 6.2 the
    /// kernel cannot pin a read-only `MAP_SHARED` mapping, and pins a `MAP_PRIVATE` one by giving the
    /// process its own copy of each page.
    #[doc(alias = "ibv_reg_mr")]
    pub fn share_read_only<M>(
        &self,
        memory: M,
        access: Access,
    ) -> Result<ReadOnlyMemory, Refused<M>>
    where
        M: AsRef<[u8]> + Send + 'static,
    {
        self.memory().share_read_only(memory, access)
    }
}

impl MemoryBuilder<'_> {
    /// As [`ProtectionDomain::share_read_only`].
    pub fn share_read_only<M>(
        &self,
        memory: M,
        access: Access,
    ) -> Result<ReadOnlyMemory, Refused<M>>
    where
        M: AsRef<[u8]> + Send + 'static,
    {
        let borrow = |memory: &mut M| ptr::from_ref(M::as_ref(memory)).cast_mut();
        // SAFETY: the bytes are borrowed from the owner, for reading.
        let region = unsafe { Region::with_owner(self, memory, borrow, Kind::ReadOnly, access) }?;
        Ok(ReadOnlyMemory { region: Arc::new(region) })
    }
}

impl ReadOnlyMemory {
    span_methods!();

    /// All the bytes.
    pub fn bytes(&self) -> &[u8] {
        let start = ptr::with_exposed_provenance(self.region.base as usize);
        // SAFETY: the region keeps them borrowed from their owner, and no key lets a device write.
        unsafe { slice::from_raw_parts(start, self.region.len) }
    }

    /// Deregisters the memory, and gives back the `M` that it was made of. Refused while a span of
    /// it exists, posted or not.
    pub fn into_inner<M: 'static>(mut self) -> Result<M, Refused<Self>> {
        Region::give_back(&mut self.region).map_err(|error| Refused { error, value: self })
    }
}
