//! `ib-mad` as another crate uses it.

mod aliases;
mod attributes;
mod discovery;
mod fake;
mod following;
mod futures;
mod grh;
mod jobs;
mod keys;
mod layers;
mod managing;
mod opensm;
mod pma_sweep;
mod routing;
mod serving;
