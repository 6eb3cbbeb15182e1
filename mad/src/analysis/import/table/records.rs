//! The rows of a text with separators, each with the line on which it begins.

use std::io::{Read, Take};

use csv::{Reader, ReaderBuilder, StringRecord};

use crate::analysis::import::Error;

/// The limit on the length of a row, which bounds the memory that its cells take.
const MAX_ROW: u64 = 1 << 20;

pub(super) struct Records<'a> {
    text: &'a str,
    reader: Reader<Take<&'a [u8]>>,
    /// Where the last row began, and on which line. The reader's own count misses a lone CR.
    offset: usize,
    line: usize,
}

pub(super) struct Record {
    pub(super) line: usize,
    /// The offset of its end in the text.
    pub(super) end: usize,
    /// Whether a cell of several lines lacks its closing quote.
    pub(super) has_open_quote: bool,
    cells: StringRecord,
}

impl Record {
    /// Each cell without the space and the byte-order marks around it.
    pub(super) fn cells(&self) -> Vec<&str> {
        let is_space = |character: char| character.is_whitespace() || character == '\u{feff}';
        // After a byte-order mark or a space, the reader leaves a cell's quotes on.
        let bare = |cell| unquoted(str::trim_matches(cell, is_space));
        self.cells.iter().map(bare).collect()
    }
}

fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// Converts the line ends within each cell to LF.
fn with_line_feeds(cells: StringRecord) -> StringRecord {
    match cells.as_slice().contains('\r') {
        true => cells.iter().map(|cell| cell.replace("\r\n", "\n").replace('\r', "\n")).collect(),
        false => cells,
    }
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, separator: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(separator);
        Self { text, reader: builder.from_reader(text.as_bytes().take(0)), offset: 0, line: 1 }
    }

    /// The offset of the end of the last row.
    fn end(&self) -> usize {
        self.reader.position().byte() as usize
    }

    /// Whether a stray quote has swallowed the following lines. A real multi-line cell appears in
    /// the text between two quotes.
    fn has_open_quote(&self, cells: &StringRecord) -> bool {
        let mut rest = self.text.get(self.offset..self.end()).unwrap_or_default();
        cells.iter().filter(|cell| cell.trim_end().contains(['\r', '\n'])).any(|cell| {
            let quoted = format!("\"{}\"", cell.replace('"', "\"\""));
            rest.split_once(&quoted).map(|(_, after)| rest = after).is_none()
        })
    }

    fn advance_to_next_row(&mut self) {
        let (bytes, end) = (self.text.as_bytes(), self.end());
        let blank = bytes[end..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        let ends_line = |&index: &usize| {
            bytes[index] == b'\n' || (bytes[index] == b'\r' && bytes.get(index + 1) != Some(&b'\n'))
        };
        self.line += (self.offset..end + blank).filter(ends_line).count();
        self.offset = end + blank;
    }
}

impl Iterator for Records<'_> {
    type Item = Result<Record, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance_to_next_row();
        self.reader.get_mut().set_limit(MAX_ROW);
        let (line, mut cells) = (self.line, StringRecord::new());
        match self.reader.read_record(&mut cells) {
            _ if self.reader.get_ref().limit() == 0 => {
                let reason = "the row is longer than 1 MiB, or a quote is not closed";
                Some(Err(Error::Line(line, reason.into())))
            }
            Ok(false) => None,
            Ok(true) => {
                let (end, has_open_quote) = (self.end(), self.has_open_quote(&cells));
                Some(Ok(Record { line, end, has_open_quote, cells: with_line_feeds(cells) }))
            }
            Err(error) => Some(Err(Error::Line(line, error.to_string()))),
        }
    }
}
