//! Forwarding tables, the routes that they make, and finding a port by its LID.
//!
//! | To | Use |
//! |---|---|
//! | Read tables of chosen switches | [`ReadTables`] |
//! | Read the tables of a whole fabric | [`SweepTables`], [`Client::unicast_tables`](crate::Client::unicast_tables) |
//! | Follow a route through those | [`Tables::walk`], [`SavedTracer`] |
//! | Follow a route through the live fabric | [`Tracer`] |
//! | Reach a node that ignores LID-routed SMPs | [`Client::reach`](crate::Client::reach), [`Client::directed_route`](crate::Client::directed_route) |
//! | Learn of adaptive routing, service levels and lanes | [`Client::read_routing`](crate::Client::read_routing) |
//! | Learn who has some LIDs | [`Client::owners`](crate::Client::owners) |
//! | Find a node by name | [`names`](crate::names) |
//! | Find a port by GUID | [`Client::path_to`](crate::Client::path_to) |

mod details;
mod end;
mod owners;
mod reach;
mod read;
mod sweep;
mod table;
mod trace;
mod walk;

pub use self::details::{Details, Questions};
pub use self::end::End;
pub use self::owners::Owner;
pub use self::reach::{DirectedError, ReachError, Reached};
pub use self::read::{Extent, ReadTables, Reading};
pub use self::sweep::{SweepTables, Tables};
pub use self::table::{MULTICAST_LIDS, MulticastTable, PortSet, UNICAST_LIDS, UnicastTable};
pub use self::trace::{Hop, MulticastTrace, SavedTracer, Stop, Trace, TraceError, Tracer};
pub use self::walk::Walk;
