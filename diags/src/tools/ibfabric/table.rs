//! Rows of cells, for a terminal or a spreadsheet.

use anyhow::Result;
use serde_json::Value;

use crate::text::{self, plain};

/// A value for each column, `null` where it is not known.
pub(super) type Row = Vec<Value>;

/// A string or a number as text on one line. Anything else is empty.
pub(super) fn cell(value: &Value) -> String {
    match value {
        Value::String(text) => plain(text).trim().to_owned(),
        other => other.as_f64().map(|number| number.to_string()).unwrap_or_default(),
    }
}

/// Joins the cells of each line, padded to the widest of their column.
pub(super) fn align(lines: &[Vec<String>]) -> impl Iterator<Item = String> {
    let width = |column: usize| lines.iter().map(|line| text::width(&line[column])).max();
    let widths: Vec<_> = (0..lines.first().map_or(0, Vec::len)).filter_map(width).collect();
    lines.iter().map(move |line| {
        let cells = line.iter().zip(&widths).map(|(cell, &width)| text::padded(cell, width));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    })
}

/// Comma-separated values under a line of headings. No cell becomes a formula.
pub(super) fn csv(headings: &[&str], rows: &[Row]) -> Result<String> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    let headings = headings.iter().map(|&heading| heading.into()).collect();
    for row in std::iter::once(&headings).chain(rows) {
        csv.write_record(row.iter().map(|value| match value {
            // A negative number is no formula, and must stay a number.
            Value::Number(_) => cell(value),
            _ => escape_formulas(&cell(value)),
        }))?;
    }
    Ok(String::from_utf8(csv.into_inner()?)?)
}

/// A spreadsheet takes a cell that starts with `=`, `+`, `-` or `@` for a formula, even in quotes.
/// In many countries it starts a cell after each semicolon too.
fn escape_formulas(cell: &str) -> String {
    let escape =
        |part: &str| match part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
            true => format!("'{part}"),
            false => part.to_owned(),
        };
    cell.split(';').map(escape).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn columns_line_up_whatever_the_width_of_their_characters() {
        let lines = [["交换机", "1"], ["e\u{301}", "2"], ["leaf1", "3"]]
            .map(|line| line.map(String::from).to_vec());
        assert_eq!(Vec::from_iter(align(&lines)), ["交换机  1", "e\u{301}       2", "leaf1   3"]);
    }

    #[test]
    fn a_negative_number_stays_a_number_and_text_is_never_a_formula() {
        let csv = csv(&["a", "b"], &[vec![json!(-2.3), json!("-2+3")]]).unwrap();
        assert_eq!(csv, "a,b\n-2.3,'-2+3\n");
    }
}
