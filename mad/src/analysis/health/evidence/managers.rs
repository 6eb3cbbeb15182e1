//! The subnet managers of a snapshot.

use std::fmt;

use ib_umad::Guid;

use super::Evidence;
use crate::analysis::health::{Endpoint, Need, Place, Socket};
use crate::subnet::fabric::{FaultKind, Port};
use crate::subnet::snapshot::{Part, Snapshot};
use crate::wire::smp::{SmInfo, SmState};

/// A subnet manager. It displays as `ufm1 mlx5_0 port 1 (Master, priority 15)`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ManagerReport {
    /// The GUID of its port.
    pub guid: Guid,
    /// The port that it runs on.
    pub end: Endpoint,
    /// Its state, such as master or standby.
    pub state: SmState,
    /// From 0 to 15. The highest becomes master.
    pub priority: u8,
}

impl ManagerReport {
    /// All managers in the snapshot, sorted by GUID.
    pub(crate) fn all(evidence: &Evidence<'_>) -> Vec<Self> {
        let managers = evidence.snapshot.managers.iter().filter_map(|manager| {
            let port = evidence.fabric.port(manager.port)?;
            let (state, priority) = (manager.info.sm_state(), manager.info.priority());
            Some(Self { guid: port.guid(), end: evidence.end(port), state, priority })
        });
        let mut managers: Vec<_> = managers.collect();
        managers.sort_by_key(|manager| manager.guid);
        managers
    }

    /// A manager that a plan expects.
    pub(crate) fn planned(
        evidence: &Evidence<'_>,
        (at, guid, info): &(Socket, Guid, SmInfo),
    ) -> Self {
        let absent =
            || Endpoint { guid: at.guid, port: at.port, ..Endpoint::named(at.name.clone(), None) };
        let end = evidence.fabric.port_by_guid(*guid).map_or_else(absent, |own| evidence.end(own));
        Self { guid: *guid, end, state: info.sm_state(), priority: info.priority() }
    }

    /// The master first, and then in the order in which they would take over.
    pub(crate) fn by_rank(evidence: &Evidence<'_>) -> Vec<Self> {
        let mut managers = Self::all(evidence);
        managers.sort_by_key(|manager| std::cmp::Reverse((manager.state.0, manager.priority)));
        managers
    }

    /// Whether it is master or standby.
    pub(crate) fn is_ready(&self) -> bool {
        [SmState::STANDBY, SmState::MASTER].contains(&self.state)
    }

    /// Whether it runs at the port with this GUID. The planes of an adapter share a LID.
    pub(crate) fn runs_at(&self, evidence: &Evidence<'_>, guid: Guid) -> bool {
        let port = |guid| evidence.fabric.port_by_guid(guid);
        self.guid == guid || port(self.guid).zip(port(guid)).is_some_and(|(a, b)| a.is_one_with(b))
    }

    /// Where this manager of another snapshot is now, and what has become of it.
    pub(crate) fn fate(&self, evidence: &Evidence<'_>) -> (Place, String) {
        let Some(port) = evidence.fabric.port_by_guid(self.guid) else {
            return (Place::new(self.end.clone(), None), "is not in the fabric".into());
        };
        let fate = match Self::all(evidence).iter().find(|now| now.runs_at(evidence, self.guid)) {
            Some(now) => format!("is {}", now.state),
            None if self.is_unknown_in(evidence.snapshot) => "does not answer".into(),
            None => "no longer runs".into(),
        };
        (evidence.place(port), fate)
    }

    /// Its port, with its state as the note.
    pub(crate) fn place(&self, evidence: &Evidence<'_>) -> Place {
        let place = evidence.port(&self.end).map(|port| evidence.place(port)).unwrap_or_default();
        place.noting(format!("{}, priority {}", self.state, self.priority))
    }

    /// The fields that are compared between two snapshots.
    pub(crate) fn key(&self) -> (Guid, SmState, u8) {
        (self.guid, self.state, self.priority)
    }

    /// Whether `other` lacks the data to tell if this manager is running.
    pub(crate) fn is_unknown_in(&self, other: &Snapshot) -> bool {
        let Some(port) = other.fabric.port_by_guid(self.guid) else {
            return !other.fabric.faults().is_empty();
        };
        Need::Managers.absence(other).is_some()
            || port.info().is_none()
            || other.gaps_in(Part::Manager).any(|gap| gap.node == port.node().id())
    }
}

impl fmt::Display for ManagerReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}, priority {})", self.end, self.state, self.priority)
    }
}

/// The port of the master, unless there is none, or more than one.
pub(crate) fn only_master(snapshot: &Snapshot) -> Option<Port<'_>> {
    let mut masters = snapshot.masters();
    snapshot.fabric.port(masters.next().filter(|_| masters.next().is_none())?.port)
}

/// Whether the subnet is configured, and its master may be in a part that was not seen.
pub(crate) fn may_be_hidden(evidence: &Evidence<'_>) -> bool {
    let (fabric, origin) = (evidence.fabric, evidence.fabric.origin());
    let lid = origin.end_info().map(|info| info.master_sm_lid());
    let is_unseen = lid.is_some_and(|lid| lid.is_unicast() && fabric.port_by_lid(lid).is_none());
    let mut faults = fabric.faults().iter();
    is_unseen && origin.is_active() && faults.any(|fault| fault.kind != FaultKind::DuplicateGuid)
}

/// Whether the subnet is known to have no manager that answers as master.
pub(crate) fn lacks_master(evidence: &Evidence<'_>) -> bool {
    evidence.snapshot.masters().next().is_none() && !may_be_hidden(evidence)
}
