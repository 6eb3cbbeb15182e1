//! What a sweep reads and resets.

use crate::requests::pma::ServiceLevels;
use crate::wire::pma::{Counter, Thresholds};

/// Which counters a [`Sweep`](super::Sweep) is after. It may get others in the same replies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// All of every port.
    #[default]
    All,
    /// Data and packets.
    Traffic,
    /// All but traffic, and the traffic of ports that are past a threshold. Where a switch offers
    /// the sum of its ports and that is past none, its ports are not read.
    Errors,
}

/// The settings of a [`Sweep`](super::Sweep). The default reads every counter on service level 0,
/// and changes nothing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SweepOptions {
    /// Which counters to read.
    pub scope: Scope,
    /// From [`Client::service_levels`](crate::Client::service_levels).
    pub service_levels: ServiceLevels,
    /// What makes a port worth a closer look, for [`Scope::Errors`] and `details`.
    pub thresholds: Thresholds,
    /// Read the causes of PortRcvErrors and PortXmitDiscards where those are past their
    /// thresholds, and reset the causes with them.
    pub details: bool,
    /// The counters to reset. A port is reset as soon as it has been read, and only then.
    pub reset: Vec<Counter>,
    /// Ask each LID for its NodeInfo too, to see that it leads to the right port. A fabric needs
    /// that if it is old, or is a part of the subnet and so hides who else has a LID.
    pub confirm_lids: bool,
}
