//! The records of subnet administration (IBA 15.2).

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
