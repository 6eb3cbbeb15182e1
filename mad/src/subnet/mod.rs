//! The third layer: a whole subnet, read from the wire or changed. It gives no verdicts.

pub mod change;
pub mod fabric;
mod failure;
pub mod names;
pub mod partitions;
pub mod phy;
pub mod routing;
pub mod snapshot;
pub(crate) mod sweep;
mod turns;
pub mod watch;
