//! `ib-mad` as another crate uses it.

mod aliases;
mod attributes;
mod fake;
mod following;
mod futures;
mod grh;
mod jobs;
mod keys;
mod layers;
mod managing;
mod opensm;
mod serving;
