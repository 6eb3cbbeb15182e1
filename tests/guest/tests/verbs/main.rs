//! `ib-verbs` between two Soft-RoCE devices.

mod query;
