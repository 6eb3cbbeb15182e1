//! `ibfabric export`: the fabric as Prometheus metrics.

mod body;
mod findings;
mod labels;
mod metrics;
mod page;
mod physical;
mod server;
mod source;

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};

use self::body::Packed;
use self::metrics::{Metrics, Selection};
use self::server::LIMITS;
use self::source::Source;
use super::{standards, unchecked};
use crate::cli;
use crate::context::Context;
use crate::topology::{NothingSeen, Window, read_saved};

const EXAMPLES: &str = "\
Examples:
  ibfabric export                          Serve http://127.0.0.1:9842/metrics
  ibfabric export --listen 0.0.0.0:9842    Serve other hosts too
  ibfabric export --once                   Print the metrics and end
  ibfabric export --plan good.snap --lean  Missing cables too, and fewer series
  ibfabric export --switches-only --counters LinkDownedCounter,PortXmitData";

/// Serve the fabric's counters as Prometheus metrics
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Listen at this address and port
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:9842")]
    listen: SocketAddr,
    /// Print the metrics once instead of serving them
    #[arg(long, conflicts_with = "listen")]
    once: bool,
    /// Export this snapshot instead of the live fabric
    #[arg(long, value_name = "SNAPSHOT")]
    from: Option<PathBuf>,
    /// Answer from the last sweep until this long after its end
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = cli::seconds(0..=u32::MAX))]
    min_interval: Duration,
    /// Discover the topology anew after this long, even with no sign of a change
    #[arg(long, value_name = "SECONDS", default_value = "900", value_parser = cli::seconds(0..=u32::MAX))]
    rediscover: Duration,
    #[command(flatten)]
    standards: standards::Files,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    physical: physical::Args,
    #[command(flatten)]
    window: Window,
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    ensure!(!cx.options.json, "metrics have no JSON form; try ibfabric check --json");
    args.window.apply(cx);
    args.physical.options.validate(args.from.is_none())?;
    let bind = || {
        TcpListener::bind(args.listen).with_context(|| format!("cannot listen at {}", args.listen))
    };
    let listener = (!args.once).then(bind).transpose()?;
    let standards = args.standards.read()?;
    let mut source = match &args.from {
        Some(path) => Source::saved(read_saved(path)?, args.physical, &cx.names)?,
        None => Source::live(cx, args.rediscover, args.physical),
    };

    // A host that cannot use its port should say so now, not to whoever scrapes it. But a link
    // that is down may come up, so that is only a sweep that failed.
    let swept = match source.sweep(cx) {
        Err(error) if !error.is::<NothingSeen>() => return Err(error),
        swept => swept.context("the sweep failed"),
    };
    if let Some(snapshot) = source.snapshot() {
        standards.warn_if_foreign(cx, snapshot);
    }
    let mut metrics = Metrics::new(cx.names.clone(), args.selection, standards);
    if let Some(listener) = listener {
        swept.unwrap_or_else(|error| cx.note(format_args!("{error:#}")));
        return serve(cx, listener, source, metrics, args.min_interval);
    }
    let Some(snapshot) = source.snapshot() else {
        metrics.write(&source, &mut cx.out)?;
        return swept.map(|()| 0);
    };
    unchecked::report_missing(cx, "not exported", snapshot);
    // A live sweep keeps its physical layer apart from its snapshot.
    if source.is_live() {
        unchecked::report(cx, "not exported", &source.physical.unread);
    }
    metrics.write(&source, &mut cx.out)?;
    Ok(0)
}

/// Sweeps whenever a scrape finds the page too old. It ends only with an error.
fn serve(
    cx: &mut Context,
    listener: TcpListener,
    mut source: Source,
    mut metrics: Metrics,
    min_interval: Duration,
) -> Result<u8> {
    let mut page = Packed::new(|out| metrics.write(&source, out))?;
    cx.note(format_args!("serving http://{}/metrics", listener.local_addr()?));
    let scrapes = server::spawn(listener, LIMITS)?;
    let mut swept = Instant::now();
    for first in &scrapes {
        if source.is_live() && swept.elapsed() >= min_interval {
            if let Err(error) = source.sweep(cx) {
                cx.note(format_args!("the sweep failed: {error:#}"));
            }
            (page, swept) = (Packed::new(|out| metrics.write(&source, out))?, Instant::now());
        }
        // Those that came during the sweep share it. Sending fails if the scraper has hung up.
        for scrape in std::iter::once(first).chain(scrapes.try_iter().take(LIMITS.connections)) {
            let _ = scrape.send(page.clone());
        }
    }
    anyhow::bail!("the HTTP server has stopped")
}
