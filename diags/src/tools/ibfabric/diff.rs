//! `ibfabric diff`: what changed between two snapshots.

use std::io;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use ib_mad::health::{self, Change, Difference, Unchecked};
use ib_mad::phy::Detail;
use ib_mad::snapshot::Snapshot;
use serde::Serialize;
use serde_json::Value;

use super::printer::Printer;
use super::{phy, sweep, text, unchecked};
use crate::context::Context;
use crate::topology::{Window, read_saved};

const EXAMPLES: &str = "\
Traffic counters are left out, and so are routes and the physical layer unless both have them.
Exit status: 1 with changes; else 2 if a part could not be compared; else 0.

Examples:
  ibfabric diff monday.snap tuesday.snap
  ibfabric diff monday.snap               Against the fabric as it is now";

/// Show what changed between two snapshots
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The earlier snapshot
    before: PathBuf,
    /// The later snapshot [default: the live fabric]
    after: Option<PathBuf>,
    /// Print every change, not only the first few of each kind
    #[arg(short, long)]
    all: bool,
    #[command(flatten)]
    phy: phy::Flag,
    #[command(flatten)]
    window: Window,
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    args.window.apply(cx);
    let before = read_saved(&args.before)?;
    let require_phy = |snapshot: &Snapshot| {
        ensure!(
            !args.phy.phy || snapshot.phy.is_some(),
            "--phy needs snapshots that were taken with --phy"
        );
        Ok(())
    };
    require_phy(&before)?;
    let after = match &args.after {
        Some(path) => read_saved(path)?,
        None => sweep::take(cx, before.tables.is_some(), args.phy.detail(Detail::Brief))?,
    };
    require_phy(&after)?;
    let difference = health::diff(&before, &after, Some(&cx.names));
    unchecked::report(cx, "not compared", &difference.unchecked);
    if before.tables.is_some() != after.tables.is_some() {
        cx.note("only one of the snapshots has routes, so those are left out");
    }
    if before.phy.is_some() != after.phy.is_some() {
        cx.note("only one side has the physical layer (--phy), so that is left out");
    }
    if cx.options.json {
        print_json(cx, [&before, &after], &difference)?;
    } else {
        print(&mut Printer::new(&mut cx.out, args.all), [&before, &after], &difference)?;
    }
    Ok(unchecked::status(difference.changes.len(), &difference.unchecked))
}

fn print_json(cx: &mut Context, snapshots: [&Snapshot; 2], difference: &Difference) -> Result<()> {
    #[derive(Serialize)]
    struct Body<'a> {
        before: Value,
        after: Value,
        changes: &'a [Change],
        unchecked: &'a [Unchecked],
    }

    let [before, after] = snapshots.map(text::census_json);
    let body =
        Body { before, after, changes: &difference.changes, unchecked: &difference.unchecked };
    cx.print_json(&body)
}

fn print(
    out: &mut Printer<'_>,
    snapshots: [&Snapshot; 2],
    difference: &Difference,
) -> io::Result<()> {
    let groups = || difference.changes.chunk_by(|a, b| a.kind == b.kind);
    groups().try_for_each(|group| print_group(out, group))?;
    for (label, snapshot) in ["Before:", "After:"].into_iter().zip(snapshots) {
        out.field(0, label, &format!("{}.", text::census(snapshot)))?;
    }
    out.unchecked("NOT COMPARED:", &difference.unchecked)?;
    let kinds: Vec<_> =
        groups().map(|group| format!("{} {}", group.len(), group[0].kind)).collect();
    match difference.changes.len() {
        0 if difference.unchecked.is_empty() => out.line(0, "No changes."),
        0 => out.line(0, "No changes in what could be compared."),
        all => out.line(0, format_args!("{}: {}.", text::count(all, "change"), kinds.join(", "))),
    }
}

fn print_group(out: &mut Printer<'_>, group: &[Change]) -> io::Result<()> {
    out.first_few(group, |out, change| {
        out.line(0, format_args!("{}: {}", change.kind, change.message))?;
        out.places(&change.places)
    })?;
    out.hot_spots(group.iter().map(|change| &change.places[..]))?;
    out.line(0, "")
}
