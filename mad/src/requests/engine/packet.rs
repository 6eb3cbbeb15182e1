//! What passes between the engine and a transport.

use std::time::Duration;

use bytes::Bytes;
use ib_umad::Address;

use crate::wire::field::{Layout, Wire};
use crate::wire::header::{MAD_LEN, MadHeader};
use crate::wire::route::Destination;

/// A MAD to send.
#[derive(Clone)]
#[non_exhaustive]
pub struct Transmit {
    /// The destination, in the form that the kernel needs.
    pub address: Address,
    /// Whether the transport should put the management partition's index in the address.
    pub finds_pkey: bool,
    /// The destination, as given in the request.
    pub destination: Destination,
    /// The MAD.
    pub mad: [u8; MAD_LEN],
    /// How long the transport should await the answer to each transmission.
    pub timeout: Duration,
    /// How many times the transport should resend the MAD unchanged, as the kernel does. If the
    /// transport gives up sooner, the engine makes the remaining tries.
    pub retries: u32,
}

impl Transmit {
    /// The MAD's common header.
    pub fn header(&self) -> MadHeader {
        Wire::get(&self.mad, 0, MadHeader::BITS)
    }
}

/// Leaves out all but the header, since the rest may hold keys.
impl std::fmt::Debug for Transmit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Transmit")
            .field("destination", &self.destination)
            .field("header", &self.header())
            .finish_non_exhaustive()
    }
}

/// What a transport receives.
#[derive(Clone)]
#[non_exhaustive]
pub enum Packet {
    /// A MAD from the fabric. Its content has not been checked.
    Mad {
        /// Its sender.
        from: Address,
        /// Its bytes. For an RMPP transfer, one header and then all payloads.
        mad: Bytes,
    },
    /// The transport has stopped awaiting an answer to the request with this header.
    Expired(MadHeader),
}

/// Leaves out all but the header, since the rest may hold keys.
impl std::fmt::Debug for Packet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Mad { from, mad } => f
                .debug_struct("Mad")
                .field("from", from)
                .field("header", &MadHeader::from_bytes(mad))
                .finish_non_exhaustive(),
            Self::Expired(header) => f.debug_tuple("Expired").field(header).finish(),
        }
    }
}
