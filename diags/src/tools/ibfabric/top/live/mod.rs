//! The screen. One thread reads the fabric, one the keys, and this one draws.

mod feed;
mod frame;
mod history;
mod link;
mod list;
mod state;
mod terminal;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context as _, Result};
use ib_mad::Control;
use ib_mad::snapshot::Snapshot;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};

use self::feed::{Feed, Update};
use self::state::State;
use super::Args;
use crate::context::Context;
use crate::platform;

/// How soon a signal is noticed.
const TICK: Duration = Duration::from_millis(100);
/// The usual timeout is divided by this, so that a round fits between two refreshes even if a node
/// is hung.
const TIMEOUT_DIVISOR: u32 = 10;

enum Message {
    Terminal(std::io::Result<Event>),
    Update(Box<Update>),
}

pub(super) fn run(args: Args, since: Option<Snapshot>, cx: &mut Context) -> Result<u8> {
    let signal = Arc::new(AtomicUsize::new(0));
    for &number in platform::ENDING_SIGNALS {
        signal_hook::flag::register_usize(number, signal.clone(), number as usize)?;
    }
    let control = Control::default();
    let client = cx.new_client()?;
    let mut client = client.with_control(control.clone());
    client.config_mut().timeout /= TIMEOUT_DIVISOR;

    let mut terminal = terminal::take_over().context("cannot use the terminal; try --once")?;
    let (sender, messages) = mpsc::sync_channel(1);
    let mut state = State::new(args.view, args.sort);
    let feed = Feed::new(args, since, cx, sender.clone());
    let feed = thread::spawn(move || feed.run(&mut client));
    thread::spawn(move || read_terminal(&sender));

    let shown = show(&mut terminal, &mut state, &messages, &feed, &signal);
    let restored = terminal::restore(terminal);
    // Check before stopping the feed, because stopping it also makes it return an error.
    let has_failed = feed.is_finished();
    control.stop();
    drop(messages);
    let fed = feed.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    if has_failed {
        fed?;
    }
    shown.and(restored).context("cannot use the terminal")?;
    Ok(match signal.load(Ordering::Relaxed) {
        0 => 0,
        number => 128 + number as u8,
    })
}

/// Runs until the user quits, a signal comes or the feed ends.
fn show(
    terminal: &mut DefaultTerminal,
    state: &mut State,
    messages: &Receiver<Message>,
    feed: &JoinHandle<Result<()>>,
    signal: &AtomicUsize,
) -> std::io::Result<()> {
    let mut has_changed = true;
    while !state.has_quit && !feed.is_finished() && signal.load(Ordering::Relaxed) == 0 {
        if has_changed {
            terminal.draw(|frame| frame::draw(frame, state))?;
        }
        let message = messages.recv_timeout(TICK).ok();
        has_changed = message.is_some();
        match message {
            Some(Message::Update(update)) => state.update(*update),
            Some(Message::Terminal(event)) => {
                event?.as_key_press_event().into_iter().for_each(|key| state.press(key));
            }
            None => {}
        }
    }
    Ok(())
}

fn read_terminal(sender: &SyncSender<Message>) {
    while sender.send(Message::Terminal(event::read())).is_ok() {}
}
