//! Thread domains.

use std::mem::zeroed;
use std::sync::Arc;

use super::{Handle, ffi};
use crate::{ProtectionDomain, Result};

#[derive(Debug)]
struct Td(Handle<ffi::ibv_td>);

impl Drop for Td {
    fn drop(&mut self) {
        // SAFETY: its parent domain is gone, and its owner still holds the context.
        unsafe { ffi::ibv_dealloc_td(self.0.ptr()) };
    }
}

#[derive(Debug)]
struct Parent {
    /// The C parent domain, which combines the protection domain and the thread domain. It is
    /// passed in place of `pd` when a queue pair is created.
    raw: Handle<ffi::ibv_pd>,
    td: Td,
    pd: ProtectionDomain,
}

impl Drop for Parent {
    fn drop(&mut self) {
        // SAFETY: its queue pairs hold the domain, so none is left.
        unsafe { ffi::ibv_dealloc_pd(self.raw.ptr()) };
    }
}

/// A group of queue pairs that one thread at a time posts on, for
/// [`QpBuilder::thread_domain`](crate::QpBuilder::thread_domain). The provider may leave their
/// locks out, and mlx5 gives the group a doorbell of its own. Clones share it.
///
/// This has run only against a stand-in for the provider.
#[derive(Clone, Debug)]
#[doc(alias = "ibv_td", alias = "ibv_dealloc_td")]
pub struct ThreadDomain(Arc<Parent>);

impl ProtectionDomain {
    /// Makes a thread domain for queue pairs of this protection domain.
    ///
    /// # Errors
    /// `EOPNOTSUPP` if the provider has no thread domains.
    #[doc(alias = "ibv_alloc_td", alias = "ibv_alloc_parent_domain")]
    pub fn create_thread_domain(&self) -> Result<ThreadDomain> {
        let context = self.context().as_raw();
        // SAFETY: zeros are valid attributes, and both domains are alive and of this open context.
        unsafe {
            let td = Td(Handle::new("ibv_alloc_td", ffi::ibv_alloc_td(context, &mut zeroed()))?);
            let mut attr =
                ffi::ibv_parent_domain_init_attr { pd: self.as_raw(), td: td.0.ptr(), ..zeroed() };
            let raw = Handle::new(
                "ibv_alloc_parent_domain",
                ffi::ibv_alloc_parent_domain(context, &mut attr),
            )?;
            Ok(ThreadDomain(Arc::new(Parent { raw, td, pd: self.clone() })))
        }
    }
}

impl ThreadDomain {
    /// The protection domain that it is for.
    pub fn pd(&self) -> &ProtectionDomain {
        &self.0.pd
    }

    /// The C object; see [`ffi`].
    pub fn as_raw(&self) -> *mut ffi::ibv_td {
        self.0.td.0.ptr()
    }

    pub(super) fn parent_domain(&self) -> *mut ffi::ibv_pd {
        self.0.raw.ptr()
    }
}
