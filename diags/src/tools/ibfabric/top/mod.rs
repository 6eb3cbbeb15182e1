//! `ibfabric top`: what is busy, and where waiting starts.

mod board;
mod cells;
mod json;
mod live;
mod table;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use ib_mad::Client;
use ib_mad::names::HostList;
use ib_mad::pma::ServiceLevels;
use ib_mad::shape::Shape;
use ib_mad::snapshot::Snapshot;
use ib_mad::traffic::Traffic;
use ib_mad::watch::Meter;

use self::board::{Board, Order, Scene, View};
use super::printer::Printer;
use super::{examine, sweep, text, unchecked};
use crate::cli;
use crate::context::Context;
use crate::topology::{Window, read_saved};

const EXAMPLES: &str = "\
LOAD is what a port sent, as a share of its line rate. WAIT is the share of the time in which it
could not send, from PortXmitWait. A tick of that is assumed to be the time of 8 bytes, or of 32
bytes a lane on SwitchX and Switch-IB. No counter is reset.

Keys: 1 to 5 or Tab choose the view, s the order, / filters, Enter opens a row, Esc goes back,
p pauses and q quits.

Examples:
  ibfabric top                             Which ports are busiest?
  ibfabric top --view congestion           Where does the waiting start?
  ibfabric top --hosts 'gpu[008-015]'      One job's links, and who else loads them
  ibfabric top --once --since before.snap  The average since a snapshot";

/// Show which ports are busy or congested, and where the congestion starts
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Choose what each row shows
    #[arg(long, value_enum, default_value_t = View::Ports)]
    view: View,
    /// Choose the order of the rows
    #[arg(long, value_enum, default_value_t = Order::Load)]
    sort: Order,
    /// Read the counters at this interval, in seconds
    #[arg(long, value_name = "SECONDS", default_value = "2", value_parser = cli::seconds(1..=86_400))]
    interval: Duration,
    /// Print one table and exit. This is also done with --json or --from, or if the output is not a
    /// terminal
    #[arg(long)]
    once: bool,
    /// When printing one table, print every row and not only the first 20
    #[arg(short, long)]
    all: bool,
    /// Show only these hosts and the links between them, and name other hosts that may load those
    /// links
    #[arg(long, value_name = "LIST", value_parser = examine::host_list)]
    hosts: Option<HostList>,
    /// Read the forwarding tables to trace congestion more accurately; --hosts implies this
    #[arg(long)]
    routes: bool,
    /// Show the average rates since this snapshot was taken
    #[arg(long, value_name = "SNAPSHOT")]
    since: Option<PathBuf>,
    /// Use this snapshot instead of the live fabric as the end of the period that --since starts
    #[arg(long, value_name = "SNAPSHOT", requires = "since")]
    from: Option<PathBuf>,
    #[command(flatten)]
    window: Window,
}

impl Args {
    fn reads_tables(&self) -> bool {
        self.routes || self.hosts.is_some()
    }
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    args.window.apply(cx);
    let since = args.since.as_deref().map(read_saved).transpose()?;
    if cx.out.is_terminal() && !(args.once || cx.options.json || args.from.is_some()) {
        return live::run(args, since, cx);
    }
    let snapshot = Arc::new(match &args.from {
        Some(path) => read_saved(path)?,
        None => sweep::take(cx, args.reads_tables(), None)?,
    });
    let shape = Shape::with_names(&snapshot.fabric, &cx.names);
    let scene = Scene::new(&snapshot, &shape, &cx.names, args.hosts.as_ref())?;
    let traffic = match &since {
        Some(since) => traffic_since(since, &snapshot)?,
        None => {
            let client = cx.client()?;
            let meter = Meter::new(&snapshot, &service_levels(client, &snapshot));
            client.pause(args.interval)?;
            let readings = client.run(meter.refresh(drop))?;
            Traffic::of(&snapshot.fabric, &snapshot.counters, &readings)
        }
    };
    let board = Board::new(scene, &shape, traffic);
    report_missing_figures(cx, &board)?;
    match cx.options.json {
        true => json::print(cx, &board, args.sort)?,
        false => table::print(&mut Printer::new(&mut cx.out, args.all), &board, &args)?,
    }
    Ok(0)
}

fn traffic_since(since: &Snapshot, now: &Snapshot) -> Result<Traffic> {
    let traffic = Traffic::between(since, now);
    ensure!(!since.counters.ports.is_empty(), "the snapshot of --since has no counters");
    ensure!(!traffic.elapsed().is_zero(), "the snapshot of --since is not the earlier of the two");
    ensure!(
        now.fabric.nodes().any(|node| since.fabric.node_by_guid(node.guid()).is_some()),
        "the snapshot of --since shares no node with this fabric"
    );
    Ok(traffic)
}

/// With no SA to ask, counters are read on service level 0.
fn service_levels(client: &mut Client, snapshot: &Snapshot) -> ServiceLevels {
    snapshot.masters().next().and_then(|_| client.service_levels().ok()).unwrap_or_default()
}

/// Reports the ports that have no figures, and fails if no port has any.
fn report_missing_figures(cx: &mut Context, board: &Board) -> Result<()> {
    unchecked::report_missing(cx, "not read", &board.scene.snapshot);
    if let Some(absent) = board.scene.absent_hosts() {
        cx.problem(absent);
    }
    let ports = board.rows(View::Ports);
    let mut unknown = ports.iter().filter_map(|row| Some((row, row.doubt()?)));
    if let Some((first, doubt)) = unknown.next() {
        let count = text::count(1 + unknown.count(), "port");
        cx.problem(format!("figures of {count} are unknown (first {}: {doubt})", first.name));
    }
    let has_figure = |row: &board::Row| row.rates.sent.value().or(row.rates.errors.value());
    ensure!(ports.iter().any(|row| has_figure(row).is_some()), "no Active port has known figures");
    Ok(())
}
