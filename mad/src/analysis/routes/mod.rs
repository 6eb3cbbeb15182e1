//! Follows every route: which are broken, how they are spread, and whether they form a cycle.
//!
//! The tables give each LID one tree of routes, so each switch is visited once for each LID, and
//! not once for each pair of ports.

mod balance;
mod breaks;
mod channels;
mod cycle;
mod lanes;
mod planes;
mod tree;

use std::collections::HashSet;

pub(crate) use self::balance::Spread;
pub(crate) use self::breaks::Break;
use self::breaks::Breaks;
use self::channels::Channels;
use self::lanes::Cycles;
pub(crate) use self::lanes::Loop;
use self::tree::Tree;
use super::ports::is_reachable;
use crate::analysis::shape::{self, Shape};
use crate::subnet::fabric::Port;
use crate::subnet::routing::Tables;

/// The limit on switches times LIDs, above which routes are not followed. It is a few times the
/// size of a full subnet.
const MAX_STEPS: usize = 1 << 30;

/// What following the routes has shown.
#[derive(Default)]
pub(crate) struct Routes {
    pub(crate) is_too_large: bool,
    pub(crate) breaks: Vec<Break>,
    /// The switches whose routes are spread unevenly.
    pub(crate) uneven: Vec<Spread>,
    pub(crate) cycles: Cycles,
}

impl Routes {
    pub(crate) fn follow(shape: &Shape<'_>, tables: &Tables) -> Self {
        let (fabric, destinations) = (shape.fabric, destinations(shape));
        let lids: usize = destinations.iter().map(|port| port.lids().count()).sum();
        let is_too_large = lids.saturating_mul(fabric.switches().count()) > MAX_STEPS;
        if is_too_large {
            return Self { is_too_large, ..Self::default() };
        }
        let mut channels = Channels::new(fabric, tables);
        let (mut tree, mut breaks) = (Tree::default(), Breaks::new(shape, &channels));
        for port in destinations {
            for lid in port.lids() {
                tree.grow(&mut channels, port, lid);
                breaks.add(&channels, &tree, port, lid);
                if is_host(port) {
                    tree.add_dependencies(&mut channels);
                }
            }
        }
        Self {
            is_too_large,
            breaks: breaks.finish(&channels),
            uneven: balance::uneven(shape, &channels),
            cycles: channels.cycles(),
        }
    }
}

/// The end ports to follow routes to. Ports that are not Active or that share a LID are left out,
/// since other rules report them.
fn destinations<'a>(shape: &Shape<'a>) -> Vec<Port<'a>> {
    let clashes = shape.fabric.lid_clashes().concat();
    let clashes: HashSet<_> = clashes.iter().map(Port::id).collect();
    let ports = shape.fabric.end_ports();
    // The planes of a port have one LID, and any of them may take its packets.
    let ports = ports.filter(|port| {
        port.planes()
            .find(|&plane| is_reachable(plane))
            .is_some_and(|first| first.id() == port.id())
    });
    let mut ports: Vec<_> = ports.filter(|port| !clashes.contains(&port.id())).collect();
    // Sort by LID, so that the tables are read in order.
    ports.sort_by_key(Port::lid);
    ports
}

/// Whether a port sends and receives the data of applications.
fn is_host(port: Port<'_>) -> bool {
    shape::carries_data(port.node())
}
