//! `--without`: the devices and cables that a check takes to be gone.

use anyhow::{Context as _, Result, ensure};
use ib_mad::fabric::{Fabric, PortId};
use ib_mad::names::NameMap;

use super::address::Address;

#[derive(clap::Args)]
#[group(id = "what_if")]
pub(super) struct Options {
    /// Report what the hosts would lose if this device, or the cable at this port, were removed;
    /// can be repeated
    #[arg(long, value_name = "DEVICE[:PORT]")]
    without: Vec<Address>,
}

impl Options {
    /// The ports whose links would be gone.
    pub(super) fn ports(&self, fabric: &Fabric, names: &NameMap) -> Result<Vec<PortId>> {
        let mut all = Vec::new();
        for address in &self.without {
            let found = address.find(fabric, names).context("cannot use --without")?;
            let ports: Vec<_> = found.ports().filter(|port| port.peer().is_some()).collect();
            ensure!(!ports.is_empty(), "cannot use --without: {address} has no link");
            all.extend(ports.iter().map(|port| port.id()));
        }
        Ok(all)
    }
}
