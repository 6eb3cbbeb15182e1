//! What has changed between snapshots. It is built on the checks, whose module exports it.

pub(crate) mod diff;
pub(crate) mod events;
