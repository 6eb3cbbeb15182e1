//! What has changed between snapshots. This is built on the health checks, and `health` exports it.

pub(crate) mod diff;
pub(crate) mod events;
