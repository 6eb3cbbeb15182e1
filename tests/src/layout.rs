//! Compares our attribute layouts with libibmad's table of fields.
//!
//! A test lists libibmad's fields by their names in `<infiniband/mad.h>`, separated by spaces.
//! `FIRST..LAST` is a range that does not include `LAST`.
//!
//! ```no_run
//! use ib_mad::smp::NodeInfo;
//!
//! ib_tests::layout::assert_dump::<NodeInfo>("IB_NODE_FIRST_F..IB_NODE_LAST_F", &[]);
//! ```
//!
//! The second argument lists the fields that are meant to differ, or that only one side has. Give
//! our fields by the name of their accessor, and libibmad's by their C name. The test fails if a
//! listed field does not differ.

use std::collections::HashMap;
use std::fs;
use std::sync::LazyLock;

use ib_mad::Layout;
use ib_mad::field::{Field, Value};
use regex::Regex;

use crate::{Shell, programs};

/// A row of libibmad's table.
#[derive(Clone, Debug)]
pub struct CField {
    /// The field's name in `enum MAD_FIELDS`.
    pub symbol: String,
    /// The field's label in a dump.
    pub label: String,
    /// The field's first bit, counted from the top bit of the first byte.
    pub offset: usize,
    /// The field's size in bits.
    pub width: usize,
    id: usize,
}

/// Asserts that both sides have the same fields, at the same offsets and of the same widths.
#[track_caller]
pub fn assert_layout<L: Layout>(fields: &str, exceptions: &[&str]) {
    judge::<L>(pair::<L>(&c_fields(fields)).1, exceptions);
}

/// Asserts what [`assert_layout`] does, and that both print the same line for each field, whatever
/// its bytes.
#[track_caller]
pub fn assert_dump<L: Layout>(fields: &str, exceptions: &[&str]) {
    let theirs = c_fields(fields);
    let (pairs, mut faults) = pair::<L>(&theirs);
    let mut random = fastrand::Rng::with_seed(1);
    let mut samples: Vec<_> = (0..=255).map(|byte| [byte; 256]).collect();
    samples.extend((0..256).map(|_| [(); 256].map(|()| random.u8(..))));

    let lines = dump_all(&theirs, samples.as_flattened());
    let style = ib_mad::field::DumpStyle::default().show_keys(true);
    for (Placed { field, base }, index) in pairs {
        let mut cases = samples.iter().zip(lines.chunks(theirs.len()));
        faults.extend(cases.find_map(|(bytes, lines)| {
            let mut line = String::new();
            field.write_line(&bytes[base / 8..], style, &mut line);
            let (ours, theirs) = (line.trim_end_matches('\n'), &lines[index]);
            let fault = || format!("prints {ours:?}, libibmad {theirs:?}");
            (ours != theirs).then(|| (field.name().into(), fault()))
        }));
    }
    judge::<L>(faults, exceptions);
}

/// libibmad's rows for these fields.
pub fn c_fields(fields: &str) -> Vec<CField> {
    let (rows, ids) = &*TABLE;
    let id = |symbol| *ids.get(symbol).unwrap_or_else(|| panic!("libibmad has no {symbol}"));
    let ranges = fields.split_whitespace().map(|word| match word.split_once("..") {
        Some((first, end)) => id(first)..id(end),
        None => id(word)..id(word) + 1,
    });
    let rows = ranges.flat_map(|range| &rows[range]);
    let rows: Vec<_> = rows.filter(|row| row.width > 0).cloned().collect();
    assert!(!rows.is_empty(), "{fields:?} names no field");
    rows
}

/// libibmad's dump of these fields of `bytes`, a line each.
pub fn c_dump(fields: &str, bytes: &[u8]) -> String {
    let mut padded = bytes.to_vec();
    padded.resize(256, 0);
    dump_all(&c_fields(fields), &padded).join("\n") + "\n"
}

/// One of our fields, and the bit at which the layout that holds it starts.
#[derive(Clone, Copy)]
struct Placed {
    field: &'static Field,
    base: usize,
}

/// A field's name, and what is wrong with it.
type Fault = (String, String);

