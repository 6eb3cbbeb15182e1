//! `ibaddr`: a port's GID and LIDs.

use std::io::Write;

use anyhow::{Result, ensure};
use ib_mad::smp::PortInfo;
use ib_mad::{Gid, Route};
use serde_json::json;

use crate::cli;
use crate::context::Context;
use crate::output::json::string;
use crate::target::{self, Target};
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibaddr                            the local port
  ibaddr -L gpu04                   a host's LIDs, in decimal
  ibaddr -g 32                      the GID of the port at LID 32
  ibaddr -l -G 0x0002c9030000d001   the LIDs of the port with this GUID";

/// Show a port's GID and its range of LIDs.
#[derive(clap::Parser)]
#[command(name = "ibaddr", after_help = EXAMPLES)]
struct Args {
    /// The port, by LID or node name, or by directed route with -D, or by port GUID with -G
    /// [default: the local port]
    address: Option<String>,

    /// Show this port of the same adapter instead of the addressed port
    #[arg(value_parser = cli::number::<u8>)]
    port: Option<u8>,

    /// Show the GID
    #[arg(short, long = "gid_show")]
    gid: bool,

    /// Show the LIDs, in hex
    #[arg(short = 'l', long = "lid_show")]
    hex: bool,

    /// Show the LIDs, in decimal
    #[arg(short = 'L', long = "Lid_show")]
    decimal: bool,
}

impl Program for Args {
    const WITHOUT: &'static str = "-K";

    fn run(self, cx: &mut Context) -> Result<u8> {
        let mut target = match &self.address {
            Some(address) => target::node(cx, address)?,
            None => target::reach(cx, Route::LOCAL)?,
        };
        if let Some(port) = self.port.filter(|&port| port != 0) {
            target = other_port(cx, target, port)?;
        }
        let port: PortInfo = cx.client()?.get(target.route, 0)?;
        let gid = Gid::new(port.gid_prefix(), target.info.port_guid());
        if cx.options.json {
            cx.print_json(&json!({
                "gid": string(gid),
                "port_guid": string(gid.guid()),
                "first_lid": port.lids().next().map(|lid| lid.0),
                "last_lid": port.lids().last().map(|lid| lid.0),
                "lmc": port.lmc(),
            }))?;
            return Ok(0);
        }
        let both = !(self.gid || self.hex || self.decimal);
        if self.gid || both {
            write!(cx.out, "GID {gid} ")?;
        }
        let first = u32::from(port.lid().0);
        let last = first + (1 << port.lmc()) - 1;
        if self.decimal {
            write!(cx.out, "LID start {first} end {last}")?;
        } else if self.hex || both {
            write!(cx.out, "LID start {first:#x} end {last:#x}")?;
        }
        writeln!(cx.out)?;
        Ok(0)
    }
}

/// Reaches another port of an adapter, since NodeInfo gives only the GUID of the port it arrives
/// by.
fn other_port(cx: &mut Context, target: Target, number: u8) -> Result<Target> {
    let (node, guid) = (target.info, target.info.node_guid());
    ensure!(!node.is_switch(), "{guid} is a switch, of which only port 0 has an address");
    ensure!(node.has_port(number), "{guid} has no port {number}");
    if number == node.local_port_num() {
        return Ok(target);
    }
    let port: PortInfo = cx.client()?.get(target.route, number.into())?;
    ensure!(!port.is_down(), "port {number} of {guid} is Down");
    ensure!(port.lid().is_unicast(), "port {number} of {guid} has no LID");
    let other = target::reach(cx, Route::Lid(port.lid()))?;
    ensure!(
        (other.info.node_guid(), other.info.local_port_num()) == (guid, number),
        "port {number} of {guid} is not the one that has LID {} in this subnet",
        port.lid()
    );
    Ok(other)
}
