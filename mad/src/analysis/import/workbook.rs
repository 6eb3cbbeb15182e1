//! An Excel workbook. Each visible sheet that has a table of cables is a part of the plan.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{Cursor, Read};
use std::sync::Arc;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::format::Content;
use super::{ColumnNames, Error, MAX_ROWS, check_size, table};
use crate::analysis::plan::{Note, Plan};

const MAX_BYTES: u64 = 32 << 20;

/// The limit for all parts of the file together, and again for the text of all its cells.
const MAX_UNPACKED: usize = 128 << 20;

const MAX_SHEETS: usize = 256;
const MAX_COLUMNS: u32 = 256;

/// Excel has no more rows.
const MAX_ROW_NUMBER: u32 = 1 << 20;

type Book<'b> = Xlsx<Cursor<&'b [u8]>>;

/// The cells that are not empty, by row and column from 0.
type Rows = BTreeMap<u32, BTreeMap<u32, String>>;

pub(super) fn fits(start: &[u8]) -> bool {
    start.starts_with(b"PK\x03\x04")
}

fn unreadable(error: impl Display) -> Error {
    Error::unfit(format!(
        "it cannot be read as an .xlsx workbook ({error}); save it as .xlsx or CSV"
    ))
}

fn too_large() -> Error {
    Error::unfit(format!(
        "the workbook is past a limit: {} MiB, {} MiB unpacked, {MAX_SHEETS} sheets or \
         {MAX_COLUMNS} columns",
        MAX_BYTES >> 20,
        MAX_UNPACKED >> 20
    ))
}

pub(super) fn read(file: &mut dyn Read, names: Option<&ColumnNames>) -> Result<Content, Error> {
    let mut bytes = Vec::new();
    if file.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(too_large());
    }
    check_parts(&bytes)?;
    let mut book = Xlsx::new(Cursor::new(&bytes[..])).map_err(unreadable)?;
    let sheets = book.sheets_metadata().iter();
    let sheets = sheets
        .filter(|own| own.typ == SheetType::WorkSheet && own.visible == SheetVisible::Visible);
    let sheets: Vec<_> = sheets.map(|sheet| sheet.name.clone()).collect();
    if sheets.len() > MAX_SHEETS {
        return Err(too_large());
    }
    let (mut plans, mut room, mut size) = (Vec::new(), Room(MAX_UNPACKED), (0, 0));
    for sheet in sheets {
        let text = csv(&rows(&mut book, &sheet, &mut room)?, &mut room)?;
        if table::begins(&text, names) {
            let in_sheet = |error| Error::unfit(format!("sheet \"{sheet:.40}\": {error}"));
            let plan = table::plan(&text, names).map_err(in_sheet)?;
            let notes =
                plan.cables().iter().flat_map(|cable| &cable.row).map(|row| row.notes.len());
            size = (
                size.0 + plan.cables().len() + plan.unread().count(),
                size.1 + notes.sum::<usize>(),
            );
            check_size(size.0, size.1)?;
            plans.push((sheet, plan));
        }
    }
    if plans.is_empty() {
        return Err(Error::unfit(
            "none of its visible sheets has the columns device, port, device, port; if one has them, name them",
        ));
    }
    Ok(Content::Plan(join(plans)))
}

/// Unpacks and checks each part of the file first, because the workbook library trusts the sizes
/// that a file claims.
fn check_parts(bytes: &[u8]) -> Result<(), Error> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    let (mut room, mut part) = (Room(MAX_UNPACKED), Vec::new());
    for index in 0..archive.len() {
        part.clear();
        let packed = archive.by_index(index).map_err(unreadable)?;
        packed.take(room.0 as u64 + 1).read_to_end(&mut part).map_err(unreadable)?;
        room.spend(part.len())?;
        // The library reserves memory for as many strings as the shared string table claims to
        // have.
        let text = String::from_utf8_lossy(&part);
        let counts =
            text.split("uniqueCount").skip(1).filter_map(|rest| rest.split(['"', '\'']).nth(1));
        if counts
            .filter_map(|count| count.parse::<u128>().ok())
            .any(|count| count > part.len() as u128 / 4)
        {
            return Err(unreadable("it claims more strings than it has"));
        }
        let places = [" r=", " ref="].into_iter().flat_map(|key| text.split(key).skip(1));
        let mut places = places.filter_map(|rest| rest.split(['"', '\'']).nth(1));
        if text.contains("sheetData") && places.any(is_off_the_sheet) {
            return Err(unreadable("a cell lies outside its sheet"));
        }
    }
    Ok(())
}

