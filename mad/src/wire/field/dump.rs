//! The dotted `Label:.....value` text of the C tools.

use std::fmt;

use ib_umad::Gid;

use super::{Field, Format, Layout, Wire, blank_keys, until_nul};

/// The text that is printed instead of a key.
pub const HIDDEN: &str = "<not displayed>";

const DOTS: &str = "................................";

/// Choices for [`Layout::dump`](super::Layout::dump). The default has no indent and hides keys.
#[derive(Clone, Copy, Debug, Default)]
pub struct DumpStyle {
    tabs: usize,
    show_keys: bool,
}

impl DumpStyle {
    /// Starts each field's line with this many tabs.
    pub fn tabs(self, tabs: usize) -> Self {
        Self { tabs, ..self }
    }

    /// Prints keys instead of [`HIDDEN`].
    pub fn show_keys(self, show_keys: bool) -> Self {
        Self { show_keys, ..self }
    }

    pub(super) fn shows(self, field: &Field) -> bool {
        self.show_keys || !field.secret
    }
}

/// Appends a label, a colon, and the dots that bring the value to its column.
#[inline]
pub fn write_label(label: &str, out: &mut String) {
    out.push_str(label);
    out.push(':');
    out.push_str(DOTS.get(label.len()..).unwrap_or_default());
}

pub(super) fn write_fields(fields: &[Field], bytes: &[u8], style: DumpStyle, out: &mut String) {
    write_prefixed("", fields, bytes, style, out);
}

/// The entries of an array get a line each, as `Label[0]` or `Label[0].Inner`.
fn write_prefixed(
    prefix: &str,
    fields: &[Field],
    bytes: &[u8],
    style: DumpStyle,
    out: &mut String,
) {
    for field in fields {
        match field.format {
            _ if field.entries.is_some() && style.shows(field) => {
                for (index, entry) in field.entries().enumerate() {
                    let label = format!("{prefix}{}[{index}]", field.label);
                    match entry.format {
                        Format::Nested(inner) => {
                            write_prefixed(&(label + "."), inner, entry.slice(bytes), style, out);
                        }
                        _ => entry.write_labelled(&label, bytes, style, out),
                    }
                }
            }
            Format::Nested(inner) if style.shows(field) => {
                write_prefixed(prefix, inner, field.slice(bytes), style, out);
            }
            _ if field.recent && field.number(bytes) == 0 => {}
            _ if prefix.is_empty() => field.write_line(bytes, style, out),
            _ => field.write_labelled(&[prefix, field.label].concat(), bytes, style, out),
        }
    }
}

impl Field {
    /// Appends its line of the dump, newline included.
    #[doc(alias = "mad_dump_field", alias = "mad_print_field")]
    pub fn write_line(&self, bytes: &[u8], style: DumpStyle, out: &mut String) {
        self.write_labelled(self.label, bytes, style, out);
    }

    fn write_labelled(&self, label: &str, bytes: &[u8], style: DumpStyle, out: &mut String) {
        (0..style.tabs).for_each(|_| out.push('\t'));
        write_label(label, out);
        match self.format {
            _ if !style.shows(self) => out.push_str(HIDDEN),
            // A nested layout on one line is printed in hex, so zero any keys inside it first.
            Format::Nested(_) if !style.show_keys => {
                let mut blanked = bytes.to_vec();
                blank_keys(&[*self], &mut blanked);
                self.write_value(&blanked, out);
            }
            _ => self.write_value(bytes, out),
        }
        out.push('\n');
    }

    /// Its value as the dump shows it, even if it is secret.
    #[doc(alias = "mad_dump_val")]
    pub fn text(&self, bytes: &[u8]) -> String {
        let mut text = String::new();
        self.write_value(bytes, &mut text);
        text
    }

    fn write_value(&self, bytes: &[u8], out: &mut String) {
        match self.format {
            _ if self.entries.is_some() => {
                out.push_str(
                    &Vec::from_iter(self.entries().map(|entry| entry.text(bytes))).join(" "),
                );
            }
            Format::Signed => {
                out.push_str(&i64::get(bytes, self.offset, self.width.min(64)).to_string())
            }
            Format::Dec => write_digits::<10>(self.number(bytes), 1, out),
            Format::Hex => {
                out.push_str("0x");
                write_digits::<16>(self.number(bytes), self.width.div_ceil(8) * 2, out);
            }
            Format::Ipv6 => out.push_str(&Gid::get(bytes, self.offset, self.width).to_string()),
            Format::Text => out.extend(printable(self.slice(bytes))),
            Format::Name(write) | Format::Mask(write) => write(self.number(bytes), out),
            Format::Bytes | Format::Nested(_) => write_hex(self.slice(bytes), out),
        }
    }
}

pub(super) fn write_hex(bytes: &[u8], out: &mut String) {
    bytes.iter().for_each(|&byte| write_digits::<16>(byte.into(), 2, out));
}

/// Appends at least this many digits. `write!` would double the time of a large dump.
#[inline]
fn write_digits<const BASE: u64>(mut number: u64, at_least: usize, out: &mut String) {
    let (mut digits, mut count) = ([0; 20], 0);
    while number != 0 || count < at_least.min(digits.len()) {
        digits[count] = b"0123456789abcdef"[(number % BASE) as usize];
        (number, count) = (number / BASE, count + 1);
    }
    for &digit in digits[..count].iter().rev() {
        out.push(char::from(digit & 0x7f));
    }
}

/// A C string from the fabric, with a space for each byte that is not printable ASCII.
pub(crate) fn printable(bytes: &[u8]) -> impl Iterator<Item = char> {
    until_nul(bytes).iter().map(|&byte| if byte.is_ascii_graphic() { byte.into() } else { ' ' })
}

/// The `Debug` form of a layout, which leaves keys out as the dump does.
pub fn debug<L: Layout>(layout: &L, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    struct Fields<'a>(&'static str, &'static [Field], &'a [u8]);

    impl fmt::Debug for Fields<'_> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            let &Self(name, fields, bytes) = self;
            let mut out = f.debug_struct(name);
            for field in fields {
                match field.format {
                    _ if field.secret => out.field(field.name, &format_args!("{HIDDEN}")),
                    Format::Nested(inner) => {
                        let nested = |entry: Field| Fields(field.label, inner, entry.slice(bytes));
                        match field.entries {
                            Some(_) => {
                                out.field(field.name, &Vec::from_iter(field.entries().map(nested)))
                            }
                            None => out.field(field.name, &nested(*field)),
                        }
                    }
                    Format::Mask(_) if field.entries.is_none() => {
                        out.field(field.name, &field.number(bytes))
                    }
                    _ => out.field(field.name, &format_args!("{}", field.text(bytes))),
                };
            }
            out.finish()
        }
    }

    fmt::Debug::fmt(&Fields(L::NAME, L::FIELDS, layout.as_bytes()), f)
}
