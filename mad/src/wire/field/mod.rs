//! The fields of attributes. Each attribute has one table of [`Field`]s, from which its accessors,
//! its text dump and its machine-readable values are derived. Declare an attribute with
//! [`attribute!`](crate::attribute).

mod bits;
mod dump;
#[cfg(feature = "serde")]
mod json;
mod macros;

use std::borrow::Cow;
use std::fmt;

use ib_umad::Gid;

pub use self::bits::Wire;
#[doc(hidden)]
pub use self::bits::{get_bits, get_bytes, put_bits, put_bytes};
#[doc(hidden)]
pub use self::dump::debug;
pub(crate) use self::dump::printable;
pub use self::dump::{DumpStyle, HIDDEN, write_label};
pub(crate) use self::macros::{attribute, wire_enum, wire_flags, wire_number};
use crate::wire::header::{Class, MadHeader, VendorHeader};

/// A structure of fixed length and layout. It keeps every byte that it was made from, so
/// reserved bits and unknown values survive a read and a write.
pub trait Layout: Copy + Default + Eq + fmt::Debug + Send + 'static {
    /// The specification's name for it.
    const NAME: &'static str;
    /// Its length in bytes.
    const LEN: usize;
    /// Its fields, in the order in which the C tools print them.
    const FIELDS: &'static [Field];

    /// Copies the first [`LEN`](Self::LEN) bytes. No accessor can fail afterwards.
    fn from_bytes(bytes: &[u8]) -> Result<Self, TooShort>;

    /// Its bytes, in wire order.
    ///
    /// To see them in hex, print them with `{:02x?}`.
    #[doc(alias = "xdump")]
    fn as_bytes(&self) -> &[u8];

    /// Appends one dotted line for each field, as libibmad's `mad_dump_*` functions do.
    #[doc(alias = "mad_dump_fields")]
    fn dump(&self, style: DumpStyle, out: &mut String) {
        dump::write_fields(Self::FIELDS, self.as_bytes(), style, out);
    }

    /// The fields as a map keyed by accessor name, as in the programs' `--json` output. A secret
    /// field is `null` unless `style` shows secrets.
    #[cfg(feature = "serde")]
    fn serializable(&self, style: DumpStyle) -> impl serde::Serialize {
        json::Shown(Value::Nested(Self::FIELDS, self.as_bytes()), style)
    }

    /// A copy with zeros in each [secret](Field::is_secret) field.
    fn without_keys(&self) -> Self {
        let mut bytes = self.as_bytes().to_vec();
        blank_keys(Self::FIELDS, &mut bytes);
        Self::from_bytes(&bytes).unwrap_or_default()
    }
}

/// A [`Layout`] that is the payload of a MAD of one class.
pub trait Attribute: Layout {
    /// The class that carries it. SMP attributes name the LID-routed class.
    const CLASS: Class;
    /// Its AttributeID.
    const ID: u16;
    /// The ClassVersion of its MADs.
    const VERSION: u8 = Self::CLASS.version();
    /// Its vendor's OUI, if the class [has one](Class::has_oui).
    const OUI: u32 = 0;
    /// The byte of the MAD at which it starts.
    const DATA_OFFSET: usize = Self::CLASS.data_range().start;
}

/// The error for a buffer that is too short for its layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name} needs {needed} bytes, but there are {found}")]
pub struct TooShort {
    name: &'static str,
    needed: usize,
    found: usize,
}

impl TooShort {
    #[doc(hidden)]
    pub fn new(name: &'static str, needed: usize, found: usize) -> Self {
        Self { name, needed, found }
    }
}

/// How a field is printed, and what kind of [`Value`] it has.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Format {
    /// A number in decimal, or with a width of one bit a flag.
    #[doc(alias = "mad_dump_uint")]
    Dec,
    /// A number in two's complement.
    #[doc(alias = "mad_dump_int")]
    Signed,
    /// A number in hex.
    #[doc(alias = "mad_dump_hex", alias = "mad_dump_rhex", alias = "mad_dump_bitfield")]
    Hex,
    /// A GID.
    Ipv6,
    /// Text, ended by a zero byte unless it fills the field.
    #[doc(alias = "mad_dump_string")]
    Text,
    /// Opaque bytes, in hex.
    #[doc(alias = "mad_dump_array")]
    Bytes,
    /// A code that has a name. Both the dump and the field's value use the name.
    Name(fn(u64, &mut String)),
    /// A number that the dump explains in words, but whose value stays a number.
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
    /// A number that may be negative.
    Signed(i64),
    /// The entries of an array.
    Array(Vec<Value<'a>>),
}

/// One row of an attribute's table.
///
/// The methods that take `bytes` expect the bytes of the whole attribute. A field that lies beyond
/// their end reads as zero or as empty.
#[derive(Clone, Copy, Debug)]
#[doc(alias = "ib_field_t")]
pub struct Field {
    name: &'static str,
    label: &'static str,
    offset: usize,
    width: usize,
    format: Format,
    /// How many entries it has, if it is an array.
    entries: Option<usize>,
    secret: bool,
    recent: bool,
}

