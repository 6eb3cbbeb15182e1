//! Where the exporter's snapshots come from, and how its sweeps went.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use ib_mad::Client;
use ib_mad::snapshot::{Options, Snapshot};
use ib_mad::watch::Watcher;

use super::physical::{self, Physical};
use crate::context::Context;

#[derive(Default)]
pub(super) struct Source {
    /// `None` for a snapshot from a file.
    watcher: Option<Watcher>,
    /// Each is `None` after a sweep that failed, so that the next opens the port again.
    client: Option<Client>,
    snapshot: Option<Arc<Snapshot>>,
    pub(super) physical: Physical,
    pub(super) sweeps: u64,
    pub(super) discoveries: u64,
    /// How long the last sweep took.
    pub(super) took: Duration,
}

impl Source {
    pub(super) fn live(cx: &Context, max_age: Duration) -> Self {
        let mut options = Options::default();
        options.scan.mlnx_ext_port_info = !cx.options.skip_mlnx;
        Self { watcher: Some(Watcher::new(options).with_max_age(max_age)), ..Self::default() }
    }

    pub(super) fn fixed(snapshot: Snapshot) -> Self {
        Self { snapshot: Some(snapshot.into()), ..Self::default() }
    }

    pub(super) fn set_physical(&mut self, args: physical::Args) -> Result<()> {
        let is_wanted = args.options.flag.phy;
        self.physical = Physical::new(args);
        match self.snapshot.as_deref() {
            Some(fixed) if fixed.phy.is_some() => self.physical.keep(fixed.clone()),
            Some(_) => ensure!(!is_wanted, "the snapshot was taken without --phy"),
            None => {}
        }
        Ok(())
    }

    /// What the last sweep found, unless it failed.
    pub(super) fn snapshot(&self) -> Option<&Snapshot> {
        self.snapshot.as_deref()
    }

    pub(super) fn sweep(&mut self, cx: &mut Context) -> Result<()> {
        let Some(watcher) = &mut self.watcher else {
            return Ok(());
        };
        (self.snapshot, self.sweeps, self.took) = (None, self.sweeps + 1, Duration::ZERO);
        let mut client = match self.client.take() {
            Some(client) => client,
            None => cx.open(cx.options.device.clone().as_deref(), cx.options.port)?,
        };
        let round = client.watch(watcher)?;
        if let Some(reason) = &round.discovery {
            cx.verbose(format_args!("discovered the fabric: {reason}"));
            self.discoveries += 1;
        }
        self.physical.refresh(&mut client, &round.snapshot)?;
        (self.client, self.snapshot, self.took) = (Some(client), Some(round.snapshot), round.took);
        Ok(())
    }
}
