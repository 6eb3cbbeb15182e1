//! What one port that is held up may be waiting for.

use std::collections::{HashMap, HashSet};

use super::{RootCause, STALLED};
use crate::analysis::traffic::flows::{Flows, Sender, turns_back};
use crate::subnet::fabric::{Node, NodeId, PortId};

/// A port that waits for this share of the time can pass congestion upstream without being held up
/// itself, since adaptive routing spreads one queue over many links.
const FAINT: f64 = 0.005;
/// The most links that a route in a fat tree can have.
const MAX_HOPS: usize = 8;

pub(super) enum Suspects<'a> {
    /// One of these ports downstream, each of which is held up or full. There is at least one.
    Ports(Vec<Sender<'a>>),
    /// This exit of the next switch, although it is not known to be held up.
    Exit(Sender<'a>, RootCause),
    /// Nothing further downstream can be named, so the port is itself a root.
    None(RootCause),
}

pub(super) struct Search<'f, 'a> {
    flows: &'f Flows<'a>,
    /// The full exits of each switch that seem to get more than they can carry.
    overloaded: HashMap<NodeId, Vec<Sender<'a>>>,
    /// What was found beyond each port that waits faintly, or whose waiting is unknown.
    beyond: HashMap<PortId, Vec<Sender<'a>>>,
}

impl<'f, 'a> Search<'f, 'a> {
    pub(super) fn new(flows: &'f Flows<'a>) -> Self {
        Self { flows, overloaded: HashMap::new(), beyond: HashMap::new() }
    }

    /// Finds what a port may be waiting for, using the best evidence available. Exits named by the
    /// forwarding tables come before those that adaptive routing may take, and exits whose counters
    /// show congestion come before guesses.
    pub(super) fn suspects(&mut self, port: Sender<'a>) -> Suspects<'a> {
        let switch = match port.far_node() {
            None => return Suspects::None(RootCause::Hidden),
            Some(node) if node.is_switch() => node,
            Some(_) if port.is_full() => return Suspects::None(RootCause::Incast),
            Some(_) => return Suspects::None(RootCause::SlowReceiver),
        };
        let flows = self.flows;
        let exits = |wanted: &dyn Fn(&Sender<'a>) -> bool| -> Vec<_> {
            flows.exits(switch).filter(wanted).collect()
        };
        let routed = exits(&|exit| flows.takes(port.port, exit.port));
        if port.is_full() {
            let held_up = routed.into_iter().filter(Sender::is_held_up).collect();
            return ports(held_up).unwrap_or(Suspects::None(RootCause::FullLink));
        }
        let adaptive = exits(&|exit| flows.may_take(port.port, exit.port));
        // The routes of a credit loop break the usual rules, so they may go up after going down.
        let stalled = || {
            let is_next = |exit: &Sender<'a>| !turns_back(port.port, exit.port);
            ports(exits(&|exit| port.has_stalled() && exit.has_stalled() && is_next(exit)))
        };
        (self.by_counters(port, switch, &routed))
            .or_else(|| self.by_counters(port, switch, &adaptive))
            .or_else(stalled)
            .or_else(|| busiest(port, &routed))
            .or_else(|| busiest(port, &adaptive))
            .unwrap_or(Suspects::None(RootCause::Switch))
    }

    /// What the counters of these exits, or of the ports beyond them, point to.
    fn by_counters(
        &mut self,
        port: Sender<'a>,
        switch: Node<'a>,
        exits: &[Sender<'a>],
    ) -> Option<Suspects<'a>> {
        let direct = self.direct(switch, exits);
        ports(direct)
            .or_else(|| ports(self.further(port, exits)))
            .or_else(|| unknown_waiting(self.flows, exits))
    }

    /// Those of a switch's exits that are held up or overloaded.
    fn direct(&mut self, switch: Node<'a>, exits: &[Sender<'a>]) -> Vec<Sender<'a>> {
        let flows = self.flows;
        let overloaded =
            self.overloaded.entry(switch.id()).or_insert_with(|| overloaded(flows, switch));
        let is_overloaded =
            |exit: &Sender<'_>| overloaded.iter().any(|full| full.port.id() == exit.port.id());
        let mut found: Vec<_> = exits.iter().copied().filter(Sender::is_held_up).collect();
        let mut full: Vec<_> = exits.iter().copied().filter(is_overloaded).collect();
        if !found.is_empty() && !full.is_empty() {
            // If another exit is held up, suspect a full exit only if more held-up traffic arrives
            // than the held-up exits account for.
            let arriving: f64 =
                flows.entries(switch).filter(Sender::is_held_up).map(|entry| entry.bytes).sum();
            let leaving: f64 =
                flows.exits(switch).filter(Sender::is_held_up).map(|exit| exit.bytes).sum();
            full.retain(|exit| arriving - leaving >= 0.75 * exit.bytes);
        }
        found.extend(full);
        found
    }

    /// What is held up or overloaded beyond exits that wait faintly, or whose waiting is unknown.
    fn further(&mut self, port: Sender<'a>, exits: &[Sender<'a>]) -> Vec<Sender<'a>> {
        let (mut found, mut passed_on) = (Vec::new(), 0.0);
        for &exit in exits {
            let beyond = self.beyond(exit, MAX_HOPS);
            if !beyond.is_empty() {
                passed_on += if exit.may_be_held_up() { 1.0 } else { exit.waiting() };
            }
            found.extend(beyond);
        }
        if passed_on < port.waiting() / 2.0 { Vec::new() } else { distinct(found) }
    }

    fn beyond(&mut self, port: Sender<'a>, hops: usize) -> Vec<Sender<'a>> {
        let may_pass_on = hops > 0 && (port.may_be_held_up() || port.waiting() >= FAINT);
        let Some(switch) = port.far_node().filter(|_| may_pass_on) else {
            return Vec::new();
        };
        if let Some(known) = self.beyond.get(&port.port.id()) {
            return known.clone();
        }
        // Insert an empty result first, so that a cycle back to this port ends the search.
        self.beyond.insert(port.port.id(), Vec::new());
        let exits: Vec<_> = self.flows.next(port).collect();
        let mut found = self.direct(switch, &exits);
        if found.is_empty() {
            let flows = self.flows;
            let adaptive = flows.exits(switch).filter(|exit| flows.may_take(port.port, exit.port));
            found = self.direct(switch, &Vec::from_iter(adaptive));
        }
        if found.is_empty() {
            found = distinct(exits.iter().flat_map(|&exit| self.beyond(exit, hops - 1)).collect());
        }
        self.beyond.insert(port.port.id(), found.clone());
        found
    }
}

