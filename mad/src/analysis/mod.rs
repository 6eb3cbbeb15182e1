//! The last layer: pure functions over snapshots. It does no I/O.

mod changes;
mod graph;
mod grouping;
pub mod health;
#[cfg(feature = "import")]
pub mod import;
mod plan;
pub(crate) mod ports;
pub mod reach;
mod routes;
pub mod shape;
pub mod traffic;
