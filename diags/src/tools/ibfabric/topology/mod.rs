//! `ibfabric topology`: the fabric in the forms that other programs read.

mod names;
mod scheduler;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use ib_mad::fabric::{Fabric, FaultKind};
use ib_mad::health::Identified;
use ib_mad::import::ColumnNames;
use ib_mad::names::HostList;
use ib_mad::shape::Shape;

use self::scheduler::Tree;
use super::text::list;
use super::{examine, standards};
use crate::context::Context;
use crate::topology::{Window, problem, read_saved, require_links};

/// How many names or GUIDs a message lists.
const LISTED: usize = 8;

const EXAMPLES: &str = "\
Exit status: 0 if the output is complete. It is 2 if a part of the fabric could not be seen, or a
device was left out for lack of a name; the rest is still printed.

Examples:
  ibfabric topology --format names --plan cables.xlsx >names  Name devices by their cabling
  ibfabric topology --format slurm >topology.conf             For Slurm's topology/tree
  ibfabric topology --format kubernetes --hosts 'gpu[01-64]'  Commands that label the nodes";

/// Print a node name map, Slurm's topology.conf, or labels for Kubernetes
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Choose the output format
    #[arg(long, value_enum)]
    format: Form,
    /// Use this snapshot or saved topology instead of the live fabric
    #[arg(long, value_name = "SNAPSHOT")]
    from: Option<PathBuf>,
    /// Use this cable plan to name the devices that still have factory names
    #[arg(long, value_name = "FILE", required_if_eq("format", "names"))]
    plan: Option<PathBuf>,
    /// Name the plan's columns, by heading or number, as DEVICE,PORT,DEVICE,PORT
    #[arg(long, value_name = "COLUMNS", requires = "plan")]
    plan_columns: Option<ColumnNames>,
    /// Print only these hosts, such as `gpu[001-128]`
    #[arg(long, value_name = "LIST", value_parser = examine::host_list)]
    hosts: Option<HostList>,
    #[command(flatten)]
    window: Window,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Form {
    /// A node name map, with the plan's names for the devices that have factory names
    Names,
    /// A topology.conf for Slurm's topology/tree
    Slurm,
    /// A kubectl command for each host, which labels it with its groups of switches
    Kubernetes,
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    ensure!(
        args.format != Form::Names || args.hosts.is_none(),
        "--hosts does not apply to a name map"
    );
    args.window.apply(cx);
    let plan =
        args.plan.as_deref().map(|path| standards::read_plan(path, args.plan_columns.as_ref()));
    let plan = plan.transpose()?;
    let fabric = match &args.from {
        Some(path) => read_saved(path)?.fabric,
        None => {
            let scan = cx.options.scan();
            cx.sweep("discovering", |client| client.scan(scan))?
        }
    };
    require_links(&fabric)?;
    let identified =
        plan.as_ref().map(|plan| plan.identify(&fabric, &cx.names)).unwrap_or_default();
    let map = identified.added_to(&cx.names);
    let mut problems = ties(&identified);
    let unread = plan.iter().flat_map(|plan| plan.unread()).take(LISTED);
    problems.extend(
        unread.map(|(line, reason)| format!("line {line} of the plan was not used: {reason}")),
    );
    if args.format == Form::Names {
        problems.extend(names::problem(&identified));
        names::print(cx, &map)?;
    } else {
        let tree = Tree::new(&Shape::with_names(&fabric, &map), args.hosts.as_ref())?;
        problems.extend(tree.problems.iter().cloned());
        match args.format {
            _ if cx.options.json => cx.print_json(&tree.json())?,
            Form::Slurm => tree.write_slurm(&mut cx.out)?,
            _ => tree.write_kubernetes(&mut cx.out)?,
        }
    }
    let is_complete = report_unseen_ports(cx, &fabric) == 0 && problems.is_empty();
    problems.into_iter().for_each(|problem| cx.problem(problem));
    Ok(if is_complete { 0 } else { 2 })
}

fn ties(identified: &Identified) -> Vec<String> {
    let ties = identified.ties.iter().map(|tie| {
        format!(
            "the cables fit {} equally well to {}, so no name was chosen",
            list(tie.devices.iter(), LISTED),
            list(tie.nodes.iter(), LISTED)
        )
    });
    ties.collect()
}

/// Names the ports beyond which devices may be hidden, and counts them.
fn report_unseen_ports(cx: &mut Context, fabric: &Fabric) -> usize {
    let holes = fabric
        .faults()
        .iter()
        .filter(|fault| fault.kind != FaultKind::Unread || fault.port.is_some());
    let holes: Vec<_> = holes.filter_map(|fault| Some((fabric.node(fault.node)?, fault))).collect();
    holes.iter().for_each(|(node, fault)| problem(cx, *node, fault.port, &fault.detail));
    holes.len()
}
