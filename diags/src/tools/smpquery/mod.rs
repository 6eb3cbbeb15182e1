//! `smpquery`: one subnet management attribute of one node.

mod attributes;
mod tables;

use std::io::Write;

use anyhow::{Context as _, Result, bail};
use ib_mad::{DirectedPath, Route};
use serde_json::Value;

use crate::cli::{self, Addressing};
use crate::context::Context;
use crate::output::json;
use crate::target::{self, Target};
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  smpquery portinfo 3 1              port 1 of the node with LID 3
  smpquery -G si 0x2c90200001000     a switch, by its GUID
  smpquery -D nodeinfo 0,1           the neighbour on local port 1
  smpquery -c nodedesc 6 0,12        the neighbour on port 12 of the switch with LID 6
  smpquery --json pkeys 5            a partition table, for a program";

/// Fills in an answer, as far as the node gives it.
type Operation = fn(&mut Context, &Subject, &mut Answer) -> Result<()>;

/// Each operation's name, its short name, whether it is about a port, and its work.
#[rustfmt::skip]
const OPERATIONS: [(&str, &str, bool, Operation); 10] = [
    ("NodeInfo", "NI", false, attributes::node_info),
    ("NodeDesc", "ND", false, attributes::node_description),
    ("PortInfo", "PI", true, attributes::port_info),
    ("PortInfoExtended", "PIE", true, attributes::port_info_extended),
    ("SwitchInfo", "SI", false, attributes::switch_info),
    ("PKeyTable", "PKeys", true, tables::p_keys),
    ("SL2VLTable", "SL2VL", true, tables::sl_to_vl),
    ("VLArbitration", "VLArb", true, tables::vl_arbitration),
    ("GUIDInfo", "GI", false, tables::guids),
    ("MlnxExtPortInfo", "MEPI", true, attributes::mlnx_ext_port_info),
];

fn help() -> String {
    let rows = OPERATIONS.map(|(name, short, has_port, _)| {
        let port = if has_port { " [PORT]" } else { "" };
        format!("  {name:18}{short:7}ADDRESS{port}\n")
    });
    format!("Operations, in any letter case:\n{}\n{EXAMPLES}", rows.concat())
}

/// Read a subnet management attribute from a node.
#[derive(clap::Parser)]
#[command(name = "smpquery", after_help = help())]
struct Args {
    /// What to read
    operation: String,
    /// The node: a LID or a name, or what -D or -G says
    address: String,
    /// The port [default: 0]; with -c, a directed route comes before it
    #[arg(value_name = "PORT")]
    rest: Vec<String>,
    /// Go to a switch by its LID, and on from there by a directed route
    #[arg(short = 'c', long)]
    combined: bool,
    /// Tell the port that extended speeds are understood
    #[arg(short = 'x', long)]
    extended: bool,
}

/// What an operation is about.
struct Subject {
    node: Target,
    port: u8,
    extended: bool,
}

/// What an operation has found, in both forms.
struct Answer {
    text: String,
    json: Value,
}

impl Program for Args {
    fn run(self, cx: &mut Context) -> Result<u8> {
        let is = |name: &str| name.eq_ignore_ascii_case(&self.operation);
        let Some(&(.., has_port, operation)) = OPERATIONS.iter().find(|op| is(op.0) || is(op.1))
        else {
            let names = OPERATIONS.map(|op| op.0).join(", ");
            bail!("{:?} is not one of the operations {names}", self.operation);
        };
        let subject = self.subject(cx, has_port)?;
        let mut answer = Answer {
            text: String::new(),
            json: serde_json::json!({ "node_guid": json::string(subject.node.info.node_guid()) }),
        };
        let result = operation(cx, &subject, &mut answer);
        if !cx.options.json {
            cx.out.write_all(answer.text.as_bytes())?;
        } else if result.is_ok() {
            cx.print_json(&answer.json)?;
        }
        result.map(|()| 0)
    }
}

impl Args {
    fn subject(&self, cx: &mut Context, has_port: bool) -> Result<Subject> {
        let mut rest = self.rest.iter();
        let path =
            self.combined.then(|| rest.next().context("-c needs a directed route after the LID"));
        let path = path.map(|text| anyhow::Ok(text?.parse()?)).transpose()?;
        let port = rest.next().filter(|_| has_port).map(|text| cli::number(text));
        let port = port.transpose().context("bad port number")?.unwrap_or(0);
        for word in rest {
            cx.note(format_args!("{word:?} is one argument too many, and was ignored"));
        }
        let node = match path {
            Some(path) => combined(cx, &self.address, path)?,
            None => target::node(cx, &self.address)?,
        };
        target::check_port(&node.info, port)?;
        Ok(Subject { node, port, extended: self.extended })
    }
}

fn combined(cx: &mut Context, address: &str, path: DirectedPath) -> Result<Target> {
    let lid = target::address_by(cx, Addressing::Lid, address)?.lid;
    let source = cx.client()?.local()?.lid;
    let route = match path.hops() {
        0 => Route::Lid(lid),
        _ => Route::Combined { source, lid, path },
    };
    target::reach(cx, route)
}
