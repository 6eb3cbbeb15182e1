//! `ibnetdiscover`: the nodes and cables of the subnet.

mod diff;
mod groups;
mod json;
mod lists;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use ib_mad::fabric::{Fabric, cache};
use ib_mad::import::Format;
use ib_mad::smp::NodeType;

use self::diff::Checks;
use crate::context::Context;
use crate::output::Output;
use crate::tool::{Program, Tool};
use crate::topology::record::Records;
use crate::topology::{self, Extent, Source, Topology, View};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibnetdiscover fabric.topo          Save the topology as text
  ibnetdiscover --ports              One line for each port
  ibnetdiscover --cache good.cache   Keep the topology for later
  ibnetdiscover --diff good.cache    Show what has changed since
  ibnetdiscover --json --strict      Fail if any node does not answer";

const LISTS: [&str; 4] = ["list", "cas", "switches", "routers"];

/// The kinds of node, in the order of the topology and of a diff.
const TYPES: [NodeType; 3] = [NodeType::SWITCH, NodeType::CA, NodeType::ROUTER];

/// Discover the subnet's nodes and cables. This needs no subnet manager.
#[derive(clap::Parser)]
#[command(name = "ibnetdiscover", after_help = EXAMPLES)]
struct Args {
    /// Write to this file instead of standard output
    #[arg(value_parser = Output::parser(Format::Topology))]
    topology_file: Option<Output>,
    /// Also print each port's numeric codes for speed, width and VLs
    #[arg(short, long)]
    full: bool,
    /// Before the topology, print the directed route to each node
    #[arg(short, long)]
    show: bool,
    /// Only list the nodes
    #[arg(short, long, overrides_with_all = LISTS)]
    list: bool,
    /// Group nodes by chassis
    #[arg(short, long)]
    grouping: bool,
    /// Only list the adapters
    #[arg(short = 'H', long = "Hca_list", overrides_with_all = LISTS)]
    cas: bool,
    /// Only list the switches
    #[arg(short = 'S', long = "Switch_list", overrides_with_all = LISTS)]
    switches: bool,
    /// Only list the routers
    #[arg(short = 'R', long = "Router_list", overrides_with_all = LISTS)]
    routers: bool,
    /// Print one line for each port
    #[arg(short, long)]
    ports: bool,
    /// Add the largest hop count and the number of MADs sent to the heading
    #[arg(short, long = "max_hops")]
    max_hops: bool,
    /// Also save the topology in this cache file, for later use with --load-cache and --diff
    #[arg(long, value_name = "FILE", value_parser = Output::parser(Format::Cache))]
    cache: Option<Output>,
    /// Print only what differs from this cache or snapshot
    #[arg(long, value_name = "FILE")]
    diff: Option<PathBuf>,
    /// Choose what --diff compares, separated by commas: the node types sw, ca and router, and the
    /// properties port, lid and nodedesc
    #[arg(long, value_name = "KEYS", default_value = "sw,ca,router,port", value_parser = Checks::parse)]
    diffcheck: Checks,
    #[command(flatten)]
    source: Source,
}

/// What is printed. If several are requested, the first variant listed here is used.
#[derive(Clone, Copy)]
enum Report<'a> {
    Ports,
    List(&'static [NodeType]),
    Diff(&'a View<'a>),
    Topology,
}

impl Program for Args {
    const WITHOUT: &'static str = "-D -G -K -L -Y";

    fn run(self, cx: &mut Context) -> Result<u8> {
        let earlier = self.diff.as_deref().map(|path| {
            self.diffcheck.validate()?;
            Topology::read(path)
        });
        let earlier = earlier.transpose()?;
        let topology = self.source.load(cx, &Extent::default())?;
        let view = View::new(topology.fabric(), &cx.names);
        let earlier = earlier.as_ref().map(|old| View::new(old.fabric(), &cx.names));
        let report = self.report(cx, earlier.as_ref());

        if let Some(file) = &self.topology_file {
            file.keep_if_nothing_seen(view.fabric)?;
            file.replace(|out| Ok(self.write(out, &view, report)?))?;
        }
        // If the cache cannot be written, print the listing first and fail afterwards.
        let cached = self.cache.as_ref().map_or(Ok(()), |file| write_cache(cx, file, view.fabric));
        self.print(cx, &view, report)?;
        cached.map(|()| 0)
    }
}

impl Args {
    fn report<'a>(&self, cx: &mut Context, earlier: Option<&'a View<'a>>) -> Report<'a> {
        let report = match earlier {
            _ if self.ports => Report::Ports,
            _ if self.list => Report::List(&[NodeType::CA, NodeType::SWITCH, NodeType::ROUTER]),
            _ if self.cas => Report::List(&[NodeType::CA]),
            _ if self.switches => Report::List(&[NodeType::SWITCH]),
            _ if self.routers => Report::List(&[NodeType::ROUTER]),
            Some(earlier) => return Report::Diff(earlier),
            None => Report::Topology,
        };
        if earlier.is_some() {
            cx.note("--diff has no effect on a list of ports or nodes");
        }
        report
    }

    fn print(&self, cx: &mut Context, view: &View<'_>, report: Report<'_>) -> Result<()> {
        if cx.options.json {
            return json::print(cx, self, view, report);
        }
        if self.show && view.fabric.requests() > 0 {
            lists::routes(&mut cx.out, view.fabric)?;
        }
        // The C tool prints its ports here even when it is given a file.
        if self.topology_file.is_none() || self.ports {
            self.write(&mut cx.out, view, report)?;
        }
        Ok(())
    }

    fn write(&self, out: &mut impl Write, view: &View<'_>, report: Report<'_>) -> io::Result<()> {
        let records = Records::new(view, self.full);
        match report {
            Report::Ports => lists::ports(out, view),
            Report::List(types) => lists::nodes(out, view, types),
            Report::Diff(earlier) => diff::write(out, [earlier, view], &self.diffcheck, self.full),
            Report::Topology => {
                self.write_heading(out, view.fabric)?;
                if self.grouping {
                    return groups::write(out, records);
                }
                let of_type = |kind| topology::listed(view.fabric, Some(kind));
                let mut nodes = TYPES.into_iter().flat_map(of_type);
                nodes.try_for_each(|node| records.node(out, node, ""))
            }
        }
    }

    fn write_heading(&self, out: &mut impl Write, fabric: &Fabric) -> io::Result<()> {
        let now = chrono::Local::now().format("%a %b %e %T %Y");
        writeln!(out, "#\n# Topology file: generated on {now}\n#")?;
        if self.max_hops {
            let hops = cache::max_hops(fabric);
            writeln!(out, "# Reported max hops discovered: {hops}")?;
            writeln!(out, "# Total MADs used: {}", fabric.requests())?;
        }
        let origin = fabric.origin();
        let (node, port) = (origin.node().guid().0, origin.guid().0);
        writeln!(out, "# Initiated from node {node:016x} port {port:016x}")
    }
}

fn write_cache(cx: &mut Context, file: &Output, fabric: &Fabric) -> Result<()> {
    file.keep_if_nothing_seen(fabric)?;
    let left_out = file.replace(|out| Ok(cache::write(fabric, out)?))?;
    for node in left_out.into_iter().filter_map(|id| fabric.node(id)) {
        let detail = "it is left out of the cache, which cannot hold a GUID twice";
        topology::problem(cx, node, None, detail);
    }
    Ok(())
}
