//! One view as plain text.

use std::io;

use super::super::text::Printer;
use super::Args;
use super::board::{Board, Name, Row};
use super::cells::{self, Column};

/// How many rows are shown without `--all`.
const ROWS: usize = 20;
/// How many of the other senders.
const OTHERS: usize = 8;

pub(super) fn print(out: &mut Printer<'_>, board: &Board, args: &Args) -> io::Result<()> {
    let limit = |limit| if args.all { usize::MAX } else { limit };
    let rows = board.sorted(args.view, args.sort);
    let (rows, rest) = rows.split_at(rows.len().min(limit(ROWS)));
    let (titles, columns) = (cells::name_titles(args.view), Column::of(args.view, true));

    let names = |row: &Row| {
        [row.name.to_string(), row.peer.as_ref().map_or(cells::UNKNOWN.into(), Name::to_string)]
    };
    let width = |index: usize| {
        let widths = rows.iter().map(|row| names(row)[index].chars().count());
        widths.fold(titles[index].len(), usize::max)
    };
    let widths: Vec<_> = (0..titles.len()).map(width).collect();
    let line = |names: &[&str], cell: &dyn Fn(Column) -> String| {
        let names = names.iter().zip(&widths).map(|(name, &width)| format!("{name:width$}"));
        let cells = columns.iter().map(|&column| format!("{:>1$}", cell(column), Column::WIDTH));
        names.chain(cells).collect::<Vec<_>>().join("  ")
    };

    if !rows.is_empty() {
        out.line(0, line(titles, &|column| column.title().into()))?;
    }
    for row in rows {
        row.heading.iter().try_for_each(|heading| out.line(0, format_args!("# {heading}")))?;
        let [name, peer] = names(row);
        out.line(0, line(&[&name, &peer], &|column| column.cell(row)))?;
    }
    if !rest.is_empty() {
        out.line(0, format_args!("... and {} more (--all lists them)", rest.len()))?;
    }
    if let Some(others) = &board.others {
        let others = board.describe_others(others, limit(OTHERS));
        out.paragraph(0, "Other senders that may load these links:", &format!("{others}."))?;
    }
    let is_elsewhere = !board.trees.is_empty() && args.view != super::View::Congestion;
    let hint = if is_elsewhere { " (--view congestion)" } else { "" };
    out.line(0, format_args!("{}{hint}.", board.summary()))
}
