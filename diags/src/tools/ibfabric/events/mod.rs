//! `ibfabric events`: a line for each change of the fabric, as it happens.

mod line;

use std::io::Write;
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result};
use ib_mad::health::Events;
use ib_mad::watch::{Follower, Watcher};
use ib_mad::{Control, Error};

use super::{standards, sweep, text};
use crate::cli;
use crate::context::Context;
use crate::system::System;
use crate::topology::Window;

const EXAMPLES: &str = "\
It runs until it is stopped, and needs no subnet manager. With --json each line is an object.

Examples:
  ibfabric events                      Sweep every 10 s
  ibfabric events --subscribe          Also whenever the SA reports a change
  ibfabric events --json | tee -a log";

/// Print a line for each change of the fabric, as it happens
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Wait this many seconds between sweeps of the fabric
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = cli::seconds(1..=86_400))]
    interval: Duration,
    /// Also subscribe to the SA's notices, and sweep as soon as a notice arrives
    #[arg(long)]
    subscribe: bool,
    #[command(flatten)]
    standards: standards::Files,
    #[command(flatten)]
    window: Window,
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    args.window.apply(cx);
    let mut standards = args.standards.read()?;
    // Each event is its own JSON line, so turn off the JSON object that would be printed at exit.
    let is_json = std::mem::take(&mut cx.options.json);
    let control = Control::default();
    if cx.system == System::Real {
        crate::platform::stop_on_signal_or_closed_output(&control)?;
    }
    let client = cx.new_client()?.with_control(control);
    let watcher = Watcher::new(sweep::options(cx));
    let mut follower = match args.subscribe {
        true => Follower::subscribing(client, watcher, args.interval)
            .context("cannot listen for the SA's notices; is another program on this port listening for them?")?,
        false => Follower::new(client, watcher, args.interval),
    };

    let (mut events, mut notes) = (Events::default(), Notes::default());
    while !cx.out.is_broken() {
        let (news, census) = match follower.next_round() {
            Ok(round) => {
                standards.refresh(cx);
                let mut checks = standards.checks();
                checks.names = Some(&cx.names);
                let census = (!notes.has_begun).then(|| text::census(&round.snapshot));
                (events.advance(round.snapshot, &checks), census)
            }
            Err(Error::Interrupted) => break,
            Err(error @ Error::Request(_)) if notes.has_begun => {
                (Vec::from_iter(events.lose_sight(SystemTime::now(), &error.to_string())), None)
            }
            Err(error) => return Err(error.into()),
        };
        for event in &news {
            match is_json {
                true => line::json(&mut cx.out, event)?,
                false => line::text(&mut cx.out, event)?,
            }
        }
        cx.out.flush()?;
        notes.update(cx, &follower, &events, census);
    }
    Ok(0)
}

/// The notes already printed to standard error, so that they are not repeated in every round.
#[derive(Default)]
struct Notes {
    has_begun: bool,
    refusal: Option<String>,
    unchecked: Vec<String>,
}

impl Notes {
    fn update(
        &mut self,
        cx: &mut Context,
        follower: &Follower,
        events: &Events,
        census: Option<String>,
    ) {
        let refusal = follower.subscription_error().map(ToString::to_string);
        match &refusal {
            _ if refusal == self.refusal => {}
            Some(error) => {
                cx.note(format_args!("cannot subscribe to the SA's notices for now: {error}"))
            }
            None => cx.note("subscribed to the SA's notices"),
        }
        self.refusal = refusal;

        let unchecked = events.unchecked();
        for part in unchecked.iter().filter(|part| !self.unchecked.contains(&part.what)) {
            cx.note(format_args!("not watched for now: {}: {}", part.what, part.reason));
        }
        self.unchecked = unchecked.iter().map(|part| part.what.clone()).collect();

        if let Some(census) = census {
            self.has_begun = true;
            cx.note(format_args!("watching {census}"));
            if let count @ 1.. = events.findings().len() {
                cx.note(format_args!(
                    "the fabric has {} already, which ibfabric check lists",
                    text::count(count, "finding")
                ));
            }
        }
    }
}
