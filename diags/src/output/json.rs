//! The JSON document, and the forms that InfiniBand's values take in it.

use std::fmt::Display;
use std::io::{self, Write};

use ib_mad::Layout;
use ib_mad::field::DumpStyle;
use ib_mad::link::{Link, Speed, Width};
use ib_mad::pma::Reading;
use ib_mad::smp::NodeType;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::Problem;
use crate::text;

/// Changes only if a key goes away or changes its meaning.
const SCHEMA: u32 = 1;

/// The document, or a part of it.
#[derive(Serialize)]
struct Document<'a, T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    schema: Option<u32>,
    #[serde(flatten)]
    body: &'a T,
    #[serde(skip_serializing_if = "Option::is_none")]
    errors: Option<&'a [Problem]>,
}

pub(crate) fn write_document(
    out: &mut impl Write,
    body: &impl Serialize,
    errors: &[Problem],
) -> io::Result<()> {
    let document = Document { schema: Some(SCHEMA), body, errors: Some(errors) };
    serde_json::to_writer_pretty(Escaping(&mut *out), &document)?;
    writeln!(out)
}

/// Writes one object of a stream, on a line of its own.
pub(crate) fn write_line(out: &mut impl Write, body: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(
        Escaping(&mut *out),
        &Document { schema: Some(SCHEMA), body, errors: None },
    )?;
    writeln!(out)
}

/// Writes the document up to the last key of `body`. [`write_rest`] ends it.
pub(crate) fn write_start(out: &mut impl Write, body: &impl Serialize) -> io::Result<()> {
    let text =
        serde_json::to_string_pretty(&Document { schema: Some(SCHEMA), body, errors: None })?;
    writeln!(Escaping(out), "{},", text.strip_suffix("\n}").unwrap_or(&text))
}

pub(crate) fn write_rest(
    out: &mut impl Write,
    body: &impl Serialize,
    errors: &[Problem],
) -> io::Result<()> {
    let text =
        serde_json::to_string_pretty(&Document { schema: None, body, errors: Some(errors) })?;
    writeln!(Escaping(out), "{}", text.strip_prefix("{\n").unwrap_or(&text))
}

/// Escapes the control characters that JSON allows in a string but a terminal would act on.
struct Escaping<W>(W);

impl<W: Write> Write for Escaping<W> {
    /// serde_json writes whole characters, and any past `~` only within strings.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|&byte| byte <= b'~') {
            return self.0.write(bytes);
        }
        for character in String::from_utf8_lossy(bytes).chars() {
            match character > '~' && text::is_unsafe(character) {
                true => write!(self.0, "\\u{:04x}", u32::from(character))?,
                false => write!(self.0, "{character}")?,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A GUID, GID, state or anything else that is a string in JSON.
pub(crate) fn string(value: impl Display) -> Value {
    value.to_string().into()
}

/// A node's type, in JSON and in metrics.
pub(crate) fn node_kind(node_type: NodeType) -> Option<&'static str> {
    match node_type {
        NodeType::CA => Some("adapter"),
        NodeType::SWITCH => Some("switch"),
        NodeType::ROUTER => Some("router"),
        _ => None,
    }
}

/// An attribute as an object of its fields. Secret keys are `null` unless `show_keys` is set.
pub(crate) fn layout<L: Layout>(layout: &L, show_keys: bool) -> Value {
    json!(layout.serializable(DumpStyle::default().show_keys(show_keys)))
}

/// A link's effective lanes, speed and rate; each `null` if it is Down or unknown.
pub(crate) fn link(link: Option<Link<'_>>) -> Value {
    json!({
        "width": link.and_then(|link| link.width()).map(Width::lanes),
        "speed": link.and_then(|link| link.speed()).map(Speed::name),
        "rate_gbps": link.and_then(|link| link.rate_gbps()),
    })
}

/// Counters by name. One that the agent lacks is `null`.
pub(crate) struct CountersJson(pub(crate) Vec<(&'static str, Option<Reading>)>);

impl Serialize for CountersJson {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Entry {
            value: u64,
            #[serde(skip_serializing_if = "Option::is_none")]
            bytes: Option<u128>,
            saturated: bool,
        }

        let entry = |reading: Reading| Entry {
            value: reading.raw(),
            bytes: reading.bytes(),
            saturated: reading.is_saturated(),
        };
        serializer.collect_map(self.0.iter().map(|(name, reading)| (name, reading.map(entry))))
    }
}

#[cfg(test)]
mod tests {
    use ib_mad::smp::PortInfo;

    use super::*;

    #[test]
    fn text_survives_but_cannot_steer_a_terminal() {
        let (name, mut out) = ("é\x1b[2J\x7f\u{9b}\u{202e}", Vec::new());
        write_document(&mut out, &json!({ "name": name }), &[]).unwrap();
        let out = String::from_utf8(out).unwrap();
        assert!(!out.contains(|c| c != '\n' && text::is_unsafe(c)), "{out}");
        let parsed: Value = serde_json::from_str(&out).unwrap();
        assert_eq!(parsed, json!({ "schema": 1, "name": name, "errors": [] }));
    }

    #[test]
    fn a_document_in_two_parts_is_the_same() {
        let (mut whole, mut parts, errors) = (Vec::new(), Vec::new(), [Problem::new("é\u{9b}")]);
        write_document(&mut whole, &json!({ "a": { "b": "é\x7f" }, "c": [] }), &errors).unwrap();
        write_start(&mut parts, &json!({ "a": { "b": "é\x7f" } })).unwrap();
        write_rest(&mut parts, &json!({ "c": [] }), &errors).unwrap();
        assert_eq!(String::from_utf8(parts), String::from_utf8(whole));
    }

    #[test]
    fn a_key_is_null_unless_shown() {
        let info = PortInfo::from([1; 64]);
        assert_eq!(layout(&info, false)["m_key"], Value::Null);
        assert_eq!(layout(&info, true)["m_key"], "0x0101010101010101");
        assert_eq!(layout(&info, false)["port_state"], "Down");
    }
}
