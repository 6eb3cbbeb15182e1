//! Subnet administration: records, queries and tables (IBA 15.2).

mod client;
mod node;
mod path;
mod query;
mod table;

pub use self::node::NodeRecord;
pub use self::path::PathRecord;
pub use self::query::Query;
pub use self::table::Table;
