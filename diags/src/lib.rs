//! InfiniBand diagnostic programs: drop-in replacements for infiniband-diags, and `ibfabric`.
//!
//! This library exists so that the programs can share code, and offers no API. Rust tools build
//! on [`ib_mad`] and [`ib_umad`].

#![forbid(unsafe_code)]
// Shared code lands before the tools that use it.
#![allow(dead_code)]

mod cli;
mod config;
mod context;
mod host;
mod names;
mod output;
mod tap;
mod target;
mod text;
mod tool;
#[doc(hidden)]
pub mod tools;
mod topology;

#[doc(hidden)]
pub use self::tool::{Outcome, Tool};
