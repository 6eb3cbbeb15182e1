//! What the fuzz targets share.

#[path = "../../tests/lying/conduct.rs"]
mod conduct;
pub mod invariants;
mod lies;
pub mod tools;

pub use self::lies::lying_lab;
