//! A port's counters in two snapshots.

use super::Snapshot;
use crate::subnet::fabric::PortId;
use crate::subnet::sweep::Interval;
use crate::wire::pma::{Counter, Movement};

impl Snapshot {
    /// How far a counter of one of its ports has moved since an earlier snapshot, in which the
    /// port is found by its node's GUID. It is unknown where two nodes have that GUID.
    pub fn since(&self, earlier: &Self, port: PortId, counter: Counter) -> Movement {
        self.interval(earlier, port).map_or(Movement::Unknown, |both| both.movement(counter))
    }

    /// The rise of [`since`](Self::since) in each second, in bytes if the counter counts data.
    /// `None` unless the rise is known exactly and time has passed.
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
