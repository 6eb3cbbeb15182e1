//! A reply that has been matched to its request and checked.

use bytes::Bytes;
use ib_umad::Address;

use crate::requests::error::Cause;
use crate::requests::request::Request;
use crate::wire::class_port_info::ClassPortInfo;
use crate::wire::field::{Attribute, Layout, TooShort};
use crate::wire::header::{MadHeader, Method, SaHeader};
use crate::wire::payload;
use crate::wire::payload::WrongType;
use crate::wire::sa::Table;

/// The answer to a [`Request`]. It has the expected method and attribute, and is long enough for
/// that attribute. Its status is good, unless the request allowed [any
/// status](Request::with_any_status).
#[derive(Clone)]
pub struct Reply {
    header: MadHeader,
    from: Address,
    mad: Bytes,
    data_offset: usize,
}

impl Reply {
    /// Wraps a MAD of which only the common header has been checked.
    pub(crate) fn new(header: MadHeader, from: Address, mad: Bytes, request: &Request) -> Self {
        Self { header, from, mad, data_offset: request.data_offset() }
    }

    /// Checks that the payload holds what `request` asked for.
    pub(crate) fn check_length(&self, request: &Request) -> Result<(), Cause> {
        let short = |name, needed, found| match found < needed {
            true => Err(Cause::Short(TooShort::new(name, needed, found))),
            false => Ok(()),
        };
        short("the header", self.data_offset, self.mad.len())?;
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

    /// The address of the agent that answered.
    pub fn from(&self) -> &Address {
        &self.from
    }

    /// The whole MAD. For an RMPP transfer, one header and then all payloads.
    pub fn mad(&self) -> &[u8] {
        &self.mad
    }

    /// The payload.
    pub fn data(&self) -> &[u8] {
        payload::data(self.header.class(), self.data_offset, &self.mad)
    }

    /// The payload as the attribute `A`. Fails if the reply has another attribute or an error
    /// status.
    pub fn try_attribute<A: Attribute>(&self) -> Result<A, WrongType> {
        Ok(A::from_bytes(payload::check::<A>(&self.mad)?)?)
    }

    /// The records that answer [`Request::table`], or an error if they are not of the type `R`.
    pub fn try_table<R: Attribute>(&self) -> Result<Table<R>, WrongType> {
        payload::check::<R>(&self.mad)?;
        match self.stride() {
            stride if stride >= R::LEN || self.is_empty_table() => Ok(self.table()),
            stride => Err(TooShort::new(R::NAME, R::LEN, stride).into()),
        }
    }

    /// The answer to [`Request::class_port_info`], or an error if it holds something else.
    pub fn class_port_info(&self) -> Result<ClassPortInfo, WrongType> {
        payload::check_id::<ClassPortInfo>(ClassPortInfo::ID, &self.mad)?;
        Ok(ClassPortInfo::from_bytes(self.data())?)
    }

    /// The payload as the attribute that the request asked for. The engine has checked its length,
    /// so `A` must be that very attribute.
    pub(crate) fn attribute<A: Layout>(&self) -> A {
        A::from_bytes(self.data()).unwrap_or_default()
    }

    /// Like `attribute`, for the records that answer [`Request::table`]. They are not copied.
    pub(crate) fn table<R: Layout>(&self) -> Table<R> {
        let data = if self.is_empty_table() { &[] } else { self.data() };
        Table::new(self.mad.slice_ref(data), self.stride())
    }

    /// An SA may pad an empty table to the length of a MAD.
    fn is_empty_table(&self) -> bool {
        let data = self.data();
        data.is_empty() || (self.stride() == 0 && data.iter().all(|&byte| byte == 0))
    }

    fn stride(&self) -> usize {
        SaHeader::from_bytes(&self.mad).map_or(0, |sa| sa.stride())
    }
}

/// Leaves out all but the header, since the rest may hold keys.
impl std::fmt::Debug for Reply {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reply")
            .field("header", &self.header)
            .field("from", &self.from)
            .finish_non_exhaustive()
    }
}
