//! The table of file formats: how each is recognised, and which function reads it.

use std::cell::LazyCell;
use std::fmt;
use std::io::Read;

use ib_umad::Guid;

use super::{ColumnNames, Error, db_csv, design, subnet_list, table, topology, unpacked, workbook};
use crate::analysis::plan::Plan;
use crate::subnet::fabric::{Fabric, cache, text};
use crate::subnet::snapshot::Snapshot;
use crate::wire::text::decode;

/// A file's format must be recognisable within this many bytes, so that a large file of an unknown
/// format is refused quickly.
pub(super) const START: usize = 1 << 20;

/// A kind of file. It displays as its name, such as `snapshot`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// A file of `ibfabric snapshot`.
    Snapshot,
    /// A file of `ibnetdiscover --cache`.
    Cache,
    /// A page of `ibfabric report`.
    Report,
    /// A pcap file, as `--capture` writes.
    Capture,
    /// A work list of `ibfabric report`.
    WorkList,
    /// ibdiagnet's `ibdiagnet2.db_csv`.
    Database,
    /// A `.topo` file of ibdm, ibdiagnet or UFM.
    Design,
    /// An `.xlsx` workbook, or another ZIP file.
    Workbook,
    /// OpenSM's `opensm-subnet.lst`.
    SubnetList,
    /// Saved output of `ibnetdiscover`, or a topology file of ibsim.
    Topology,
    /// A table of cables.
    Table,
    /// What a program prints with `--json`, such as the findings that `--known` takes.
    Json,
}

/// What a file holds.
pub(super) enum Content {
    Snapshot(Box<Snapshot>),
    /// From a file that does not say when it was made.
    Undated(Box<Snapshot>),
    Fabric(Box<Fabric>),
    /// A topology, with the GUID of the port that it was discovered from.
    Topology(text::Topology, Option<Guid>),
    Plan(Plan),
}

/// The test for a format, and its reader.
enum Reader {
    /// Known by its first bytes, and read as a stream.
    Bytes(fn(&[u8]) -> bool, fn(&mut dyn Read) -> Result<Content, Error>),
    /// Like `Bytes`, for a file that holds tables whose columns the user may name.
    Tables(fn(&[u8]) -> bool, fn(&mut dyn Read, Option<&ColumnNames>) -> Result<Content, Error>),
    Text(fn(&str) -> bool, fn(&str) -> Result<Content, Error>),
    /// Known by its first bytes, and refused with this reason.
    Refused(fn(&[u8]) -> bool, &'static str),
}

/// The formats are tried in this order, and the first that matches is used.
const FORMATS: &[(Format, &str, Reader)] = &[
    (Format::Snapshot, "snapshot", Reader::Bytes(Snapshot::is_snapshot, read_snapshot)),
    (Format::Cache, "cache", Reader::Bytes(cache::is_cache, read_cache)),
    (Format::Report, "report", Reader::Refused(is_report, "it is a page of ibfabric report")),
    (Format::Capture, "capture", Reader::Refused(is_capture, "it is a capture of packets")),
    (Format::Json, "JSON document", Reader::Refused(is_json, "it is a program's output of --json")),
    (
        Format::WorkList,
        "work list",
        Reader::Refused(is_work_list, "it is a work list of ibfabric report"),
    ),
    (Format::Workbook, "workbook", Reader::Tables(workbook::fits, workbook::read)),
    (
        Format::Workbook,
        "workbook",
        Reader::Refused(
            is_old_workbook,
            "it is an .xls workbook, or one with a password; save it as .xlsx or CSV",
        ),
    ),
    (Format::Database, "database of ibdiagnet", Reader::Bytes(db_csv::fits, db_csv::read)),
    (Format::SubnetList, "list of links", Reader::Text(subnet_list::fits, subnet_list::read)),
    (Format::Topology, "topology file", Reader::Text(text::is_topology, topology::read)),
    (Format::Design, "design", Reader::Text(design::fits, design::read)),
    (Format::Table, "table of cables", Reader::Text(table::fits, |text| table::read(text, None))),
];

impl Format {
    /// The format of a file, by its first MiB. Its first 64 KiB are enough, unless it is text with
    /// a longer preamble.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        find(&bytes[..bytes.len().min(START)]).map(|&(format, ..)| format)
    }
}

fn find(start: &[u8]) -> Option<&'static (Format, &'static str, Reader)> {
    let text = LazyCell::new(|| decode(start));
    FORMATS.iter().find(|(_, _, reader)| match reader {
        Reader::Bytes(fits, _) | Reader::Tables(fits, _) | Reader::Refused(fits, _) => fits(start),
        Reader::Text(fits, _) => fits(&text),
    })
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(FORMATS.iter().find(|(format, ..)| format == self).map_or("", |(_, name, _)| name))
    }
}

/// Reads a file in a single pass, since it may be a pipe. Returns `None` if its format is not
/// recognised.
pub(super) fn read(
    file: impl Read,
    columns: Option<&ColumnNames>,
) -> Result<Option<Content>, Error> {
    let (mut file, mut start) = (unpacked(file)?, Vec::new());
    file.by_ref().take(START as u64).read_to_end(&mut start)?;
    let mut file = start.chain(file);
    let content = match (find(&start).map(|(_, _, reader)| reader), columns) {
        (Some(Reader::Bytes(_, read)), _) => read(&mut file),
        (Some(Reader::Tables(_, read)), _) => read(&mut file, columns),
        (Some(Reader::Refused(_, reason)), _) => Err(Error::unfit(*reason)),
        (_, Some(_)) => table::read(&decode(&text_bytes(file)?), columns),
        (Some(Reader::Text(_, read)), None) => read(&decode(&text_bytes(file)?)),
        (None, None) => return Ok(None),
    };
    content.map(Some)
}

fn text_bytes(file: impl Read) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    match file.take(text::MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 {
        ..=text::MAX_BYTES => Ok(bytes),
        _ => Err(text::Error::TooLarge.into()),
    }
}

fn read_snapshot(file: &mut dyn Read) -> Result<Content, Error> {
    Ok(Content::Snapshot(Snapshot::read(file)?.into()))
}

fn read_cache(file: &mut dyn Read) -> Result<Content, Error> {
    let mut bytes = Vec::new();
    file.take(cache::MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(Content::Fabric(cache::read(&bytes)?.into()))
}

fn is_report(start: &[u8]) -> bool {
    let title = b"<title>Fabric report";
    start.starts_with(b"<!DOCTYPE html>") && start.windows(title.len()).any(|part| part == title)
}

fn is_capture(start: &[u8]) -> bool {
    start.starts_with(b"\xa1\xb2\xc3\xd4") || start.starts_with(b"\xd4\xc3\xb2\xa1")
}

/// Whether this is `--json` output, even if it was saved again with another layout or encoding.
fn is_json(start: &[u8]) -> bool {
    let text = decode(&start[..start.len().min(128)]);
    let keys = text.trim_start().strip_prefix('{');
    keys.is_some_and(|keys| keys.trim_start().starts_with("\"schema\""))
}

fn is_work_list(start: &[u8]) -> bool {
    decode(&start[..start.len().min(128)]).starts_with("severity,touch,")
}

fn is_old_workbook(start: &[u8]) -> bool {
    start.starts_with(b"\xd0\xcf\x11\xe0")
}
