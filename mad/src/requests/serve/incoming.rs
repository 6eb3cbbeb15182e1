//! A request from another port, and how the response to it is made. Neither does I/O.

use std::fmt;

use bytes::Bytes;
use ib_umad::Address;

use super::response::{RMPP_DATA, Response};
use crate::requests::engine::Packet;
use crate::wire::field::{Attribute, Layout, Wire};
use crate::wire::header::{Class, MAD_LEN, MadHeader, Method, SaHeader, Smp, Status, VendorHeader};
use crate::wire::notice::Notice;
use crate::wire::payload;
use crate::wire::payload::WrongType;

/// The SA's method GetMulti, which is answered with a table as GetTable is.
const GET_MULTI: Method = Method(0x14);

/// A request that has arrived. Any port can send one, with any content.
#[derive(Clone)]
pub struct Incoming {
    header: MadHeader,
    from: Address,
    mad: Bytes,
}

impl Incoming {
    /// Parses a MAD as a request. Returns `None` if it is a response, or too short for the headers
    /// of its class.
    pub fn new(from: Address, mad: impl Into<Bytes>) -> Option<Self> {
        let mad = mad.into();
        let header = MadHeader::from_bytes(&mad).ok()?;
        let is_whole = mad.len() >= header.class().data_range().start;
        (is_whole && !header.method().is_response()).then_some(Self { header, from, mad })
    }

    pub(crate) fn of_packet(packet: &Packet) -> Option<Self> {
        match packet {
            Packet::Mad { from, mad } => Self::new(*from, mad.clone()),
            Packet::Expired(_) => None,
        }
    }

    /// The common header, with the method, the AttributeID and the modifier.
    pub fn header(&self) -> &MadHeader {
        &self.header
    }

    /// The sender's address.
    pub fn from(&self) -> &Address {
        &self.from
    }

    /// The whole MAD.
    pub fn mad(&self) -> &[u8] {
        &self.mad
    }

    /// The payload.
    pub fn data(&self) -> &[u8] {
        payload::data(self.class(), self.class().data_range().start, &self.mad)
    }

    /// The key field of the request, if its class has one; see
    /// [`Request::with_key`](crate::Request::with_key).
    pub fn key(&self) -> Option<u64> {
        let key = self.mad.get(self.class().key_range()?)?;
        key.try_into().ok().map(u64::from_be_bytes)
    }

    /// The payload as the attribute `A`, or an error if the request is about another.
    pub fn attribute<A: Attribute>(&self) -> Result<A, WrongType> {
        Ok(A::from_bytes(payload::check::<A>(&self.mad)?)?)
    }

    /// The notice in a Trap or a Report of any class.
    pub fn notice(&self) -> Result<Notice, WrongType> {
        Notice::read(&self.mad)
    }

    /// The response that holds this attribute. For the SA's GetTable, that is a table of one record.
    #[doc(alias = "mad_respond_via")]
    pub fn reply<A: Attribute>(&self, attribute: &A) -> Response {
        let mut data = attribute.as_bytes().to_vec();
        if self.wants_table() {
            data.resize(stride::<A>(), 0);
        }
        self.response(Status::OK, A::DATA_OFFSET, &data).with_attribute_offset(words::<A>())
    }

    /// The SA's response with the records that match. A GetTable gets a table of all of them, even
    /// of none, which the kernel sends by RMPP. A Get gets the record if there is exactly one, and
    /// else [`Status::SA_NO_RECORDS`] or [`Status::SA_TOO_MANY_RECORDS`].
    pub fn reply_with_records<R: Attribute>(&self, records: &[R]) -> Response {
        const { assert!(matches!(R::CLASS, Class::SUBN_ADM), "not a record of the SA") };
        match records {
            [record] => self.reply(record),
            [] if !self.wants_table() => self.refuse(Status::SA_NO_RECORDS),
            _ if !self.wants_table() => self.refuse(Status::SA_TOO_MANY_RECORDS),
            [] => self.reply_with_data(&[]).with_attribute_offset(0),
            _ => {
                let mut data = vec![0; records.len() * stride::<R>()];
                for (place, record) in data.chunks_mut(stride::<R>()).zip(records) {
                    place[..R::LEN].copy_from_slice(record.as_bytes());
                }
                self.reply_with_data(&data).with_attribute_offset(words::<R>())
            }
        }
    }