fn ports(ports: Vec<Sender<'_>>) -> Option<Suspects<'_>> {
    (!ports.is_empty()).then_some(Suspects::Ports(ports))
}

/// Removes duplicates, and keeps the ports that wait most, up to the number of ports that a switch
/// can have.
fn distinct(mut ports: Vec<Sender<'_>>) -> Vec<Sender<'_>> {
    ports.sort_by(|a, b| b.waiting().total_cmp(&a.waiting()).then(a.port.id().cmp(&b.port.id())));
    ports.dedup_by_key(|sender| sender.port.id());
    ports.truncate(u8::MAX.into());
    ports
}

/// Suspects the exits whose waiting is unknown. The search continues downstream for as long as
/// there is only one such exit.
fn unknown_waiting<'a>(flows: &Flows<'a>, exits: &[Sender<'a>]) -> Option<Suspects<'a>> {
    let only = |exits: &[Sender<'a>]| {
        let unknown: Vec<_> = exits.iter().copied().filter(Sender::may_be_held_up).collect();
        let loaded: Vec<_> = unknown.iter().filter(|exit| exit.share() >= STALLED).collect();
        match (&unknown[..], &loaded[..]) {
            (&[only], _) | (_, &[&only]) => Some(only),
            _ => None,
        }
    };
    let way = std::iter::successors(only(exits), |&exit| only(&Vec::from_iter(flows.next(exit))));
    match way.take(MAX_HOPS).last() {
        Some(last) => Some(Suspects::Exit(last, RootCause::Hidden)),
        None => {
            exits.iter().any(Sender::may_be_held_up).then_some(Suspects::None(RootCause::Hidden))
        }
    }
}

/// Suspects the busiest exit, if it is busy enough to explain the wait. A link that is full while a
/// port waits must have been sending for about that long.
fn busiest<'a>(port: Sender<'a>, exits: &[Sender<'a>]) -> Option<Suspects<'a>> {
    let busiest = *exits.iter().rev().max_by(|a, b| a.share().total_cmp(&b.share()))?;
    let cause = if busiest.is_full() { busiest.fullness() } else { RootCause::Bursts };
    (busiest.share() >= port.waiting() / 2.0).then_some(Suspects::Exit(busiest, cause))
}

/// The full exits of a switch, except those that merely forward one stream at line rate. Such a
/// stream enters without waiting, and fills every link up to its receiver.
fn overloaded<'a>(flows: &Flows<'a>, switch: Node<'a>) -> Vec<Sender<'a>> {
    let runs_free = |port: &Sender<'_>| port.is_full() && !port.is_held_up();
    let full: Vec<_> = flows.exits(switch).filter(runs_free).collect();
    let streams: Vec<_> = flows.entries(switch).filter(runs_free).collect();
    let may_be_stream = |exit: &Sender<'a>| {
        streams.iter().any(|entry| flows.takes(entry.port, exit.port))
            && is_full_to_the_end(flows, *exit)
    };
    let (doubtful, mut sure): (Vec<_>, Vec<_>) = full.into_iter().partition(may_be_stream);
    if doubtful.len() > streams.len() {
        sure.extend(doubtful);
    }
    sure
}

fn is_full_to_the_end<'a>(flows: &Flows<'a>, port: Sender<'a>) -> bool {
    let (mut next, mut seen) = (vec![port], HashSet::new());
    while let Some(port) = next.pop() {
        if port.leaves_fabric() {
            return true;
        }
        next.extend(
            flows.next(port).filter(Sender::is_full).filter(|exit| seen.insert(exit.port.id())),
        );
    }
    false
}
