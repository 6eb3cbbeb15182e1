//! Whether two ports can talk, and what is in the way: pure functions over a [`Snapshot`].
//!
//! Two ports can talk if the forwarding tables lead from each to the other over Active links, and
//! if they are in one partition of which at least one of them is a full member.
//!
//! ```no_run
//! use ib_mad::{Lid, reach::Reach, snapshot::Options};
//!
//! let mut options = Options::default();
//! (options.tables, options.partitions) = (true, true);
//! let snapshot = ib_mad::Client::open(None, None)?.snapshot(&options)?;
//! let port = |lid| snapshot.fabric.port_by_lid(Lid(lid));
//! if let Some((a, b)) = port(3).zip(port(7)) {
//!     println!("{:?}", Reach::between(&snapshot, a, b).can_talk());
//! }
//! # Ok::<(), ib_mad::Error>(())
//! ```

mod islands;
mod membership;
mod rails;

use ib_umad::Lid;

pub(crate) use self::islands::Islands;
pub use self::membership::Sharing;
pub(crate) use self::membership::{keys, sharing};
pub use self::rails::{Rail, rails};
use super::shape::shortest_paths;
use crate::subnet::fabric::{Port, PortId};
use crate::subnet::routing::{End, Walk};
use crate::subnet::snapshot::Snapshot;
use crate::wire::smp::Mtu;

/// All that decides whether two ports can talk.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reach {
    /// The route from the first port to the second, and the route back. They are `None` if the
    /// snapshot has no forwarding tables. A route to a port without a LID ends at once, with no
    /// entry.
    pub ways: [Option<Walk>; 2],
    /// The partition that they share, unless the tables of P_Keys were not read.
    pub partition: Option<Sharing>,
    /// The smallest MTU on both routes.
    pub mtu: Option<Mtu>,
    /// `Some(true)` if a switch on the routes is known to route adaptively, `Some(false)` if all
    /// are known not to, and otherwise `None`.
    pub is_adaptive: Option<bool>,
    /// With adaptive routing, one end of each other link on the shortest paths, which packets may
    /// also take.
    pub alternatives: Vec<PortId>,
}

impl Reach {
    /// Examines the routes between the base LIDs of two ports.
    pub fn between(snapshot: &Snapshot, a: Port<'_>, b: Port<'_>) -> Self {
        Self::between_lids(snapshot, [(a, a.lid()), (b, b.lid())])
    }

    /// Examines the routes between the given LIDs of two ports. With an LMC above 0, each LID of a
    /// port has its own routes.
    pub fn between_lids(snapshot: &Snapshot, ends: [(Port<'_>, Option<Lid>); 2]) -> Self {
        let ([(a, to_a), (b, to_b)], fabric) = (ends, &snapshot.fabric);
        let ways = [(a, to_b), (b, to_a)].map(|(from, lid)| {
            let nowhere = Walk { exits: Vec::new(), last: from.id(), end: End::NoEntry };
            snapshot.tables.as_ref().map(|tables| lid.map_or(nowhere, |lid| tables.walk(from, lid)))
        });
        let exits = ways.iter().flatten().flat_map(|way| &way.exits);
        let exits: Vec<_> = exits.filter_map(|&exit| fabric.port(exit)).collect();
        let mtus = exits.iter().filter_map(|exit| Some(exit.info()?.neighbor_mtu()));
        let switches = exits.iter().map(Port::node).filter(|node| node.is_switch());
        let answers: Vec<_> = switches.map(|own| snapshot.routing.is_adaptive(own.id())).collect();
        let is_adaptive = match answers.contains(&Some(true)) {
            true => Some(true),
            false => (!answers.contains(&None)).then_some(false),
        };
        let mut alternatives = Vec::new();
        if is_adaptive == Some(true) {
            let is_taken = |port: &Port<'_>| {
                let ends = [Some(port.id()), port.peer().map(|peer| peer.id())];
                exits.iter().any(|exit| ends.contains(&Some(exit.id())))
            };
            let others =
                shortest_paths(fabric, &[a], &[b]).into_iter().filter(|own| !is_taken(own));
            alternatives.extend(others.map(|port| port.id()));
        }
        let partition = keys(snapshot, a).zip(keys(snapshot, b)).map(|(a, b)| sharing(&a, &b));
        let mtu = mtus.filter(|mtu| mtu.0 != 0).min();
        Self { ways, partition, mtu, is_adaptive, alternatives }
    }

    /// Whether the ports can talk. Returns `None` if nothing is known to prevent it, but something
    /// was not read.
    pub fn can_talk(&self) -> Option<bool> {
        let arrives = |way: &Option<Walk>| match &way.as_ref()?.end {
            End::Unknown => None,
            end => Some(*end == End::Arrived),
        };
        let shares = self.partition.map(|own| matches!(own, Sharing::Shared(_)));
        let all = [arrives(&self.ways[0]), arrives(&self.ways[1]), shares];
        if all.contains(&Some(false)) {
            Some(false)
        } else {
            (!all.contains(&None)).then_some(true)
        }
    }
}
