//! How a walk along a route ends.

use std::fmt;

use crate::requests::error::Failure;
use crate::wire::smp::{NodeInfo, PortState};

/// What becomes of a packet at the last node of a walk.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum End {
    /// The packet has reached the port that has its destination LID.
    Arrived,
    /// The switch's table has no entry for the LID.
    NoEntry,
    /// The switch's table names this port, which the switch does not have.
    NoSuchPort(u8),
    /// The packet should leave by this port, but the link is down.
    LinkDown(u8),
    /// The packet should cross this port, but the port is not Active.
    NotActive(u8, PortState),
    /// The packet is delivered to a port that does not have its destination LID.
    Misdelivered,
    /// The packet has passed through this switch before.
    Loop,
    /// The route goes on for longer than a directed route can.
    TooLong,
    /// The switch's table, or what lies beyond the port that it names, is not known.
    Unknown,
    /// A request failed: to the peer of the given port, or to the node itself if no port is given.
    Failed(Option<u8>, Failure),
}

impl End {
    /// A stable identifier for this outcome, such as `link-down`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Arrived => "arrived",
            Self::NoEntry => "no-entry",
            Self::NoSuchPort(_) => "no-such-port",
            Self::LinkDown(_) => "link-down",
            Self::NotActive(..) => "not-active",
            Self::Misdelivered => "misdelivered",
            Self::Loop => "loop",
            Self::TooLong => "too-long",
            Self::Unknown => "unknown",
            Self::Failed(..) => "request-failed",
        }
    }

    /// The port of the last node that it concerns.
    pub fn port(&self) -> Option<u8> {
        match *self {
            Self::NoSuchPort(port) | Self::LinkDown(port) | Self::NotActive(port, _) => Some(port),
            Self::Failed(port, _) => port,
            _ => None,
        }
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Arrived => f.write_str("the LID is here"),
            Self::NoEntry => f.write_str("its forwarding table has no entry for the LID"),
            Self::NoSuchPort(port) => {
                write!(f, "its forwarding table names port {port}, which it does not have")
            }
            Self::LinkDown(port) => write!(f, "port {port} is Down"),
            Self::NotActive(port, state) => write!(f, "port {port} is {state}, not Active"),
            Self::Misdelivered => f.write_str("packets are delivered here, but it has another LID"),
            Self::Loop => f.write_str("the forwarding tables lead back to it in a loop"),
            Self::TooLong => f.write_str("the route is too long to follow"),
            Self::Unknown => f.write_str("what comes next is not known"),
            Self::Failed(None, failure) => failure.fmt(f),
            Self::Failed(Some(port), failure) => write!(f, "beyond port {port}, {failure}"),
        }
    }
}

/// The port by which a switch forwards, given its table's entry.
pub(super) fn exit_port(switch: &NodeInfo, entry: Option<u8>) -> Result<u8, End> {
    match entry {
        None => Err(End::NoEntry),
        Some(port) if switch.has_port(port) => Ok(port),
        Some(port) => Err(End::NoSuchPort(port)),
    }
}

/// Whether a port in this state lets data through.
pub(super) fn pass(port: u8, state: PortState) -> Result<(), End> {
    match state {
        PortState::ACTIVE => Ok(()),
        PortState::DOWN => Err(End::LinkDown(port)),
        _ => Err(End::NotActive(port, state)),
    }
}
