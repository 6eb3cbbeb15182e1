//! Changes of a port's physical state and logical state.

use std::fmt;

use crate::wire::smp::{PhysicalState, PortInfo, PortState};

/// A change of a port's physical or logical state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Enables a disabled port. This sends the same Set as [`Reset`](Self::Reset), so a link that
    /// is already up goes down and trains again.
    Enable,
    /// Takes the link down and trains it again, with the speeds and widths that are then enabled.
    Reset,
    /// Takes the link down until it is enabled.
    Disable,
    /// Sets the logical state to Down, from which the link comes back to Initialize.
    Down,
    /// Goes from Initialize to Armed.
    Arm,
    /// Goes from Armed to Active.
    Activate,
}

impl Action {
    /// Whether it changes the physical state, which is all that a Down port has to obey.
    pub(crate) fn is_physical(self) -> bool {
        matches!(self, Self::Enable | Self::Reset | Self::Disable)
    }

    /// Whether the action takes the link down and lets it come back by itself.
    pub fn retrains(self) -> bool {
        matches!(self, Self::Enable | Self::Reset | Self::Down)
    }

    pub(super) fn drops_link(self) -> bool {
        self.retrains() || self == Self::Disable
    }

    pub(super) fn write(self, info: &mut PortInfo) {
        match self {
            Self::Enable | Self::Reset => info.set_physical_state(PhysicalState::POLLING),
            Self::Disable => info.set_physical_state(PhysicalState::DISABLED),
            Self::Down => info.set_port_state(PortState::DOWN),
            Self::Arm => info.set_port_state(PortState::ARMED),
            Self::Activate => info.set_port_state(PortState::ACTIVE),
        }
    }

    /// Whether `info` is consistent with this action having just been carried out.
    pub(super) fn holds(self, info: &PortInfo) -> bool {
        let disabled = info.physical_state() == PhysicalState::DISABLED;
        let configured = matches!(info.port_state(), PortState::ARMED | PortState::ACTIVE);
        match self {
            Self::Enable => !disabled,
            Self::Reset => !(disabled || configured && info.is_link_up()),
            Self::Disable => disabled,
            Self::Down => !configured,
            // An Armed port becomes Active when it receives its first data packet.
            Self::Arm => configured,
            Self::Activate => info.port_state() == PortState::ACTIVE,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Enable => "enable",
            Self::Reset => "reset",
            Self::Disable => "disable",
            Self::Down => "down",
            Self::Arm => "arm",
            Self::Activate => "active",
        })
    }
}
