//! `smpquery`: one subnet management attribute of one node.

mod attributes;
mod tables;

use anyhow::{Context as _, Result};
use ib_mad::{DirectedPath, Route};

use crate::cli::{self, Addressing, Operation};
use crate::context::Context;
use crate::output::{Answer, json};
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
type Work = fn(&mut Context, &Subject, &mut Answer) -> Result<()>;

const OPERATIONS: &[Operation<Work>] = &[
    Operation::new("NodeInfo", "NI", "", attributes::node_info),
    Operation::new("NodeDesc", "ND", "", attributes::node_description),
    Operation::new("PortInfo", "PI", "[PORT]", attributes::port_info),
    Operation::new("PortInfoExtended", "PIE", "[PORT]", attributes::port_info_extended),
    Operation::new("SwitchInfo", "SI", "", attributes::switch_info),
    Operation::new("PKeyTable", "PKeys", "[PORT]", tables::p_keys),
    Operation::new("SL2VLTable", "SL2VL", "[PORT]", tables::sl_to_vl),
    Operation::new("VLArbitration", "VLArb", "[PORT]", tables::vl_arbitration),
    Operation::new("GUIDInfo", "GI", "", tables::guids),
    Operation::new("MlnxExtPortInfo", "MEPI", "[PORT]", attributes::mlnx_ext_port_info),
];

/// Read a subnet management attribute from a node.
#[derive(clap::Parser)]
#[command(name = "smpquery", after_help = Operation::help(OPERATIONS, EXAMPLES))]
struct Args {
    /// The attribute to read: one of the operations listed below
    operation: String,
    /// The node, by LID or name, or by directed route with -D, or by port GUID with -G
    address: String,
    /// The port number [default: 0]; with -c, give the directed route before it
    #[arg(value_name = "PORT")]
    rest: Vec<String>,
    /// Use a combined route: by LID to the switch at ADDRESS, then by the directed route that
    /// follows
    #[arg(short = 'c', long)]
    combined: bool,
    /// When reading PortInfo, tell the port that the sender supports extended link speeds
    #[arg(short = 'x', long)]
    extended: bool,
}

/// What an operation is about.
struct Subject {
    node: Target,
    port: u8,
    extended: bool,
}

impl Subject {
    /// The node and the port, for a heading.
    fn place(&self) -> String {
        format!("{} port {}", self.node.shown, self.port)
    }
}

impl Program for Args {
    fn run(self, cx: &mut Context) -> Result<u8> {
        let operation = Operation::find(OPERATIONS, &self.operation)?;
        let subject = self.subject(cx, !operation.arguments.is_empty())?;
        let guid = json::string(subject.node.info.node_guid());
        let mut answer = Answer::new(serde_json::json!({ "node_guid": guid }));
        let result = (operation.work)(cx, &subject, &mut answer);
        answer.finish(cx, result, Self::FAILURE)
    }
}

impl Args {
    fn subject(&self, cx: &mut Context, has_port: bool) -> Result<Subject> {
        let mut rest = self.rest.iter();
        let path =
            self.combined.then(|| rest.next().context("-c needs a directed route after the LID"));
        let path = path.map(|text| anyhow::Ok(text?.parse()?)).transpose()?;
        let port = has_port.then(|| rest.next()).flatten().map(|text| cli::number(text));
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
