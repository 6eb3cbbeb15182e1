//! What vendors define.

pub use crate::requests::ping;
pub use crate::wire::vendor::*;
