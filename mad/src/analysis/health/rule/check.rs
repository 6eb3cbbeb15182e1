//! The checks that rules belong to, and what each of them needs.

use crate::analysis::health::Checks;
use crate::analysis::health::evidence::phy;
use crate::subnet::snapshot::Snapshot;

/// A group of rules that need the same data, and so are run or left unchecked together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Check {
    /// Its word in [`Diagnosis::checked`](crate::health::Diagnosis::checked), such as `routes`.
    pub name: &'static str,
    /// What is unchecked if it cannot be made, such as `the routes`.
    pub subject: &'static str,
    /// What it needs beyond the nodes, ports and cables.
    pub needs: &'static [Need],
}

macro_rules! checks {
    ($($constant:ident: $name:literal, $subject:literal, [$($need:ident),*];)*) => {
        impl Check {
            $(
                #[doc = concat!("`", $name, "`, which judges ", $subject, ".")]
                pub const $constant: Self =
                    Self { name: $name, subject: $subject, needs: &[$(Need::$need),*] };
            )*

            /// The checks of the built-in rules.
            pub const ALL: &[Self] = &[$(Self::$constant),*];
        }
    };
}

checks! {
    LINKS: "links", "the links", [];
    PLANES: "planes", "the planes", [];
    ADDRESSES: "addresses", "the GUIDs and LIDs", [];
    SHAPE: "shape", "the shape", [];
    MANAGERS: "managers", "the subnet managers", [Managers];
    SETTINGS: "settings", "the ports' settings", [Managers];
    COUNTERS: "counters", "the counters", [Counters];
    RISING_ERRORS: "rising-errors", "whether errors rise", [Counters, Earlier];
    LOST_CABLES: "lost-cables", "whether cables were lost", [Earlier];
    SM_CHANGES: "sm-changes", "whether the subnet managers changed", [Managers, Earlier];
    CONGESTION: "congestion", "whether ports wait", [Counters, Earlier, Traffic];
    ROUTES: "routes", "the routes", [Tables];
    PARTITIONS: "partitions", "the partitions", [Partitions];
    WHAT_IF: "what-if", "what the hosts would lose", [Without];
    PLAN: "plan", "the cables", [Plan];
    BIT_ERRORS: "bit-errors", "the bit errors", [Phy];
    OPTICS: "optics", "the optics", [Phy];
    FIRMWARE: "firmware", "the firmware", [Phy];
    SWITCH_HEALTH: "switch-health", "the switches' cooling", [Phy];
    PCIE: "pcie", "the adapters' PCIe links", [Phy, Pcie];
}

/// Something that a [`Check`] needs.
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
    /// [`Checks::since`] or [`Checks::past`].
    Earlier,
    /// The traffic counters of [`Checks::since`], which a history does not keep.
    Traffic,
    /// The snapshot's physical layer, and [`Checks::phy`].
    Phy,
    /// The adapters' PCIe links in that physical layer. If it has none, as in a snapshot of a
    /// release before 0.2, the check counts as not asked for.
    Pcie,
    /// Its P_Key tables, and [`Checks::partitions`].
    Partitions,
    /// [`Checks::without`].
    Without,
}

impl Check {
    pub(crate) fn is_asked_for(&self, checks: &Checks<'_>, snapshot: &Snapshot) -> bool {
        self.needs.iter().all(|need| match need {
            Need::Counters | Need::Managers => true,
            Need::Tables => checks.routes,
            Need::Phy => checks.phy,
            Need::Pcie => phy::has_pcie(snapshot),
            Need::Partitions => checks.partitions,
            Need::Without => !checks.without.is_empty(),
            Need::Plan => checks.plan.is_some(),
            Need::Earlier => checks.since.is_some() || checks.past.is_some(),
            Need::Traffic => checks.since.is_some(),
        })
    }
}

impl Need {
    /// The reason why the snapshot lacks this data, or `None` if it has the data.
    pub(crate) fn absence(self, snapshot: &Snapshot) -> Option<&'static str> {
        Some(match self {
            Self::Counters if snapshot.lacks_counters() => "the snapshot has only a topology",
            Self::Managers if snapshot.has_only_topology() => "the snapshot has only a topology",
            Self::Managers if snapshot.lacks_managers() => {
                "the file lacks the states of the subnet managers, such as ibdiagnet's section SM_INFO"
            }
            Self::Phy if snapshot.phy.is_none() => {
                "the snapshot was taken without its physical layer (--phy)"
            }
            Self::Tables if snapshot.tables.is_none() => {
                "the snapshot was taken without its forwarding tables (--routes)"
            }
            Self::Partitions if snapshot.partitions.is_none() => {
                "the snapshot was taken without its P_Key tables (--partitions)"
            }
            _ => return None,
        })
    }
}
