//! Address handles.

use std::mem::zeroed;
use std::sync::Arc;

use super::{Handle, ffi};
use crate::error::at_most;
use crate::{Address, Completion, Datagram, Error, Opcode, ProtectionDomain, Result};

#[derive(Debug)]
struct Ah {
    raw: Handle<ffi::ibv_ah>,
    pd: ProtectionDomain,
}

impl Drop for Ah {
    fn drop(&mut self) {
        // SAFETY: no clone is left, not even in a send queue.
        unsafe { ffi::ibv_destroy_ah(self.raw.ptr()) };
    }
}

/// A handle to a peer's address, for sending datagrams. Clones share it, and any thread may use
/// one.
#[derive(Clone, Debug)]
#[doc(alias = "ibv_ah", alias = "ibv_destroy_ah")]
pub struct AddressHandle(Arc<Ah>);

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

impl ProtectionDomain {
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
    #[doc(alias = "ibv_create_ah_from_wc", alias = "ibv_init_ah_from_wc")]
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
        Ok(AddressHandle(Arc::new(Ah { raw: Handle::new(verb, raw)?, pd: self.clone() })))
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
