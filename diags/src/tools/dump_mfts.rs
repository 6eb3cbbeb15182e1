//! `dump_mfts`: the old name of `dump_fts -M`.

use anyhow::Result;

use super::dump_fts::{self, SweepArgs};
use crate::context::Context;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  dump_mfts     every switch's multicast table
  dump_mfts -n  the same in short form";

/// Show the multicast forwarding table of every switch, as `dump_fts -M` does.
#[derive(clap::Parser)]
#[command(name = "dump_mfts", after_help = EXAMPLES)]
struct Args {
    #[command(flatten)]
    sweep: SweepArgs,
}

impl Program for Args {
    const WITHOUT: &'static str = dump_fts::WITHOUT;

    fn run(mut self, cx: &mut Context) -> Result<u8> {
        self.sweep.tables.multicast = true;
        dump_fts::dump_as_script(cx, &self.sweep, "dump_fts -M")
    }
}
