//! Protection domains.

use std::sync::Arc;

use super::{Handle, ffi};
use crate::{Context, Result};

#[derive(Debug)]
struct Domain {
    raw: Handle<ffi::ibv_pd>,
    context: Context,
}

impl Drop for Domain {
    fn drop(&mut self) {
        // SAFETY: everything in the domain holds it, so nothing uses it any more.
        unsafe { ffi::ibv_dealloc_pd(self.raw.ptr()) };
    }
}

/// A group of queue pairs and of the memory that they may use.
///
/// Clones share it, and any thread may use one. It is freed when the last clone and everything
/// made from it are gone.
#[derive(Clone, Debug)]
#[doc(alias = "ibv_pd", alias = "ibv_dealloc_pd")]
pub struct ProtectionDomain(Arc<Domain>);

/// Whether two are the same domain.
impl PartialEq for ProtectionDomain {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for ProtectionDomain {}

impl Context {
    /// Makes a protection domain.
    #[doc(alias = "ibv_alloc_pd")]
    pub fn create_pd(&self) -> Result<ProtectionDomain> {
        // SAFETY: the context is open.
        let raw = Handle::new("ibv_alloc_pd", unsafe { ffi::ibv_alloc_pd(self.as_raw()) })?;
        Ok(ProtectionDomain(Arc::new(Domain { raw, context: self.clone() })))
    }
}

impl ProtectionDomain {
    /// The device that the domain is on.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// The C object; see [`ffi`].
    #[inline]
    pub fn as_raw(&self) -> *mut ffi::ibv_pd {
        self.0.raw.ptr()
    }
}
