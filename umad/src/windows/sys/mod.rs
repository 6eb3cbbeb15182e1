//! The calls into `libibumad.dll`, and all of this back end's `unsafe`.
//!
//! The library reports failures in three ways. Most functions return a negated errno of
//! Microsoft's C library, `umad_send` returns a positive Windows error, and the functions that
//! register return the agent ID 0.

#![allow(unsafe_code)]

mod abi;
mod load;

use std::ffi::{CString, c_int};
use std::io;
use std::sync::{Mutex, PoisonError};

use self::abi::Header;
pub(super) use self::load::{Api, api};
use crate::backend::Tries;
use crate::{Address, AgentId, Gid, Guid, Message, Registration};

const MAD_SIZE: usize = 256;

/// A function that failed.
pub(super) struct Failure {
    pub(super) function: &'static str,
    /// The rest of a sentence that starts with the function's name.
    pub(super) reason: String,
}

impl Failure {
    /// `result` is a negated errno, an HRESULT, or a Windows error with or without its top bit set.
    fn new(function: &'static str, result: c_int) -> Self {
        let reason = match result.wrapping_neg() {
            libc::EINVAL => "failed with EINVAL".into(),
            libc::EIO => "failed with EIO; the device may have been removed".into(),
            libc::ENOMEM => "failed with ENOMEM".into(),
            1..=0xffff => format!("returned {result}"),
            _ => format!("failed: {}", io::Error::from_raw_os_error(result & 0xffff)),
        };
        Self { function, reason }
    }
}

/// A copy of what `umad_get_ca` says of a device.
pub(super) struct Ca {
    pub(super) node_type: u32,
    pub(super) firmware_version: String,
    pub(super) hardware_version: String,
    pub(super) hca_type: String,
    pub(super) node_guid: Guid,
    pub(super) system_image_guid: Guid,
    pub(super) ports: Vec<CaPort>,
}

pub(super) struct CaPort {
    pub(super) number: u8,
    pub(super) lid: u32,
    pub(super) lmc: u32,
    pub(super) sm_lid: u32,
    pub(super) sm_sl: u32,
    pub(super) state: u32,
    pub(super) physical_state: u32,
    pub(super) rate: u32,
    pub(super) extended_speed: u8,
    pub(super) transport: u8,
    pub(super) gid: Gid,
    pub(super) pkeys: Vec<u16>,
}

