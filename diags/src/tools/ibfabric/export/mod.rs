//! `ibfabric export`.

use anyhow::{Result, bail};

use crate::context::Context;

/// Serve the fabric's counters as Prometheus metrics
#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_: Args, _: &mut Context) -> Result<u8> {
    bail!("not written yet")
}
