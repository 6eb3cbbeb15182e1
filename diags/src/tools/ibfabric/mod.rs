//! `ibfabric`: what is wrong with a fabric, and where. It never sends a Set to a node.

mod address;
mod cables;
mod check;
mod describe;
mod diff;
mod events;
mod examine;
mod explain;
mod export;
mod firmware;
mod history;
// Windows reports neither PCI Express links nor counters, which this command is there to judge.
#[cfg(not(windows))]
mod host;
mod inventory;
mod path;
mod phy;
mod printer;
mod record;
mod report;
mod show;
mod snapshot;
mod standards;
mod store;
mod sweep;
mod table;
mod text;
mod times;
mod top;
mod topology;
mod unchecked;
mod without;

use anyhow::Result;

use crate::context::Context;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibfabric check                       What is wrong with this fabric?
  ibfabric explain lanes-lost          What does this finding mean?
  ibfabric path gpu003 gpu012          Can these two hosts talk?
  ibfabric show gpu003                 All about one host, switch or cable
  ibfabric snapshot before.snap        Save its state
  ibfabric diff before.snap after.snap What changed?
  ibfabric history leaf1 7 --history h What happened to this link?
  ibfabric cables                      Which cables are the worst?
  ibfabric top                         What is busy, and where does waiting start?
  ibfabric help check                  The options of one command";

/// Find what is wrong with an InfiniBand fabric, and where. No command changes a node's settings.
#[derive(clap::Parser)]
#[command(name = "ibfabric", after_help = EXAMPLES)]
struct Args {
    #[command(subcommand)]
    command: Command,
}

// Each subcommand's help is the doc comment of its `Args`.
#[derive(clap::Subcommand)]
enum Command {
    Check(check::Args),
    Explain(explain::Args),
    Path(path::Args),
    Show(show::Args),
    Snapshot(snapshot::Args),
    Diff(diff::Args),
    Inventory(inventory::Args),
    #[cfg(not(windows))]
    Host(host::Args),
    Events(events::Args),
    Record(record::Args),
    History(history::Args),
    Cables(cables::Args),
    Export(export::Args),
    Report(report::Args),
    Top(top::Args),
    Topology(topology::Args),
}

impl Program for Args {
    const WITHOUT: &'static str = "-D -L -G -K";
    const IS_DROP_IN: bool = false;
    const FAILURE: u8 = 2;

    fn run(self, cx: &mut Context) -> Result<u8> {
        match self.command {
            Command::Check(args) => check::run(args, cx),
            Command::Explain(args) => explain::run(args, cx),
            Command::Path(args) => path::run(args, cx),
            Command::Show(args) => show::run(args, cx),
            Command::Snapshot(args) => snapshot::run(args, cx),
            Command::Diff(args) => diff::run(args, cx),
            Command::Inventory(args) => inventory::run(args, cx),
            #[cfg(not(windows))]
            Command::Host(args) => host::run(args, cx),
            Command::Events(args) => events::run(args, cx),
            Command::Record(args) => record::run(args, cx),
            Command::History(args) => history::run(args, cx),
            Command::Cables(args) => cables::run(args, cx),
            Command::Export(args) => export::run(args, cx),
            Command::Report(args) => report::run(args, cx),
            Command::Top(args) => top::run(args, cx),
            Command::Topology(args) => topology::run(args, cx),
        }
    }
}
