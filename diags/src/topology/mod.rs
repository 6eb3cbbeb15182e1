//! What the fabric-wide tools share: getting a fabric, naming its faults, and showing its parts.

pub(crate) mod chassis;
pub(crate) mod diff;
pub(crate) mod json;
pub(crate) mod line;
pub(crate) mod record;
mod source;
mod start;
mod view;

pub(crate) use self::source::{
    Extent, Source, Topology, Window, problem, problem_at, read_saved, report,
};
pub(crate) use self::start::Start;
pub(crate) use self::view::{View, listed};
