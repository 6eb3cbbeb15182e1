//! `ibfabric path`: whether two hosts can talk, and what is in the way.

mod answer;
mod hop;
mod survey;
mod text;

use anyhow::Result;

use super::address::Address;
use super::printer::Printer;
use super::{examine, unchecked};
use crate::context::Context;

const EXAMPLES: &str = "\
Exit status: 0 if they can talk on every rail and nothing is wrong on the way; 1 if not; 2 if that
cannot be told.

Examples:
  ibfabric path gpu003 gpu012                  Every rail between two hosts
  ibfabric path gpu003:mlx5_2 gpu012           One rail
  ibfabric path fe80::2:c903:0:1001 0x2a       A GID and a LID, as a log has them
  ibfabric path gpu003 gpu012 --phy            With bit errors, and why links went down
  ibfabric path gpu003 gpu012 --since old.snap With how far each counter has risen";

/// Say whether two hosts can talk, and show each hop between them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// One end of the path: a host, HOST:ADAPTER, an adapter's name, a LID in decimal or hex, a
    /// GUID or a GID
    #[arg(value_name = "A")]
    from_end: Address,
    /// The other end of the path, in any of the forms that A takes
    #[arg(value_name = "B")]
    to_end: Address,
    #[command(flatten)]
    options: examine::Options,
    /// Print every finding and every link, not only the worst few of each kind
    #[arg(short, long)]
    all: bool,
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    let answer = survey::answer(cx, &args.options, [&args.from_end, &args.to_end])?;
    unchecked::report(cx, "not checked", &answer.unchecked);
    match cx.options.json {
        true => cx.print_json(&answer)?,
        false => text::print(&mut Printer::new(&mut cx.out, args.all), &answer)?,
    }
    Ok(answer.status())
}