    /// The response with this payload. In the SA's class and in classes [with an
    /// OUI](Class::has_oui), the payload may have any length, and the kernel uses RMPP if
    /// necessary. In other classes, a listener refuses to send a payload that does not fit in one
    /// MAD.
    ///
    /// A table that is given as bytes also needs [`Response::with_attribute_offset`].
    pub fn reply_with_data(&self, data: &[u8]) -> Response {
        self.response(Status::OK, self.class().data_range().start, data)
    }

    /// The response that echoes the payload: TrapRepress for a Trap, or ReportResp for a Report.
    pub fn acknowledge(&self) -> Response {
        self.reply_with_data(self.data())
    }

    /// The response with this error status and no payload.
    pub fn refuse(&self, status: Status) -> Response {
        self.response(status, self.class().data_range().start, &[])
    }

    fn class(&self) -> Class {
        self.header.class()
    }

    fn wants_table(&self) -> bool {
        self.class() == Class::SUBN_ADM
            && matches!(self.header.method(), Method::GET_TABLE | GET_MULTI)
    }

    fn response(&self, status: Status, offset: usize, data: &[u8]) -> Response {
        let (class, mut mad) = (self.class(), [0; MAD_LEN]);
        let is_directed = class == Class::SUBN_DIRECTED;
        let mut header = self.header;
        header.set_method(header.method().response());
        header.set_status(status);
        header.set_direction(is_directed || status.0 >> 15 != 0);

        if class.is_smp() {
            mad.iter_mut().zip(&self.mad).for_each(|(byte, &asked)| *byte = asked);
            let (asked, mut smp) = (Smp::from(mad), Smp::from(mad));
            smp.set_data([0; 64]);
            if is_directed {
                smp.set_dr_slid(asked.dr_dlid());
                smp.set_dr_dlid(asked.dr_slid());
            }
            mad = smp.into();
        } else if class == Class::SUBN_ADM {
            let (asked, mut sa) =
                (SaHeader::get(&self.mad, 0, SaHeader::BITS), SaHeader::default());
            sa.set_attribute_offset(asked.attribute_offset());
            sa.set_component_mask(asked.component_mask());
            sa.put(&mut mad, 0, SaHeader::BITS);
        } else if let Some(oui) = payload::oui(&self.mad) {
            let mut vendor = VendorHeader::default();
            vendor.set_oui(oui);
            vendor.put(&mut mad, 0, VendorHeader::BITS);
        }
        header.put(&mut mad, 0, MadHeader::BITS);
        let room = mad.get_mut(offset..class.data_range().end).unwrap_or_default();
        let (first, rest) = data.split_at(data.len().min(room.len()));
        room[..first.len()].copy_from_slice(first);
        let mut mad = [&mad, rest].concat();

        // The receiver counts a table's records by its length, which only RMPP can tell it.
        let is_table = self.wants_table() && status == Status::OK;
        if is_table || (class.has_rmpp() && !rest.is_empty()) {
            mad[MadHeader::LEN..][..RMPP_DATA.len()].copy_from_slice(&RMPP_DATA);
            mad.truncate(class.data_range().start.max(offset + data.len()));
        }

        // The kernel reports no Q_Key.
        let qkey = if class.is_smp() { 0 } else { Address::GSI_QKEY };
        Response::new(Address { qkey, ..self.from }, mad)
    }
}

/// The AttributeOffset of a table of `R`: its length in words of eight bytes, rounded up.
fn words<R: Layout>() -> u16 {
    R::LEN.div_ceil(8) as u16
}

