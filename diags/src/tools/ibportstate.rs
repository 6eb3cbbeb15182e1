//! `ibportstate`.

use anyhow::{Result, bail};

use crate::context::Context;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibportstate";

/// Not written yet.
#[derive(clap::Parser)]
#[command(name = "ibportstate", after_help = EXAMPLES)]
struct Args {}

impl Program for Args {
    fn run(self, _: &mut Context) -> Result<u8> {
        bail!("not written yet")
    }
}
