//! Subnet administration: records, queries and tables (IBA 15.2).
//!
//! A record's length leaves out the padding that brings it to a multiple of eight bytes in a
//! table. Without the SA's key in [`Config::sm_key`](crate::Config::sm_key), keys and the members
//! of multicast groups come back as zeros, and [`PKeyTableRecord`]s not at all.

mod client;
mod inform;
mod link;
mod multicast;
mod node;
mod path;
mod port;
mod query;
mod service;
mod sm_info;
mod switch;
mod table;

pub use self::inform::{InformInfo, InformInfoRecord};
pub use self::link::LinkRecord;
pub use self::multicast::McMemberRecord;
pub use self::node::NodeRecord;
pub use self::path::PathRecord;
pub use self::port::{
    GuidInfoRecord, PKeyTableRecord, PortInfoRecord, SlToVlMappingTableRecord,
    VlArbitrationTableRecord,
};
pub use self::query::Query;
pub use self::service::ServiceRecord;
pub use self::sm_info::SmInfoRecord;
pub use self::switch::{
    LinearForwardingTableRecord, MulticastForwardingTableRecord, SwitchInfoRecord,
};
pub use self::table::Table;
