//! The public API, on made-up sysfs trees.

#![cfg(not(windows))]

mod id;
mod select;
mod sysfs;
mod tree;
