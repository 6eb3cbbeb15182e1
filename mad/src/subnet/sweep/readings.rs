//! What a sweep yields.

use std::time::{Duration, SystemTime};

use ib_umad::{Guid, Lid};

use crate::requests::error::Failure;
use crate::requests::pma::{ALL_PORTS, ResetError};
use crate::subnet::fabric::{NodeId, PortId};
use crate::wire::pma::{Counters, PortRcvErrorDetails, PortXmitDiscardDetails};

/// The counters of a fabric, and what kept some from being read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Readings {
    /// The ports that were read, by node and then by number.
    pub ports: Vec<PortReading>,
    /// What failed, by node and then by port.
    pub failures: Vec<SweepFailure>,
    /// When the sweep began, if that is known.
    pub time: Option<SystemTime>,
    /// How long after that each port gave its traffic counters, by port. A file does not keep it.
    pub(super) delays: Vec<(PortId, Duration)>,
}

impl Readings {
    /// The reading of one port.
    pub fn get(&self, port: PortId) -> Option<&PortReading> {
        let index = self.ports.binary_search_by_key(&port, PortReading::id);
        self.ports.get(index.ok()?)
    }

    /// The readings of one node's ports.
    pub fn of(&self, node: NodeId) -> &[PortReading] {
        let rest = &self.ports[self.ports.partition_point(|port| port.node < node)..];
        &rest[..rest.partition_point(|port| port.node == node)]
    }

    /// When one port was read. A lost request makes that a timeout later than the other ports.
    pub fn time_of(&self, port: PortId) -> Option<SystemTime> {
        let index = self.delays.binary_search_by_key(&port, |&(port, _)| port);
        self.time?.checked_add(index.map_or(Duration::ZERO, |index| self.delays[index].1))
    }

    /// Readings that each came this long after `time`.
    pub(crate) fn timed(
        time: Option<SystemTime>,
        ports: impl Iterator<Item = (PortReading, Duration)>,
    ) -> Self {
        let (ports, delays) = ports.map(|(port, delay)| (port, (port.id(), delay))).unzip();
        let mut readings = Self { ports, delays, time, failures: Vec::new() };
        readings.sort();
        readings
    }

    pub(super) fn sort(&mut self) {
        self.delays.sort_unstable();
        self.ports.sort_unstable_by_key(PortReading::id);
        self.failures.sort_by_key(|failure| (failure.node, failure.port));
    }
}

/// Readings that were stored, with no failures.
impl FromIterator<PortReading> for Readings {
    fn from_iter<I: IntoIterator<Item = PortReading>>(ports: I) -> Self {
        let mut readings = Self::default();
        readings.ports.extend(ports);
        readings.sort();
        readings
    }
}

/// What was read from one port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PortReading {
    /// Its node.
    pub node: NodeId,
    /// Its number. Under [`Scope::Errors`](super::Scope::Errors), [`ALL_PORTS`] is the sum of a
    /// switch's ports; if no other reading of that switch is there, it stands for all of them.
    pub port: u8,
    /// Its counters.
    pub counters: Counters,
    /// The causes of its PortRcvErrors, if those were read.
    pub rcv_error_details: Option<PortRcvErrorDetails>,
    /// The causes of its PortXmitDiscards, if those were read.
    pub xmit_discard_details: Option<PortXmitDiscardDetails>,
}

impl PortReading {
    /// A reading of these counters, with no details.
    pub fn new(port: PortId, counters: Counters) -> Self {
        Self {
            node: port.node,
            port: port.number,
            counters,
            rcv_error_details: None,
            xmit_discard_details: None,
        }
    }

    /// Its node and number together.
    pub fn id(&self) -> PortId {
        self.node.port(self.port)
    }

    /// Whether it is the sum of a switch's ports.
    pub fn is_sum(&self) -> bool {
        self.port == ALL_PORTS
    }
}

/// Something that a sweep could not do, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SweepFailure {
    /// The node.
    pub node: NodeId,
    /// The port, or [`ALL_PORTS`] for a switch's sum. `None` is the agent of a whole switch.
    pub port: Option<u8>,
    /// What happened.
    pub error: SweepError,
}

/// Why a sweep did not read or reset some counters.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SweepError {
    /// The agent has no address, so it was not asked.
    #[error("it has no LID, so its counters cannot be asked for")]
    NoLid,
    /// Another port answers to the same LID, counting its LMC, so the agent was not asked.
    #[error("another port also has LID {0}, so its counters cannot be told from that one's")]
    SharedLid(Lid),
    /// The LID leads to the port with this GUID instead, so no reading was kept.
    #[error("LID {0} leads to another port, {1}, so its counters cannot be asked for")]
    WrongPort(Lid, Guid),
    /// It is not known which port the LID leads to. Counters may have been read, but none was reset.
    #[error("its LID may lead to another port: {0}")]
    Unconfirmed(Failure),
    /// The agent did not say what it supports. If it answers at all, its basic counters were read.
    #[error(transparent)]
    Capabilities(Failure),
    /// An attribute could not be read.
    #[error(transparent)]
    Read(Failure),
    /// A reset failed.
    #[error(transparent)]
    Reset(ResetError),
}
