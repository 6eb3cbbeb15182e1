//! Forwarding tables, the routes that they make, and finding a port by LID or by name.
//!
//! | To | Use |
//! |---|---|
//! | Read tables of chosen switches | [`ReadTables`] |
//! | Follow a route through the live fabric | [`Tracer`] |
//! | Reach a node that ignores LID-routed SMPs | [`Client::directed_route`](crate::Client::directed_route) |
//! | Learn who has some LIDs | [`Client::owners`](crate::Client::owners) |

mod end;
mod owners;
mod read;
mod table;
mod trace;

pub use self::end::End;
pub use self::owners::Owner;
pub use self::read::{Extent, ReadTables, Reading};
pub use self::table::{MULTICAST_LIDS, MulticastTable, PortSet, UNICAST_LIDS, UnicastTable};
pub use self::trace::{Hop, MulticastTrace, Stop, Trace, TraceError, Tracer};
