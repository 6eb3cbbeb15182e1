//! The public API, on made-up sysfs trees.

mod id;
mod select;
mod sysfs;
mod tree;
