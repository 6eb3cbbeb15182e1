//! `ibtracert`: traces the route from one port to another.

mod finder;
mod pairs;
mod view;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use ib_mad::Lid;
use ib_mad::routing::TraceError;
use serde_json::json;

use self::finder::Finder;
use self::pairs::Pair;
use self::view::View;
use crate::cli::{self, Addressing};
use crate::context::Context;
use crate::forwarding::Saved;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  ibtracert 4 16                    from LID 4 to LID 16
  ibtracert login01 gpu04           between two hosts, by name
  ibtracert -m 0xc000 4 16          the way of a multicast group's packets
  ibtracert -n --ports-file pairs   many routes, in short form";

/// Follow the forwarding tables from one port to another.
#[derive(clap::Parser)]
#[command(name = "ibtracert", after_help = EXAMPLES)]
struct Args {
    /// The source port, by LID or node name, or by directed route with -D, or by port GUID with -G
    #[arg(required_unless_present = "ports_file")]
    source: Option<String>,

    /// The destination port, in the same form as the source
    #[arg(required_unless_present = "ports_file")]
    destination: Option<String>,

    /// Continue through ports that have a link but are not Active
    #[arg(short, long)]
    force: bool,

    /// Show only GUIDs and port numbers
    #[arg(short, long = "no_info")]
    no_info: bool,

    /// Trace the route of this multicast LID instead of the unicast route
    #[arg(short, long, value_parser = mlid)]
    mlid: Option<Lid>,

    /// Take a source and a destination from each line of this file
    #[arg(long, value_name = "FILE")]
    ports_file: Option<PathBuf>,

    /// Read the tables from this file, saved by `ibfabric snapshot --routes`, and send no MADs
    #[arg(long, value_name = "SNAPSHOT", conflicts_with = "mlid", help_heading = cli::ADDED)]
    from: Option<PathBuf>,
}

fn mlid(text: &str) -> Result<Lid> {
    let lid = Lid(cli::number(text)?);
    ensure!(lid.is_multicast(), "multicast LIDs run from 0xc000 to 0xfffe");
    Ok(lid)
}

impl Program for Args {
    const WITHOUT: &'static str = "-K";

    fn run(self, cx: &mut Context) -> Result<u8> {
        let pairs = match (&self.ports_file, &self.source, &self.destination) {
            (Some(path), ..) => pairs::read(path, cx.options.addressing == Addressing::Direct)?,
            (None, source, destination) => vec![Pair {
                line: None,
                ends: [source, destination].map(|end| end.clone().unwrap_or_default()),
            }],
        };
        let saved = self.from.as_deref().map(|path| Saved::read(cx, path)).transpose()?;
        let mut finder = Finder::new(self.mlid, self.force, saved);
        finder.prepare(cx, pairs.len())?;
        let (mut routes, mut status) = (Vec::new(), 0);
        for pair in &pairs {
            match finder.find(cx, pair) {
                Ok(found) => {
                    let view = View::new(&cx.names, self.no_info);
                    match cx.options.json {
                        true => routes.push(view.json(&found)),
                        false => view.text(&mut cx.out, &found, cx.options.verbose > 0)?,
                    }
                    status = if found.arrives() { status } else { Self::FAILURE };
                    found.problems.into_iter().for_each(|problem| cx.problem(problem));
                }
                Err(error) => {
                    let Some(line) = pair.line.filter(|_| !is_fatal(&error)) else {
                        return Err(error);
                    };
                    cx.problem(format!("line {line}: {error:#}"));
                    status = Self::FAILURE;
                }
            }
        }
        if cx.options.json {
            cx.print_json(&json!({ "routes": routes }))?;
        } else if let Some(path) = &self.ports_file {
            let (count, path) = (pairs.len(), path.display());
            writeln!(cx.out, "{count} lid/guid pairs processed from {path}")?;
        }
        Ok(status)
    }
}

/// Whether the local port has failed, so that every remaining pair would fail too.
fn is_fatal(error: &anyhow::Error) -> bool {
    use ib_mad::Error::{Transport, Umad};
    error.is::<ib_umad::Error>()
        || matches!(error.downcast_ref(), Some(Umad(_) | Transport(_)))
        || matches!(error.downcast_ref(), Some(TraceError::Client(Umad(_) | Transport(_))))
}
