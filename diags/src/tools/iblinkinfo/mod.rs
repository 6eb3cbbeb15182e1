//! `iblinkinfo`: the state, width and speed of every link.

mod diff;
mod listing;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ib_mad::fabric::Node;
use ib_mad::smp::NodeType;

use self::diff::Checks;
use self::listing::Listing;
use crate::cli;
use crate::context::Context;
use crate::tool::{Program, Tool};
use crate::topology::{Extent, Source, Start, Topology, View, json, listed};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  iblinkinfo --line --switches-only          One line for each port of a switch
  iblinkinfo -S leaf1                        The links of one node, by name or GUID
  iblinkinfo --diff good.cache               Links that have changed since ibnetdiscover --cache
  iblinkinfo -d --filterdownports good.cache Ports that have gone down since";

/// The C tool's status when a file to compare with cannot be read.
const BAD_REFERENCE: u8 = 255;

/// Show the state, width, speed and peer of every link.
#[derive(clap::Parser)]
#[command(name = "iblinkinfo", after_help = EXAMPLES)]
struct Args {
    /// Show only the node with this port GUID, node GUID or name; a host name means all its adapters
    #[arg(short = 'S', long, visible_short_alias = 'G', visible_alias = "port-guid")]
    #[arg(value_name = "NODE", value_parser = Start::guid_or_name)]
    switch: Option<Start>,
    /// Show only the node at the end of this directed route
    #[arg(short = 'D', long = "Direct", value_name = "ROUTE", value_parser = Start::path)]
    direct: Option<Start>,
    /// With -S or -D, also show the nodes within --hops of the chosen node
    #[arg(short, long)]
    all: bool,
    /// Scan only this many hops from the starting node [default: 1 with -S or -D, else no limit]
    #[arg(short = 'n', long, value_parser = cli::number::<u32>)]
    hops: Option<u32>,
    /// Show only ports that are Down
    #[arg(short, long)]
    down: bool,
    /// Name both nodes on each port's line, and print no headings
    #[arg(short, long)]
    line: bool,
    /// Add each port's HOQLife and VLStallCount
    #[arg(short = 'p', long)]
    additional: bool,
    /// Show only what differs from this cache or snapshot
    #[arg(long, value_name = "FILE")]
    diff: Option<PathBuf>,
    /// Choose what --diff compares: any of port, state, lid and nodedesc, separated by commas
    #[arg(long, value_name = "KEYS", default_value = "port,state", value_parser = Checks::parse)]
    diffcheck: Checks,
    /// Leave out Down ports that were Down in this cache or snapshot too
    #[arg(long, value_name = "FILE")]
    filterdownports: Option<PathBuf>,
    /// Show only switches
    #[arg(long, overrides_with = "cas_only")]
    switches_only: bool,
    /// Show only adapters
    #[arg(long)]
    cas_only: bool,
    #[command(flatten)]
    source: Source,
}

impl Program for Args {
    const WITHOUT: &'static str = "-G -K -L";
    const FAILURE: u8 = 1;

    fn run(self, cx: &mut Context) -> Result<u8> {
        let (earlier, filter) =
            match (read(self.diff.as_deref()), read(self.filterdownports.as_deref())) {
                (Ok(earlier), Ok(filter)) => (earlier, filter),
                (Err(error), _) | (_, Err(error)) => {
                    cx.problem(format!("{error:#}"));
                    return Ok(BAD_REFERENCE);
                }
            };
        let topology = self.source.load(cx, &self.extent())?;
        let chosen = self.chosen(cx, &topology)?;
        let view = View::new(topology.fabric(), &cx.names);
        let listing = Listing { args: &self, filter: filter.as_ref().map(Topology::fabric) };
        match &earlier {
            Some(earlier) => {
                let views = [&View::new(earlier.fabric(), &cx.names), &view];
                diff::print(cx, listing, views, chosen)?;
            }
            None => self.print(cx, listing, &view, chosen)?,
        }
        Ok(0)
    }
}

fn read(path: Option<&Path>) -> Result<Option<Topology>> {
    path.map(Topology::read).transpose()
}

/// Whether there are several start nodes or planes, in which case the whole fabric was scanned.
fn is_several(starts: &[Node<'_>]) -> bool {
    starts.len() > 1 || starts.iter().flat_map(Node::ports).any(|port| port.is_plane())
}

/// These nodes, and all nodes within `hops` of them.
fn around(mut nodes: Vec<Node<'_>>, hops: u32) -> Vec<Node<'_>> {
    let (mut seen, mut last) = (nodes.iter().map(Node::id).collect::<HashSet<_>>(), nodes.clone());
    for _ in 0..hops {
        let peers = last.iter().flat_map(Node::ports).filter_map(|port| Some(port.peer()?.node()));
        last = peers.filter(|node| seen.insert(node.id())).collect();
        if last.is_empty() {
            break;
        }
        nodes.extend(&last);
    }
    nodes
}

impl Args {
    /// As in the C tool, 0 hops stand for the default.
    fn extent(&self) -> Extent {
        let start = self.direct.clone().or_else(|| self.switch.clone());
        let hops = self.hops.filter(|&hops| hops > 0);
        let hops = hops.or(start.as_ref().map(|_| 1));
        Extent { start, hops, is_for_change: false }
    }

    fn only(&self) -> Option<NodeType> {
        let switches = self.switches_only.then_some(NodeType::SWITCH);
        switches.or(self.cas_only.then_some(NodeType::CA))
    }

    /// The nodes to show, if not all are.
    fn chosen<'a>(&self, cx: &Context, topology: &'a Topology) -> Result<Option<Vec<Node<'a>>>> {
        let nodes = match (&self.switch, &self.direct, topology.starts()) {
            (.., Some(starts)) if self.all && is_several(&starts) => {
                return Ok(Some(around(starts, self.extent().hops.unwrap_or(1))));
            }
            _ if self.all => None,
            (Some(switch), Some(_), _) => Some(switch.find(topology.fabric(), &cx.names)?),
            (.., starts) => starts,
        };
        if let Some((nodes, only)) = nodes.as_ref().zip(self.only()) {
            let (node, kind) = (nodes[0], nodes[0].node_type());
            let has_any = nodes.iter().any(|node| node.node_type() == only);
            ensure!(has_any, "\"{node}\" is a {kind}, not a {only}");
        }
        Ok(nodes)
    }

    fn print(
        &self,
        cx: &mut Context,
        listing: Listing<'_>,
        view: &View<'_>,
        chosen: Option<Vec<Node<'_>>>,
    ) -> Result<()> {
        let ids = chosen.map(|nodes| nodes.iter().map(Node::id).collect::<HashSet<_>>());
        let is_wanted = |node: &Node<'_>| ids.as_ref().is_none_or(|ids| ids.contains(&node.id()));
        let mut nodes = listed(view.fabric, self.only()).filter(is_wanted);
        if !cx.options.json {
            return Ok(nodes.try_for_each(|node| listing.node(&mut cx.out, view, node, ""))?);
        }
        let shown = |node| listing.ports(node).filter(|&port| !listing.is_filtered(port));
        let nodes = nodes.filter(|&node| shown(node).next().is_some());
        let nodes = nodes.map(|node| json::node_with(view, node, shown(node)));
        json::print_list(cx, "nodes", nodes)
    }
}
