//! What is on the screen, and what keys do to it.

use clap::ValueEnum;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::super::board::{Board, Key, Order, Row, View};
use super::feed::Update;
use super::history::History;

pub(super) struct State {
    pub(super) board: Option<Board>,
    pub(super) history: History,
    pub(super) view: View,
    pub(super) order: Order,
    pub(super) filter: String,
    pub(super) is_typing: bool,
    pub(super) is_paused: bool,
    pub(super) has_quit: bool,
    /// The sum whose ports are listed.
    sum: Option<Key>,
    /// The port whose link is shown.
    pub(super) link: Option<Key>,
    /// Once the cursor has been moved, it stays on its row as the order changes.
    cursor: Option<Key>,
    /// The first row on the screen, and how many fit. Drawing sets them.
    pub(super) offset: usize,
    pub(super) page: usize,
}

impl State {
    pub(super) fn new(view: View, order: Order) -> Self {
        Self {
            board: None,
            history: History::default(),
            view,
            order,
            filter: String::new(),
            is_typing: false,
            is_paused: false,
            has_quit: false,
            sum: None,
            link: None,
            cursor: None,
            offset: 0,
            page: 1,
        }
    }

    pub(super) fn update(&mut self, Update { board, refresh }: Update) {
        self.history.record(&board, refresh);
        if !self.is_paused {
            self.board = Some(board);
        }
    }

    pub(super) fn open_sum(&self) -> Option<&Row> {
        let key = self.sum?;
        self.board.as_ref()?.rows(self.view).iter().find(|row| row.key == key)
    }

    /// The view whose columns the rows have.
    pub(super) fn listed(&self) -> View {
        if self.open_sum().is_some() { View::Ports } else { self.view }
    }

    /// The rows that pass the filter, in order. A tree passes as a whole.
    pub(super) fn rows(&self) -> Vec<&Row> {
        let Some(board) = &self.board else {
            return Vec::new();
        };
        let mut rows = board.sorted(self.listed(), self.order);
        if let Some(sum) = self.open_sum() {
            rows.retain(|row| sum.members.binary_search(&row.port).is_ok());
        }
        if self.filter.is_empty() {
            return rows;
        }
        let filter = self.filter.to_lowercase();
        let passes = |row: &&Row| {
            let peer = row.peer.as_ref().map(ToString::to_string).unwrap_or_default();
            let text = format!("{} {peer}", row.name).to_lowercase();
            filter.split_whitespace().all(|word| text.contains(word))
        };
        let is_tree = self.view == View::Congestion;
        let groups = rows.chunk_by(|_, next| is_tree && next.heading.is_empty());
        groups.filter(|group| group.iter().any(passes)).flatten().copied().collect()
    }

    pub(super) fn selected(&self, rows: &[&Row]) -> usize {
        rows.iter().position(|row| Some(row.key) == self.cursor).unwrap_or(0)
    }

    pub(super) fn press(&mut self, key: KeyEvent) {
        let page = self.page as isize;
        match key.code {
            KeyCode::Char(letter) if key.modifiers.contains(KeyModifiers::CONTROL) => {
                self.has_quit = letter == 'c';
            }
            KeyCode::Char(letter) if self.is_typing => self.filter.push(letter),
            KeyCode::Backspace if self.is_typing => drop(self.filter.pop()),
            KeyCode::Enter if self.is_typing => self.is_typing = false,
            KeyCode::Esc if self.is_typing => {
                (self.is_typing, self.filter) = (false, String::new())
            }
            KeyCode::Char('q') => self.has_quit = true,
            KeyCode::Char('p' | ' ') => self.is_paused = !self.is_paused,
            KeyCode::Char('/') => (self.is_typing, self.link) = (true, None),
            KeyCode::Char('s') => (self.order, self.cursor) = (after(self.order, 1), None),
            KeyCode::Char(digit @ '1'..='5') => {
                self.show(View::value_variants()[digit as usize - '1' as usize]);
            }
            KeyCode::Tab | KeyCode::Right => self.show(after(self.view, 1)),
            KeyCode::BackTab | KeyCode::Left => self.show(after(self.view, -1)),
            KeyCode::Down | KeyCode::Char('j') => self.move_by(1),
            KeyCode::Up | KeyCode::Char('k') => self.move_by(-1),
            KeyCode::PageDown => self.move_by(page),
            KeyCode::PageUp => self.move_by(-page),
            KeyCode::End => self.move_by(isize::MAX),
            KeyCode::Home => self.cursor = None,
            KeyCode::Enter if self.link.is_none() => self.open(),
            KeyCode::Esc | KeyCode::Backspace => self.go_back(),
            _ => {}
        }
    }

    fn show(&mut self, view: View) {
        (self.view, self.sum, self.link, self.cursor) = (view, None, None, None);
    }

    fn move_by(&mut self, steps: isize) {
        let rows = self.rows();
        let index = self.selected(&rows).saturating_add_signed(steps);
        self.cursor = rows.get(index).or(rows.last()).map(|row| row.key);
    }

    fn open(&mut self) {
        let rows = self.rows();
        match rows.get(self.selected(&rows)).map(|row| row.key) {
            Some(key @ Key::Port(..)) => self.link = Some(key),
            Some(key) => (self.sum, self.cursor, self.filter) = (Some(key), None, String::new()),
            None => {}
        }
    }

    fn go_back(&mut self) {
        if let Some(link) = self.link.take() {
            self.cursor = Some(link);
        } else if !self.filter.is_empty() {
            self.filter.clear();
        } else {
            self.cursor = self.sum.take();
        }
    }
}

/// The value `steps` places after this one, wrapping around.
fn after<T: ValueEnum + Copy + PartialEq>(value: T, steps: isize) -> T {
    let all = T::value_variants();
    let index = all.iter().position(|&each| each == value).unwrap_or(0) as isize;
    all[(index + steps).rem_euclid(all.len() as isize) as usize]
}
