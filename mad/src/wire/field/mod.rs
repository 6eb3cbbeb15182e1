//! What an attribute is made of: one table of [`Field`]s, from which its accessors, its dotted
//! dump and its machine-readable values all follow.

mod bits;
mod dump;
mod macros;

use std::borrow::Cow;
use std::fmt;

use ib_umad::Gid;

pub(crate) use self::bits::{Wire, get_bits, put_bits};
pub(crate) use self::dump::debug;
pub use self::dump::{DumpStyle, HIDDEN, write_label};
pub(crate) use self::macros::{attribute, wire_enum, wire_flags, wire_number};
use crate::Class;

/// A structure of fixed length and layout. It keeps every byte that it was made from, so
/// reserved bits and unknown values survive a read and a write.
pub trait Layout: Copy + Default + Eq + fmt::Debug + Send + 'static {
    /// The specification's name for it.
    const NAME: &'static str;
    /// Its length in bytes.
    const LEN: usize;
    /// Its fields, in the order of the classic dump.
    const FIELDS: &'static [Field];

    /// Copies the first [`LEN`](Self::LEN) bytes. No accessor can fail afterwards.
    fn from_bytes(bytes: &[u8]) -> Result<Self, TooShort>;

    /// Its bytes, in wire order.
    fn as_bytes(&self) -> &[u8];

    /// Appends one dotted line for each field, as libibmad's `mad_dump_*` functions do.
    #[doc(alias = "mad_dump_fields")]
    fn dump(&self, style: DumpStyle, out: &mut String) {
        dump::write_fields(Self::FIELDS, self.as_bytes(), style, out);
    }
}

/// A [`Layout`] that is the payload of a MAD of one class.
pub trait Attribute: Layout {
    /// The class that carries it. SMP attributes name the LID-routed class.
    const CLASS: Class;
    /// Its AttributeID.
    const ID: u16;
}

/// Bytes that are too few for what they should hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name} needs {needed} bytes, but there are {found}")]
pub struct TooShort {
    name: &'static str,
    needed: usize,
    found: usize,
}

impl TooShort {
    pub(crate) fn new(name: &'static str, needed: usize, found: usize) -> Self {
        Self { name, needed, found }
    }
}

/// How a field is printed, and what kind of [`Value`] it has.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Format {
    Dec,
    Hex,
    /// A GID.
    Ipv6,
    Text,
    Bytes,
    /// A code that stands for a word, which is also its value.
    Name(fn(u64, &mut String)),
    /// A number that the dump spells out.
    Mask(fn(u64, &mut String)),
    /// Another layout.
    Nested(&'static [Field]),
}

