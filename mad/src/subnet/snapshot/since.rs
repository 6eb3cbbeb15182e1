//! A port's counters in two snapshots.

use super::Snapshot;
use crate::subnet::fabric::PortId;
use crate::subnet::sweep::Interval;
use crate::wire::pma::{Counter, Movement};

impl Snapshot {
    /// How much a port's counter has changed since an earlier snapshot. The port is matched by its
    /// node's GUID, so the result is unknown if two nodes share that GUID.
    pub fn since(&self, earlier: &Self, port: PortId, counter: Counter) -> Movement {
        self.interval(earlier, port).map_or(Movement::Unknown, |both| both.movement(counter))
    }

    /// The increase per second that [`since`](Self::since) finds, in bytes for a data counter.
    /// Returns `None` unless the increase is known exactly and time has passed.
    pub fn rate(&self, earlier: &Self, port: PortId, counter: Counter) -> Option<f64> {
        let both = self.interval(earlier, port).filter(|both| !both.elapsed.is_zero())?;
        Some(both.rate(counter, both.movement(counter).rise()? as f64))
    }

    pub(crate) fn interval<'a>(&'a self, earlier: &'a Self, port: PortId) -> Option<Interval<'a>> {
        let before = self.same_port(earlier, port)?;
        let time_of = |of: &Self, port| of.counters.time_of(port).unwrap_or(of.time);
        let elapsed = time_of(self, port).duration_since(time_of(earlier, before));
        Some(Interval {
            earlier: &earlier.counters.get(before)?.counters,
            now: &self.counters.get(port)?.counters,
            elapsed: elapsed.unwrap_or_default(),
        })
    }

    pub(crate) fn same_port(&self, earlier: &Self, port: PortId) -> Option<PortId> {
        let node = self.fabric.port(port)?.node();
        let before = earlier.fabric.node_by_guid(node.guid())?;
        (!node.shares_guid() && !before.shares_guid()).then(|| before.id().port(port.number))
    }
}
