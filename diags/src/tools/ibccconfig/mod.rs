//! `ibccconfig`: changes the congestion control settings of one node.

mod apply;
mod parse;

use anyhow::{Context as _, Result};
use ib_mad::congestion::{
    CaCongestionSetting, CongestionControlTable, CongestionKeyInfo, SwitchCongestionSetting,
    SwitchPortCongestionElement,
};
use serde_json::json;

use self::parse::OPERATIONS;
use crate::cli::Operation;
use crate::congestion::{self, Agent, Key};
use crate::context::Context;
use crate::output::json;
use crate::target;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
A mask of ports is always hex. A delay is SHIFT:MULTIPLIER. CONTROL_MAP says what is to change:
for SS, bit 0 is the victim mask, 1 the credit mask, 2 the threshold and packet size, 3 the two CS_
values and 4 the marking rate; for CS, each bit is a service level. LIMIT is the index of the last
delay given, counting 64 for each earlier BLOCK. VIOLATIONS of 0 clears that count.

Examples:
  ibccconfig SS leaf1 0x14 0 0 0xf 8 0 0:0 1   a switch's threshold, packet size and marking rate
  ibccconfig CS 5 0 0x3 150 1 0 0              service levels 0 and 1 of the adapter with LID 5
  ibccconfig CT 5 2 0 0:0 0:8 0:16             a table of three delays
  ibccconfig -c x CK 5 x 1 60 1                ask for the old CC_Key and a new one";

/// Change a node's congestion control settings, and read them back. Bad settings can stall a
/// fabric.
#[derive(clap::Parser)]
#[command(name = "ibccconfig", after_help = Operation::help(OPERATIONS, EXAMPLES))]
struct Args {
    /// The attribute to set: one of the operations listed below
    operation: String,
    /// The node, by LID or name, or by port GUID with -G
    address: String,
    /// The values that the operation takes, in the order listed below
    values: Vec<String>,
    #[command(flatten)]
    key: Key,
}

/// What a command line asks for.
enum Change {
    Key(CongestionKeyInfo),
    Switch(SwitchCongestionSetting),
    Port(u8, SwitchPortCongestionElement),
    Adapter(CaCongestionSetting),
    /// The first `count` entries of a block were given.
    Table {
        block: u32,
        table: CongestionControlTable,
        count: usize,
    },
}

impl Program for Args {
    const WITHOUT: &'static str = "-D";

    fn run(self, cx: &mut Context) -> Result<u8> {
        let operation = Operation::find(OPERATIONS, &self.operation)?;
        let key = self.key.value()?;
        let change = parse::change(operation, &self.values)?;
        let (to, node) = target::agent_to_change(cx, &self.address)?;
        if let Change::Port(port, _) = change {
            congestion::check_switch_port(&node.info, port)?;
        }
        let name = target::identify(cx, node.route, &node.info)?;
        cx.note(format_args!("setting {} of {name}", operation.name));

        let setting = apply::apply(cx, Agent { to, key }, &node.info, change);
        let setting = setting.with_context(|| format!("{} of {name}", operation.name))?;
        if cx.options.json {
            let guid = json::string(node.info.node_guid());
            cx.print_json(&json!({ "lid": to.lid.0, "node_guid": guid, "setting": setting }))?;
        }
        Ok(0)
    }
}
