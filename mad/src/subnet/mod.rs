//! The third layer: reading or changing a whole subnet. Judging its health is left to `analysis`.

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
