//! `ibfabric show`: all about one host, switch or cable.

mod json;
mod phy;
mod subject;
mod text;

use anyhow::Result;
use ib_mad::fabric::{Node, Port, PortId};
use ib_mad::names::NameMap;
use ib_mad::phy::{PhyReadings, module_neighbours};
use ib_mad::shape::Shape;
use ib_mad::snapshot::Snapshot;

pub(super) use self::json::port_phy;
use self::subject::Subject;
use super::address::{Address, Found};
use super::printer::Printer;
use super::{examine, unchecked};
use crate::context::Context;
use crate::tool::Program;

const EXAMPLES: &str = "\
The exit status is 0 once it is shown, whatever is wrong with it.

Examples:
  ibfabric show gpu003                    A host, with all its adapters
  ibfabric show gpu003 mlx5_2             One of them
  ibfabric show leaf1                     A switch, with a line for each port
  ibfabric show leaf1 7                   A cable, with the counters of both its ends
  ibfabric show leaf1 7 --phy             With its bit errors, light and serial number
  ibfabric show leaf1 --from fabric.snap  As it was then";

/// Show one host, switch or cable: both ends, rate, counters, partitions and findings
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The host, switch or adapter to show, by name, LID, GUID or GID; with --phy, also a cable's
    /// serial number
    name: Address,
    /// Show only this port number of the device, or this adapter of the host
    port: Option<String>,
    #[command(flatten)]
    options: examine::Options,
    /// Print every finding and every link, not only the worst few of each kind
    #[arg(short, long)]
    all: bool,
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    let address = args.port.as_ref().map_or(args.name.clone(), |port| args.name.at(port));
    let scope = |Snapshot { fabric, .. }: &Snapshot, names: &NameMap| match address
        .find(fabric, names)
    {
        Ok(Found { nodes, .. }) => {
            let shape = Shape::with_names(fabric, names);
            let host = nodes.first().and_then(|&node| shape.host_name(node));
            let is_whole = args.port.is_none();
            (ports_to_read(&nodes), host.filter(|_| is_whole).and_then(|host| host.parse().ok()))
        }
        // It may be a cable's serial, or the name of a host that has stopped answering.
        Err(_) => {
            (fabric.ports().map(|port| port.id()).collect(), address.to_string().parse().ok())
        }
    };
    let examined = args.options.examine_ports(cx, &scope)?;
    let subject = Subject::find(&examined, &cx.names, &address).unwrap_or_else(|error| {
        cx.problem(format!("{error:#}"));
        Subject::unseen(&examined, &cx.names, &args.name.to_string())
    });
    unchecked::report(cx, "not checked", &subject.unchecked);
    match cx.options.json {
        true => cx.print_json(&json::document(&subject))?,
        false => text::print(&mut Printer::new(&mut cx.out, args.all), &subject)?,
    }
    Ok(if subject.nodes.is_empty() { super::Args::FAILURE } else { 0 })
}

/// The ports whose physical layer must be read to show these nodes: their own ports, their peers,
/// and the ports that may share a module with a peer.
fn ports_to_read(nodes: &[Node<'_>]) -> Vec<PortId> {
    let own = || nodes.iter().flat_map(|node| node.ports());
    let beside = own().filter_map(|port| port.peer()).flat_map(module_neighbours);
    own().chain(beside).map(|port| port.id()).collect()
}

/// The bit error rates of a port, and why its link is down or was.
pub(super) fn link_lines(readings: &PhyReadings, port: Port<'_>) -> Vec<(&'static str, String)> {
    let mut lines = phy::port_lines(readings, port);
    lines.retain(|(label, _)| ["BER", "why down", "was down", "not read"].contains(label));
    lines
}
