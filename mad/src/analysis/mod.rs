//! The last layer: pure functions over snapshots. It does no I/O.

mod graph;
mod grouping;
pub mod health;
#[cfg(feature = "import")]
pub mod import;
pub mod shape;
pub mod traffic;