/// Whether a range lies beyond the last possible cell, `XFD1048576`. A much longer address would
/// overflow the library's arithmetic.
fn is_off_the_sheet(range: &str) -> bool {
    range.split([':', ' ']).any(|cell| {
        cell.matches(char::is_alphabetic).count() > 3 || cell.matches(char::is_numeric).count() > 7
    })
}

/// How many more bytes may be kept.
struct Room(usize);

impl Room {
    /// The approximate memory that a cell takes besides its text.
    const CELL: usize = 16;

    fn spend(&mut self, bytes: usize) -> Result<(), Error> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }
}

/// Reads the cells of a sheet. A cell that is merged over several rows is repeated in each of them.
fn rows(book: &mut Book<'_>, sheet: &str, room: &mut Room) -> Result<Rows, Error> {
    let (mut rows, mut cells) =
        (Rows::new(), book.worksheet_cells_reader(sheet).map_err(unreadable)?);
    while let Some(cell) = cells.next_cell().map_err(unreadable)? {
        let ((row, column), text) = (cell.get_position(), text(cell.get_value()));
        if text.is_empty() {
            continue;
        } else if column >= MAX_COLUMNS || row >= MAX_ROW_NUMBER {
            return Err(too_large());
        }
        room.spend(text.len() + Room::CELL)?;
        rows.entry(row).or_default().insert(column, text);
        // Allow some extra rows for titles and headings.
        check_size(rows.len().saturating_sub(MAX_ROWS / 64), 0)?;
    }
    drop(cells);
    for merged in book.merge_cells_by_sheet_name(sheet).map_err(unreadable)? {
        let ((first, column), (last, _)) = (merged.start, merged.end);
        let text = rows.get(&first).and_then(|row| row.get(&column)).cloned();
        if let Some(text) = text.filter(|_| first < last) {
            for (_, row) in rows.range_mut(first + 1..=last) {
                room.spend(text.len() + Room::CELL)?;
                row.insert(column, text.clone());
            }
        }
    }
    Ok(rows)
}

/// A cell as a CSV file would have it, on one line.
fn text(value: &DataRef<'_>) -> String {
    let text = match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        // A spreadsheet keeps only 15 digits, so a GUID that became a number has lost its last
        // digits.
        DataRef::Float(number) if number.abs() >= 1e15 => format!("{number:E}").replace('E', "E+"),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        // A cage such as 2/1 may have been turned into a date, whose serial number must not be read
        // as a port number.
        DataRef::DateTime(date) if (0.0..3e6).contains(&date.as_f64()) => {
            let (year, month, day, ..) = date.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02}")
        }
        DataRef::DateTime(_) => "#VALUE!".into(),
        DataRef::Error(error) => error.to_string(),
    };
    text.replace(['\r', '\n'], " ")
}

/// Converts a sheet to CSV. Each row goes on the line with its own number, so that messages give
/// the row numbers that Excel shows.
fn csv(rows: &Rows, room: &mut Room) -> Result<String, Error> {
    let width = rows.values().filter_map(|row| row.keys().last()).max().map_or(0, |last| last + 1);
    let (mut text, mut line) = (String::new(), 0);
    for (&number, row) in rows {
        room.spend((width + number - line) as usize)?;
        text.extend((line..number).map(|_| '\n'));
        let quoted = |cell: &String| format!("\"{}\"", cell.replace('"', "\"\""));
        text += &Vec::from_iter((0..width).map(|at| row.get(&at).map(quoted).unwrap_or_default()))
            .join(",");
        line = number;
    }
    Ok(text)
}

/// Merges the plans of all sheets. If there are several, each row gets a note that names its sheet.
fn join(plans: Vec<(String, Plan)>) -> Plan {
    let (is_one, heading) = (plans.len() == 1, Arc::<str>::from("Sheet"));
    let (mut cables, mut unread) = (Vec::new(), Vec::new());
    for (sheet, plan) in plans {
        let (mut own_cables, mut own_unread) = plan.into_parts();
        if !is_one {
            let note = Note { heading: heading.clone(), text: format!("{sheet:.40}") };
            for row in own_cables.iter_mut().flat_map(|cable| &mut cable.row) {
                Arc::make_mut(row).notes.insert(0, note.clone());
            }
            for row in &mut own_unread {
                row.reason = format!("in sheet \"{sheet:.40}\", {}", row.reason);
            }
        }
        cables.append(&mut own_cables);
        unread.append(&mut own_unread);
    }
    Plan::new(cables, unread)
}
