//! `ibqueryerrors`: the ports of a fabric whose error counters are past their thresholds.

mod clear;
mod confirm;
mod failures;
mod json;
mod report;
mod text;

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use ib_mad::Lid;
use ib_mad::fabric::{Node, Port};
use ib_mad::pma::{Counter, Readings, Scope, ServiceLevels, Sweep, SweepOptions};
use ib_mad::smp::NodeType;
use ib_mad::snapshot::{Part, Snapshot};

use self::clear::Clear;
use self::report::Report;
use self::text::Text;
use crate::context::Context;
use crate::thresholds::{Limits, Suppressed};
use crate::tool::{Program, Tool};
use crate::topology::{self, Extent, Source, Start, Topology, View};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibqueryerrors                       every port with errors
  ibqueryerrors -r -s PortXmitWait    with its cable's far end, and ignoring congestion
  ibqueryerrors -G 0x0002c90200001000 the ports of one node
  ibqueryerrors --counters --switch   the traffic of every switch port
  ibqueryerrors -k                    report errors, and then clear them
  ibqueryerrors --from monday.snap    report from a snapshot

The exit status is 1 if a port is past a threshold, and 255 if nothing could be checked or
counters could not be cleared.";

/// Report the ports whose error counters are past their thresholds.
#[derive(clap::Parser)]
#[command(name = "ibqueryerrors", after_help = EXAMPLES)]
struct Args {
    #[command(flatten)]
    suppressed: Suppressed,
    /// Take thresholds from this file of COUNTER=NUMBER lines
    /// [default: /etc/infiniband-diags/error_thresholds]
    #[arg(long, value_name = "FILE")]
    threshold_file: Option<PathBuf>,
    /// Check only the node with this port GUID, or this name; a host name means all its adapters
    #[arg(short = 'G', visible_short_alias = 'S', long, value_name = "GUID", value_parser = Start::guid_or_name)]
    port_guid: Option<Start>,
    /// Check only the node at the end of this directed route
    #[arg(short = 'D', long = "Direct", value_name = "ROUTE", value_parser = Start::path)]
    direct: Option<Start>,
    /// Check switches. Without --switch, --ca or --router, all nodes are checked
    #[arg(long)]
    switch: bool,
    /// Check adapters; can be combined with --switch and --router
    #[arg(long)]
    ca: bool,
    /// Check routers; can be combined with --switch and --ca
    #[arg(long)]
    router: bool,
    #[command(flatten)]
    show: Show,
    #[command(flatten)]
    clear: Clear,
    /// Send on service level 0 instead of asking the SA for paths; unsafe if the routing relies on
    /// service levels to avoid deadlock
    #[arg(long)]
    skip_sl: bool,
    /// Does nothing; accepted for compatibility with old scripts
    #[arg(short = 'R', long = "GNDN")]
    _obsolete: bool,
    #[command(flatten)]
    source: Source,
}

/// The options that say what to show of a port.
#[derive(Clone, Copy, clap::Args)]
struct Show {
    /// Also show each reported port's link and peer
    #[arg(short = 'r', long)]
    report_port: bool,
    /// Also show the data and packet counters of the ports that have errors
    #[arg(long)]
    data: bool,
    /// Show the causes of receive errors and discards
    #[arg(long)]
    details: bool,
    /// Show the data and packet counters of every port instead of errors
    #[arg(long)]
    counters: bool,
}

impl Program for Args {
    const WITHOUT: &'static str = "-L";

