//! Draws the rows of a view.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span, Text};

use super::super::board::{Name, Order, Row, View};
use super::super::cells::{self, Column};
use super::state::State;

/// From this width on there is room for one more column.
const WIDE: u16 = 110;
const MAX_NAME: usize = 36;

/// How the width is shared out.
struct Widths {
    columns: &'static [Column],
    /// How many columns of names there are, and the width of each.
    names: usize,
    name: usize,
    history: usize,
}

impl Widths {
    fn new(view: View, width: u16) -> Self {
        let (columns, names) = (Column::of(view, width >= WIDE), cells::name_titles(view).len());
        let rest = usize::from(width).saturating_sub(columns.len() * (Column::WIDTH + 1) + names);
        // The history gets 8 cells, a quarter of all beyond 48, and whatever the names leave.
        let least_history = 8 + rest.saturating_sub(48) / 4;
        let name = (rest.saturating_sub(least_history) / names).min(MAX_NAME);
        Self { columns, names, name, history: rest - name * names }
    }
}

pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, state: &mut State) {
    let (view, rows) = (state.listed(), state.rows());
    let widths = Widths::new(view, area.width);
    let mut lines =
        Vec::from_iter(state.open_sum().map(|sum| format!("{}:", sum.name).bold().into()));
    lines.push(title_line(view, state.order, &widths));

    let room = usize::from(area.height).saturating_sub(lines.len());
    let selected = state.selected(&rows);
    // The list scrolls only as far as keeps the selected row on the screen.
    let mut used = 0;
    let fitting = rows.iter().take(selected + 1).rev().take_while(|row| {
        used += 1 + row.heading.len();
        used <= room
    });
    let offset = state.offset.clamp(selected + 1 - fitting.count().max(1), selected);
    for (index, row) in rows.iter().enumerate().skip(offset).take(room) {
        lines.extend(row.heading.iter().map(|heading| Line::from(heading.clone()).yellow()));
        let history = state.history.bars(row.key, state.order, widths.history);
        lines.push(row_line(row, &widths, history, index == selected));
    }
    if rows.is_empty() {
        lines.push(Line::from(match view {
            _ if !state.filter.is_empty() => "Nothing passes the filter.",
            View::Congestion => "No port is known to be congested.",
            _ => "There are none.",
        }));
    }
    frame.render_widget(Text::from(lines), area);
    (state.offset, state.page) = (offset, room.max(1));
}

fn title_line(view: View, order: Order, widths: &Widths) -> Line<'static> {
    let sorted = match order {
        Order::Load => Column::Load,
        Order::Wait => Column::Wait,
        Order::Errors => Column::Errors,
    };
    let names = cells::name_titles(view).iter().map(|title| format!("{title:0$} ", widths.name));
    let columns = widths.columns.iter().map(|&column| {
        let mark = if column == sorted && view != View::Congestion { "▼" } else { "" };
        format!("{:>1$} ", format!("{mark}{}", column.title()), Column::WIDTH)
    });
    let history = match widths.history {
        ..14 => "HISTORY".into(),
        _ => format!("{} HISTORY", sorted.title()),
    };
    let history = format!("{history:>0$}", widths.history);
    Line::from_iter(names.chain(columns).chain([history])).bold().underlined()
}

fn row_line(row: &Row, widths: &Widths, history: String, is_selected: bool) -> Line<'static> {
    let unknown = Name { text: cells::UNKNOWN.into(), port: None };
    let names = [&row.name, row.peer.as_ref().unwrap_or(&unknown)].into_iter().take(widths.names);
    let style = if is_selected { Style::new().reversed() } else { Style::new() };
    let names = names.map(|name| Span::styled(fit(name, widths.name) + " ", style));
    let cells = widths
        .columns
        .iter()
        .map(|&column| format!("{:>1$} ", column.cell(row), Column::WIDTH).fg(color(column, row)));
    names.chain(cells).chain([history.cyan()]).collect()
}

fn color(column: Column, Row { rates, .. }: &Row) -> Color {
    match column {
        Column::Load if rates.is_full() => Color::Green,
        Column::Wait if rates.is_held_up() => Color::Yellow,
        Column::Errors if rates.errors.at_least() > 0.0 => Color::Red,
        _ => Color::Reset,
    }
}

/// Fits a name to exactly `width` cells. A long name loses its middle, since names differ most at
/// their ends.
fn fit(name: &Name, width: usize) -> String {
    let cells = crate::text::width;
    let mut text = name.to_string();
    if cells(&text) > width {
        let mut letters: Vec<_> = text.chars().collect();
        while !letters.is_empty() && cells(&String::from_iter(&letters)) >= width {
            letters.remove(letters.len() / 2);
        }
        letters.insert(letters.len().div_ceil(2), '…');
        text = String::from_iter(letters);
    }
    crate::text::padded(&text, width)
}
