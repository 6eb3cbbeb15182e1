//! `dump_fts`: every switch's forwarding table.

use std::io::Write;

use anyhow::Result;
use ib_mad::Route;
use ib_mad::fabric::{Fabric, Node, Scan};
use ib_mad::smp::NodeType;

use crate::context::Context;
use crate::forwarding::{Destination, Destinations, Switch, TableArgs};
use crate::tool::{Program, Tool};
use crate::{cli, topology};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  dump_fts               every switch's unicast table
  dump_fts -n 0x10 0x20  a range of LIDs, without who has each
  dump_fts -M            the multicast tables";

/// Show the unicast or multicast forwarding table of every switch.
#[derive(clap::Parser)]
#[command(name = "dump_fts", after_help = EXAMPLES)]
struct Args {
    #[command(flatten)]
    sweep: SweepArgs,
}

/// The arguments of `dump_fts` and of the scripts that it replaced.
#[derive(clap::Args)]
pub(super) struct SweepArgs {
    #[command(flatten)]
    pub(super) tables: TableArgs,

    #[command(flatten, next_help_heading = cli::ADDED)]
    window: topology::Window,
}

impl Program for Args {
    const WITHOUT: &'static str = WITHOUT;

    fn run(self, cx: &mut Context) -> Result<u8> {
        dump(cx, &self.sweep)?;
        Ok(0)
    }
}

/// It sends only directed-route SMPs, and takes no address.
pub(super) const WITHOUT: &str = "-K -G -D -L -s -Y";

fn dump(cx: &mut Context, args: &SweepArgs) -> Result<()> {
    args.window.apply(cx);
    let args = &args.tables;
    let mut scan = Scan::default();
    scan.mlnx_ext_port_info = false;
    scan.end_nodes = !args.brief && !args.multicast;
    let fabric = cx.sweep("discovering", |client| client.scan(scan))?;
    topology::report(cx, &fabric);
    let switches: Vec<Switch> =
        topology::listed(&fabric, Some(NodeType::SWITCH)).filter_map(switch).collect();
    args.dump(cx, &switches, |cx, _| Ok(destinations(cx, &fabric)))?;
    Ok(())
}

/// Runs as one of the scripts that `dump_fts` replaced. They end with a notice that says so.
pub(super) fn dump_as_script(cx: &mut Context, args: &SweepArgs, successor: &str) -> Result<u8> {
    dump(cx, args)?;
    if !cx.options.json {
        writeln!(cx.out, "\n*** WARNING ***: this command has been replaced by {successor}\n\n")?;
    }
    Ok(0)
}

/// A switch that has no route or no SwitchInfo is among the fabric's faults.
fn switch(node: Node) -> Option<Switch> {
    let route = node.route()?;
    Some(Switch {
        route,
        heading: match route {
            Route::Directed(path) => format!("DR path slid 0; dlid 0; {path}"),
            _ => route.to_string(),
        },
        node: *node.info(),
        description: node.description().copied().unwrap_or_default(),
        info: *node.switch_info()?,
    })
}

fn destinations(cx: &Context, fabric: &Fabric) -> Destinations {
    let mut destinations = Destinations::new("node info not available fabric scan");
    for port in fabric.end_ports().rev() {
        let (node, Some(info)) = (port.node(), port.info()) else {
            continue;
        };
        let name = cx.names.name_of(node);
        for lid in port.lids() {
            destinations.insert(lid, Destination::new(node.info(), port.guid(), info, &name));
        }
    }
    destinations
}