    fn run(self, cx: &mut Context) -> Result<u8> {
        let limits = Limits::load(cx, self.threshold_file.as_deref(), &self.suppressed)?;
        let extent = self.extent()?;
        let (topology, levels, readings) =
            match self.source.prepare_live(cx) && extent.start.is_none() {
                true => self.discover_and_read(cx, &limits)?,
                false => self.load_and_read(cx, &extent, &limits)?,
            };
        let nodes = topology::listed(topology.fabric(), None);
        let nodes = nodes.filter(|&node| self.wants(&topology, node));

        let thresholds = (!self.show.counters).then_some(&limits.thresholds);
        let report = Report::new(nodes, &readings, thresholds);
        ensure!(
            report.summary.nodes_checked > 0,
            "nothing was checked: no node's counters could be read"
        );
        let (view, limits, show) = (&View::new(topology.fabric(), &cx.names), &limits, self.show);
        match (cx.options.json, self.clear.is_asked()) {
            (true, false) => cx.print_json(&json::document(view, limits, show, &report))?,
            (true, true) => cx.start_json(&json::document(view, limits, show, &report))?,
            (false, _) => Text { view, limits, show }.write(&mut cx.out, &report)?,
        }
        let mut has_errors = report.summary.bad_ports > 0;
        if self.clear.is_asked() {
            let clearing = self.clear.plan(view.fabric, &readings, &limits.thresholds);
            cx.deliver(&clearing.unreported(view, thresholds))?;
            let cleared = clearing.run(cx, &levels, &limits.thresholds)?;
            if !cleared.is_complete || readings.failures.iter().any(clear::is_unconfirmed) {
                return Ok(Self::FAILURE);
            }
            has_errors |= cleared.has_exceeded && thresholds.is_some();
        }
        Ok(has_errors.into())
    }
}

impl Args {
    fn extent(&self) -> Result<Extent> {
        ensure!(
            self.port_guid.is_none() || self.direct.is_none(),
            "-G and -D each name a node; give one of them"
        );
        let start = self.port_guid.clone().or(self.direct.clone());
        let hops = start.as_ref().map(|_| 1);
        Ok(Extent { start, hops, is_for_change: self.clear.is_asked() })
    }

    /// Finds the whole live fabric and reads its counters at once, so that the waits for hung nodes
    /// overlap.
    fn discover_and_read(
        &self,
        cx: &mut Context,
        limits: &Limits,
    ) -> Result<(Topology, ServiceLevels, Readings)> {
        // Open the port first, so that a failure to do so is not reported as an SA failure.
        cx.client()?;
        let levels = match self.skip_sl {
            true => ServiceLevels::default(),
            false => all_service_levels(cx)?,
        };
        let (scan, options) = (cx.options.scan(), self.sweep_options(limits, &levels));
        let (fabric, readings) = cx.sweep("discovering and reading counters", |client| {
            client.scan_and_sweep(scan, |node| self.has_type(node), &options)
        })?;
        topology::report(cx, &fabric);
        failures::report(cx, &fabric, &readings);
        let topology = Topology::from(fabric);
        self.check_types(&topology)?;
        Ok((topology, levels, readings))
    }

    fn load_and_read(
        &self,
        cx: &mut Context,
        extent: &Extent,
        limits: &Limits,
    ) -> Result<(Topology, ServiceLevels, Readings)> {
        let topology = self.source.load(cx, extent)?;
        self.check_types(&topology)?;
        let levels = match topology.snapshot().is_some() || self.skip_sl {
            true => ServiceLevels::default(),
            false => service_levels(cx, &topology)?,
        };
        let readings = match topology.snapshot() {
            Some(snapshot) => self.saved_readings(cx, &topology, snapshot)?,
            None => self.sweep(cx, &topology, limits, &levels)?,
        };
        Ok((topology, levels, readings))
    }

    fn check_types(&self, topology: &Topology) -> Result<()> {
        ensure!(
            topology.fabric().nodes().any(|node| self.wants(topology, node)),
            "nothing was checked: no node is of the type that was asked for"
        );
        Ok(())
    }

    fn has_type(&self, node: Node<'_>) -> bool {
        match node.node_type() {
            _ if !(self.switch || self.ca || self.router) => true,
            NodeType::SWITCH => self.switch,
            NodeType::CA => self.ca,
            other => self.router && other == NodeType::ROUTER,
        }
    }

    fn wants(&self, topology: &Topology, node: Node<'_>) -> bool {
        self.has_type(node)
            && topology
                .starts()
                .is_none_or(|starts| starts.iter().any(|start| start.id() == node.id()))
    }

