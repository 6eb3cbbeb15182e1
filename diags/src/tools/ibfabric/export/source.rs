//! Where the exporter's snapshots come from, and how its sweeps went.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use ib_mad::Client;
use ib_mad::names::NameMap;
use ib_mad::snapshot::Snapshot;
use ib_mad::watch::Watcher;

use super::physical::{self, Physical};
use crate::context::Context;
use crate::tools::ibfabric::sweep;
use crate::topology::require_links;

#[derive(Default)]
pub(super) struct Source {
    /// `None` for a snapshot from a file.
    watcher: Option<Watcher>,
    /// This and the snapshot are `None` after a sweep that failed, so that the next opens the port again.
    client: Option<Client>,
    snapshot: Option<Arc<Snapshot>>,
    pub(super) physical: Physical,
    pub(super) sweeps: u64,
    pub(super) discoveries: u64,
    /// How long the last sweep took, with its registers.
    pub(super) took: Duration,
}

impl Source {
    pub(super) fn live(cx: &Context, max_age: Duration, args: physical::Args) -> Self {
        let watcher = Watcher::new(sweep::options(cx)).with_max_age(max_age);
        Self { watcher: Some(watcher), physical: Physical::new(args), ..Self::default() }
    }

    pub(super) fn saved(snapshot: Snapshot, args: physical::Args, names: &NameMap) -> Result<Self> {
        require_links(&snapshot.fabric)?;
        let has_phy = snapshot.phy.is_some();
        ensure!(has_phy || !args.options.is_given(), "the snapshot was taken without --phy");
        let mut physical = Physical::new(args);
        if has_phy {
            physical.judge(snapshot.clone(), names);
        }
        Ok(Self { snapshot: Some(snapshot.into()), physical, ..Self::default() })
    }

    pub(super) fn is_live(&self) -> bool {
        self.watcher.is_some()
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
            None => cx.new_client()?,
        };
        let start = client.now();
        let round = client.watch(watcher)?;
        if let Some(reason) = &round.discovery {
            cx.verbose(format_args!("discovered the fabric: {reason}"));
            self.discoveries += 1;
        }
        require_links(&round.snapshot.fabric)?;
        self.physical.refresh(&mut client, &round.snapshot, &cx.names)?;
        self.took = client.now() - start;
        (self.client, self.snapshot) = (Some(client), Some(round.snapshot));
        Ok(())
    }
}
