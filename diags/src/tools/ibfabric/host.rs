//! `ibfabric host`.

use anyhow::{Result, bail};

use crate::context::Context;

/// Check this host's adapters against what is expected of them
#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_: Args, _: &mut Context) -> Result<u8> {
    bail!("not written yet")
}
