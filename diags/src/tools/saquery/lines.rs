//! The indented `label......value` lines of a record.

use std::fmt::{Display, Write};

const DOTS: &str = "........................................";

/// The column of the values in most records.
const COLUMN: usize = 24;

pub(super) struct Lines {
    text: String,
    column: usize,
}

impl Lines {
    pub(super) fn new() -> Self {
        Self { text: String::new(), column: COLUMN }
    }

    pub(super) fn text(&mut self) -> &mut String {
        &mut self.text
    }

    /// Starts a record.
    pub(super) fn title(&mut self, title: &str) {
        self.text.extend([title, ":\n"]);
    }

    /// Moves the values of all further lines to another column than the usual.
    pub(super) fn column(&mut self, column: usize) {
        self.column = column;
    }

    pub(super) fn plain(&mut self, line: impl Display) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.text, "{line}");
    }

    pub(super) fn indented(&mut self, line: impl Display) {
        self.text.push_str("\t\t");
        self.plain(line);
    }

    pub(super) fn line(&mut self, label: &str, value: impl Display) {
        let dots = DOTS.get(label.len()..self.column).unwrap_or_default();
        self.text.extend(["\t\t", label, dots]);
        self.plain(value);
    }

    /// A number in upper-case hex.
    pub(super) fn hex(&mut self, label: &str, value: impl Into<u64>) {
        self.padded_hex(label, value, 1);
    }

    pub(super) fn padded_hex(&mut self, label: &str, value: impl Into<u64>, digits: usize) {
        self.line(label, format_args!("0x{:0digits$X}", value.into()));
    }

    pub(super) fn lower_hex(&mut self, label: &str, value: impl Into<u64>) {
        self.line(label, format_args!("{:#x}", value.into()));
    }

    /// A row of small numbers, each followed by a bar.
    pub(super) fn cells(&mut self, label: &str, cells: impl IntoIterator<Item = u8>) {
        self.text.extend(["\t\t", label, ":"]);
        for cell in cells {
            let _ = write!(self.text, "{cell:2}|");
        }
        self.text.push('\n');
    }
}