fn flatten(fields: &'static [Field], base: usize) -> Vec<Placed> {
    let expand = |field: &'static Field| match field.value(&[]) {
        Value::Nested(inner, _) => flatten(inner, base + field.offset()),
        _ => vec![Placed { field, base }],
    };
    fields.iter().flat_map(expand).collect()
}

/// Pairs our fields with libibmad's by offset and width. Returns each of our fields with the index
/// of its counterpart, and the fields that have none.
fn pair<L: Layout>(theirs: &[CField]) -> (Vec<(Placed, usize)>, Vec<Fault>) {
    let (mut pairs, mut faults) = (Vec::new(), Vec::new());
    for placed @ Placed { field, base } in flatten(L::FIELDS, 0) {
        let bits = (base + field.offset(), field.width());
        match theirs.iter().position(|row| (row.offset, row.width) == bits) {
            Some(index) => pairs.push((placed, index)),
            None => faults.push((field.name().into(), format!("libibmad has none at {bits:?}"))),
        }
    }
    for (index, row) in theirs.iter().enumerate() {
        if pairs.iter().all(|pair| pair.1 != index) {
            let fault = format!("we have none at {:?}", (row.offset, row.width));
            faults.push((row.symbol.clone(), fault));
        }
    }
    (pairs, faults)
}

#[track_caller]
fn judge<L: Layout>(faults: Vec<Fault>, exceptions: &[&str]) {
    let mut report = String::new();
    for (name, fault) in &faults {
        if !exceptions.contains(&name.as_str()) {
            report += &format!("{name}: {fault}\n");
        }
    }
    for name in exceptions {
        if faults.iter().all(|fault| fault.0 != *name) {
            report += &format!("{name}: needs no exception\n");
        }
    }
    assert!(report.is_empty(), "{} differs from libibmad:\n{report}", L::NAME);
}

fn dump_all(fields: &[CField], blocks: &[u8]) -> Vec<String> {
    let ids: Vec<_> = fields.iter().map(|field| field.id.to_string()).collect();
    let dumps = ask(&ids.iter().map(String::as_str).collect::<Vec<_>>(), blocks);
    dumps.split_terminator('\0').map(String::from).collect()
}

fn ask(arguments: &[&str], input: &[u8]) -> String {
    let program = programs::compile("fields", include_str!("../rig/fields.c"), &["-libmad"]);
    let run = Shell::new().input(input).run(program, arguments);
    run.assert_ok();
    run.out
}

/// The rows by ID, and the ID of each name, aliases included.
static TABLE: LazyLock<(Vec<CField>, HashMap<String, usize>)> = LazyLock::new(|| {
    programs::leave_out_if_emulated("it needs libibmad-dev");
    const HEADER: &str = "/usr/include/infiniband/mad.h";
    let header = fs::read_to_string(HEADER);
    let header = header.unwrap_or_else(|_| programs::missing(HEADER, "libibmad-dev"));
    let list = header.split_once("enum MAD_FIELDS {").expect("mad.h lists the fields").1;
    let entry = Regex::new(r"(?m)^\s*(IB_\w+)( = )?").expect("a valid pattern");

    let described = ask(&[], &[]);
    let mut lines = described.lines();
    let (mut rows, mut ids) = (Vec::<CField>::new(), HashMap::new());
    for found in entry.captures_iter(list) {
        // An enum name that is given a value is an alias of the name before it.
        if found.get(2).is_none() {
            let Some(line) = lines.next() else { break };
            rows.push(row(rows.len(), line).expect("fields.c prints rows"));
        }
        let last = rows.last_mut().expect("the first name has no value");
        last.symbol = found[1].into();
        ids.insert(found[1].into(), last.id);
    }
    (rows, ids)
});

fn row(id: usize, line: &str) -> Option<CField> {
    let mut words = line.splitn(3, ' ');
    Some(CField {
        offset: words.next()?.parse().ok()?,
        width: words.next()?.parse().ok()?,
        label: words.next()?.into(),
        symbol: String::new(),
        id,
    })
}

/// Fills `bytes` at random, with 0, 0xff and small values far more often than chance gives them.
pub fn scramble(bytes: &mut [u8], rng: &mut fastrand::Rng) {
    for byte in bytes {
        *byte = [0, 0xff, rng.u8(..4), rng.u8(..)][rng.usize(..4)];
    }
}
