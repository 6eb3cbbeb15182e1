//! One view as plain text.

use std::io;

use super::Args;
use super::board::{Board, Name, View};
use super::cells::{self, Column};
use crate::tools::ibfabric::printer::Printer;
use crate::tools::ibfabric::table::align;

/// How many rows are shown without `--all`.
const ROWS: usize = 20;
/// How many of the other senders.
const OTHERS: usize = 8;

pub(super) fn print(out: &mut Printer<'_>, board: &Board, args: &Args) -> io::Result<()> {
    let limit = |limit| if args.all { usize::MAX } else { limit };
    let rows = board.sorted(args.view, args.sort);
    let (rows, rest) = rows.split_at(rows.len().min(limit(ROWS)));
    let (titles, columns) = (cells::name_titles(args.view), Column::of(args.view, true));

    let line = |names: &[String], cell: &dyn Fn(Column) -> String| {
        let cells = columns.iter().map(|&column| format!("{:>1$}", cell(column), Column::WIDTH));
        names.iter().take(titles.len()).cloned().chain(cells).collect()
    };
    let head = line(&Vec::from_iter(titles.iter().map(ToString::to_string)), &|column| {
        column.title().into()
    });
    let body = rows.iter().map(|row| {
        let peer = row.peer.as_ref().map_or(cells::UNKNOWN.into(), Name::to_string);
        line(&[row.name.to_string(), peer], &|column| column.cell(row))
    });
    let lines: Vec<Vec<String>> = std::iter::once(head).chain(body).collect();
    let mut lines = align(&lines);

    if let Some(head) = lines.next().filter(|_| !rows.is_empty()) {
        out.line(0, head)?;
    }
    for (row, line) in rows.iter().zip(lines) {
        row.heading.iter().try_for_each(|heading| out.line(0, format_args!("# {heading}")))?;
        out.line(0, line)?;
    }
    if !rest.is_empty() {
        out.line(0, format_args!("... and {} more (--all lists them)", rest.len()))?;
    }
    if let Some(others) = &board.others {
        let others = board.describe_others(others, limit(OTHERS));
        out.paragraph(0, "Other senders that may load these links:", &format!("{others}."))?;
    }
    let is_elsewhere = !board.trees.is_empty() && args.view != View::Congestion;
    let hint = if is_elsewhere { " (--view congestion)" } else { "" };
    out.line(0, format_args!("{}{hint}.", board.summary()))
}
