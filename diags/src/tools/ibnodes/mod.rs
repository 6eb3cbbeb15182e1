//! `ibnodes`: the adapters and switches of the subnet.

pub(super) mod list;

use anyhow::Result;
use ib_mad::smp::NodeType;

use self::list::List;
use crate::context::Context;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibnodes               Scan the subnet
  ibnodes fabric.topo   Read what ibnetdiscover saved";

/// List the subnet's adapters and switches.
#[derive(clap::Parser)]
#[command(name = "ibnodes", after_help = EXAMPLES)]
struct Args {
    #[command(flatten)]
    list: List,
}

impl Program for Args {
    const WITHOUT: &'static str = list::WITHOUT;

    fn run(self, cx: &mut Context) -> Result<u8> {
        self.list.run(cx, &[NodeType::CA, NodeType::SWITCH])
    }
}
