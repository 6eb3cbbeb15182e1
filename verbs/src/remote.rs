//! A range of a peer's memory.

use std::ops::Range;

use crate::error::check_range;
use crate::{Error, RemoteAddr, Result};

/// A range of a peer's memory, and the key that grants access to it. The memory's owner sends it to
/// the peer as bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RemoteRegion {
    start: RemoteAddr,
    size: u64,
}

impl RemoteRegion {
    /// The size of [`to_bytes`](Self::to_bytes).
    pub const LEN: usize = 20;

    /// The `size` bytes at `start`, which must not run past the last address.
    pub fn new(start: RemoteAddr, size: u64) -> Result<Self> {
        match start.addr.checked_add(size) {
            Some(_) => Ok(Self { start, size }),
            None => Err(Error::Invalid("the remote region runs past the last address")),
        }
    }

    /// For a local registration, which the device has checked.
    pub(crate) fn registered(start: RemoteAddr, size: usize) -> Self {
        Self { start, size: size as u64 }
    }

    /// Its first byte.
    pub fn start(&self) -> RemoteAddr {
        self.start
    }

    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// A part of it. A range past the end is [`Error::Limit`].
    pub fn slice(&self, range: Range<usize>) -> Result<Self> {
        Ok(Self { size: range.len() as u64, start: self.at(range)? })
    }

    /// The address for a request on `range`. A range past the end is [`Error::Limit`]; if it were
    /// posted, the peer's refusal would end the connection.
    #[inline]
    pub fn at(&self, range: Range<usize>) -> Result<RemoteAddr> {
        check_range(&range, self.size.try_into().unwrap_or(usize::MAX))?;
        Ok(self.start.offset(range.start as u64))
    }

    /// The address in 8 bytes, the key in 4 and the size in 8, all big-endian.
    pub fn to_bytes(&self) -> [u8; Self::LEN] {
        let mut bytes = [0; Self::LEN];
        bytes[..8].copy_from_slice(&self.start.addr.to_be_bytes());
        bytes[8..12].copy_from_slice(&self.start.rkey.to_be_bytes());
        bytes[12..].copy_from_slice(&self.size.to_be_bytes());
        bytes
    }

    /// Reads [`to_bytes`](Self::to_bytes), and refuses what [`new`](Self::new) refuses.
    pub fn from_bytes(bytes: &[u8; Self::LEN]) -> Result<Self> {
        let [addr @ .., k0, k1, k2, k3, _, _, _, _, _, _, _, _] = *bytes;
        let [_, _, _, _, _, _, _, _, _, _, _, _, size @ ..] = *bytes;
        let (addr, rkey) = (u64::from_be_bytes(addr), u32::from_be_bytes([k0, k1, k2, k3]));
        Self::new(RemoteAddr { addr, rkey }, u64::from_be_bytes(size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_has_fixed_bytes_and_keeps_to_its_bounds() {
        let bytes = *b"\0\0\x7f\0\0\0\x10\0\xaa\xbb\xcc\xdd\0\0\0\x01\0\0\0\x02";
        let start = RemoteAddr { addr: 0x7f00_0000_1000, rkey: 0xaabb_ccdd };
        let region = RemoteRegion::new(start, 0x1_0000_0002).unwrap();
        assert_eq!((region.to_bytes(), RemoteRegion::from_bytes(&bytes).unwrap()), (bytes, region));

        let part = region.slice(16..24).unwrap();
        assert_eq!((part.size(), part.at(4..8).unwrap()), (8, start.offset(20)));
        assert!(matches!(part.at(4..9), Err(Error::Limit { value: 9, limit: 8, .. })));
        assert!(RemoteRegion::from_bytes(&[0xff; 20]).is_err());
    }
}
