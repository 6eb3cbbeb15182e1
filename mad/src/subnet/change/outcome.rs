//! The result of applying a change.

use super::{Action, Setting};
use crate::requests::error::Failure;
use crate::wire::smp::{PhysicalState, PortInfo, PortState};
use crate::wire::vendor::MlnxExtPortInfo;

/// What was seen of a port after a change was sent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The vendor attribute after the change, if the change included it.
    pub mlnx: Option<MlnxExtPortInfo>,
    /// PortInfo after the change, if the node answered.
    pub info: Option<PortInfo>,
    /// Whether a new speed or width will take effect only when the link next trains.
    pub awaits_training: bool,
    /// The evidence that the change took effect, or the reason why it could not be confirmed.
    pub verdict: Result<Evidence, NotChanged>,
}

/// How a change is known to have happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Evidence {
    /// The port was read back, and shows the change.
    ReadBack,
    /// The agent accepted the Set and then became unreachable, as expected for this change.
    Reply,
    /// The node is unreachable, and the near end of the link shows that the link went down.
    LinkDropped,
}

/// Why a change is not known to have happened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotChanged {
    /// The Set was refused, or never answered, and the port does not have the change.
    #[error(transparent)]
    Failed(Failure),
    /// The agent accepted the Set, but the port is not in the state that the action should produce.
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
