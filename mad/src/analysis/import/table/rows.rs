//! What each row is: a cable, a heading, a title, a comment, an unused port, or not understood.

use std::collections::HashSet;
use std::sync::Arc;

use super::cells::{self, names_adapter};
use super::columns::{Basis, Columns};
use super::headings::{self, Headings};
use super::records::Record;
use super::{SEPARATORS, TOO_MANY_PORTS, rates};
use crate::analysis::import::{Error, check_size};
use crate::analysis::plan::{Least, Note, Plan, PlannedCable, Row, Socket, Unread};
use crate::subnet::names::{Parts, is_name};

/// A file is refused once the rows that are not understood outnumber its cables by this many.
const MAX_EXCESS_UNREAD: usize = 10_000;

pub(super) struct Reader {
    columns: Columns,
    /// The line of the first headings, or else of the first cable.
    start: usize,
    /// Whether that line has headings.
    is_start_headed: bool,
    cables: Vec<PlannedCable>,
    unread: Vec<Unread>,
    /// How many rows were not understood and gave no cable.
    useless_rows: usize,
    kept_cells: usize,
    /// The columns that were reported as a whole.
    reported: HashSet<usize>,
}

impl Reader {
    pub(super) fn new(columns: Columns, start: usize) -> Self {
        let (cables, unread, reported) = Default::default();
        let is_start_headed = !columns.headings.is_empty();
        Self {
            columns,
            start,
            is_start_headed,
            cables,
            unread,
            useless_rows: 0,
            kept_cells: 0,
            reported,
        }
    }

    pub(super) fn finish(self) -> Plan {
        Plan::new(self.cables, self.unread)
    }

    pub(super) fn add(&mut self, record: &Record) -> Result<(), Error> {
        let (line, row) = (record.line, &record.cells());
        let (cables, unread) = (self.cables.len(), self.unread.len());
        if record.has_open_quote {
            self.reject(line, &[], "a quote is not closed, so the rows after it were lost".into());
        }
        self.classify(line, row)?;
        self.useless_rows += usize::from(self.cables.len() == cables && self.unread.len() > unread);
        self.check_limits()
    }

    fn check_limits(&self) -> Result<(), Error> {
        if self.useless_rows > self.cables.len() + MAX_EXCESS_UNREAD {
            let Unread { line, reason, .. } = &self.unread[0];
            let reason = format!("{reason}; over {MAX_EXCESS_UNREAD} more rows are not understood");
            Err(Error::Line(*line, reason))
        } else {
            check_size(self.cables.len() + self.unread.len(), self.kept_cells)
        }
    }

    fn classify(&mut self, line: usize, row: &[&str]) -> Result<(), Error> {
        let filled: Vec<&str> = row.iter().copied().filter(|cell| !cell.is_empty()).collect();
        if !filled.iter().any(|cell| cell.contains(char::is_alphanumeric)) {
            return Ok(());
        }
        let is_start = line == self.start && self.is_start_headed;
        if is_start || self.columns.is_own_headings(row) {
            self.flag_headings(line, row);
            return Ok(());
        }
        let is_comment = self.columns.is_comment(row);
        let is_title = line < self.start && self.is_start_headed;
        let reason = match self.columns.ends(row) {
            Ok(ends) if !is_comment && !is_title && !self.columns.is_unused(row) => {
                self.add_cable(line, row, ends);
                return Ok(());
            }
            other => other.err().unwrap_or_default(),
        };
        // UFM's headings start with `#`, but with no space after it.
        match self.headings(row).filter(|_| line > self.start && !row[0].starts_with("# ")) {
            Some(Headings::TooManyPorts) => return Err(Error::Line(line, TOO_MANY_PORTS.into())),
            Some(Headings::Clear(columns)) => {
                self.columns = columns;
                self.flag_headings(line, row);
            }
            None if is_comment => {}
            None => self.add_other(line, row, &filled, reason),
        }
        Ok(())
    }

    /// Handles a row that is not a cable, a heading or a comment. `reason` says why it is not a
    /// cable.
    fn add_other(&mut self, line: usize, row: &[&str], filled: &[&str], reason: String) {
        let is_total = filled[0].trim_end_matches(':').eq_ignore_ascii_case("total");
        let has_a_port =
            (0..2).any(|side| self.columns.cells(row, side)[1].starts_with(char::is_numeric));
        // If the table's headings were not recognised, a wide enough row before the first cable may
        // be those headings. If the row has a port number, it is a cable with a mistake instead.
        let may_be_headings = !self.is_start_headed && row.len() >= self.columns.len();
        let is_above = line < self.start && !(may_be_headings && has_a_port);
        if let Some(parts) = filled.iter().find_map(|cell| split_at_other_separator(cell)) {
            self.reject(line, &parts, "it has another separator than the other rows".into());
        } else if let [title] = filled {
            let words: Vec<_> = title.split_whitespace().collect();
            if has_cable(&words) || title.contains("<->") {
                self.doubt(line, &words, "it names a cable in a single cell");
            }
        } else if !is_above && self.columns.is_unused(row) {
            match self.columns.third_port.and_then(|index| row.get(index)) {
                Some(port) if !cells::is_nothing(port) => {
                    self.reject(line, row, TOO_MANY_PORTS.into())
                }
                _ => self.find_second_cable(line, row),
            }
        } else if is_above && filled.len() >= 4 {
            self.doubt(line, row, "it stands above the table, but names a device");
            if may_be_headings {
                self.columns = self.columns.clone().headed(row);
            }
        } else if !is_above && !is_total {
            self.reject(line, row, reason);
        }
    }

    fn headings(&self, row: &[&str]) -> Option<Headings> {
        (self.columns.basis != Basis::Names).then(|| headings::read(row))?
    }

