//! `--capture`: MADs in a file that Wireshark opens.

use std::path::Path;

use anyhow::{Result, bail};
use ib_mad::{Address, LocalPort};

#[derive(Clone)]
pub(crate) struct Capture;

impl Capture {
    pub(crate) fn create(_: &Path, _show_keys: bool) -> Result<Self> {
        bail!("--capture is not written yet")
    }

    pub(super) fn sent(&self, _: &LocalPort, _: &Address, _: &[u8]) {}

    pub(super) fn received(&self, _: &LocalPort, _: &Address, _: &[u8]) {}

    pub(crate) fn finish(self) -> Result<()> {
        Ok(())
    }
}
