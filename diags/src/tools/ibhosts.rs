//! `ibhosts`: the adapters of the subnet.

use anyhow::Result;
use ib_mad::smp::NodeType;

use super::ibnodes::list::{self, List};
use crate::context::Context;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibhosts               Scan the subnet
  ibhosts fabric.topo   Read what ibnetdiscover saved";

/// List the subnet's adapters.
#[derive(clap::Parser)]
#[command(name = "ibhosts", after_help = EXAMPLES)]
struct Args {
    #[command(flatten)]
    list: List,
}

impl Program for Args {
    const WITHOUT: &'static str = list::WITHOUT;

    fn run(self, cx: &mut Context) -> Result<u8> {
        self.list.run(cx, &[NodeType::CA])
    }
}