    fn add_cable(&mut self, line: usize, row: &[&str], [a, b]: [Socket; 2]) {
        let (mut cable, mut least, mut notes) =
            (PlannedCable::new(a, b), Least::default(), Vec::new());
        let has_adapter = cable.ends.iter().any(|end| Parts::of(&end.name).adapter.is_some());
        for (index, &cell) in row.iter().enumerate() {
            let is_adapter = self.columns.adapters.contains(&Some(index)) && names_adapter(cell);
            if cell.is_empty() || is_adapter || self.columns.is_end(index) {
                continue;
            }
            let is_rate = self.columns.is_rate(index);
            match if is_rate { rates::headed(cell) } else { rates::plain(cell) } {
                Some(rate) if is_rate || self.columns.basis == Basis::Order => {
                    least = least.and(rate)
                }
                None if is_rate && cells::is_nothing(cell) => {}
                None if is_rate => {
                    let reason = format!(
                        "\"{cell:.40}\" is not a width or a speed; write them as 4x, HDR, 4xHDR or 200G"
                    );
                    self.reject(line, &[], reason);
                }
                _ if self.columns.basis == Basis::Names => notes.push(self.note(index, cell)),
                // A note that looks like a rate is not enforced, but is kept so that a link that
                // misses it can be reported as unchecked.
                rate => {
                    let note = self.note(index, cell);
                    cable.noted = cable.noted.and(rate.unwrap_or_default());
                    if !has_adapter && names_adapter(cell) {
                        self.report_adapters(line, index, &note);
                    }
                    notes.push(note);
                }
            }
        }
        self.kept_cells += notes.len();
        (cable.width, cable.speed, cable.mbps) = (least.width, least.speed, least.mbps);
        cable.row = Some(Arc::new(Row { line, notes }));
        self.cables.push(cable);
        self.find_second_cable(line, row);
    }

    /// A cell of a column that is not understood.
    fn note(&self, index: usize, cell: &str) -> Note {
        let heading = self.columns.heading(index).cloned();
        let heading = heading.unwrap_or_else(|| format!("column {}", index + 1).into());
        let mut text = cell.to_owned();
        if text.contains(char::REPLACEMENT_CHARACTER) {
            text += " (not UTF-8)";
        }
        Note { heading, text }
    }

    /// Reports, once for each column, that it holds adapter names but does not say for which end.
    fn report_adapters(&mut self, line: usize, index: usize, note: &Note) {
        if self.reported.insert(index) {
            let Note { heading, text } = note;
            let reason = format!(
                "\"{heading:.40}\" has adapters such as {text:.40}, but it is not clear for which end; \
                 name the columns"
            );
            self.reject(line, &[], reason);
        }
    }

    /// Flags a row that has a further device and port, either under no heading or in a third pair
    /// of columns.
    fn find_second_cable(&mut self, line: usize, row: &[&str]) {
        if self.columns.basis == Basis::Names {
            return;
        }
        let is_spare =
            |index: usize| !self.columns.is_end(index) && self.columns.heading(index).is_none();
        let is_socket = |&index: &usize| {
            let (device, port) = (row[index - 1], row[index]);
            (is_spare(index - 1) || self.columns.third_port == Some(index))
                && !self.columns.is_end(index - 1)
                && !device.is_empty()
                && port.ends_with(char::is_numeric)
                && cells::socket(device, "", port).is_ok()
        };
        let devices: Vec<_> =
            (1..row.len()).filter(is_socket).map(|index| row[index - 1]).collect();
        self.doubt(line, &devices, "it has a further device and port, outside the table's columns");
    }

    /// Records a row as not understood. `cells` are those that may name its devices.
    fn reject(&mut self, line: usize, cells: &[&str], reason: String) {
        let names = self.names(cells);
        self.unread.push(Unread { line, reason, names, is_certain: true });
    }

    /// Flags a row of headings that may really name a device. Plain words are ignored, since a node
    /// may well be called `Switch` or `Host`.
    fn flag_headings(&mut self, line: usize, row: &[&str]) {
        let is_plain =
            |cell: &&str| cell.chars().all(|letter| letter.is_alphabetic() || letter == ' ');
        let cells: Vec<_> = row.iter().copied().filter(|cell| !is_plain(cell)).collect();
        self.doubt(line, &cells, "it is taken as headings, but names a device");
    }

    /// Records the row so that it is reported if one of these cells turns out to name a node.
    fn doubt(&mut self, line: usize, cells: &[&str], reason: &str) {
        let names = self.names(cells);
        if !names.is_empty() {
            self.unread.push(Unread { line, reason: reason.into(), names, is_certain: false });
        }
    }

    /// The cells that may name a device. They count towards the limit on kept cells.
    fn names(&mut self, cells: &[&str]) -> Vec<String> {
        let is_device = |cell: &&str| is_name(cell) || cell.starts_with("0x");
        let names: Vec<String> = cells.iter().copied().filter(is_device).map(Into::into).collect();
        self.kept_cells += names.len();
        names
    }
}

/// Whether four cells in a row make a cable.
fn has_cable(cells: &[&str]) -> bool {
    cells.windows(4).any(|four| Columns::in_order(0).ends(four).is_ok())
}

/// Splits a cell that is really a whole row with a different separator.
fn split_at_other_separator(cell: &str) -> Option<Vec<&str>> {
    SEPARATORS.into_iter().find_map(|separator| {
        let parts: Vec<_> = cell.split(char::from(separator)).map(str::trim).collect();
        let is_row = parts.len() >= 4 && parts.iter().filter(|part| is_name(part)).count() >= 2;
        (is_row && (separator != b',' || has_cable(&parts)) && cell.contains(char::is_numeric))
            .then_some(parts)
    })
}
