//! The state of a whole subnet at one time, to examine or to keep.
//!
//! [`Client::snapshot`](crate::Client::snapshot) takes a snapshot, and [`health`](crate::health)
//! checks it for faults. With the feature `serde`, a snapshot can be written to a file and read on
//! any machine.
//!
//! ```no_run
//! use ib_mad::{Client, snapshot::Options};
//!
//! let mut options = Options::default();
//! options.tables = true;
//! let snapshot = Client::open(None, None)?.snapshot(&options)?;
//! println!("{} ports have counters", snapshot.counters.ports.len());
//! # Ok::<(), ib_mad::Error>(())
//! ```

#[cfg(feature = "serde")]
mod file;
mod limited;
mod part;
mod phy;
mod sa;
mod since;
mod take;

use std::collections::HashSet;
use std::time::SystemTime;

#[cfg(feature = "serde")]
pub use self::file::{MAX_BYTES, ReadError, VERSION};
pub use self::sa::{SaAnswers, SaPort};
pub use self::take::Options;
use crate::subnet::fabric::{Fabric, NodeId, PortId};
use crate::subnet::partitions::Partitions;
use crate::subnet::routing::{Details, Tables};
use crate::subnet::sweep::Readings;
use crate::wire::smp::{SmInfo, SmState};

/// A fabric, its counters, its subnet managers and perhaps its forwarding tables.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Snapshot {
    /// When the snapshot was started. A file stores this to the millisecond.
    pub time: SystemTime,
    /// The nodes, ports and cables, with the faults of their discovery.
    pub fabric: Fabric,
    /// The counters of each port that answered. Failures to read counters are listed in
    /// [`gaps`](Self::gaps), not here, so that they are saved in a file.
    pub counters: Readings,
    /// The subnet managers that answered, in the order of the nodes.
    pub managers: Vec<Manager>,
    /// The SA's answers. The SA is asked only if there is a master and the local port is Active.
    pub sa: Option<SaAnswers>,
    /// The unicast forwarding tables, if they were asked for.
    pub tables: Option<Tables>,
    /// Adaptive routing, service levels and virtual lanes. This is empty until they are
    /// [read](crate::Client::read_routing).
    pub routing: Details,
    /// The physical layer, if it was asked for. It records its own failures.
    pub phy: Option<crate::subnet::phy::PhyReadings>,
    /// The P_Key tables, if they were asked for. They keep their own failures.
    pub partitions: Option<Partitions>,
    /// What could not be read, beyond the fabric's own [faults](Fabric::faults).
    pub gaps: Vec<Gap>,
    /// The nodes that the local port must not query as a limited member. This is not saved in a
    /// file.
    pub(crate) barred: HashSet<NodeId>,
}

impl Snapshot {
    /// A snapshot of a fabric alone, with no counters, managers or tables.
    pub fn new(time: SystemTime, fabric: Fabric) -> Self {
        Self {
            time,
            fabric,
            counters: Readings::default(),
            managers: Vec::new(),
            sa: None,
            tables: None,
            routing: Details::default(),
            phy: None,
            partitions: None,
            gaps: Vec::new(),
            barred: HashSet::new(),
        }
    }

    /// Whether neither counters nor subnet managers were read, as in a snapshot made from a
    /// topology file.
    pub fn has_only_topology(&self) -> bool {
        self.lacks_counters() && self.managers.is_empty()
    }

    /// Whether the subnet managers were never queried. If they were, each port that claims to run a
    /// subnet manager has either an SMInfo or a gap.
    pub fn lacks_managers(&self) -> bool {
        let is_unread = self.managers.is_empty() && self.gaps_in(Part::Manager).next().is_none();
        self.has_only_topology()
            || (is_unread && self.fabric.end_ports().any(|port| take::claims_manager(&port)))
    }

    /// Whether counters were never queried. If they were, each node has either counters or a gap.
    pub(crate) fn lacks_counters(&self) -> bool {
        self.counters.ports.is_empty() && self.gaps.is_empty()
    }

    /// The subnet managers that report being the master. A healthy subnet has exactly one.
    pub fn masters(&self) -> impl Iterator<Item = &Manager> {
        let managers = self.managers.iter();
        managers.filter(|manager| manager.info.sm_state() == SmState::MASTER)
    }

    fn can_ask_sa(&self) -> bool {
        self.fabric.origin().passes_gmps() && self.masters().next().is_some()
    }

    /// The gaps in one part.
    pub fn gaps_in(&self, part: Part) -> impl Iterator<Item = &Gap> {
        self.gaps.iter().filter(move |gap| gap.part == part)
    }
}

/// A subnet manager, and where it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Manager {
    /// The port that the subnet manager runs on.
    pub port: PortId,
    /// The subnet manager's SMInfo.
    pub info: SmInfo,
}

impl Manager {
    /// The manager at this port.
    pub fn new(port: PortId, info: SmInfo) -> Self {
        Self { port, info }
    }
}

/// A part of a [`Snapshot`] that can have a [`Gap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Part {
    /// The counters of a port, or of a whole node.
    Counters,
    /// The SMInfo of a port that claims to run a subnet manager.
    Manager,
    /// A switch's forwarding table.
    Table,
}

/// Something that could not be read, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// The node.
    pub node: NodeId,
    /// The port, unless it concerns the whole node.
    pub port: Option<u8>,
    /// What is missing.
    pub part: Part,
    /// What happened. The text does not repeat the node and port.
    pub detail: String,
}

impl Gap {
    /// A gap at this node, and perhaps at one port there.
    pub fn new(node: NodeId, port: Option<u8>, part: Part, detail: impl Into<String>) -> Self {
        Self { node, port, part, detail: detail.into() }
    }
}
