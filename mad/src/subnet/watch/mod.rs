//! Following a fabric over time, with a new snapshot in each round.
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
mod sign;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use self::follower::Follower;
pub use self::meter::{Meter, Refresh, RefreshTag};
pub use self::sign::{Sign, SignKind};
use crate::requests::error::Error;
use crate::requests::session::{Session, client_methods};
use crate::subnet::snapshot::{Options, Snapshot};

/// What [`Client::watch`](crate::Client::watch) keeps from one round to the next.
///
/// Each round discovers the whole fabric, and compares it with that of the round before. Asking
/// only whether the fabric has changed would save a third of a quiet round's time, and would make
/// every other round slower.
#[derive(Debug)]
pub struct Watcher {
    options: Options,
    last: Option<Round>,
}

/// The result of one round of a [`Watcher`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Round {
    /// The fabric now. Keep it to compare it with the next, as [`Snapshot::rate`] does.
    pub snapshot: Arc<Snapshot>,
    /// Why the topology that this round discovered is a new one. If this is `None`, nothing has
    /// changed, and nodes and ports have the same indices as in the round before.
    pub discovery: Option<Reason>,
    /// When this topology was first discovered.
    pub discovered: SystemTime,
    /// How long the round took.
    pub took: Duration,
}

/// Why the topology of a [`Round`] is a new one. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// This is the first round, or the round before failed.
    NoTopology,
    /// This is the change nearest to the local port. There may be others.
    Changed(Sign),
}

impl Watcher {
    /// A watcher that takes its snapshots with these options.
    pub fn new(options: Options) -> Self {
        Self { options, last: None }
    }
}

client_methods! {
    /// Takes the next snapshot of a watcher. It fails as [`snapshot`](Self::snapshot) does, and
    /// the round after a failure starts afresh.
    pub fn watch(watcher: &mut Watcher) -> Result<Round, Error>;
}

impl Session<'_> {
    pub(crate) async fn watch(&mut self, watcher: &mut Watcher) -> Result<Round, Error> {
        // If the key files are being replaced right now, a later round reads them.
        let _ = self.config().keys.reload();
        let (start, last) = (self.now(), watcher.last.take());
        let mut snapshot = self.snapshot(&watcher.options).await?;
        let earlier_sa = last.as_ref().and_then(|last| last.snapshot.sa.as_ref());
        if let Some((sa, earlier)) = snapshot.sa.as_mut().zip(earlier_sa) {
            sa.remember(earlier, &snapshot.fabric);
        }
        let (discovery, discovered) = match last {
            None => (Some(Reason::NoTopology), snapshot.time),
            Some(last) => match Sign::nearest(&last.snapshot, &snapshot) {
                Some(sign) => (Some(Reason::Changed(sign)), snapshot.time),
                None => (None, last.discovered),
            },
        };
        let (snapshot, took) = (Arc::new(snapshot), self.now() - start);
        Ok(watcher.last.insert(Round { snapshot, discovery, discovered, took }).clone())
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoTopology => f.write_str("no topology was known"),
            Self::Changed(sign) => sign.fmt(f),
        }
    }
}