/// The text of an array that ends in NUL unless it is full.
fn text(array: &[u8]) -> String {
    String::from_utf8_lossy(array.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}

/// Converts a device name to a C string. A long name is refused, because the library copies the
/// name into a fixed-size array without checking its length.
fn c_name(function: &'static str, name: &str) -> Result<CString, Failure> {
    let fits = CString::new(name).ok().filter(|_| name.len() < abi::NAME_SIZE);
    fits.ok_or_else(|| Failure::new(function, -libc::EINVAL))
}

impl Api {
    pub(super) fn ca_names(&self) -> Result<Vec<String>, Failure> {
        let mut names = [[0; abi::NAME_SIZE]; abi::MAX_DEVICES];
        // SAFETY: the pointer and the count describe `names`.
        let count = unsafe { (self.get_cas_names)(names.as_mut_ptr(), names.len() as c_int) };
        let count =
            usize::try_from(count).map_err(|_| Failure::new("umad_get_cas_names", count))?;
        Ok(names.iter().take(count).map(|name| text(name)).collect())
    }

    pub(super) fn ca(&self, name: &str) -> Result<Ca, Failure> {
        let name = c_name("umad_get_ca", name)?;
        // SAFETY: the structure holds only integers and raw pointers.
        let mut ca: abi::Ca = unsafe { std::mem::zeroed() };
        // SAFETY: the name ends in NUL, and `ca` has the layout of `umad_ca_t`.
        let result = unsafe { (self.get_ca)(name.as_ptr(), &mut ca) };
        if result != 0 {
            return Err(Failure::new("umad_get_ca", result));
        }
        let ports = (0..).zip(ca.ports).filter_map(|(number, port)| {
            // SAFETY: until `ca` is released, each pointer is null or leads to a filled-in port.
            unsafe { port.as_ref().map(|port| copy_port(number, port)) }
        });
        let copy = Ca {
            node_type: ca.node_type,
            firmware_version: text(&ca.fw_ver),
            hardware_version: text(&ca.hw_ver),
            hca_type: text(&ca.ca_type),
            node_guid: Guid(u64::from_be(ca.node_guid)),
            system_image_guid: Guid(u64::from_be(ca.system_guid)),
            ports: ports.collect(),
        };
        // SAFETY: `umad_get_ca` filled `ca`, and nothing reads its ports again.
        unsafe { (self.release_ca)(&mut ca) };
        Ok(copy)
    }

    pub(super) fn open(&'static self, device: &str, port: u8) -> Result<PortId, Failure> {
        let name = c_name("umad_open_port", device)?;
        // SAFETY: the name ends in NUL, and fits the array into which the library copies it.
        match unsafe { (self.open_port)(name.as_ptr(), port.into()) } {
            id @ 0.. => Ok(PortId { api: self, id, receiving: Mutex::new(()) }),
            result => Err(Failure::new("umad_open_port", result)),
        }
    }
}

/// # Safety
///
/// `port.pkeys` must be null, or lead to `port.pkeys_size` entries.
unsafe fn copy_port(number: u8, port: &abi::Port) -> CaPort {
    let count = if port.pkeys.is_null() { 0 } else { port.pkeys_size as usize };
    // SAFETY: the caller promises that these entries exist.
    let pkeys = (0..count).map(|index| u16::from_be(unsafe { port.pkeys.add(index).read() }));
    CaPort {
        number,
        lid: port.base_lid,
        lmc: port.lmc,
        sm_lid: port.sm_lid,
        sm_sl: port.sm_sl,
        state: port.state,
        physical_state: port.phys_state,
        rate: port.rate,
        extended_speed: port.ext_active_speed,
        transport: port.transport,
        gid: Gid::new(u64::from_be(port.gid_prefix), Guid(u64::from_be(port.port_guid))),
        pkeys: pkeys.collect(),
    }
}

/// An open port, which is closed when this is dropped.
#[derive(Debug)]
pub(super) struct PortId {
    api: &'static Api,
    id: c_int,
    /// Allows one receive at a time, because the library has a single OVERLAPPED structure for all
    /// receives on a port.
    receiving: Mutex<()>,
}

impl PortId {
    pub(super) fn register(&self, agent: &Registration) -> Result<AgentId, Failure> {
        let Self { api, id, .. } = *self;
        let (class, version) = (agent.class.into(), agent.class_version.into());
        let rmpp = u8::from(agent.rmpp != crate::Rmpp::None);
        // `long` has 32 bits on Windows.
        let mut methods = [0, 32, 64, 96].map(|shift| (agent.method_mask >> shift) as u32);
        // The library reads as many bytes as a pointer has, although an OUI has only three.
        let mut oui = (u64::from(agent.oui) << 40).to_be_bytes();
        // SAFETY: the port is open, and both arrays are as long as the library reads.
        let (function, result) = unsafe {
            match agent.oui {
                0 => ("umad_register", (api.register)(id, class, version, rmpp, &mut methods)),
                _ => {
                    let result = (api.register_oui)(id, class, rmpp, &mut oui, &mut methods);
                    ("umad_register_oui", result)
                }
            }
        };
        match result {
            1.. => Ok(AgentId(result as u32)),
            0 => Err(Failure {
                function,
                reason: "gave no agent; another program may have claimed one of the methods, \
                         or the port may lack this class's queue pair"
                    .into(),
            }),
            _ => Err(Failure::new(function, result)),
        }
    }

    pub(super) fn unregister(&self, agent: AgentId) -> Result<(), Failure> {
        // SAFETY: the port is open, and the driver checks the agent's ID.
        match unsafe { (self.api.unregister)(self.id, agent.0 as c_int) } {
            0 => Ok(()),
            result => Err(Failure::new("umad_unregister", result)),
        }
    }

    pub(super) fn send(
        &self,
        agent: AgentId,
        to: &Address,
        mad: &[u8],
        Tries { timeout_ms, retries }: Tries,
    ) -> Result<(), Failure> {
        let length = c_int::try_from(mad.len());
        let length = length.map_err(|_| Failure::new("umad_send", -libc::EINVAL))?;
        let mut packet = Packet::new(Header::new(to), mad.len());
        packet.mad()[..mad.len()].copy_from_slice(mad);
        let (agent, packet) = (agent.0 as c_int, packet.0.as_mut_ptr());
        // SAFETY: the port is open, and the packet holds a header and `length` bytes.
        match unsafe { (self.api.send)(self.id, agent, packet, length, timeout_ms, retries) } {
            0 => Ok(()),
            result => Err(Failure::new("umad_send", result)),
        }
    }

    /// The next message, or `None` if none comes in time.
    pub(super) fn receive(&self, timeout_ms: c_int) -> Result<Option<Message>, Failure> {
        let _alone = self.receiving.lock().unwrap_or_else(PoisonError::into_inner);
        let mut room = MAD_SIZE as c_int;
        loop {
            let (mut packet, mut length) = (Packet::new(Header::default(), room as usize), room);
            // SAFETY: the port is open, no other thread receives on it, and the packet has room
            // for a header and `length` bytes.
            let result =
                unsafe { (self.api.recv)(self.id, packet.0.as_mut_ptr(), &mut length, timeout_ms) };
            match result {
                1.. if (0..=room).contains(&length) => {
                    let (header, mad) = (packet.0[0], packet.mad()[..length as usize].to_vec());
                    let (agent, address) = (AgentId(result as u32), header.address());
                    return Ok(Some(Message { agent, address, status: header.status, mad }));
                }
                // If a read fails while the library waits, the library does not notice. It returns
                // the agent ID from the untouched header, which is zero.
                0.. => return Err(Failure::new("umad_recv", -libc::EIO)),
                _ if result == -libc::EWOULDBLOCK => return Ok(None),
                // The message stays queued, and `length` says how long it is.
                _ if result == -libc::ENOSPC && length > room => room = length,
                _ => return Err(Failure::new("umad_recv", result)),
            }
        }
    }
}

impl Drop for PortId {
    fn drop(&mut self) {
        // SAFETY: `self` owns the port, and nothing uses it again.
        unsafe { (self.api.close_port)(self.id) };
    }
}

/// A header followed by a MAD. The buffer is a vector of headers so that the first is aligned; the
/// others only provide the space for the MAD.
struct Packet(Vec<Header>);

impl Packet {
    fn new(header: Header, mad_size: usize) -> Self {
        let mut packet = vec![Header::default(); 1 + mad_size.div_ceil(Header::SIZE)];
        packet[0] = header;
        Self(packet)
    }

    fn mad(&mut self) -> &mut [u8] {
        let rest = &mut self.0[1..];
        // SAFETY: a header is integers with no padding, so its bytes may be read and set freely.
        unsafe { std::slice::from_raw_parts_mut(rest.as_mut_ptr().cast(), size_of_val(rest)) }
    }
}
