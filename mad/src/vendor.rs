//! The vendor classes: NVIDIA's attributes and [registers](register), and the [`ping`] of `ibping`.

pub use crate::requests::ping;
pub use crate::wire::vendor::*;
