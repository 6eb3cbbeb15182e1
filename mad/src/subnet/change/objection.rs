//! The reasons not to send a change.

use ib_umad::{Guid, Lid};

use super::Setting;

/// A reason not to send a change.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Objection {
    /// The port is Down, and the change affects more than its physical state.
    #[error(
        "the port is Down, and by IBA C14-24.2.1 a Down port need obey no change but that of its \
         physical state; bring it to Init or beyond first"
    )]
    PortDown,
    /// Disabling the port would cut this host off from the switch, so it could not enable the port
    /// again.
    #[error(
        "the port is this host's only way to the switch, so it could not be enabled again from \
         here{}",
        if *.partial { " (part of the fabric did not answer, and may hold another way)" } else { "" }
    )]
    #[non_exhaustive]
    OnlyWay {
        /// Whether some nodes did not answer the search for another route, so that one may exist.
        partial: bool,
    },
    /// The port supports none of the speeds or widths that this setting enables.
    #[error("the port does not support {0}")]
    Unsupported(Setting),
    /// An M_Key setting was given for an external switch port. A switch has its M_Key on port 0.
    #[error("a switch has its M_Key fields on port 0 only")]
    NoMKey,
    /// The port's vendor attribute was not read, so it cannot be written.
    #[error("the port has no Mellanox ExtendedPortInfo, which is where FDR10 is set")]
    NoVendorAttribute,
    /// Another port already has a LID that the change would assign.
    #[error("LID {lid} is in use by port {guid} of \"{node}\"")]
    #[non_exhaustive]
    LidInUse {
        /// The first such LID.
        lid: Lid,
        /// The other port's GUID.
        guid: Guid,
        /// The name of the other port's node.
        node: String,
    },
    /// This host depends on the link, and the change would leave its two ends with no speed or no
    /// width in common.
    #[error(
        "this host depends on the link, and it could not train again: the far end allows \
         only {far_end}"
    )]
    #[non_exhaustive]
    CannotTrain {
        /// The speeds or the widths that the far end allows, in words.
        far_end: String,
    },
    /// One of the checks could not be finished.
    #[error("could not check {what}: {reason}")]
    #[non_exhaustive]
    Unchecked {
        /// What could not be checked, such as "whether the LID is free".
        what: &'static str,
        /// Why the check could not be finished.
        reason: String,
    },
}

impl Objection {
    /// Whether a user who knows the device or the fabric may reasonably force the change anyway.
    pub fn can_be_overruled(&self) -> bool {
        !matches!(self, Self::NoMKey | Self::NoVendorAttribute)
    }
}
