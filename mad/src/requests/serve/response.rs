//! A response, and whether it can be sent.

use std::fmt;

use ib_umad::Address;

use crate::requests::client::SendError;
use crate::wire::field::{Layout, Wire};
use crate::wire::header::{Class, MAD_LEN, MadHeader, SaHeader};

/// How the RMPP header of a transfer starts: version 1, the type Data, and the flag Active.
/// The kernel fills in the rest.
pub(super) const RMPP_DATA: [u8; 3] = [1, 1, 1];

/// The answer to an [`Incoming`](super::Incoming), ready to send.
#[derive(Clone)]
#[must_use]
pub struct Response {
    to: Address,
    mad: Vec<u8>,
}

impl Response {
    /// `mad` holds at least the headers of its class.
    pub(super) fn new(to: Address, mad: Vec<u8>) -> Self {
        Self { to, mad }
    }

    /// The destination address.
    pub fn to(&self) -> &Address {
        &self.to
    }

    /// The whole MAD. For an RMPP transfer, this is one header followed by all payloads. In a class
    /// without RMPP, any bytes that did not fit follow the MAD, and the response cannot be sent.
    pub fn mad(&self) -> &[u8] {
        &self.mad
    }

    /// The common header.
    pub fn header(&self) -> MadHeader {
        Wire::get(&self.mad, 0, MadHeader::BITS)
    }

    /// Sets the key of its class, as a TrapRepress needs for a port with an M_Key.
    pub fn with_key(mut self, key: u64) -> Self {
        if let Some(range) = self.header().class().key_range() {
            self.mad[range].copy_from_slice(&key.to_be_bytes());
        }
        self
    }

    /// Sets the distance between the SA's records, in words of eight bytes. Other classes have no
    /// such field, and their responses stay as they are.
    pub fn with_attribute_offset(mut self, words: u16) -> Self {
        if let Some(mut sa) = self.sa_header() {
            sa.set_attribute_offset(words);
            sa.put(&mut self.mad, 0, SaHeader::BITS);
        }
        self
    }

    /// Whether the kernel sends it by RMPP.
    pub(crate) fn is_rmpp(&self) -> bool {
        self.header().class().has_rmpp() && self.mad[MadHeader::LEN..].starts_with(&RMPP_DATA)
    }

    /// Fails if the receiver could not read all of it.
    pub(crate) fn check(&self) -> Result<(), SendError> {
        let class = self.header().class();
        let has_records = self.is_rmpp() && self.mad.len() > SaHeader::LEN;
        let message = if self.mad.len() > MAD_LEN && !self.is_rmpp() {
            let (excess, class) = (self.mad.len() - MAD_LEN, class.0);
            format!(
                "the response is too long for one MAD by {excess} {}, and class {class:#04x} is \
                 not sent by RMPP",
                if excess == 1 { "byte" } else { "bytes" }
            )
        } else if has_records && self.sa_header().is_some_and(|sa| sa.stride() == 0) {
            "the table has no AttributeOffset, so its receiver would find no records; make it \
             with reply_with_records, or add with_attribute_offset"
                .into()
        } else {
            return Ok(());
        };
        Err(SendError::Refused { errno: None, message })
    }

    fn sa_header(&self) -> Option<SaHeader> {
        SaHeader::from_bytes(&self.mad).ok().filter(|sa| sa.header().class() == Class::SUBN_ADM)
    }
}

/// Leaves out all but the header, since the rest may hold keys.
impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Response");
        out.field("to", &self.to).field("header", &self.header()).finish_non_exhaustive()
    }
}
