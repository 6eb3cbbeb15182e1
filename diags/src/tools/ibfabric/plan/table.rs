//! A table of cables, as a spreadsheet saves it.

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use ib_mad::health::{Cable, Plan};

use super::cells;
use super::columns::Columns;

const SEPARATORS: [u8; 4] = *b",;\t|";

/// The table must begin within this many rows.
const TITLE_ROWS: usize = 50;

/// Several times the cables of a full subnet, listed from both ends.
const MAX_CABLES: usize = 1 << 20;

const NO_TABLE: &str = "it is no snapshot, no output of ibnetdiscover, and no CSV with the columns \
                        device, port, device, port";

pub(super) fn read(text: &str) -> Result<Plan> {
    let starts = SEPARATORS.into_iter().filter_map(|it| Some((start(text, it)?, it)));
    let ((first, columns), separator) = starts.min_by_key(|it| it.0.0).context(NO_TABLE)?;
    let mut cables = Vec::new();
    for (index, row) in rows(text, separator).enumerate() {
        let row = row?;
        let at = || format!("line {}", row.position().map_or(0, |it| it.line()));
        if (index <= first && columns.is_headed()) || is_no_cable(&row, &columns) {
            continue;
        }
        match cable(&row, &columns) {
            Ok(cable) => cables.push(cable),
            // A title, or the headings: again on each page, or in words that are not known.
            Err(_) if Columns::of_headings(&row).is_some() => {}
            Err(_) if index < first && !columns.has_a_port(&row) => {}
            Err(error) => return Err(error).with_context(at),
        }
        ensure!(cables.len() <= MAX_CABLES, "it has more than {MAX_CABLES} cables");
    }
    Ok(cables.into_iter().collect())
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = csv::Result<StringRecord>> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(Trim::All).delimiter(separator);
    builder.from_reader(text.as_bytes()).into_records()
}

/// The index of the row of headings, or else of the first cable, and what the columns hold.
fn start(text: &str, separator: u8) -> Option<(usize, Columns)> {
    let rows = rows(text, separator).take(TITLE_ROWS).map_while(Result::ok);
    rows.enumerate().find_map(|(index, row)| {
        let columns = Columns::of_cable(&row).filter(|it| cable(&row, it).is_ok());
        Some((index, Columns::of_headings(&row).or(columns)?))
    })
}

/// An empty row, a comment, a section's title, a total, or a port with nothing in it.
fn is_no_cable(row: &StringRecord, columns: &Columns) -> bool {
    let is_blank = |side: usize| columns.cells(row, side) == ("", "");
    let is_comment = row.get(0).is_some_and(|it| it.starts_with('#') && it != "#");
    let first = row.iter().find(|cell| !cell.is_empty()).unwrap_or_default();
    let is_total = first.trim_end_matches(':').eq_ignore_ascii_case("total");
    let filled = row.iter().filter(|cell| !cell.is_empty()).count();
    is_comment
        || is_total
        || filled < 2
        || ((is_blank(0) || is_blank(1)) && row.len() >= columns.len())
}

fn cable(row: &StringRecord, columns: &Columns) -> Result<Cable> {
    if row.len() < columns.len() {
        bail!("it has only {} of the columns device, port, device, port", row.len());
    }
    let socket = |side| {
        let (device, port) = columns.cells(row, side);
        cells::socket(device, port)
    };
    let mut cable = Cable::new(socket(0)?, socket(1)?);
    ensure!(cable.ends.iter().any(|it| it.port.is_some()), "neither end has a port number");
    for cell in columns.rates(row) {
        match cells::rate(cell) {
            Ok((width, speed)) => {
                (cable.width, cable.speed) = (width.or(cable.width), speed.or(cable.speed))
            }
            Err(error) if columns.is_headed() => return Err(error),
            Err(_) => {}
        }
    }
    Ok(cable)
}
