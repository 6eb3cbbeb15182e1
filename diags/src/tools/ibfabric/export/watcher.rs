//! Sweeping a fabric again and again, and discovering it only when it has changed.

use std::time::{Duration, Instant};

use anyhow::Result;
use ib_mad::fabric::{PortId, Recheck};
use ib_mad::pma::{Counter, Reading};
use ib_mad::snapshot::{Options, Snapshot};
use ib_mad::{Client, Error};

use crate::context::Context;

pub(super) struct Watcher {
    /// How long a topology is kept at most; `None` for a snapshot from a file.
    keep_for: Option<Duration>,
    /// Each is `None` after a sweep that failed, so that the next starts afresh.
    client: Option<Client>,
    snapshot: Option<Snapshot>,
    discovered: Instant,
    pub(super) sweeps: u64,
    pub(super) discoveries: u64,
    /// How long the last sweep took.
    pub(super) took: Duration,
}

impl Watcher {
    pub(super) fn live(keep_for: Duration) -> Self {
        Self::new(Some(keep_for), None)
    }

    pub(super) fn fixed(snapshot: Snapshot) -> Self {
        Self::new(None, Some(snapshot))
    }

    fn new(keep_for: Option<Duration>, snapshot: Option<Snapshot>) -> Self {
        let (client, discovered, took) = (None, Instant::now(), Duration::ZERO);
        Self { keep_for, client, snapshot, discovered, sweeps: 0, discoveries: 0, took }
    }

    /// What the last sweep found, unless it failed.
    pub(super) fn snapshot(&self) -> Option<&Snapshot> {
        self.snapshot.as_ref()
    }

    pub(super) fn sweep(&mut self, cx: &mut Context) -> Result<()> {
        let Some(keep_for) = self.keep_for else {
            return Ok(());
        };
        let known = self.snapshot.take().filter(|_| self.discovered.elapsed() < keep_for);
        (self.sweeps, self.took) = (self.sweeps + 1, Duration::ZERO);
        let mut client = match self.client.take() {
            Some(client) => client,
            None => cx.open(cx.options.device.clone().as_deref(), cx.options.port)?,
        };
        let mut options = Options::default();
        options.scan.mlnx_ext_port_info = !cx.options.skip_mlnx;

        let start = client.now();
        let refreshed = known.map(|known| refresh(&mut client, known, &options)).transpose()?;
        let snapshot = match refreshed.flatten() {
            Some(snapshot) => snapshot,
            None => {
                cx.verbose("discovering the fabric");
                (self.discoveries, self.discovered) = (self.discoveries + 1, Instant::now());
                client.snapshot(&options)?
            }
        };
        self.took = client.now() - start;
        (self.client, self.snapshot) = (Some(client), Some(snapshot));
        Ok(())
    }
}

/// New counters for a known topology, unless that no longer holds.
fn refresh(
    client: &mut Client,
    known: Snapshot,
    options: &Options,
) -> Result<Option<Snapshot>, Error> {
    if client.run(Recheck::new(&known.fabric))? {
        return Ok(None);
    }
    let before = times_down(&known).collect::<Vec<_>>();
    let snapshot = client.snapshot_of(known.fabric, options)?;
    // A link that went down and came back may now be another cable.
    let is_same = times_down(&snapshot).all(|(port, now)| {
        let earlier = before.binary_search_by_key(&port, |(port, _)| *port);
        earlier.is_err() || earlier.is_ok_and(|index| !now.since(before[index].1).has_moved())
    });
    Ok(is_same.then_some(snapshot))
}

fn times_down(snapshot: &Snapshot) -> impl Iterator<Item = (PortId, Reading)> {
    let ports = snapshot.counters.ports.iter();
    ports.filter_map(|port| Some((port.id(), port.counters.get(Counter::LinkDownedCounter)?)))
}
