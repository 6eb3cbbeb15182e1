//! How evenly the routes of each switch are spread over its uplinks.

use std::cmp::Reverse;
use std::collections::HashMap;

use ib_umad::Lid;

use super::channels::{Channels, hosts};
use crate::analysis::graph;
use crate::analysis::shape::Shape;
use crate::subnet::fabric::{Port, PortId};
use crate::subnet::routing::UnicastTable;

/// A difference of fewer routes than this is put down to rounding.
const MIN_EXCESS: usize = 4;

/// How the routes of one switch are spread over its uplinks.
#[derive(Clone, Copy)]
pub(crate) struct Spread {
    pub(crate) busiest: PortId,
    pub(crate) most: usize,
    pub(crate) idlest: PortId,
    pub(crate) least: usize,
    pub(crate) routes: usize,
    pub(crate) uplinks: usize,
}

impl Spread {
    fn of(
        table: &UnicastTable,
        uplinks: &[Port<'_>],
        lids: impl Iterator<Item = Lid>,
    ) -> Option<Self> {
        let mut counts = [0; 256];
        lids.filter_map(|lid| table.port(lid)).for_each(|port| counts[usize::from(port)] += 1);
        let count = |port: &Port<'_>| counts[usize::from(port.number())];
        let busiest = uplinks.iter().copied().min_by_key(|port| Reverse(count(port)))?;
        let idlest = uplinks.iter().copied().min_by_key(count)?;
        let (most, least, routes) =
            (count(&busiest), count(&idlest), uplinks.iter().map(count).sum());
        Some(Self {
            busiest: busiest.id(),
            most,
            idlest: idlest.id(),
            least,
            routes,
            uplinks: uplinks.len(),
        })
    }

    /// Whether an uplink has twice its share.
    fn has_crowded(&self) -> bool {
        let share = self.routes.div_ceil(self.uplinks);
        self.most >= share + share.max(MIN_EXCESS) || (self.most == self.routes && self.has_idle())
    }

    /// Whether an uplink has at most a quarter of its share.
    fn has_idle(&self) -> bool {
        let share = self.routes / self.uplinks;
        4 * self.least <= share && share >= self.least + MIN_EXCESS
    }
}

pub(super) fn uneven(shape: &Shape<'_>, channels: &Channels<'_>) -> Vec<Spread> {
    let leaves = channels.switches.iter().enumerate();
    let lids = leaves.flat_map(|(index, leaf)| {
        hosts(leaf.node).flat_map(|host| host.lids()).map(move |lid| (lid, index))
    });
    let mut lids: Vec<_> = lids.collect();
    lids.sort_unstable();
    lids.dedup_by_key(|&mut (lid, _)| lid);

    let mut distances = Distances::new(channels);
    let spreads = channels.switches.iter().filter_map(|switch| {
        let table = switch.table.filter(|_| !shape.like(switch.node).is_empty())?;
        let uplinks = shape.uplinks(switch.node);
        let uplinks: Vec<_> = uplinks
            .filter(|&port| port.is_active() && port.peer().is_some_and(|peer| peer.is_active()))
            .collect();
        let all = Spread::of(table, &uplinks, lids.iter().map(|&(lid, _)| lid))?;
        if !(all.has_crowded() || all.has_idle()) {
            return None;
        }
        // Count only the hosts that are equally far over every uplink. For the others, the routing
        // engine had no choice.
        let is_free = distances.are_equal(&uplinks);
        let free = lids.iter().filter(|&&(_, leaf)| is_free[leaf]).map(|&(lid, _)| lid);
        let free = Spread::of(table, &uplinks, free)?;
        let is_chosen =
            (all.has_crowded() && free.has_crowded()) || (all.has_idle() && free.has_idle());
        is_chosen.then_some(all)
    });
    spreads.collect()
}

/// The number of cables from some switches to all others, worked out when first needed.
struct Distances<'c, 'a> {
    channels: &'c Channels<'a>,
    neighbours: Vec<Vec<usize>>,
    from: HashMap<usize, Vec<u16>>,
}

impl<'c, 'a> Distances<'c, 'a> {
    fn new(channels: &'c Channels<'a>) -> Self {
        let neighbours = channels.switches.iter().map(|switch| {
            let active = switch.node.ports().filter(Port::is_active);
            let mut neighbours: Vec<_> = active.filter_map(|port| channels.beyond(port)).collect();
            neighbours.sort_unstable();
            neighbours.dedup();
            neighbours
        });
        Self { channels, neighbours: neighbours.collect(), from: HashMap::new() }
    }

    /// For each switch, whether it is equally far away over each of these uplinks.
    fn are_equal(&mut self, uplinks: &[Port<'_>]) -> Vec<bool> {
        let spines: Vec<_> =
            uplinks.iter().filter_map(|&port| self.channels.beyond(port)).collect();
        for &spine in &spines {
            self.from.entry(spine).or_insert_with(|| graph::distances(&self.neighbours, spine));
        }
        let rows: Vec<_> = spines.iter().map(|spine| &self.from[spine]).collect();
        let is_equal = |switch: usize| rows.iter().all(|row| row[switch] == rows[0][switch]);
        (0..self.neighbours.len()).map(is_equal).collect()
    }
}
