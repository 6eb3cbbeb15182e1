//! A table of cables, as a spreadsheet, an inventory system or UFM saves it.

mod cells;
mod columns;
mod headings;
mod named;
mod rates;
mod records;
mod rows;

pub(super) use self::cells::socket;
use self::columns::Columns;
use self::headings::Headings;
pub use self::named::ColumnNames;
use self::records::Records;
use self::rows::Reader;
use super::Error;
use super::format::{Content, START};
use crate::analysis::plan::{Label, Plan, Socket};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// The table must begin within this many non-empty rows, and within [`START`] bytes.
const TITLE_ROWS: usize = 50;

pub(super) const NO_TABLE: &str = "it is not a snapshot, a workbook, a design, or output of \
    ibnetdiscover, OpenSM or ibdiagnet, and no CSV columns for device, port, device, port were \
    found in it; if it has such columns, name them";

const TOO_MANY_PORTS: &str = "more than two columns are headed as ports; name the columns, or put \
                              blocks of cables one under the other";

/// Where a table begins: at its headings, or else at its first cable.
struct Start {
    line: usize,
    separator: u8,
    columns: Headings,
}

pub(super) fn fits(text: &str) -> bool {
    begins(text, None)
}

/// Whether a table begins near the start of a text.
pub(super) fn begins(text: &str, names: Option<&ColumnNames>) -> bool {
    start(text, names).is_some()
}

pub(super) fn read(text: &str, names: Option<&ColumnNames>) -> Result<Content, Error> {
    plan(text, names).map(Content::Plan)
}

pub(super) fn plan(text: &str, names: Option<&ColumnNames>) -> Result<Plan, Error> {
    let lack = names.map_or(NO_TABLE, |_| "it has no row with the columns that were named");
    let start = start(text, names).ok_or(Error::unfit(lack))?;
    let Headings::Clear(columns) = start.columns else {
        return Err(Error::Line(start.line, TOO_MANY_PORTS.into()));
    };
    let mut reader = Reader::new(columns, start.line);
    for record in Records::new(text, start.separator) {
        reader.add(&record?)?;
    }
    Ok(reader.finish())
}

/// Finds where the table begins. A title such as `Hall,B2,Row,3` could be read as a cable at an
/// interface `B2`, so a row with an interface name is accepted only if no other row is.
fn start(text: &str, names: Option<&ColumnNames>) -> Option<Start> {
    let is_plain = |end: &Socket| !matches!(end.label, Some(Label::Interface(_)));
    find_start(text, names, is_plain).or_else(|| find_start(text, names, |_| true))
}

fn find_start(
    text: &str,
    names: Option<&ColumnNames>,
    is_fit: fn(&Socket) -> bool,
) -> Option<Start> {
    let with = |separator| {
        let records = Records::new(text, separator).map_while(Result::ok);
        let records = records.take_while(|record| record.end <= START);
        let filled = records.filter(|record| record.cells().iter().any(|cell| !cell.is_empty()));
        filled.take(TITLE_ROWS).find_map(|record| {
            Some(Start {
                line: record.line,
                separator,
                columns: columns(&record.cells(), names, is_fit)?,
            })
        })
    };
    SEPARATORS.into_iter().filter_map(with).min_by_key(|start| start.line)
}

/// The columns, if a table begins with this row.
fn columns(
    row: &[&str],
    names: Option<&ColumnNames>,
    is_fit: fn(&Socket) -> bool,
) -> Option<Headings> {
    let columns = match names {
        Some(names) => names.find_in(row)?,
        None => match headings::read(row) {
            Some(headings) => return Some(headings),
            None if row.first()?.starts_with('#') => return None,
            None => Columns::in_order(row.iter().position(|cell| !cell.is_empty())?),
        },
    };
    let fits =
        !columns.headings.is_empty() || columns.ends(row).is_ok_and(|ends| ends.iter().all(is_fit));
    fits.then_some(Headings::Clear(columns))
}
