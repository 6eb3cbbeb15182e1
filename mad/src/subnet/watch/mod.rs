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

mod follower;
mod meter;
mod search;
mod sign;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

pub use self::follower::Follower;
pub use self::meter::{Meter, Refresh, RefreshTag};
use self::search::{Search, Suspect};
pub use self::sign::{Sign, SignKind};
use crate::requests::engine::{Batch, Job};
use crate::requests::error::Error;
use crate::requests::session::{Session, client_methods};
use crate::subnet::fabric::{Fabric, FaultKind, Scan};
use crate::subnet::snapshot::{Options, Snapshot};
use crate::subnet::sweep::PortReading;
use crate::subnet::sweep::ahead::EarlyReadings;
use crate::wire::pma::Counter;

/// What [`Client::watch`](crate::Client::watch) keeps from one round to the next.
///
/// Each round first looks for a [`Sign`] that the topology has changed. With none, it keeps the
/// topology, and reads the managers, the counters and perhaps the tables anew.
#[derive(Debug)]
pub struct Watcher {
    options: Options,
    max_age: Duration,
    last: Option<(Arc<Snapshot>, Discovered)>,
    /// A node of this topology seemed to hang, but was only slow. So no further discovery is begun
    /// on such a suspicion.
    has_slow_node: bool,
}

/// Why a topology no longer holds, and the new one if that has been discovered meanwhile.
struct Outdated {
    reason: Reason,
    found: Option<(Fabric, EarlyReadings)>,
}

impl From<Reason> for Outdated {
    fn from(reason: Reason) -> Self {
        Self { reason, found: None }
    }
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
        Self { options, max_age: Duration::from_secs(900), last: None, has_slow_node: false }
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
        let earlier_sa = watcher.last.as_ref().and_then(|(last, _)| last.sa.clone());
        let kept = match watcher.last.take() {
            None => Err(Reason::NoTopology.into()),
            Some((_, at)) if start - at.instant >= watcher.max_age => Err(Reason::Age.into()),
            Some((last, at)) => {
                let snapshot = self.refresh(last, watcher).await?;
                snapshot.map(|snapshot| (Snapshot { time, ..snapshot }, at))
            }
        };
        let (mut snapshot, discovered, discovery) = match kept {
            Ok((snapshot, discovered)) => (snapshot, discovered, None),
            Err(Outdated { reason, found }) => {
                let (instant, options) = (self.now(), &watcher.options);
                let snapshot = match found {
                    Some((fabric, ahead)) => {
                        Snapshot { time, ..self.finish_snapshot(fabric, ahead, options).await? }
                    }
                    None => self.snapshot(options).await?,
                };
                watcher.has_slow_node = false;
                let discovered = Discovered { instant, time: snapshot.time };
                (snapshot, discovered, Some(reason))
            }
        };
        if let Some((sa, earlier)) = snapshot.sa.as_mut().zip(earlier_sa) {
            sa.remember(&earlier, &snapshot.fabric);
        }
        let snapshot = Arc::new(snapshot);
        watcher.last = Some((snapshot.clone(), discovered));
        Ok(Round { snapshot, discovery, discovered: discovered.time, took: self.now() - start })
    }

    /// A new snapshot with the topology of the last, or why that no longer holds.
    async fn refresh(
        &mut self,
        last: Arc<Snapshot>,
        watcher: &mut Watcher,
    ) -> Result<Result<Snapshot, Outdated>, Error> {
        if last.fabric.faults().iter().any(|fault| fault.kind == FaultKind::Unstable) {
            return Ok(Err(Reason::Unstable.into()));
        }
        let scan = self.with_source(watcher.options.scan).await?;
        let search = self.run(Search::new(&last, scan, self.config().timeout)).await?;
        if search.sign().is_none()
            && !watcher.has_slow_node
            && let Some(outdated) = self.wait_for_suspect(&search, scan, watcher).await?
        {
            return Ok(Err(outdated));
        }
        if let Some(sign) = self.run(search.into_second_pass()).await?.sign() {
            return Ok(Err(Reason::Changed(sign).into()));
        }
        let Snapshot { fabric, counters: before, .. } = Arc::unwrap_or_clone(last);
        let snapshot = self.snapshot_of(fabric, &watcher.options).await?;
        let went_down = |now: &&PortReading| {
            before.get(now.id()).is_some_and(|before| {
                now.counters.since(&before.counters, Counter::LinkDownedCounter).has_moved()
            })
        };
        let sign = snapshot.counters.ports.iter().find(went_down).and_then(|reading| {
            let node = snapshot.fabric.node(reading.node)?;
            Some(Sign::new(node, Some(reading.port), SignKind::LinkDowned))
        });
        Ok(match sign {
            Some(sign) => Err(Reason::Changed(sign).into()),
            None => Ok(snapshot),
        })
    }

    /// If a node has missed three brief tries, gives it the usual ones, and discovers the fabric
    /// meanwhile. So a node that has just hung costs one wait.
    async fn wait_for_suspect(
        &mut self,
        search: &Search<'_>,
        scan: Scan,
        watcher: &mut Watcher,
    ) -> Result<Option<Outdated>, Error> {
        let mut suspects = search.suspects();
        let brief: Vec<_> = suspects.iter().map(|suspect| suspect.brief.clone()).collect();
        let replies = self.request_all(brief).await?;
        let Some(index) = replies.iter().position(Result::is_err) else {
            return Ok(None);
        };
        let Suspect { patient, sign, .. } = suspects.swap_remove(index);
        let discovery = self.discovery_reading_ahead(scan).await?;
        let (replies, found) = self.run(Batch::new([patient]).join(discovery)).await?;
        watcher.has_slow_node = replies.iter().all(Result::is_ok);
        Ok(match watcher.has_slow_node {
            true => None,
            false => Some(Outdated { reason: Reason::Changed(sign), found: Some(found?) }),
        })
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
