//! One cause, one finding.

mod devices;
mod effects;

pub(super) use self::devices::by_device;
pub(super) use self::effects::{into_causes, is_unfounded};
