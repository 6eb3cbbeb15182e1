//! Protection domains and address handles.

use std::mem::zeroed;
use std::sync::Arc;

use super::{Handle, ffi};
use crate::error::at_most;
use crate::{Address, Completion, Context, Datagram, Error, Opcode, Result};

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
#[doc(alias = "ibv_pd")]
#[derive(Clone, Debug)]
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

    /// Makes a handle for sending datagrams to `address`. On Ethernet this looks the peer up,
    /// which can take a second and fail.
    #[doc(alias = "ibv_create_ah")]
    pub fn create_ah(&self, address: &Address) -> Result<AddressHandle> {
        let mut attr = ah_attr(&self.context().with_usable_gid(address))?;
        // SAFETY: the domain is alive.
        self.adopt("ibv_create_ah", unsafe { ffi::ibv_create_ah(self.as_raw(), &mut attr) })
    }

    /// Makes a handle for answering a datagram that was received on `port`.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless the completion is of a good receive whose first buffer holds the
    /// whole route header.
    #[doc(alias = "ibv_create_ah_from_wc")]
    pub fn create_reply_ah(&self, port: u8, received: &Completion) -> Result<AddressHandle> {
        let header = received.buffers().iter().next().and_then(<[u8]>::first_chunk);
        let header: &[u8; Datagram::GRH_LEN] = header
            .filter(|_| received.opcode() == Some(Opcode::Receive))
            .ok_or(Error::Invalid("the completion holds no received datagram"))?;
        let mut wc = received.wc;
        // SAFETY: the header holds only numbers, `Wc` is laid out as `ibv_wc`, and the domain is
        // alive.
        let raw = unsafe {
            let mut grh: ffi::ibv_grh = std::mem::transmute(*header);
            ffi::ibv_create_ah_from_wc(self.as_raw(), (&raw mut wc).cast(), &mut grh, port)
        };
        self.adopt("ibv_create_ah_from_wc", raw)
    }

    fn adopt(&self, verb: &'static str, raw: *mut ffi::ibv_ah) -> Result<AddressHandle> {
        Ok(AddressHandle(Arc::new(Route { raw: Handle::new(verb, raw)?, pd: self.clone() })))
    }

    /// The C object; see [`ffi`].
    #[inline]
    pub fn as_raw(&self) -> *mut ffi::ibv_pd {
        self.0.raw.ptr()
    }
}

pub(super) fn ah_attr(address: &Address) -> Result<ffi::ibv_ah_attr> {
    at_most("the service level", address.service_level.into(), 15)?;
    // SAFETY: the structure holds only numbers.
    let mut attr: ffi::ibv_ah_attr = unsafe { zeroed() };
    attr.port_num = address.port;
    attr.dlid = address.dlid;
    attr.sl = address.service_level;
    attr.src_path_bits = address.src_path_bits;
    attr.static_rate = address.static_rate;
    if let Some(route) = address.global {
        at_most("the flow label", route.flow_label as usize, 0xf_ffff)?;
        attr.is_global = 1;
        attr.grh.dgid.raw = route.dgid.0;
        attr.grh.sgid_index = route.sgid_index;
        attr.grh.flow_label = route.flow_label;
        attr.grh.hop_limit = route.hop_limit;
        attr.grh.traffic_class = route.traffic_class;
    }
    Ok(attr)
}

#[derive(Debug)]
struct Route {
    raw: Handle<ffi::ibv_ah>,
    pd: ProtectionDomain,
}

impl Drop for Route {
    fn drop(&mut self) {
        // SAFETY: no clone is left, not even in a send queue.
        unsafe { ffi::ibv_destroy_ah(self.raw.ptr()) };
    }
}

/// The way to a peer's port, for datagrams. Clones share it, and any thread may use one.
#[doc(alias = "ibv_ah")]
#[derive(Clone, Debug)]
pub struct AddressHandle(Arc<Route>);

impl AddressHandle {
    /// The C object; see [`ffi`].
    #[inline]
    pub fn as_raw(&self) -> *mut ffi::ibv_ah {
        self.0.raw.ptr()
    }

    #[inline]
    pub(super) fn pd(&self) -> &ProtectionDomain {
        &self.0.pd
    }
}
