//! Subnet administration: records, queries and tables (IBA 15.2).
//!
//! A record's length leaves out the padding that brings it to a multiple of eight bytes in a
//! table. Without the SA's key in [`Config::sm_key`](crate::Config::sm_key), keys and the members
//! of multicast groups come back as zeros, and [`PKeyTableRecord`]s not at all.

pub use crate::wire::sa::*;