impl Field {
    #[doc(hidden)]
    pub const fn new(
        name: &'static str,
        label: &'static str,
        offset: usize,
        width: usize,
        format: Format,
        entries: Option<usize>,
    ) -> Self {
        let entries = if matches!(format, Format::Text | Format::Bytes) { None } else { entries };
        Self { name, label, offset, width, format, entries, secret: false, recent: false }
    }

    /// Marks a key, which no output shows unless asked to.
    #[doc(hidden)]
    pub const fn secret(self) -> Self {
        Self { secret: true, ..self }
    }

    /// Marks a field that infiniband-diags 44 does not know. Dumps omit it while it is zero.
    #[doc(hidden)]
    pub const fn recent(self) -> Self {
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

    /// Each entry of an array as a field of its own, or else just this field.
    pub fn entries(&self) -> impl Iterator<Item = Self> {
        (0..self.entries.unwrap_or(1)).map(|index| self.entry(index))
    }

    const fn entry(&self, index: usize) -> Self {
        let width = match self.entries {
            Some(entries) => self.width / entries,
            None => self.width,
        };
        Self { offset: self.offset + index * width, width, entries: None, ..*self }
    }

    /// The field's value as a number. For a field wider than 64 bits, this is the first 64 bits.
    #[doc(alias = "mad_get_field", alias = "mad_get_field64")]
    pub fn number(&self, bytes: &[u8]) -> u64 {
        get_bits(bytes, self.offset, self.width.min(64))
    }

    /// Stores the low bits of `value`, leaving all other fields as they are.
    ///
    /// For an array, or a field wider than 64 bits, use the attribute's own setter.
    #[doc(alias = "mad_set_field", alias = "mad_set_field64", alias = "mad_encode_field")]
    #[doc(alias = "mad_set_array")]
    pub fn set_number(&self, bytes: &mut [u8], value: u64) {
        put_bits(bytes, self.offset, self.width.min(64), value);
    }

    /// The field's value. A [secret](Self::is_secret) field is returned too, so the caller must
    /// hide it.
    #[doc(alias = "mad_decode_field", alias = "mad_get_array")]
    pub fn value<'a>(&self, bytes: &'a [u8]) -> Value<'a> {
        match self.format {
            _ if self.entries.is_some() => {
                Value::Array(self.entries().map(|entry| entry.value(bytes)).collect())
            }
            Format::Signed => Value::Signed(i64::get(bytes, self.offset, self.width.min(64))),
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

/// Zeroes the secret fields. The bytes may end anywhere, as those of a cut table do.
pub(crate) fn blank_keys(fields: &[Field], bytes: &mut [u8]) {
    for field in fields {
        if field.secret {
            let end = (field.offset + field.width).min(bytes.len() * 8);
            (field.offset..end).for_each(|bit| put_bits(bytes, bit, 1, 0));
        } else if let Format::Nested(inner) = field.format {
            for entry in field.entries() {
                blank_keys(inner, bytes.get_mut(entry.offset / 8..).unwrap_or_default());
            }
        }
    }
}

/// The bytes before the first NUL, or all bytes if there is no NUL.
pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// Finds a field by the name of its accessor, at compile time if need be.
#[doc(hidden)]
pub const fn find(fields: &'static [Field], name: &str) -> Option<&'static Field> {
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
#[doc(hidden)]
pub const fn check(fields: &[Field], len: usize) {
    let mut index = 0;
    while index < fields.len() {
        let Field { offset, width, .. } = fields[index];
        assert!(width > 0 && offset + width <= len * 8, "a field lies outside its attribute");
        check_entries(&fields[index]);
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

const fn check_entries(field: &Field) {
    let count = if let Some(count) = field.entries { count } else { 1 };
    assert!(field.width.is_multiple_of(count), "an array's width is not a multiple of its length");
    let mut index = 0;
    while index < count {
        let Field { offset, width, format, .. } = field.entry(index);
        let is_bytes = matches!(format, Format::Text | Format::Bytes | Format::Nested(_));
        assert!(
            (offset % 8 + width <= 64 && !is_bytes) || (offset % 8 == 0 && width % 8 == 0),
            "text, bytes, a layout or a field that spans more than eight bytes must be whole bytes"
        );
        index += 1;
    }
}

/// Stops the build if an attribute does not lie within the payload of its class.
#[doc(hidden)]
pub const fn check_attribute<A: Attribute>() {
    assert!(
        A::CLASS.has_oui() == (A::OUI != 0),
        "classes 0x30 to 0x4f, and no others, need an OUI"
    );
    assert!(A::OUI >> 24 == 0, "an OUI has 24 bits");
    let headers = if A::CLASS.has_oui() { VendorHeader::LEN } else { MadHeader::LEN };
    assert!(A::DATA_OFFSET >= headers, "an attribute overlaps the headers");
    assert!(
        A::DATA_OFFSET + A::LEN <= A::CLASS.data_range().end,
        "an attribute does not fit a MAD"
    );
}

/// As much of a text as fits in a field, with zeros after it.
#[cfg(feature = "serde")]
pub(crate) fn padded<const N: usize>(text: &str) -> [u8; N] {
    std::array::from_fn(|index| text.as_bytes().get(index).copied().unwrap_or(0))
}
