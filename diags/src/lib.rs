#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod cli;
mod config;
mod congestion;
mod context;
mod forwarding;
mod host;
mod names;
mod output;
mod platform;
mod rises;
mod system;
mod tap;
mod target;
mod text;
mod thresholds;
mod tool;
#[doc(hidden)]
pub mod tools;
mod topology;

#[doc(hidden)]
pub use self::tool::{Outcome, Tool};
