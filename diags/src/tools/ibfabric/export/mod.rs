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
use ib_mad::import::ColumnNames;
use ib_mad::pma::Counter;

use self::body::Packed;
use self::findings::Standards;
use self::metrics::{Metrics, Selection};
use self::source::Source;
use super::examine;
use crate::cli;
use crate::context::Context;
use crate::topology::Window;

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
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:9842", alias = "l")]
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
    /// Compare the cables with this plan, as ibfabric check does
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// The plan's columns, as for ibfabric check
    #[arg(long, value_name = "COLUMNS", requires = "plan")]
    plan_columns: Option<ColumnNames>,
    /// Leave out the findings that this output of `ibfabric check --json` has, unless they have got
    /// worse
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    physical: physical::Args,
    #[command(flatten)]
    window: Window,
}

fn counter(text: &str) -> Result<Counter> {
    Counter::from_name(text.trim()).with_context(|| {
        let labels: Vec<_> = Counter::ALL.iter().map(|counter| counter.label()).collect();
        format!("the counters are {}", labels.join(", "))
    })
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    ensure!(!cx.options.json, "metrics have no JSON form; try ibfabric check --json");
    args.window.apply(cx);
    args.physical.options.validate(args.from.is_none())?;
    let bind = || {
        TcpListener::bind(args.listen).with_context(|| format!("cannot listen at {}", args.listen))
    };
    let listener = (!args.once).then(bind).transpose()?;
    let mut source = match &args.from {
        Some(path) => Source::fixed(crate::topology::read_saved(path)?),
        None => Source::live(cx, args.rediscover),
    };
    source.set_physical(args.physical)?;
    let plan =
        args.plan.as_deref().map(|path| examine::read_plan(path, args.plan_columns.as_ref()));
    let known = args.known.as_deref().map(examine::read_known).transpose()?;
    let standards = Standards { plan: plan.transpose()?, known };

    // A host that cannot sweep at all should say so now, not to whoever scrapes it.
    source.sweep(cx)?;
    if let (Some(known), Some(snapshot)) = (&standards.known, source.snapshot()) {
        examine::check_known(cx, known, snapshot);
    }
    let mut metrics = Metrics::new(cx.names.clone(), args.selection, standards);
    let Some(listener) = listener else {
        let missing = source
            .snapshot()
            .map(|snapshot| ib_mad::health::missing(snapshot, Some(cx.names.as_ref())));
        examine::name_problems(cx, "not exported", &missing.unwrap_or_default());
        if args.from.is_none() {
            examine::name_problems(cx, "not exported", &source.physical.unread);
        }
        metrics.write(&source, &mut cx.out)?;
        return Ok(0);
    };

    let mut page = Packed::new(|out| metrics.write(&source, out))?;
    cx.note(format_args!("serving http://{}/metrics", listener.local_addr()?));
    let scrapes = server::spawn(listener)?;
    let mut swept = Instant::now();
    for scrape in &scrapes {
        if args.from.is_none() && swept.elapsed() >= args.min_interval {
            if let Err(error) = source.sweep(cx) {
                cx.note(format_args!("the sweep failed: {error:#}"));
            }
            (page, swept) = (Packed::new(|out| metrics.write(&source, out))?, Instant::now());
        }
        // Those that came during the sweep share it. One that has hung up misses nothing.
        for scrape in
            std::iter::once(scrape).chain(scrapes.try_iter().take(server::MAX_CONNECTIONS))
        {
            let _ = scrape.send(page.clone());
        }
    }
    anyhow::bail!("the HTTP server has stopped")
}
