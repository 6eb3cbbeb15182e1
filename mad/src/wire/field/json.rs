//! Layouts in the form that programs read.

use ib_umad::Guid;
use serde::{Serialize, Serializer};

use super::{DumpStyle, Field, Value};

/// A value, and whether the keys in it show.
pub(super) struct Shown<'a>(pub(super) Value<'a>, pub(super) DumpStyle);

impl Serialize for Shown<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self(value, style) = self;
        match value {
            Value::Flag(flag) => out.serialize_bool(*flag),
            Value::Number(number) => out.serialize_u64(*number),
            Value::Signed(number) => out.serialize_i64(*number),
            // Use a string, because many JSON parsers lose the low bits of such a large number.
            Value::Id(id) => out.collect_str(&Guid(*id)),
            Value::Gid(gid) => out.collect_str(gid),
            Value::Text(text) => out.serialize_str(text),
            Value::Bytes(bytes) => {
                let mut hex = String::new();
                super::dump::write_hex(bytes, &mut hex);
                out.serialize_str(&hex)
            }
            Value::Array(entries) => {
                out.collect_seq(entries.iter().map(|entry| Shown(entry.clone(), *style)))
            }
            Value::Nested(fields, bytes) => {
                let shown =
                    |field: &Field| style.shows(field).then(|| Shown(field.value(bytes), *style));
                out.collect_map(fields.iter().map(|field| (field.name, shown(field))))
            }
        }
    }
}
