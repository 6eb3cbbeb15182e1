//! Subnet administration: records, queries and tables (IBA 15.2).
//!
//! A [`Query`] selects records for [`Client::sa_table`](crate::Client::sa_table). It also holds the
//! record and component mask that [`sa_set`](crate::Client::sa_set) and
//! [`sa_delete`](crate::Client::sa_delete) send.
//!
//! In a table, each record is padded to a multiple of eight bytes; a record's length does not
//! include that padding. Unless [`Config::sm_key`](crate::Config::sm_key) holds the SA's key, the
//! SA returns zeros for keys and for the members of multicast groups, and returns no
//! [`PKeyTableRecord`]s.

pub use crate::wire::sa::*;
