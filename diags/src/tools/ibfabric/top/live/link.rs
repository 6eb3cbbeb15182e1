//! Draws one link, both ways.

use ib_mad::fabric::Port;
use ib_mad::link::Rate;
use ib_mad::shape::Shape;
use ib_mad::traffic::{Figure, tick_bytes};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Wrap};

use super::super::board::{Board, Key, Order, View};
use super::super::cells::{Column, gbps};
use super::history::{self, History};

/// The room for a figure's label and value, before its history.
const LABELS: usize = 18;

pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, board: &Board, history: &History, key: Key) {
    let mut rows = [View::Ports, View::Congestion].into_iter().flat_map(|view| board.rows(view));
    let Some(port) = rows.find(|row| row.key == key).and_then(|row| board.scene.port(row.port))
    else {
        return frame.render_widget("This port is no longer Active.", area);
    };
    let rate = Rate { width: port.width(), speed: port.speed() };
    let line_rate = board.traffic.get(port.id()).and_then(|rates| rates.line_rate);
    let line_rate = line_rate.map(|bytes| format!(", {} Gb/s each way", gbps(bytes)));
    let mut lines = vec![Line::from(format!("Link: {rate}{}", line_rate.unwrap_or_default()))];
    for end in [port].into_iter().chain(port.peer()) {
        lines.push(Line::default());
        lines.extend(direction(board, history, end, area.width.into()).unwrap_or_default());
    }
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }), area);
}

/// What one end sends.
fn direction(
    board: &Board,
    history: &History,
    port: Port<'_>,
    width: usize,
) -> Option<Vec<Line<'static>>> {
    let row = board.port_row(port.id())?;
    let lid = port.lid().map(|lid| format!("LID {}, ", lid.0)).unwrap_or_default();
    let mut lines = vec![
        Line::from_iter([
            format!("From {}", row.name).bold(),
            format!("  {lid}{}", port.node().guid()).into(),
        ]),
        Line::from(format!(
            "  {} Gb/s; a tick of waiting is taken as {} bytes",
            Column::Sent.cell(&row),
            tick_bytes(port)
        )),
    ];
    let figure = |column: Column, order, figure: Figure| {
        let label = format!("  {:8}{:>7} ", column.title(), column.cell(&row));
        let after = match figure.doubt() {
            Some(doubt) => format!("({doubt})").yellow(),
            None => history
                .bars(row.key, order, width.saturating_sub(LABELS).min(history::LENGTH))
                .cyan(),
        };
        Line::from_iter([label.into(), after])
    };
    lines.extend([
        figure(Column::Load, Order::Load, row.rates.share()),
        figure(Column::Wait, Order::Wait, row.rates.waiting),
        figure(Column::Errors, Order::Errors, row.rates.errors),
    ]);

    let mut trees = board.trees.iter().map(|(tree, _)| tree);
    if let Some(tree) = trees.find(|tree| tree.ports().any(|member| member == port.id())) {
        let place = match tree.root == port.id() {
            true => "The root of congestion".into(),
            false => format!("Congested, with the root at {}", board.scene.name(tree.root)),
        };
        lines.push(Line::from(format!("  {place}: {}", tree.cause)).yellow());
    }
    if board.others.as_ref().is_some_and(|others| !others.is_empty()) {
        let shape = Shape::of(&board.scene.snapshot.fabric);
        let others = board.others_on(&shape, |each| each == port.id())?;
        lines.push(format!("  Other senders: {}", board.describe_others(&others, 4)).into());
    }
    Some(lines)
}
