//! A port's counters in two snapshots.

use super::Snapshot;
use crate::fabric::PortId;
use crate::pma::{Counter, Movement};

impl Snapshot {
    /// How far a counter of one of its ports has moved since an earlier snapshot, in which the
    /// port is found by its node's GUID. It is unknown where two nodes have that GUID.
    pub fn since(&self, earlier: &Self, port: PortId, counter: Counter) -> Movement {
        let before = self.same_port(earlier, port).and_then(|port| earlier.counters.get(port));
        match (self.counters.get(port), before) {
            (Some(now), Some(before)) => now.counters.since(&before.counters, counter),
            _ => Movement::Unknown,
        }
    }

    /// The rise of [`since`](Self::since) in each second, in bytes if the counter counts data.
    /// `None` unless the rise is known exactly and time has passed.
    pub fn rate(&self, earlier: &Self, port: PortId, counter: Counter) -> Option<f64> {
        let rise = self.since(earlier, port, counter).rise()?;
        let reading = self.counters.get(port)?.counters.get(counter)?;
        let time_of = |of: &Self, port| of.counters.time_of(port).unwrap_or(of.time);
        let before = time_of(earlier, self.same_port(earlier, port)?);
        let elapsed = time_of(self, port).duration_since(before).ok()?;
        (!elapsed.is_zero())
            .then(|| rise as f64 * f64::from(reading.unit()) / elapsed.as_secs_f64())
    }

    pub(crate) fn same_port(&self, earlier: &Self, port: PortId) -> Option<PortId> {
        let node = self.fabric.port(port)?.node();
        let before = earlier.fabric.node_by_guid(node.guid())?;
        (!node.shares_guid() && !before.shares_guid()).then(|| before.id().port(port.number))
    }
}
