//! Decides whether a cycle of routes is a credit loop. Each virtual lane has its own buffers, so it
//! is a credit loop only if the routes' virtual lanes also form a cycle.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::channels::hosts;
use super::cycle;
use crate::subnet::fabric::{Fabric, Port, PortId};
use crate::subnet::routing::{Details, End, Questions, Tables};
use crate::wire::smp::PortInfo;

/// The SA is asked for the paths of no more ports than this, since it must work out each path.
const MAX_SOURCES: usize = 256;

/// No more SL-to-VL tables than this are read, which is under a second's work.
const MAX_TURNS: usize = 1 << 16;

/// The code of OperationalVLs for a link that has only VL0.
const ONE_LANE: u8 = 1;

/// What the lanes say about a cycle of routes.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Loop {
    /// These exit ports wait for each other.
    Proven(Vec<PortId>),
    Disproven,
    Unknown,
}

/// The cycles of dependencies that the routes would form if they all used one virtual lane.
#[derive(Default)]
pub(crate) struct Cycles {
    /// The exit ports of one short cycle, in their order. It is empty if there is none.
    pub(super) short: Vec<PortId>,
    /// All exit ports that may be on any cycle.
    pub(super) all: Vec<PortId>,
}

impl Cycles {
    /// Adds what [`judge`](Self::judge) needs to `questions`. In a large fabric the answers are
    /// enough to prove a loop, but not to rule one out.
    pub(crate) fn ask(&self, fabric: &Fabric, questions: &mut Questions) {
        if self.short.is_empty() || self.has_one_lane(fabric) {
            return;
        }
        questions.turns = turns(fabric, &self.all);
        if questions.turns.len() > MAX_TURNS {
            questions.turns = turns(fabric, &self.short);
        }
        // Ask first about one host of each switch, since many routing engines give all hosts of a
        // switch the same service levels.
        let sources = fabric.switches().flat_map(|switch| hosts(switch).enumerate());
        let mut sources: Vec<_> = sources.map(|(rank, host)| (rank, host.id())).collect();
        sources.sort_unstable();
        questions.sources = sources.into_iter().map(|(_, host)| host).take(MAX_SOURCES).collect();
    }

    fn has_one_lane(&self, fabric: &Fabric) -> bool {
        let lanes = |&port| fabric.port(port)?.info().map(PortInfo::operational_vls);
        self.short.iter().all(|port| lanes(port).is_some_and(|lanes| lanes.0 == ONE_LANE))
    }

    pub(crate) fn judge(&self, fabric: &Fabric, tables: &Tables, details: &Details) -> Loop {
        if self.short.is_empty() {
            return Loop::Disproven;
        }
        if self.has_one_lane(fabric) {
            return Loop::Proven(self.short.clone());
        }
        let suspects: HashSet<_> = self.all.iter().copied().collect();
        let ends: Vec<_> = fabric.switches().flat_map(hosts).collect();
        let lids: HashSet<_> = ends.iter().filter_map(Port::lid).collect();
        // With an LMC above 0, a port's further LIDs have their own routes, whose service levels
        // were not queried.
        let mut is_complete = ends.iter().all(|end| end.lids().count() <= 1);
        let (mut numbers, mut waits_for) =
            (BTreeMap::new(), HashMap::<usize, HashSet<usize>>::new());
        for &source in &ends {
            let levels = Vec::from_iter(details.levels_from(source.id()).into_iter().flatten());
            let levels = Vec::from_iter(levels.into_iter().filter(|(lid, _)| lids.contains(lid)));
            // The SA returns only the paths that the local port is allowed to see.
            is_complete &= levels.len() + 1 >= lids.len();
            for (lid, level) in levels {
                let (walk, mut before) = (tables.walk(source, lid), None);
                for pair in walk.exits.windows(2).filter(|_| walk.end == End::Arrived) {
                    let entry = fabric.port(pair[0]).and_then(|exit| exit.peer());
                    let table =
                        entry.and_then(|entry| details.lanes.get(&(pair[1], entry.number())));
                    is_complete &= table.is_some() || !suspects.contains(&pair[1]);
                    let now = table.map(|table| {
                        let next = numbers.len();
                        *numbers.entry((pair[1], table.vls()[usize::from(level)])).or_insert(next)
                    });
                    if let Some((before, now)) = std::mem::replace(&mut before, now).zip(now) {
                        waits_for.entry(before).or_default().insert(now);
                    }
                }
            }
        }
        let successors = |channel| {
            let mut next = Vec::from_iter(waits_for.get(&channel).into_iter().flatten().copied());
            next.sort_unstable();
            next.into_iter()
        };
        let ports: HashMap<_, _> =
            numbers.iter().map(|(&(port, _), &number)| (number, port)).collect();
        match cycle::find(numbers.len(), &successors) {
            Some(cycle) => Loop::Proven(cycle.iter().map(|channel| ports[channel]).collect()),
            None if is_complete => Loop::Disproven,
            None => Loop::Unknown,
        }
    }
}

/// Each of these exit ports, with each port of its switch that has a link.
fn turns(fabric: &Fabric, exits: &[PortId]) -> Vec<(PortId, u8)> {
    let turns = exits.iter().filter_map(|&exit| fabric.port(exit)).flat_map(|exit| {
        let entries =
            exit.node().ports().filter(move |own| own.peer().is_some() && own.id() != exit.id());
        entries.map(move |entry| (exit.id(), entry.number()))
    });
    turns.collect()
}
