//! `dump_fts`: every switch's forwarding table.

use std::io::Write;

use anyhow::Result;
use ib_mad::fabric::Scan;
use ib_mad::smp::NodeType;

use crate::context::Context;
use crate::forwarding::{Destinations, Saved, Switch, TableArgs};
use crate::tool::{Program, Tool};
use crate::{cli, topology};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  dump_fts               every switch's unicast table
  dump_fts -n 0x10 0x20  a range of LIDs, without their destination nodes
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

/// The common options that `dump_fts` lacks: it sends only directed-route SMPs and takes no
/// address.
pub(super) const WITHOUT: &str = "-K -G -D -L -s -Y";

fn dump(cx: &mut Context, args: &SweepArgs) -> Result<()> {
    args.window.apply(cx);
    let args = &args.tables;
    let destinations = Destinations::new("node info not available fabric scan");
    if let Some(path) = &args.from {
        let saved = Saved::read(cx, path)?;
        topology::report(cx, &saved.fabric);
        let switches = topology::listed(&saved.fabric, Some(NodeType::SWITCH));
        args.dump_saved(cx, &saved, switches.map(|node| (node, Switch::of(node))), destinations)?;
        return Ok(());
    }
    let mut scan = Scan::default();
    scan.mlnx_ext_port_info = false;
    scan.end_nodes = !args.brief && !args.multicast;
    let fabric = cx.sweep("discovering", |client| client.scan(scan))?;
    topology::report(cx, &fabric);
    let switches: Vec<Switch> =
        topology::listed(&fabric, Some(NodeType::SWITCH)).filter_map(Switch::of).collect();
    args.dump(cx, &switches, |cx, _| Ok(destinations.with_fabric(cx, &fabric)))?;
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
