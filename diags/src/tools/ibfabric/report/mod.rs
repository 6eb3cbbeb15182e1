//! `ibfabric report`.

use anyhow::{Result, bail};

use crate::context::Context;

/// Write the findings and a map of the fabric as one HTML page
#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_: Args, _: &mut Context) -> Result<u8> {
    bail!("not written yet")
}
