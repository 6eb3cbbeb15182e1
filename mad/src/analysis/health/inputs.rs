//! What a check may need, and whether it is there.

use super::exam::Exam;
use super::plan::{Comparison, Plan};
use super::{Checks, gaps, partitions, physical};
use crate::snapshot::Snapshot;

/// Something that a [`Check`](super::Check) needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Need {
    /// The snapshot's counters.
    Counters,
    /// Its subnet managers.
    Managers,
    /// Its forwarding tables, and [`Checks::routes`].
    Tables,
    /// [`Checks::plan`].
    Plan,
    /// [`Checks::since`].
    Earlier,
    /// The snapshot's physical layer, and [`Checks::phy`].
    Phy,
    /// Its P_Key tables, and [`Checks::partitions`].
    Partitions,
}

impl Need {
    /// The parts of a snapshot.
    pub(super) const PARTS: [Self; 5] =
        [Self::Counters, Self::Managers, Self::Tables, Self::Partitions, Self::Phy];

    pub(super) fn is_asked_for(self, checks: &Checks<'_>) -> bool {
        match self {
            Self::Counters | Self::Managers => true,
            Self::Tables => checks.routes,
            Self::Phy => checks.phy,
            Self::Partitions => checks.partitions,
            Self::Plan => checks.plan.is_some(),
            Self::Earlier => checks.since.is_some(),
        }
    }

    /// Why the snapshot has none of this part, if it has none.
    pub(super) fn absence(self, snapshot: &Snapshot) -> Option<&'static str> {
        match self {
            Self::Counters if snapshot.lacks_counters() => Some("the snapshot has only a topology"),
            Self::Managers if snapshot.has_only_topology() => {
                Some("the snapshot has only a topology")
            }
            Self::Phy if snapshot.phy.is_none() => {
                Some("the snapshot was taken without its physical layer (--phy)")
            }
            Self::Tables if snapshot.tables.is_none() => {
                Some("the snapshot was taken without its forwarding tables (--routes)")
            }
            Self::Partitions if snapshot.partitions.is_none() => {
                Some("the snapshot was taken without its P_Key tables (--partitions)")
            }
            _ => None,
        }
    }

    /// Names the nodes for which the snapshot lacks this part.
    pub(super) fn name_gaps(self, exam: &mut Exam<'_>) {
        match self {
            Self::Counters => gaps::counters(exam),
            Self::Managers => gaps::managers(exam),
            Self::Tables => gaps::tables(exam),
            Self::Phy => physical::name_gaps(exam),
            Self::Partitions => partitions::name_gaps(exam),
            Self::Plan | Self::Earlier => {}
        }
    }
}

/// What the snapshot is held against.
pub(super) struct Inputs<'a> {
    pub(super) checks: &'a Checks<'a>,
    /// The plan's cables, paired with the fabric's.
    pub(super) planned: Option<Comparison<'a, 'a>>,
    /// The earlier snapshot, unless it turns out to be later.
    pub(super) since: Option<&'a Snapshot>,
    /// Its cables, paired with the fabric's.
    pub(super) earlier: Option<Comparison<'a, 'a>>,
}

impl<'a> Inputs<'a> {
    /// `earlier` has the cables of [`Checks::since`].
    pub(super) fn new(exam: &Exam<'a>, checks: &'a Checks<'a>, earlier: Option<&'a Plan>) -> Self {
        Self {
            checks,
            planned: checks.plan.map(|plan| Comparison::new(plan, exam)),
            since: checks.since.filter(|since| since.time <= exam.snapshot.time),
            earlier: earlier.map(|plan| Comparison::new(plan, exam)),
        }
    }

    /// Why something that was asked for cannot be had, if it cannot.
    pub(super) fn lack(&self, need: Need, snapshot: &Snapshot) -> Option<&'static str> {
        let is_foreign = |cables: &Option<Comparison<'_, '_>>| {
            cables.as_ref().is_some_and(Comparison::is_foreign)
        };
        match need {
            Need::Plan if is_foreign(&self.planned) => {
                Some("none of the plan's devices is in this fabric, by GUID or by name")
            }
            Need::Earlier if self.since.is_none() => {
                Some("the snapshot to compare with is the later of the two")
            }
            Need::Earlier if is_foreign(&self.earlier) => {
                Some("the earlier snapshot has nothing of this fabric")
            }
            _ => need.absence(snapshot),
        }
    }
}
