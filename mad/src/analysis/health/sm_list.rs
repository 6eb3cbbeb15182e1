//! The subnet managers of a snapshot, by name and rank.

use std::fmt;

use ib_umad::Guid;

use super::Endpoint;
use super::exam::Exam;
use super::inputs::Need;
use crate::smp::SmState;
use crate::snapshot::Part;

/// A subnet manager. It displays as `ufm1 mlx5_0 port 1 (Master, priority 15)`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Manager {
    /// The GUID of its port.
    pub guid: Guid,
    /// That port.
    pub end: Endpoint,
    /// Whether it is master, stands by, or is on its way to either.
    pub state: SmState,
    /// From 0 to 15. The highest becomes master.
    pub priority: u8,
}

impl Manager {
    /// By GUID.
    pub(super) fn all(exam: &Exam<'_>) -> Vec<Self> {
        let managers = exam.snapshot.managers.iter().filter_map(|manager| {
            let port = exam.fabric.port(manager.port)?;
            let (state, priority) = (manager.info.sm_state(), manager.info.priority());
            Some(Self { guid: port.guid(), end: exam.end(port), state, priority })
        });
        let mut managers: Vec<_> = managers.collect();
        managers.sort_by_key(|manager| manager.guid);
        managers
    }

    /// The master first, and then in the order in which they would take over.
    pub(super) fn by_rank(exam: &Exam<'_>) -> Vec<Self> {
        let mut managers = Self::all(exam);
        managers.sort_by_key(|manager| std::cmp::Reverse((manager.state.0, manager.priority)));
        managers
    }

    /// What two snapshots are compared by.
    pub(super) fn key(&self) -> (Guid, SmState, u8) {
        (self.guid, self.state, self.priority)
    }

    /// Whether this other snapshot cannot tell if it runs.
    pub(super) fn is_unknown_in(&self, other: &Exam<'_>) -> bool {
        let Some(port) = other.fabric.port_by_guid(self.guid) else {
            return !other.fabric.faults().is_empty();
        };
        Need::Managers.absence(other.snapshot).is_some()
            || port.info().is_none()
            || other.snapshot.gaps_in(Part::Manager).any(|gap| gap.node == port.node().id())
    }
}

impl fmt::Display for Manager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}, priority {})", self.end, self.state, self.priority)
    }
}
