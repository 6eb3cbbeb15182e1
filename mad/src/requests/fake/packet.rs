//! Requests and answers as bytes.
//!
//! The fake has its own copy of the specification's offsets, so that it checks this crate's layouts
//! instead of repeating their mistakes.

use std::time::Duration;

use crate::wire::field::Attribute;

/// A field: its offset and its width, in bits.
pub(super) type Field = (usize, usize);

pub(super) fn get(bytes: &[u8], (offset, width): Field) -> u64 {
    let bit = |at: usize| u64::from(bytes[at / 8] >> (7 - at % 8) & 1);
    (offset..offset + width).fold(0, |value, at| value << 1 | bit(at))
}

pub(super) fn put(bytes: &mut [u8], (offset, width): Field, value: u64) {
    let covered = &mut bytes[offset / 8..(offset + width).div_ceil(8)];
    let shift = covered.len() * 8 - offset % 8 - width;
    let mask = ((1u128 << width) - 1) << shift;
    for (index, byte) in covered.iter_mut().rev().enumerate() {
        let (mask, bits) = (mask >> (8 * index), u128::from(value) << shift >> (8 * index));
        *byte = *byte & !(mask as u8) | (bits & mask) as u8;
    }
}

/// An attribute of `size` bytes with these fields.
pub(super) fn attribute(size: usize, fields: &[(Field, u64)]) -> Vec<u8> {
    let mut bytes = vec![0; size];
    for &(field, value) in fields {
        put(&mut bytes, field, value);
    }
    bytes
}

/// One try of a request.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// When it was sent.
    pub time: Duration,
    /// The destination LID.
    pub lid: u16,
    /// The name of the node that the request was routed to, if any.
    pub node: Option<String>,
    /// The whole MAD.
    pub mad: Vec<u8>,
}

/// What comes back for one try: any number of MADs, each after a delay.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub(super) replies: Vec<(Duration, Vec<u8>)>,
    pub(super) removes_device: bool,
}

const MAD: usize = 256;
const ROUND_TRIP: Duration = Duration::from_micros(172);

fn data_offset(mad: &[u8]) -> usize {
    match mad[1] {
        0x01 | 0x81 | 0x04 | 0x21 => 64,
        0x03 => 56,
        0x30..=0x4f => 40,
        _ => 24,
    }
}

impl Request {
    /// The status that asks the sender to try later.
    pub const BUSY: u16 = 0x01;
    /// The status for an attribute or method that the agent lacks.
    pub const UNSUPPORTED: u16 = 0x0c;
    /// The status for a bad field or modifier.
    pub const INVALID: u16 = 0x1c;

    /// The management class.
    pub fn class(&self) -> u8 {
        self.mad[1]
    }

    /// Whether it is an SMP, routed by LID or directed.
    pub fn is_smp(&self) -> bool {
        matches!(self.class(), 0x01 | 0x81)
    }

    /// The method.
    pub fn method(&self) -> u8 {
        self.mad[3]
    }

    /// Whether the method is Set.
    pub fn is_set(&self) -> bool {
        self.method() == 2
    }

    /// The attribute ID.
    pub fn attribute(&self) -> u16 {
        get(&self.mad, (128, 16)) as u16
    }

    /// Whether it is about this attribute.
    pub fn is<A: Attribute>(&self) -> bool {
        let oui = if A::CLASS.has_oui() { get(&self.mad, (296, 24)) as u32 } else { 0 };
        (self.class() & 0x7f, self.attribute(), oui) == (A::CLASS.0, A::ID, A::OUI)
    }

    /// The attribute modifier.
    pub fn modifier(&self) -> u32 {
        get(&self.mad, (160, 32)) as u32
    }

    /// The output ports of a directed or combined route.
    pub fn path(&self) -> Option<&[u8]> {
        (self.class() == 0x81).then(|| &self.mad[129..][..usize::from(self.mad[7]).min(63)])
    }

    /// The attribute: all that follows the class's headers.
    pub fn data(&self) -> &[u8] {
        &self.mad[data_offset(&self.mad)..]
    }

    /// A good reply with this attribute.
    pub fn reply(&self, data: &[u8]) -> Answer {
        self.reply_with(0, data)
    }

    /// A good reply with an attribute of any class.
    pub fn reply_as<A: Attribute>(&self, attribute: &A) -> Answer {
        let bytes = attribute.as_bytes();
        self.reply(&[]).edit_mad(|mad| mad[A::DATA_OFFSET..][..bytes.len()].copy_from_slice(bytes))
    }

    /// A reply with this status, and the request's own attribute.
    pub fn refuse(&self, status: u16) -> Answer {
        self.reply_with(status, &[])
    }

    /// A reply with this status and attribute.
    #[doc(hidden)]
    pub fn reply_with(&self, status: u16, data: &[u8]) -> Answer {
        let mut mad = self.mad.clone();
        let start = data_offset(&mad);
        mad.resize(MAD.max(start + data.len()), 0);
        mad[3] = 0x80 | if self.is_set() { 1 } else { self.method() };
        let returning = if self.path().is_some() { 0x8000 } else { 0 };
        put(&mut mad, (32, 16), (status | returning).into());
        mad[start..][..data.len()].copy_from_slice(data);
        Answer { replies: vec![(ROUND_TRIP, mad)], removes_device: false }
    }
}

impl Answer {
    /// Nothing comes back.
    pub fn none() -> Self {
        Self::default()
    }

    /// The local device is removed: this and every later call of the transport fails.
    pub fn device_removed() -> Self {
        Self { replies: Vec::new(), removes_device: true }
    }

    /// Delays the answer by this much.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.replies.iter_mut().for_each(|reply| reply.0 += delay);
        self
    }

    /// Changes the whole MAD, which may also be cut short.
    pub fn edit_mad(mut self, mut edit: impl FnMut(&mut Vec<u8>)) -> Self {
        self.replies.iter_mut().for_each(|reply| edit(&mut reply.1));
        self
    }

    /// Changes the attribute.
    pub fn edit(self, mut edit: impl FnMut(&mut [u8])) -> Self {
        self.edit_mad(|mad| {
            let start = data_offset(mad);
            edit(&mut mad[start..]);
        })
    }

    /// Changes the attribute through its type.
    pub fn edit_as<A: Attribute>(self, mut edit: impl FnMut(&mut A)) -> Self {
        self.edit_mad(|mad| {
            let bytes = &mut mad[A::DATA_OFFSET..];
            let mut value = A::from_bytes(bytes).expect("the reply holds the attribute");
            edit(&mut value);
            bytes[..A::LEN].copy_from_slice(value.as_bytes());
        })
    }

    /// Delivers both answers, to simulate a duplicate or a stray packet.
    pub fn and(mut self, other: Self) -> Self {
        self.replies.extend(other.replies);
        self.removes_device |= other.removes_device;
        self
    }
}