    /// Takes the counters from a snapshot, and names those that it lacks.
    fn saved_readings(
        &self,
        cx: &mut Context,
        topology: &Topology,
        snapshot: &Snapshot,
    ) -> Result<Readings> {
        ensure!(
            !self.clear.is_asked(),
            "the counters of a snapshot cannot be cleared; leave out -k and -K, or --from"
        );
        let is_bare = snapshot.counters.ports.is_empty() && snapshot.gaps.is_empty();
        ensure!(!is_bare, "the file has only a topology, and no counters");
        if self.show.details {
            cx.note("a snapshot holds no --details");
        }
        for gap in snapshot.gaps_in(Part::Counters) {
            let node = snapshot.fabric.node(gap.node);
            if let Some(node) = node.filter(|&node| self.wants(topology, node)) {
                topology::problem(cx, node, gap.port, &gap.detail);
            }
        }
        let needed = match self.show.counters {
            true => Counter::PortXmitData,
            false => Counter::SymbolErrorCounter,
        };
        let ports = snapshot.counters.ports.iter().copied();
        let stored = ports.filter(|port| port.counters.get(needed).is_some());
        Ok(report::with_sums(snapshot.fabric.switches(), &stored.collect()))
    }

    fn sweep_options(&self, limits: &Limits, levels: &ServiceLevels) -> SweepOptions {
        let mut options = SweepOptions::default();
        options.scope = match (self.show.counters, self.clear.clear_errors) {
            (false, _) => Scope::Errors,
            (true, false) => Scope::Traffic,
            (true, true) => Scope::All,
        };
        options.thresholds = limits.thresholds;
        options.details = self.show.details && !self.show.counters;
        options.service_levels = levels.clone();
        options
    }

    /// Reads the counters, and names what fails.
    fn sweep(
        &self,
        cx: &mut Context,
        topology: &Topology,
        limits: &Limits,
        levels: &ServiceLevels,
    ) -> Result<Readings> {
        let (fabric, mut options) = (topology.fabric(), self.sweep_options(limits, levels));
        // Confirm LIDs, since a partial scan cannot see duplicate LIDs and a cache may be out of
        // date.
        options.confirm_lids = topology.starts().is_some() || fabric.requests() == 0;
        let sweep = Sweep::of_nodes(fabric, |node| self.wants(topology, node), options);
        let readings = cx.sweep("reading counters", |client| {
            let mut readings = client.run(sweep)?;
            confirm::by_directed_routes(client, fabric, &mut readings)?;
            Ok(readings)
        })?;
        failures::report(cx, fabric, &readings);
        Ok(readings)
    }
}

/// The LID at which a port's counters are asked for.
fn agent_lid(node: Node<'_>, port: u8) -> Option<Lid> {
    node.port(if node.is_switch() { 0 } else { port })?.lid()
}

/// The service level to every port. It fails without the SA, since sweeping a whole fabric on the
/// wrong service level could deadlock it.
fn all_service_levels(cx: &mut Context) -> Result<ServiceLevels> {
    cx.sweep("asking the SA for paths", |client| client.service_levels())
        .context("nothing was checked, for lack of the service levels (--skip-sl does without)")
}

/// The service levels for a sweep. For a single node, it falls back to 0 if the SA gives no path.
fn service_levels(cx: &mut Context, topology: &Topology) -> Result<ServiceLevels> {
    let Some(starts) = topology.starts() else {
        return all_service_levels(cx);
    };
    let mut paths = Vec::new();
    let ports = starts.iter().flat_map(Node::end_ports);
    // The SA may know a port by the GUID of its first plane alone.
    for port in ports.filter(Port::is_first_plane) {
        match cx.client()?.path_to(port.guid()) {
            Ok(path) => paths.push(path),
            Err(error) => cx.problem(format!("using service level 0 for {}: {error}", port.guid())),
        }
    }
    Ok(paths.into_iter().collect())
}