/// The distance between the records in a table of `R`, in bytes.
fn stride<R: Layout>() -> usize {
    R::LEN.next_multiple_of(8)
}

/// Leaves out all but the header, since the rest may hold keys.
impl fmt::Debug for Incoming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Incoming");
        out.field("from", &self.from).field("header", &self.header).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use ib_umad::Lid;

    use super::*;
    use crate::wire::notice::{Details, TrapNumber};
    use crate::wire::smp::{NodeInfo, SmInfo};

    fn incoming(class: u8, method: u8, attribute: u8, change: impl Fn(&mut [u8])) -> Incoming {
        let mut mad = vec![0; MAD_LEN];
        mad[..18].copy_from_slice(&[
            1, class, 1, method, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, attribute,
        ]);
        change(&mut mad);
        Incoming::new(Address::smi(Lid(9)), mad).unwrap()
    }

    #[test]
    fn a_trap_is_read_and_repressed() {
        let notice = [0x81, 0, 0, 2, 0, 129, 0, 9, 0, 0, 0, 0, 0, 9, 17];
        let trap = incoming(0x01, 0x05, 0x02, |mad| mad[64..79].copy_from_slice(&notice));
        let read = trap.notice().unwrap();
        assert_eq!(read.trap_number(), TrapNumber::LINK_INTEGRITY);
        assert_eq!(read.details(), Some(Details::Port(Lid(9), 17)));
        assert!(trap.attribute::<NodeInfo>().is_err());

        let mut expected = trap.mad().to_vec();
        (expected[3], expected[31]) = (0x07, 0x55);
        assert_eq!(trap.acknowledge().with_key(0x55).mad(), expected);
    }

    #[test]
    fn a_directed_response_goes_back_the_way_it_came() {
        let get = incoming(0x81, 0x01, 0x20, |mad| {
            (mad[6], mad[7], mad[129], mad[193]) = (2, 1, 4, 3);
            mad[32..36].copy_from_slice(&[0, 6, 0xff, 0xff]);
            mad[64..128].fill(0xee);
        });
        let response = get.reply(&SmInfo::from([1; SmInfo::LEN]));
        let mad = response.mad();
        assert_eq!((&mad[3..8], mad[129], mad[193]), (&[0x81, 0x80, 0, 2, 1][..], 4, 3));
        assert_eq!((&mad[32..36], mad[64], mad[127]), (&[0xff, 0xff, 0, 6][..], 1, 0));
    }

    #[test]
    fn a_refusal_has_its_status_and_no_key() {
        let set = incoming(0x03, 0x02, 0x38, |mad| mad[24..].fill(1));
        assert_eq!(set.key(), Some(0x0101_0101_0101_0101));
        let response = set.refuse(Status(0x8200));
        assert_eq!(response.mad()[3..6], [0x81, 0x82, 0]);
        assert_eq!(response.mad()[24..44], [0; 20]);
    }

    #[test]
    fn a_long_response_is_one_rmpp_message_where_the_class_has_those() {
        let data = Vec::from_iter((0..=255).cycle().take(1000));
        let get = incoming(0x33, 0x01, 0x12, |mad| mad[39] = 5);
        let long = get.reply_with_data(&data);
        assert_eq!(long.mad()[24..40], [1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 5]);
        assert_eq!(long.mad()[40..], data);
        assert_eq!(get.reply_with_data(&data[..216]).mad()[24..27], [0; 3]);
    }

    #[test]
    fn no_request_panics() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let mut mad: Vec<u8> = (0..rng.usize(18..300)).map(|_| rng.u8(..)).collect();
            mad[1] = rng.choice([0x01, 0x81, 0x03, 0x04, 0x0a, 0x21, 0x32]).unwrap();
            (mad[4], mad[5], mad[16], mad[17]) = (0, 0, 0, 2);
            if let Some(request) = Incoming::new(Address::default(), mad) {
                let _ = (request.key(), request.notice().map(|notice| notice.details()));
                assert!(request.acknowledge().header().method().is_response());
            }
        }
    }
}
