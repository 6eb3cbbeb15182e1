//! Following a fabric over time: a fresh snapshot each round, and a discovery only when one is due.
//!
//! ```no_run
//! use ib_mad::{Client, snapshot::Options, watch::Watcher};
//!
//! let (mut client, mut watcher) = (Client::open(None, None)?, Watcher::new(Options::default()));
//! loop {
//!     let round = client.watch(&mut watcher)?;
//!     if let Some(reason) = &round.discovery {
//!         println!("{} nodes, since {reason}", round.snapshot.fabric.nodes().len());
//!     }
//!     std::thread::sleep(std::time::Duration::from_secs(10));
//! }
//! # Ok::<(), ib_mad::Error>(())
//! ```

mod search;
mod sign;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use self::search::Search;
pub use self::sign::{Sign, SignKind};
use crate::Error;
use crate::fabric::FaultKind;
use crate::pma::{Counter, PortReading};
use crate::requests::session::{Session, client_methods};
use crate::snapshot::{Options, Snapshot};

/// What [`Client::watch`](crate::Client::watch) keeps from one round to the next.
///
/// Each round first looks for a [`Sign`] that the topology has changed. With none, it keeps the
/// topology, and reads the managers, the counters and perhaps the tables anew.
#[derive(Debug)]
pub struct Watcher {
    options: Options,
    max_age: Duration,
    last: Option<(Arc<Snapshot>, Discovered)>,
}

/// When a topology was discovered, by the client's clock and by the calendar.
#[derive(Clone, Copy, Debug)]
struct Discovered {
    instant: Instant,
    time: SystemTime,
}

/// The result of one round of a [`Watcher`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Round {
    /// The fabric now. Keep it to compare it with the next, as [`Snapshot::rate`] does; otherwise
    /// drop it before the next round, which then need not copy the topology.
    pub snapshot: Arc<Snapshot>,
    /// Why the topology was discovered in this round, if it was. Without a discovery, node and
    /// port indices are those of the round before.
    pub discovery: Option<Reason>,
    /// When the topology was last discovered.
    pub discovered: SystemTime,
    /// How long the round took.
    pub took: Duration,
}

/// Why a [`Watcher`] discovered the topology. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// This is the first round, or the one before failed.
    NoTopology,
    /// The topology had reached its [maximum age](Watcher::with_max_age).
    Age,
    /// A link was [unstable](FaultKind::Unstable) during the last discovery.
    Unstable,
    /// This was the first sign of a change. There may be other changes.
    Changed(Sign),
}

impl Watcher {
    /// A watcher whose snapshots have this extent, and that keeps a topology for up to 15 minutes.
    pub fn new(options: Options) -> Self {
        Self { options, max_age: Duration::from_secs(900), last: None }
    }

    /// Discovers the topology anew after this long, even with no sign of a change. That refreshes
    /// what no [`SignKind`] stands for.
    pub fn with_max_age(self, max_age: Duration) -> Self {
        Self { max_age, ..self }
    }
}

client_methods! {
    /// Takes the next snapshot of a watcher. It fails as [`snapshot`](Self::snapshot) does, and
    /// the round after a failure starts afresh.
    pub fn watch(watcher: &mut Watcher) -> Result<Round, Error>;
}

impl Session<'_> {
    pub(crate) async fn watch(&mut self, watcher: &mut Watcher) -> Result<Round, Error> {
        // Files that are being replaced are read by a later round.
        let _ = self.config().keys.reload();
        let (start, time) = (self.now(), SystemTime::now());
        let kept = match watcher.last.take() {
            None => Err(Reason::NoTopology),
            Some((_, found)) if start - found.instant >= watcher.max_age => Err(Reason::Age),
            Some((last, found)) => {
                let snapshot = self.refresh(last, &watcher.options).await?;
                snapshot.map(|snapshot| (Snapshot { time, ..snapshot }, found))
            }
        };
        let ((snapshot, found), discovery) = match kept {
            Ok(kept) => (kept, None),
            Err(reason) => {
                let instant = self.now();
                let snapshot = self.snapshot(&watcher.options).await?;
                let found = Discovered { instant, time: snapshot.time };
                ((snapshot, found), Some(reason))
            }
        };
        let snapshot = Arc::new(snapshot);
        watcher.last = Some((snapshot.clone(), found));
        Ok(Round { snapshot, discovery, discovered: found.time, took: self.now() - start })
    }

    /// A new snapshot with the topology of the last, or why that no longer holds.
    async fn refresh(
        &mut self,
        last: Arc<Snapshot>,
        options: &Options,
    ) -> Result<Result<Snapshot, Reason>, Error> {
        if last.fabric.faults().iter().any(|fault| fault.kind == FaultKind::Unstable) {
            return Ok(Err(Reason::Unstable));
        }
        let scan = self.with_source(options.scan).await?;
        let search = Search::new(&last, scan, self.config().timeout);
        if let Some(sign) = self.run(search).await? {
            return Ok(Err(Reason::Changed(sign)));
        }
        let Snapshot { fabric, counters: before, .. } = Arc::unwrap_or_clone(last);
        let snapshot = self.snapshot_of(fabric, options).await?;
        let went_down = |now: &&PortReading| {
            before.get(now.id()).is_some_and(|before| {
                now.counters.since(&before.counters, Counter::LinkDownedCounter).has_moved()
            })
        };
        let sign = snapshot.counters.ports.iter().find(went_down).and_then(|reading| {
            let node = snapshot.fabric.node(reading.node)?;
            Some(Sign::new(node, Some(reading.port), SignKind::LinkDowned))
        });
        Ok(sign.map_or(Ok(snapshot), |sign| Err(Reason::Changed(sign))))
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoTopology => f.write_str("no topology was known"),
            Self::Age => f.write_str("the topology had reached its maximum age"),
            Self::Unstable => f.write_str("a link changed during the last discovery"),
            Self::Changed(sign) => sign.fmt(f),
        }
    }
}
