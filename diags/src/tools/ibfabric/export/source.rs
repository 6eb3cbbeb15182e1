//! Where the exporter's snapshots come from, and how its sweeps went.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ib_mad::Client;
use ib_mad::names::NameMap;
use ib_mad::snapshot::Snapshot;
use ib_mad::watch::Watcher;

use super::physical::{self, Physical};
use crate::context::Context;
use crate::tools::ibfabric::sweep;
use crate::topology::require_links;

/// After a topology change or a routing finding, the routes are read again this soon. The subnet
/// manager may have been rewriting them, and a transient finding must clear before it raises an
/// alert.
const ROUTES_IN_DOUBT: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(super) struct Source {
    /// `None` for a snapshot from a file.
    watcher: Option<Watcher>,
    /// The client and the snapshot are `None` after a failed sweep, so the next sweep reopens the
    /// port.
    client: Option<Client>,
    snapshot: Option<Arc<Snapshot>>,
    pub(super) physical: Physical,
    /// How often the routes and the partitions are read, if at all, and when they last were.
    routes_interval: Option<Duration>,
    routes_read: Option<Instant>,
    /// Whether the topology has changed since then.
    has_changed: bool,
    pub(super) sweeps: u64,
    pub(super) discoveries: u64,
    /// How long the last sweep took, with its registers.
    pub(super) took: Duration,
}

impl Source {
    pub(super) fn live(
        cx: &Context,
        routes_interval: Option<Duration>,
        args: physical::Args,
    ) -> Self {
        let watcher = Watcher::new(sweep::options(cx));
        Self {
            watcher: Some(watcher),
            physical: Physical::new(args),
            routes_interval,
            ..Self::default()
        }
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

    pub(super) fn shared_snapshot(&self) -> Option<Arc<Snapshot>> {
        self.snapshot.clone()
    }

    /// Sweeps the fabric. The routes and the partitions are read only when their interval has
    /// passed.
    pub(super) fn sweep(&mut self, cx: &mut Context, routes_are_faulty: bool) -> Result<()> {
        let Some(watcher) = &mut self.watcher else {
            return Ok(());
        };
        (self.snapshot, self.sweeps, self.took) = (None, self.sweeps + 1, Duration::ZERO);
        let mut client = match self.client.take() {
            Some(client) => client,
            None => cx.new_client()?,
        };
        let start = client.now();
        let mut round = client.watch(watcher)?;
        if let Some(reason) = &round.discovery {
            cx.verbose(format_args!("discovered a new topology: {reason}"));
            self.discoveries += 1;
            self.has_changed = true;
        }
        require_links(&round.snapshot.fabric)?;
        cx.pin_port(&client)?;
        self.physical.refresh(&mut client, &round.snapshot, &cx.names)?;
        let is_due = |interval: Duration| {
            let is_in_doubt = self.has_changed || routes_are_faulty;
            let interval = if is_in_doubt { interval.min(ROUTES_IN_DOUBT) } else { interval };
            self.routes_read.is_none_or(|time| start - time >= interval)
        };
        if self.routes_interval.is_some_and(is_due) {
            let mut whole = Snapshot::clone(&round.snapshot);
            client.read_tables(&mut whole)?;
            sweep::read_routing_state(&mut client, &mut whole)?;
            whole.partitions = Some(client.partitions(&whole.fabric)?);
            (round.snapshot, self.routes_read, self.has_changed) =
                (whole.into(), Some(start), false);
        }
        self.took = client.now() - start;
        (self.client, self.snapshot) = (Some(client), Some(round.snapshot));
        Ok(())
    }
}
