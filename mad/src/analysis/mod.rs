//! The last layer: pure functions over snapshots. It does no I/O.

pub mod health;
pub mod shape;