/// The content of a field, for output that programs read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Value<'a> {
    /// A single bit.
    Flag(bool),
    /// A count, an address or a mask.
    Number(u64),
    /// A GUID, key or other identifier of more than 32 bits, which reads best in hex.
    Id(u64),
    /// A GID.
    Gid(Gid),
    /// The word for a code, or text from the fabric, which may hold any character.
    Text(Cow<'a, str>),
    /// A table or opaque data.
    Bytes(&'a [u8]),
    /// The fields and the bytes of a layout within this one.
    Nested(&'static [Field], &'a [u8]),
}

/// One row of an attribute's table.
///
/// The methods that take `bytes` want those of the whole attribute. A field that lies past their
/// end reads as zero or as empty.
#[derive(Clone, Copy, Debug)]
#[doc(alias = "ib_field_t")]
pub struct Field {
    name: &'static str,
    label: &'static str,
    offset: usize,
    width: usize,
    format: Format,
    secret: bool,
    recent: bool,
}

impl Field {
    pub(crate) const fn new(
        name: &'static str,
        label: &'static str,
        offset: usize,
        width: usize,
        format: Format,
    ) -> Self {
        Self { name, label, offset, width, format, secret: false, recent: false }
    }

    /// Marks a key, which no output shows unless asked to.
    pub(crate) const fn secret(self) -> Self {
        Self { secret: true, ..self }
    }

    /// Marks a field that infiniband-diags 44 does not know. Dumps omit it while it is zero.
    pub(crate) const fn recent(self) -> Self {
        Self { recent: true, ..self }
    }

    /// The name of its accessor, such as `link_width_active`.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The label that the C tools print, such as `LinkWidthActive`.
    #[doc(alias = "mad_field_name")]
    pub const fn label(&self) -> &'static str {
        self.label
    }

    /// Its first bit, counted as the specification does: from the top bit of the first byte.
    pub const fn offset(&self) -> usize {
        self.offset
    }

    /// Its size in bits.
    pub const fn width(&self) -> usize {
        self.width
    }

    /// Whether it holds a key.
    pub const fn is_secret(&self) -> bool {
        self.secret
    }

    /// Its value as a number. Of a field wider than 64 bits, the first 64.
    #[doc(alias = "mad_get_field", alias = "mad_get_field64")]
    pub fn number(&self, bytes: &[u8]) -> u64 {
        get_bits(bytes, self.offset, self.width.min(64))
    }

    /// Stores the low bits of `value`, leaving all other fields as they are.
    #[doc(alias = "mad_set_field", alias = "mad_set_field64")]
    pub fn set_number(&self, bytes: &mut [u8], value: u64) {
        put_bits(bytes, self.offset, self.width.min(64), value);
    }

    /// Its content. The caller decides whether a [secret](Self::is_secret) one is shown.
    #[doc(alias = "mad_decode_field")]
    pub fn value<'a>(&self, bytes: &'a [u8]) -> Value<'a> {
        match self.format {
            Format::Dec if self.width == 1 => Value::Flag(self.number(bytes) != 0),
            Format::Hex if self.width > 32 => Value::Id(self.number(bytes)),
            Format::Dec | Format::Hex | Format::Mask(_) => Value::Number(self.number(bytes)),
            Format::Ipv6 => Value::Gid(Gid::get(bytes, self.offset, self.width)),
            Format::Text => Value::Text(String::from_utf8_lossy(until_nul(self.slice(bytes)))),
            Format::Bytes => Value::Bytes(self.slice(bytes)),
            Format::Name(_) => Value::Text(self.text(bytes).into()),
            Format::Nested(fields) => Value::Nested(fields, self.slice(bytes)),
        }
    }

    fn slice<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        bytes.get(self.offset / 8..(self.offset + self.width) / 8).unwrap_or_default()
    }
}

/// The bytes of a C string in a field that it may also fill.
pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// Finds a field by the name of its accessor, at compile time if need be.
pub(crate) const fn find(fields: &'static [Field], name: &str) -> Option<&'static Field> {
    let mut index = 0;
    while index < fields.len() {
        if same(fields[index].name.as_bytes(), name.as_bytes()) {
            return Some(&fields[index]);
        }
        index += 1;
    }
    None
}

const fn same(a: &[u8], b: &[u8]) -> bool {
    match (a, b) {
        ([], []) => true,
        ([x, a @ ..], [y, b @ ..]) => *x == *y && same(a, b),
        _ => false,
    }
}

/// Stops the build if a field is out of bounds, overlaps another, or cannot be read in one piece.
pub(crate) const fn check(fields: &[Field], len: usize) {
    let mut index = 0;
    while index < fields.len() {
        let Field { offset, width, .. } = fields[index];
        assert!(width > 0 && offset + width <= len * 8, "a field lies outside its attribute");
        assert!(
            offset % 8 + width <= 64 || (offset % 8 == 0 && width % 8 == 0),
            "a field that spans more than eight bytes must be whole bytes"
        );
        let mut earlier = 0;
        while earlier < index {
            let other = &fields[earlier];
            assert!(
                offset + width <= other.offset || other.offset + other.width <= offset,
                "two fields overlap"
            );
            earlier += 1;
        }
        index += 1;
    }
}
