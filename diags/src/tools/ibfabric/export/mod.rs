//! `ibfabric export`: the fabric as Prometheus metrics.

mod labels;
mod metrics;
mod physical;
mod server;
mod source;

use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use hyper::body::Bytes;
use ib_mad::pma::Counter;

use self::metrics::Metrics;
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
    /// Leave out the ports of adapters and routers
    #[arg(long)]
    switches_only: bool,
    /// Export only these counters
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = counter)]
    counters: Vec<Counter>,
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
    let mut metrics = Metrics::new(cx.names.clone(), &args.counters, args.switches_only);

    // A host that cannot sweep at all should say so now, not to whoever scrapes it.
    source.sweep(cx)?;
    let mut page = Bytes::from(metrics.render(&source)?);
    let Some(listener) = listener else {
        let missing = source
            .snapshot()
            .map(|snapshot| ib_mad::health::missing(snapshot, Some(cx.names.as_ref())));
        examine::name_problems(cx, "not exported", &missing.unwrap_or_default());
        if args.from.is_none() {
            examine::name_problems(cx, "not exported", &source.physical.unread);
        }
        cx.out.write_all(&page)?;
        return Ok(0);
    };

    cx.note(format_args!("serving http://{}/metrics", listener.local_addr()?));
    let scrapes = server::spawn(listener)?;
    let mut swept = Instant::now();
    for scrape in &scrapes {
        if swept.elapsed() >= args.min_interval {
            if let Err(error) = source.sweep(cx) {
                cx.note(format_args!("the sweep failed: {error:#}"));
            }
            (page, swept) = (metrics.render(&source)?.into(), Instant::now());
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
