//! A reply that has been matched to its request and checked.

use bytes::Bytes;
use ib_umad::Address;

use crate::header::{MadHeader, SaHeader};
use crate::wire::sa::Table;
use crate::{Cause, Layout, Method, Request, TooShort};

/// The answer to a [`Request`]: of the right method and attribute, long enough for the attribute,
/// and with a good status unless [any](Request::with_any_status) was allowed.
#[derive(Clone, Debug)]
pub struct Reply {
    header: MadHeader,
    from: Address,
    mad: Bytes,
}

impl Reply {
    /// Wraps a MAD of which only the common header has been checked.
    pub(crate) fn new(header: MadHeader, from: Address, mad: Bytes) -> Self {
        Self { header, from, mad }
    }

    /// Checks that the payload holds what `request` asked for.
    pub(crate) fn check_length(&self, request: &Request) -> Result<(), Cause> {
        let short = |name, needed, found| match found < needed {
            true => Err(Cause::Short(TooShort::new(name, needed, found))),
            false => Ok(()),
        };
        short("the header", request.class().data_range().start, self.mad.len())?;
        match (request.layout(), request.method()) {
            (None, _) => Ok(()),
            (Some(_), Method::GET_TABLE) if self.is_empty_table() => Ok(()),
            (Some((name, len)), Method::GET_TABLE) => short(name, len, self.stride()),
            (Some((name, len)), _) => short(name, len, self.data().len()),
        }
    }

    /// The common header.
    pub fn header(&self) -> &MadHeader {
        &self.header
    }

    /// Who answered.
    pub fn from(&self) -> &Address {
        &self.from
    }

    /// The whole MAD. For an RMPP transfer, one header and then all payloads.
    pub fn mad(&self) -> &[u8] {
        &self.mad
    }

    /// The payload.
    pub fn data(&self) -> &[u8] {
        let (class, range) = (self.header.class(), self.header.class().data_range());
        let end = if class.is_smp() { range.end.min(self.mad.len()) } else { self.mad.len() };
        self.mad.get(range.start..end).unwrap_or_default()
    }

    /// The payload as the attribute that was asked for. A type that is longer than the payload,
    /// which can only be another one, comes back as zeros.
    pub fn attribute<A: Layout>(&self) -> A {
        A::from_bytes(self.data()).unwrap_or_default()
    }

    /// The records that answer [`Request::table`]. They are not copied.
    pub fn table<R: Layout>(&self) -> Table<R> {
        let data = if self.is_empty_table() { &[] } else { self.data() };
        Table::new(self.mad.slice_ref(data), self.stride())
    }

    /// An SA may pad an empty table to the length of a MAD.
    fn is_empty_table(&self) -> bool {
        let data = self.data();
        data.is_empty() || (self.stride() == 0 && data.iter().all(|&byte| byte == 0))
    }

    fn stride(&self) -> usize {
        SaHeader::from_bytes(&self.mad).map_or(0, |sa| usize::from(sa.attribute_offset()) * 8)
    }
}
