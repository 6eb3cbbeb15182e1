//! `ibfabric snapshot`: the state of the fabric, in a file.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use ib_mad::import::Format;
use ib_mad::phy::Detail;
use serde_json::json;

use super::{phy, sweep, text, unchecked};
use crate::context::Context;
use crate::output::Output;
use crate::topology::{Window, read_saved, require_links};

const EXAMPLES: &str = "\
A sick fabric is saved as it is, and what could not be read is named; with --strict that fails.
If nothing is seen beyond the local port, nothing is saved. The file holds no keys. It replaces only
an older snapshot or an empty file, and only when it is complete.

Examples:
  ibfabric snapshot good.snap             Keep today's fabric
  ibfabric check --plan good.snap         Later: is every cable still in its place?
  ibfabric check --since good.snap        Later: which links have new errors?
  ibfabric snapshot --routes all.snap     With the forwarding tables
  ibfabric snapshot --phy all.snap        With bit errors, cables and firmware
  ibfabric snapshot --anonymize bug.snap  Without names, GUIDs and serials, to send to others
  iblinkinfo --from good.snap             Read it on any machine";

/// Save the topology, the ports and their counters in a file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The snapshot file to write
    #[arg(value_parser = Output::parser(Format::Snapshot))]
    file: Output,
    /// Save the unicast forwarding tables too
    #[arg(long)]
    routes: bool,
    /// Save the P_Key tables too
    #[arg(long)]
    partitions: bool,
    /// Replace every name, GUID and serial number with a made-up one
    #[arg(long)]
    anonymize: bool,
    /// Save this snapshot, saved topology or ibdiagnet2.db_csv instead of the live fabric
    #[arg(long, value_name = "SNAPSHOT", conflicts_with_all = ["routes", "partitions", "phy"])]
    from: Option<PathBuf>,
    #[command(flatten)]
    phy: phy::Flag,
    #[command(flatten)]
    window: Window,
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    args.window.apply(cx);
    let mut snapshot = match &args.from {
        Some(path) => read_saved(path)?,
        None => sweep::take(cx, args.routes, args.phy.detail(Detail::Full))?,
    };
    require_links(&snapshot.fabric).context("no snapshot was saved")?;
    if args.partitions {
        sweep::add_partitions(cx, &mut snapshot)?;
    }
    args.file.replace(|out| match args.anonymize {
        true => Ok(snapshot.write_anonymous(out)?),
        false => Ok(snapshot.write(out)?),
    })?;

    unchecked::report_missing(cx, "not saved", &snapshot);
    let path = args.file.path().display().to_string();
    if cx.options.json {
        cx.print_json(&json!({
            "file": path,
            "fabric": text::census_json(&snapshot),
            "routes": snapshot.tables.is_some(),
            "partitions": snapshot.partitions.is_some(),
            "phy": snapshot.phy.is_some(),
        }))?;
    } else {
        // Not on standard output, which may be the file.
        cx.note(format_args!("saved {}, in {path}", text::census(&snapshot)));
    }
    Ok(0)
}
