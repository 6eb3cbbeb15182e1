//! Draws what surrounds a list or a link: the tabs, the summary, the notes and the keys.

use clap::ValueEnum;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span, Text};

use super::super::board::{Board, View};
use super::state::State;
use super::{link, list};
use crate::tools::ibfabric::text::count;

pub(super) fn draw(frame: &mut Frame<'_>, state: &mut State) {
    let notes = state.board.as_ref().map(notes).unwrap_or_default();
    let (line, below) = (Constraint::Length(1), Constraint::Length(notes.len() as u16));
    let [tabs, summary, body, below, keys] =
        Layout::vertical([line, line, Constraint::Fill(1), below, line]).areas(frame.area());
    frame.render_widget(tab_line(state), tabs);
    frame.render_widget(Text::from_iter(notes), below);
    frame.render_widget(key_line(state), keys);
    let Some(board) = &state.board else {
        return frame.render_widget("Reading the fabric...", summary);
    };
    let color = if board.trees.is_empty() { Color::Reset } else { Color::Yellow };
    frame.render_widget(board.summary().fg(color), summary);
    match state.link {
        Some(key) => link::draw(frame, body, board, &state.history, key),
        None => list::draw(frame, body, state),
    }
}

fn tab_line(state: &State) -> Line<'static> {
    let tab = |(number, &view): (usize, &View)| {
        let tab = Span::raw(format!(" {number} {view:?} "));
        if view == state.view { tab.reversed().bold() } else { tab }
    };
    let mut line = Line::from_iter((1..).zip(View::value_variants()).map(tab));
    if state.is_paused {
        line.push_span("  PAUSED".red().bold());
    }
    line
}

fn notes(board: &Board) -> Vec<Line<'static>> {
    let faults = board.scene.snapshot.fabric.faults().len();
    let faults = (faults > 0).then(|| {
        format!(
            "Not all is listed: {} could not be read. See `ibfabric check`.",
            count(faults, "place")
        )
    });
    let warnings = faults.into_iter().chain(board.scene.absent_hosts()).map(Line::from);
    let others = board.others.as_ref().map(|others| board.describe_others(others, 2));
    let others = others.map(|others| Line::from(format!("Other senders: {others}")));
    warnings.map(Stylize::yellow).chain(others).collect()
}

fn key_line(state: &State) -> Line<'_> {
    if state.is_typing {
        return Line::from_iter(["/".bold(), Span::raw(&state.filter), " ".reversed()]);
    }
    let keys = [
        ("Tab", "view"),
        ("s", "sort"),
        ("/", if state.filter.is_empty() { "filter" } else { &state.filter }),
        ("Enter", "open"),
        ("Esc", "back"),
        ("p", "pause"),
        ("q", "quit"),
    ];
    keys.into_iter()
        .flat_map(|(key, does)| [key.cyan().bold(), format!(" {does}  ").into()])
        .collect()
}
