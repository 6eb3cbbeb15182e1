//! `dump_lfts`: the old name of `dump_fts`.

use anyhow::Result;

use super::dump_fts::{self, SweepArgs};
use crate::context::Context;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  dump_lfts     every switch's unicast table
  dump_lfts -n  the same in short form";

/// Show the unicast forwarding table of every switch, as `dump_fts` does.
#[derive(clap::Parser)]
#[command(name = "dump_lfts", after_help = EXAMPLES)]
struct Args {
    #[command(flatten)]
    sweep: SweepArgs,
}

impl Program for Args {
    const WITHOUT: &'static str = dump_fts::WITHOUT;

    fn run(self, cx: &mut Context) -> Result<u8> {
        dump_fts::dump_as_script(cx, &self.sweep, "dump_fts")
    }
}
