//! `saquery`: records from the subnet administrator.

mod ask;
mod filters;
mod kind;
mod lines;
mod listings;
mod mode;
mod nodes;
mod records;
mod select;
mod show;

use anyhow::Result;
use ib_mad::Cause;

use self::ask::Fault;
use self::filters::Filters;
use self::kind::Kind;
use self::mode::Mode;
use self::select::Words;
use crate::cli;
use crate::context::Context;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  saquery                            every node
  saquery -L 'gpu04 mlx5_0'          the LIDs of a node
  saquery PIR 10/3                   port 3 of the switch with LID 10
  saquery LR leaf1                   the links of a switch
  saquery --src-to-dst 1:5           the paths between two LIDs
  saquery --smkey x -m 0xc000        the members of a group, after asking for the SA's key
  saquery --json SMIR                the subnet managers, for a program";

/// Ask the subnet administrator for its records.
#[derive(clap::Parser)]
#[command(name = "saquery", after_help = format!("{}\n{EXAMPLES}", Kind::help()))]
struct Args {
    /// The record type, followed by the selection listed for it below [default: NodeRecord]
    #[arg(value_name = "RECORD] [SELECTION")]
    words: Vec<String>,
    #[command(flatten)]
    mode: Mode,
    /// Send this SM_Key, without which the SA withholds some records and fields; give x to be
    /// prompted for the key
    #[arg(long, value_name = "KEY")]
    smkey: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

impl Program for Args {
    const WITHOUT: &'static str = "-D -G -L -s -y";

    fn run(self, cx: &mut Context) -> Result<u8> {
        self.query(cx).or_else(|error| {
            let Some(status) = status(&error) else {
                return Err(error);
            };
            cx.problem(format!("{error:#}"));
            Ok(status)
        })
    }
}

/// The C tool exits with an errno, where it fails at all.
fn status(error: &anyhow::Error) -> Option<u8> {
    const EIO: u8 = 5;
    const ETIMEDOUT: u8 = 110;
    if let Some(fault) = error.downcast_ref::<Fault>() {
        return Some(fault.status());
    }
    match error.downcast_ref::<ib_mad::Error>()?.failure()?.cause() {
        Cause::Timeout { .. } => Some(ETIMEDOUT),
        _ => Some(EIO),
    }
}

impl Args {
    fn query(self, cx: &mut Context) -> Result<u8> {
        if let Some(key) = &self.smkey {
            cx.options.requests.sm_key = cli::key(key, "SM_Key")?;
        }
        let (mut words, mut filters) = (Words::new(self.words), self.filters);
        let kind = self.mode.kind.or(filters.implied_kind());
        match (self.mode.listing, kind) {
            (Some(listing), _) => listings::list(cx, listing, &mut words)?,
            (None, Some(kind)) => select::query(cx, kind, &mut words, &mut filters)?,
            (None, None) => {
                let kind = words.kind().unwrap_or(Kind::Node);
                select::query(cx, kind, &mut words, &mut filters)?;
            }
        }
        for unused in words.unused().into_iter().chain(filters.unused()) {
            cx.note(format_args!("{unused} does not apply to this query, and was ignored"));
        }
        Ok(0)
    }
}
