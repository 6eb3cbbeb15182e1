//! Socket addresses as C has them.

use std::mem::zeroed;
use std::net::{SocketAddr, SocketAddrV6};

use libc::{c_int, sockaddr_in, sockaddr_in6, sockaddr_storage};

pub(super) fn to_c(address: SocketAddr) -> sockaddr_storage {
    // SAFETY: the structures hold only numbers, and the storage has room for either.
    unsafe {
        let mut storage: sockaddr_storage = zeroed();
        match address {
            SocketAddr::V4(address) => {
                (&raw mut storage).cast::<sockaddr_in>().write(sockaddr_in {
                    sin_family: libc::AF_INET as _,
                    sin_port: address.port().to_be(),
                    sin_addr: libc::in_addr { s_addr: address.ip().to_bits().to_be() },
                    ..zeroed()
                })
            }
            SocketAddr::V6(address) => {
                (&raw mut storage).cast::<sockaddr_in6>().write(sockaddr_in6 {
                    sin6_family: libc::AF_INET6 as _,
                    sin6_port: address.port().to_be(),
                    sin6_flowinfo: address.flowinfo(),
                    sin6_addr: libc::in6_addr { s6_addr: address.ip().octets() },
                    sin6_scope_id: address.scope_id(),
                })
            }
        }
        storage
    }
}

/// `None` for a family other than IPv4 and IPv6.
pub(super) fn from_c(storage: sockaddr_storage) -> Option<SocketAddr> {
    match c_int::from(storage.ss_family) {
        libc::AF_INET => {
            // SAFETY: the family says what the storage holds.
            let raw = unsafe { (&raw const storage).cast::<sockaddr_in>().read() };
            Some((raw.sin_addr.s_addr.to_ne_bytes(), u16::from_be(raw.sin_port)).into())
        }
        libc::AF_INET6 => {
            // SAFETY: the family says that the storage holds a `sockaddr_in6`.
            let raw = unsafe { (&raw const storage).cast::<sockaddr_in6>().read() };
            let (ip, port) = (raw.sin6_addr.s6_addr.into(), u16::from_be(raw.sin6_port));
            Some(SocketAddrV6::new(ip, port, raw.sin6_flowinfo, raw.sin6_scope_id).into())
        }
        _ => None,
    }
}
