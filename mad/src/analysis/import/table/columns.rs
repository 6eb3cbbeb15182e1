//! Which columns of a table hold the devices, the ports and the rates, and what a row has in them.

use std::sync::Arc;

use super::{cells, headings};
use crate::analysis::plan::{Label, Socket};

/// How the columns were found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Basis {
    /// The user named them.
    Names,
    /// A row of headings named them.
    Headings,
    /// They are taken to be device, port, device, port.
    Order,
}

#[derive(Clone)]
pub(super) struct Columns {
    pub(super) basis: Basis,
    pub(super) devices: [usize; 2],
    pub(super) ports: [usize; 2],
    pub(super) adapters: [Option<usize>; 2],
    /// A third column whose heading says that it is a port. Its cells are kept as notes.
    pub(super) third_port: Option<usize>,
    /// The columns that hold a width or speed, in ascending order.
    pub(super) rates: Vec<usize>,
    /// The headings of all columns, or nothing if the table has none.
    pub(super) headings: Vec<Arc<str>>,
}

impl Columns {
    pub(super) fn new(basis: Basis, devices: [usize; 2], ports: [usize; 2]) -> Self {
        Self {
            basis,
            devices,
            ports,
            adapters: [None; 2],
            third_port: None,
            rates: Vec::new(),
            headings: Vec::new(),
        }
    }

    /// Four adjacent columns in the order device, port, device, port.
    pub(super) fn in_order(first: usize) -> Self {
        Self::new(Basis::Order, [first, first + 2], [first + 1, first + 3])
    }

    /// The same columns, with this row as their headings.
    pub(super) fn headed(self, row: &[&str]) -> Self {
        let heading = |cell: &&str| cell.split_whitespace().collect::<Vec<_>>().join(" ").into();
        let is_rate = |&index: &usize| headings::announces_rate(row[index]);
        let rates = match self.basis {
            Basis::Names => self.rates,
            _ => (0..row.len()).filter(is_rate).collect(),
        };
        Self { headings: row.iter().map(heading).collect(), rates, ..self }
    }

    /// How many cells a row needs.
    pub(super) fn len(&self) -> usize {
        self.devices.iter().chain(&self.ports).max().map_or(0, |last| last + 1)
    }

    pub(super) fn is_end(&self, index: usize) -> bool {
        self.devices.contains(&index) || self.ports.contains(&index)
    }

    /// The device and the port of one end.
    pub(super) fn cells<'r>(&self, row: &[&'r str], side: usize) -> [&'r str; 2] {
        [self.devices[side], self.ports[side]].map(|index| row.get(index).copied().unwrap_or(""))
    }

    pub(super) fn heading(&self, index: usize) -> Option<&Arc<str>> {
        self.headings.get(index).filter(|heading| !heading.is_empty())
    }

    pub(super) fn is_rate(&self, index: usize) -> bool {
        self.rates.binary_search(&index).is_ok()
    }

    /// The two ends of the cable in a row, or why it has none.
    pub(super) fn ends(&self, row: &[&str]) -> Result<[Socket; 2], String> {
        if row.len() < self.len() {
            return Err(format!("it has only {} of the table's {} columns", row.len(), self.len()));
        }
        let socket = |side: usize| {
            let [device, port] = self.cells(row, side);
            let adapter = self.adapters[side].and_then(|index| row.get(index).copied());
            cells::socket(
                device,
                adapter.filter(|cell| cells::names_adapter(cell)).unwrap_or(""),
                port,
            )
        };
        let ends = [socket(0)?, socket(1)?];
        match ends.iter().any(|end| {
            end.port.is_some() || matches!(end.label, Some(Label::Cage(_) | Label::Sw { .. }))
        }) {
            true => Ok(ends),
            false => Err("neither end has a port number".into()),
        }
    }

    pub(super) fn is_own_headings(&self, row: &[&str]) -> bool {
        let headings = &self.headings;
        let is_same = |(heading, cell): (&Arc<str>, &&str)| heading.eq_ignore_ascii_case(cell);
        !headings.is_empty() && row.len() == headings.len() && headings.iter().zip(row).all(is_same)
    }

    /// Whether a row is a comment. Not every leading `#` starts one: `#99` in a column of its own
    /// is a cable number, and `#N/A` is a failed formula.
    pub(super) fn is_comment(&self, row: &[&str]) -> bool {
        let Some(rest) = row[0].strip_prefix('#') else {
            return false;
        };
        let is_number = !self.is_end(0) && !rest.starts_with(' ');
        let is_cell = is_number || cells::is_error(row[0]);
        !(is_cell && (0..2).any(|side| !self.cells(row, side)[1].is_empty()))
    }

    /// Whether a row describes an unused port, so that one end has neither a device nor a port. A
    /// row that ends early does not count, since it may have been truncated.
    pub(super) fn is_unused(&self, row: &[&str]) -> bool {
        let is_empty = |side: usize| self.cells(row, side).into_iter().all(cells::is_nothing);
        let is_sound = |side: usize| !self.cells(row, side).into_iter().any(cells::is_error);
        let has_both = self.devices.iter().all(|&device| device < row.len());
        has_both && (0..2).any(|side| is_empty(side) && is_sound(1 - side))
    }
}
