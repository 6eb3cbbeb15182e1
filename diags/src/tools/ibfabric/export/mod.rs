//! `ibfabric export`: the fabric as Prometheus metrics.

mod body;
mod findings;
mod labels;
mod metrics;
pub(super) mod monitor;
mod page;
mod physical;
mod server;
mod source;

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};

use self::body::Packed;
use self::metrics::Selection;
use self::monitor::Monitor;
use self::server::LIMITS;
use super::unchecked;
use crate::cli;
use crate::context::Context;
use crate::topology::{NothingSeen, read_saved};

const EXAMPLES: &str = "\
Examples:
  ibfabric export                          Serve http://127.0.0.1:9842/metrics
  ibfabric export --listen 0.0.0.0:9842    Serve other hosts too
  ibfabric export --once                   Print the metrics and exit
  ibfabric export --history fabric.db      Record too, and remember across restarts
  ibfabric export --drained drained.txt    No findings for hosts under maintenance
  ibfabric export --lean                   Fewer series
  ibfabric export --switches-only --counters LinkDownedCounter,PortXmitData";

/// Serve the fabric's counters and findings as Prometheus metrics
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Serve the metrics over HTTP at this address and port
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:9842")]
    listen: SocketAddr,
    /// Print the metrics once instead of serving them
    #[arg(long, conflicts_with = "listen")]
    once: bool,
    /// Export this snapshot instead of the live fabric
    #[arg(long, value_name = "SNAPSHOT", conflicts_with = "history")]
    from: Option<PathBuf>,
    /// Answer scrapes from the last sweep, without a new one, for this many seconds after it ends
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = cli::seconds(0..=u32::MAX))]
    min_interval: Duration,
    #[command(flatten)]
    monitor: monitor::Args,
    #[command(flatten)]
    selection: Selection,
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    ensure!(!cx.options.json, "metrics have no JSON form; try ibfabric check --json");
    let bind = || {
        TcpListener::bind(args.listen).with_context(|| format!("cannot listen at {}", args.listen))
    };
    let (listener, is_live) = ((!args.once).then(bind).transpose()?, args.from.is_none());
    let mut monitor = Monitor::new(args.monitor, cx, is_live, is_live && !args.once)?;
    if let Some(path) = &args.from {
        monitor.take_saved(cx, read_saved(path)?)?;
    }

    // If the local port cannot be opened, fail at startup and not at the first scrape. A link that
    // is down may come up later, so that counts only as a failed sweep.
    let swept = match monitor.sweep(cx) {
        Err(error) if !error.is::<NothingSeen>() => return Err(error),
        swept => swept.context("the sweep failed"),
    };
    match monitor.judge(cx) {
        // Keep serving if the history cannot be written, so that a full disk does not stop alerts.
        Err(error) if error.is::<rusqlite::Error>() && !args.once => {
            cx.note(format_args!("{error:#}"))
        }
        other => other?,
    }
    if let Some(snapshot) = monitor.snapshot() {
        monitor.standards.warn_if_foreign(cx, snapshot);
    }
    if let Some(listener) = listener {
        swept.unwrap_or_else(|error| cx.note(format_args!("{error:#}")));
        return serve(cx, listener, monitor, &args.selection, args.min_interval);
    }
    if let Some(snapshot) = monitor.snapshot() {
        unchecked::report_missing(cx, "not exported", snapshot);
        // A live sweep keeps its physical layer apart from its snapshot.
        if is_live {
            unchecked::report(cx, "not exported", &monitor.source.physical.unread);
        }
    }
    metrics::write(&monitor, &args.selection, &mut cx.out)?;
    swept.map(|()| 0)
}

/// Sweeps when a scrape finds the page too old, or when the history's interval has passed. Returns
/// only on an error.
fn serve(
    cx: &mut Context,
    listener: TcpListener,
    mut monitor: Monitor,
    selection: &Selection,
    min_interval: Duration,
) -> Result<u8> {
    let render = |monitor: &Monitor| Packed::new(|out| metrics::write(monitor, selection, out));
    let (page, latest) = tokio::sync::watch::channel(render(&monitor)?);
    cx.note(format_args!("serving http://{}/metrics", listener.local_addr()?));
    let scrapes = server::spawn(listener, LIMITS, latest)?;
    let mut swept = Instant::now();
    loop {
        let wait =
            monitor.interval().map_or(Duration::MAX, |due| due.saturating_sub(swept.elapsed()));
        let first = match scrapes.recv_timeout(wait) {
            Err(RecvTimeoutError::Disconnected) => anyhow::bail!("the HTTP server has stopped"),
            first => first.ok(),
        };
        if monitor.source.is_live() && (first.is_none() || swept.elapsed() >= min_interval) {
            monitor.run_round(cx);
            page.send_replace(render(&monitor)?);
            swept = Instant::now();
        }
        // Scrapes that arrived during the sweep share its result. A send fails if the client left.
        for scrape in first.into_iter().chain(scrapes.try_iter().take(LIMITS.connections)) {
            let _ = scrape.send(());
        }
    }
}
