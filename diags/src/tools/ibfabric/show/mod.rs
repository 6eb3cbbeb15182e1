//! `ibfabric show`: all about one host, switch or cable.

mod json;
pub(super) mod phy;
mod subject;
mod text;

use anyhow::Result;
use ib_mad::fabric::Fabric;
use ib_mad::names::NameMap;

use self::subject::Subject;
use super::examine;
use super::text::Printer;
use crate::context::Context;
use crate::tool::Program;

const EXAMPLES: &str = "\
The exit status is 0 once it is shown, whatever is wrong with it.

Examples:
  ibfabric show gpu003                    A host, with all its adapters
  ibfabric show gpu003 mlx5_2             One of them
  ibfabric show leaf1                     A switch, with a line for each port
  ibfabric show leaf1 7                   A cable, with the counters of both its ends
  ibfabric show leaf1 7 --phy             With its bit errors, light and serial number
  ibfabric show leaf1 --from fabric.snap  As it was then";

/// Show one host, switch or cable: both ends, rate, counters, partitions and findings
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A host, a switch, a node's name or description, a GUID in hex, or a LID in decimal
    name: String,
    /// One of its ports by number, or one of a host's adapters by name
    port: Option<String>,
    #[command(flatten)]
    options: examine::Options,
    /// Print every finding and every link, not only the worst few of each kind
    #[arg(short, long)]
    all: bool,
}

pub(super) fn run(mut args: Args, cx: &mut Context) -> Result<u8> {
    args.options.ask_for_partitions();
    let scope = |fabric: &Fabric, names: &NameMap| {
        let found = subject::resolve(fabric, names, &args.name, args.port.as_deref());
        found.map(|(nodes, _)| phy::scope(&nodes)).unwrap_or_default()
    };
    let examined = args.options.judge(cx, Some(&scope))?;
    let subject = Subject::find(&examined, &cx.names, &args.name, args.port.as_deref());
    let subject = subject.unwrap_or_else(|error| {
        cx.problem(format!("{error:#}"));
        Subject::unseen(&examined, &cx.names, &args.name)
    });
    examine::name_problems(cx, "not checked", &subject.unchecked);
    match cx.options.json {
        true => cx.print_json(&json::document(&subject))?,
        false => text::print(&mut Printer::new(&mut cx.out, args.all), &subject)?,
    }
    Ok(if subject.nodes.is_empty() { super::Args::FAILURE } else { 0 })
}
