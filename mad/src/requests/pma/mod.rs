//! Asking performance agents, and resetting their counters.

mod client;
mod reset;
mod select;
mod service_levels;

pub use self::reset::{Reset, ResetError, ResetOutcome, Resets};
pub use self::select::{ALL_PORTS, PortAttribute};
pub use self::service_levels::ServiceLevels;
