//! What became of a change.

use super::{Action, Setting};
use crate::requests::error::Failure;
use crate::wire::smp::{PhysicalState, PortInfo, PortState};
use crate::wire::vendor::MlnxExtPortInfo;

/// What was seen of a port after a change was sent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The vendor attribute after its Set, if there was one.
    pub mlnx: Option<MlnxExtPortInfo>,
    /// PortInfo after its Set, if the node could be heard.
    pub info: Option<PortInfo>,
    /// Whether a new speed or width waits for the link to train again.
    pub awaits_training: bool,
    /// How the change is known to have happened, or why it is not.
    pub verdict: Result<Evidence, NotChanged>,
}

/// How a change is known to have happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Evidence {
    /// The port was read again, and has it.
    ReadBack,
    /// The agent accepted the Set, and then went out of reach, as the change would make it.
    Reply,
    /// The node is out of reach, and the other end of the link has lost it.
    LinkDropped,
}

/// Why a change is not known to have happened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotChanged {
    /// The Set was refused, or never answered, and the port does not have the change.
    #[error(transparent)]
    Failed(Failure),
    /// The agent accepted the Set, but the port's state is not what the action makes it.
    #[error("{action} did not take effect: the port is {state}, {physical_state}")]
    #[non_exhaustive]
    State {
        /// What was asked for.
        action: Action,
        /// The logical state that was found.
        state: PortState,
        /// The physical state that was found.
        physical_state: PhysicalState,
    },
    /// The agent accepted the Set, but a field has another value.
    #[error("{setting} did not hold: the port has {found}")]
    #[non_exhaustive]
    Setting {
        /// What was asked for.
        setting: Setting,
        /// What the field holds, in words.
        found: String,
    },
    /// The port cannot be read any more, or cannot show whether the Set arrived.
    #[error("the Set was sent, but whether it took effect is unknown: {0}")]
    Unknown(Failure),
    /// Another node now answers at the port's address.
    #[error("the Set was sent, but another node now answers at that address")]
    OtherNode,
}
