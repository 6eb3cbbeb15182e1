//! `ibroute`: one switch's forwarding table.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use ib_mad::routing::UnicastTable;
use ib_mad::smp::{NodeDescription, NodeInfo};
use ib_mad::{Lid, Route};

use crate::cli::Addressing;
use crate::context::Context;
use crate::forwarding::{Destination, Destinations, Saved, Switch, TableArgs};
use crate::target;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibroute 10                  every LID that the switch at LID 10 forwards
  ibroute -n leaf1 0x10 0x20  a range, without their destination nodes
  ibroute -D 0,1              the switch next to this host
  ibroute -M 10               its multicast table";

/// Tables list many LIDs of nodes that are gone, so the timeout is short unless the user sets one.
const DESTINATION_TIMEOUT: Duration = Duration::from_millis(100);
const UNKNOWN: &str = "unknown node and type";

/// Show a switch's unicast or multicast forwarding table.
#[derive(clap::Parser)]
#[command(name = "ibroute", after_help = EXAMPLES)]
struct Args {
    /// The switch, by LID or name, or by directed route with -D, or by port GUID with -G
    switch: String,

    #[command(flatten)]
    tables: TableArgs,
}

impl Program for Args {
    const WITHOUT: &'static str = "-K";

    fn run(self, cx: &mut Context) -> Result<u8> {
        let is_whole = match &self.tables.from {
            Some(path) => self.read_saved(cx, path)?,
            None => self.read_live(cx)?,
        };
        Ok(if is_whole { 0 } else { Self::FAILURE })
    }
}

impl Args {
    fn read_live(&self, cx: &mut Context) -> Result<bool> {
        let target = target::node(cx, &self.switch)?;
        let (route, node) = (target.route, target.info);
        let client = cx.client()?;
        let name = client.get(route, 0)?;
        check_switch(&node, &name)?;
        let switch = Switch {
            route,
            heading: target.shown.to_string(),
            node,
            description: name,
            info: client.get(route, 0)?,
        };
        self.tables
            .dump(cx, &[switch], |cx, tables| destinations(cx, &tables[0].table, node.num_ports()))
    }

    fn read_saved(&self, cx: &mut Context, path: &Path) -> Result<bool> {
        let saved = Saved::read(cx, path)?;
        let node = saved.port(cx, &self.switch)?.node();
        check_switch(node.info(), &node.description().copied().unwrap_or_default())?;
        let shown = match cx.options.addressing {
            Addressing::Direct => Some(Route::Directed(self.switch.parse()?)),
            _ => node.lid().map(Route::Lid),
        };
        let switch = Switch::of(node)
            .map(|switch| Switch { heading: shown.unwrap_or(switch.route).to_string(), ..switch });
        self.tables.dump_saved(cx, &saved, [(node, switch)], Destinations::new(UNKNOWN))
    }
}

fn check_switch(node: &NodeInfo, name: &NodeDescription) -> Result<()> {
    let guid = node.node_guid();
    ensure!(node.is_switch(), "\"{name}\" ({guid}) is not a switch, so it has no forwarding table");
    Ok(())
}

/// Queries each LID in the table for its node and port.
fn destinations(cx: &mut Context, table: &UnicastTable, num_ports: u8) -> Result<Destinations> {
    let forwarded = table.entries().filter(|&(_, port)| port <= num_ports);
    let lids: Vec<Lid> = forwarded.map(|(lid, _)| lid).collect();
    // Nothing uses the client afterwards, so its timeout need not be restored.
    if !cx.options.has_timeout {
        cx.client()?.config_mut().timeout = DESTINATION_TIMEOUT;
    }
    let mut destinations = Destinations::new(UNKNOWN);
    for (lid, owner) in cx.sweep("asking the destinations", |client| client.owners(lids))? {
        match owner {
            Ok(owner) => {
                let (node, description) = (&owner.node, &owner.description);
                let name = cx.names.name(node.node_guid(), description);
                destinations
                    .insert(lid, Destination::new(node, node.port_guid(), &owner.port, &name));
            }
            Err(error) => cx.problem(format!("cannot tell who has LID {lid}: {error}")),
        }
    }
    Ok(destinations)
}
