//! What is busy, and where waiting starts: pure functions over two readings of the counters.
//!
//! ```no_run
//! use ib_mad::{Client, shape::Shape, traffic::Traffic};
//!
//! let mut client = Client::open(None, None)?;
//! let earlier = client.snapshot(&Default::default())?;
//! client.pause(std::time::Duration::from_secs(2))?;
//! let now = client.snapshot(&Default::default())?;
//!
//! let (traffic, shape) = (Traffic::between(&earlier, &now), Shape::of(&now.fabric));
//! for load in traffic.loads().iter().filter(|load| load.rates.share().at_least() > 0.5) {
//!     println!("{} is busy", now.fabric.port(load.port).unwrap());
//! }
//! for tree in traffic.congestion(&now, &shape) {
//!     println!("{}: {}", now.fabric.port(tree.root).unwrap(), tree.cause);
//! }
//! # Ok::<(), ib_mad::Error>(())
//! ```

mod congestion;
mod figure;
mod flows;
mod rates;
mod sharing;
mod sums;

use std::time::{Duration, SystemTime};

pub(crate) use self::congestion::HELD_UP;
pub use self::congestion::{RootCause, Tree};
pub use self::figure::{Doubt, Figure};
pub use self::rates::{Rates, tick_bytes};
pub use self::sharing::Sharing;
pub use self::sums::{Group, Grouping, Sum};
use crate::analysis::shape::is_built_in;
use crate::subnet::fabric::{Fabric, NodeId, Port, PortId};
use crate::subnet::snapshot::Snapshot;
use crate::subnet::sweep::{Interval, Readings};
use crate::wire::smp::PortState;

/// The load of each Active port of one fabric. Its methods take the snapshot and the shape of that
/// fabric, and may panic on those of another.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    loads: Vec<Load>,
    elapsed: Duration,
}

/// What went through one port.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Load {
    /// The port.
    pub port: PortId,
    /// Its figures.
    pub rates: Rates,
}

impl Traffic {
    /// The traffic of the fabric of `now` since an earlier snapshot, whose nodes are found by GUID.
    pub fn between(earlier: &Snapshot, now: &Snapshot) -> Self {
        let time = |of: &Snapshot| Some(of.counters.time.unwrap_or(of.time));
        Self::new(&now.fabric, [time(earlier), time(now)], |port| now.interval(earlier, port))
    }

    /// The traffic between two readings of one fabric, such as those of a
    /// [`Meter`](crate::watch::Meter).
    pub fn of(fabric: &Fabric, earlier: &Readings, now: &Readings) -> Self {
        Self::new(fabric, [earlier.time, now.time], |port| now.interval(earlier, port))
    }

    fn new<'a>(
        fabric: &Fabric,
        [start, end]: [Option<SystemTime>; 2],
        interval: impl Fn(PortId) -> Option<Interval<'a>>,
    ) -> Self {
        let load =
            |port: Port<'_>| Load { port: port.id(), rates: Rates::of(port, interval(port.id())) };
        let elapsed = start.zip(end).and_then(|(start, end)| end.duration_since(start).ok());
        Self {
            loads: fabric.ports().filter(|&port| carries_traffic(port)).map(load).collect(),
            elapsed: elapsed.unwrap_or_default(),
        }
    }

    /// The time between the two readings, or zero if they are in the wrong order. A port that
    /// answered late is judged by its own times.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// The loads, sorted by node and port number. Links to nodes that are built into a switch are
    /// left out.
    pub fn loads(&self) -> &[Load] {
        &self.loads
    }

    /// The figures of one port.
    pub fn get(&self, port: PortId) -> Option<&Rates> {
        let index = self.loads.binary_search_by_key(&port, |load| load.port);
        Some(&self.loads[index.ok()?].rates)
    }

    /// Copies from `other` the figures of the ports that have not been read. This lets a display
    /// keep showing the last figures of a node that has not answered yet.
    pub fn fill_from(&mut self, other: &Self) {
        for load in &mut self.loads {
            if load.rates.sent.doubt() == Some(Doubt::Unread) {
                load.rates = other.get(load.port).copied().unwrap_or(load.rates);
            }
        }
    }

    fn of_node(&self, node: NodeId) -> &[Load] {
        let rest = &self.loads[self.loads.partition_point(|load| load.port.node < node)..];
        &rest[..rest.partition_point(|load| load.port.node == node)]
    }
}

/// Whether a port's traffic is measured. A port whose state was not read is assumed to be Active if
/// it has a peer.
fn carries_traffic(port: Port<'_>) -> bool {
    let is_active = match port.info() {
        Some(info) => info.port_state() == PortState::ACTIVE,
        None => port.peer().is_some(),
    };
    let is_inner = port.peer().iter().chain([&port]).any(|end| is_built_in(end.node()));
    is_active && port.number() != 0 && !is_inner
}
