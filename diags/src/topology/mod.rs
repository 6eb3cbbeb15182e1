//! What the fabric-wide tools share: loading a fabric, reporting its faults, and printing it.

pub(crate) mod chassis;
pub(crate) mod diff;
pub(crate) mod json;
pub(crate) mod line;
mod problems;
pub(crate) mod record;
mod source;
mod start;
mod view;

pub(crate) use self::problems::{NothingSeen, problem, problem_at, report, require_links};
pub(crate) use self::source::{Extent, Source, Topology, Window, read_saved};
pub(crate) use self::start::Start;
pub(crate) use self::view::{View, listed};
