//! Subnet administration: records, queries and tables (IBA 15.2).
//!
//! A [`Query`] selects records for [`Client::sa_table`](crate::Client::sa_table), and is the record
//! and its mask for [`sa_set`](crate::Client::sa_set) and [`sa_delete`](crate::Client::sa_delete).
//!
//! A record's length leaves out the padding that brings it to a multiple of eight bytes in a
//! table. Without the SA's key in [`Config::sm_key`](crate::Config::sm_key), keys and the members
//! of multicast groups come back as zeros, and [`PKeyTableRecord`]s not at all.

pub use crate::wire::sa::*;
