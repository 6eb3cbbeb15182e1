//! The addresses of InfiniBand (IBA 4.1), in host byte order.

use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

use crate::{ParseError, parse_number};

/// The globally unique identifier of a node, port or system. Prints as `0x0002c90300001000`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Guid(pub u64);

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match f.width() {
            Some(_) => f.pad(&format!("{:#018x}", self.0)),
            None => write!(f, "{:#018x}", self.0),
        }
    }
}

impl fmt::Debug for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Guid({self})")
    }
}

impl fmt::LowerHex for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::LowerHex::fmt(&self.0, f)
    }
}

impl FromStr for Guid {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        parse_number(text).map(Self)
    }
}

/// The local identifier that the subnet manager gives a port; 0 is none. Prints in decimal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lid(pub u16);

impl Lid {
    /// The LID that every port accepts on QP0, for directed routes.
    pub const PERMISSIVE: Self = Self(0xffff);

    /// Whether this can be the address of one port: 1 to 0xbfff.
    pub const fn is_unicast(self) -> bool {
        matches!(self.0, 1..=0xbfff)
    }

    /// Whether this can be the address of a multicast group: 0xc000 to 0xfffe.
    pub const fn is_multicast(self) -> bool {
        matches!(self.0, 0xc000..=0xfffe)
    }
}

impl fmt::Display for Lid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::LowerHex for Lid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::LowerHex::fmt(&self.0, f)
    }
}

impl FromStr for Lid {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        parse_number(text).map(Self)
    }
}

/// A global identifier, in wire order. Prints and parses as an IPv6 address.
#[doc(alias = "umad_gid")]
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gid(pub [u8; 16]);

impl Gid {
    /// The GID of the port `guid` in the subnet `prefix`.
    pub const fn new(prefix: u64, guid: Guid) -> Self {
        Self(((prefix as u128) << 64 | guid.0 as u128).to_be_bytes())
    }

    /// The upper half: the subnet prefix.
    pub const fn prefix(self) -> u64 {
        (u128::from_be_bytes(self.0) >> 64) as u64
    }

    /// The lower half: the port's GUID.
    pub const fn guid(self) -> Guid {
        Guid(u128::from_be_bytes(self.0) as u64)
    }
}

impl fmt::Display for Gid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = Ipv6Addr::from(self.0);
        match (address.segments(), address.to_ipv4()) {
            // inet_ntop, unlike std, also writes IPv4-compatible addresses with dots.
            ([0, 0, 0, 0, 0, 0, 1..=0xffff, _], Some(dotted)) => f.pad(&format!("::{dotted}")),
            _ => fmt::Display::fmt(&address, f),
        }
    }
}

impl fmt::Debug for Gid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gid({self})")
    }
}

impl FromStr for Gid {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let address: Ipv6Addr = text.parse().map_err(|_| ParseError::NotAGid(text.into()))?;
        Ok(Self(address.octets()))
    }
}
