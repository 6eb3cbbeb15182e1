//! `ibfabric record`: sweeps that go into a history.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use ib_mad::snapshot::Snapshot;

use super::export::monitor::{self, Monitor};
use super::{text, unchecked};
use crate::context::Context;
use crate::topology::NothingSeen;

const EXAMPLES: &str = "\
It runs until it is stopped. `ibfabric export --history FILE` records too, so run only one of them.

Examples:
  ibfabric record --history fabric.db          Sweep every minute
  ibfabric record --history fabric.db --phy    With bit errors, light and serial numbers
  ibfabric record --history fabric.db --once   One sweep, as from cron
  ibfabric record --history fabric.db *.snap   Saved snapshots, each at its own time";

/// Sweep the fabric at intervals, and record what changes in a history file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("history", |history| history.required(true)))]
pub(super) struct Args {
    /// Record these snapshot files instead of the live fabric; if one fails, none is recorded
    #[arg(value_name = "SNAPSHOT", conflicts_with_all = ["once", "interval"])]
    snapshots: Vec<PathBuf>,
    /// Record one sweep and exit
    #[arg(long, conflicts_with = "interval")]
    once: bool,
    #[command(flatten)]
    monitor: monitor::Args,
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    let is_live = args.snapshots.is_empty();
    ensure!(
        args.once || !is_live || !cx.options.json,
        "--json needs --once, or snapshots to record"
    );
    let files = args.snapshots.iter().map(|path| Ok((time_of(path)?, &**path)));
    let mut files = files.collect::<Result<Vec<_>>>()?;
    files.sort();
    let interval = args.monitor.interval;
    let mut monitor = Monitor::new(args.monitor, cx, is_live, true)?;
    if !is_live {
        let count = record_files(cx, &mut monitor, files.into_iter().map(|(_, path)| path))?;
        return report(cx, count);
    }

    let mut began = Instant::now();
    match monitor.sweep(cx) {
        Ok(()) => monitor.judge(cx)?,
        // The local link may come up later.
        Err(error) if error.is::<NothingSeen>() && !args.once => {
            cx.note(format_args!("the sweep failed: {error:#}"))
        }
        Err(error) => return Err(error),
    }
    if let Some(snapshot) = monitor.snapshot() {
        unchecked::report_missing(cx, "not recorded", snapshot);
        if args.once {
            return report(cx, 1);
        }
        cx.note(format_args!("recording {}", text::census(snapshot)));
    }
    loop {
        std::thread::sleep(interval.saturating_sub(began.elapsed()).max(interval / 10));
        began = Instant::now();
        monitor.run_round(cx);
    }
}

fn report(cx: &mut Context, sweeps: usize) -> Result<u8> {
    match cx.options.json {
        true => cx.print_json(&serde_json::json!({ "recorded": sweeps }))?,
        false => cx.verbose(format_args!("recorded {}", text::count(sweeps, "sweep"))),
    }
    Ok(0)
}

fn open(path: &Path) -> Result<Snapshot> {
    Snapshot::open(path).with_context(|| format!("cannot read the snapshot {}", path.display()))
}

/// When a snapshot was taken. Only its first line is read, so thousands can be sorted quickly.
fn time_of(path: &Path) -> Result<i64> {
    let from_first_line = || {
        let line = BufReader::new(File::open(path).ok()?.take(1 << 16)).lines().next()?.ok()?;
        serde_json::from_str::<serde_json::Value>(&line).ok()?["time_ms"].as_i64()
    };
    from_first_line().map_or_else(|| Ok(super::store::millis(open(path)?.time)), Ok)
}

/// Records the snapshots in one transaction, and returns how many were not in the history yet.
fn record_files<'a>(
    cx: &mut Context,
    monitor: &mut Monitor,
    paths: impl Iterator<Item = &'a Path>,
) -> Result<usize> {
    let mut count = 0;
    monitor.store().context("there is no history")?.begin()?;
    for path in paths {
        let failure = || format!("nothing was recorded, because of {}", path.display());
        count += usize::from(record_file(cx, monitor, path).with_context(failure)?);
    }
    monitor.store().context("there is no history")?.finish()?;
    Ok(count)
}

fn record_file(cx: &mut Context, monitor: &mut Monitor, path: &Path) -> Result<bool> {
    let (snapshot, store) = (open(path)?, monitor.store().context("there is no history")?);
    if store.has(snapshot.time)? {
        cx.note(format_args!("{} is in the history already", path.display()));
        return Ok(false);
    }
    let taken = text::moment(snapshot.time);
    if let Some(last) = store.last_time() {
        let end = text::moment(last);
        ensure!(
            last < snapshot.time,
            "it was taken at {taken}, and the history has reached {end}; record older snapshots to another file"
        );
    }
    // A time in the future would count as the present, and `--keep` would delete real history.
    let tomorrow = std::time::SystemTime::now() + std::time::Duration::from_secs(86_400);
    ensure!(snapshot.time < tomorrow, "it was taken at {taken}, which is in the future");
    ensure!(!snapshot.has_only_topology(), "it has only a topology, and no counters");
    monitor.take_saved(cx, snapshot)?;
    monitor.judge(cx).map(|()| true)
}
