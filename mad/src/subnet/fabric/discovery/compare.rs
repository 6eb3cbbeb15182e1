//! Finding out whether a sighted node is the known one that has its GUID.
//!
//! A flapping link or a moved cable can make one node look like two, and a timeout proves nothing.
//! Two nodes are therefore reported only if *two* links differ between them, or one port has two
//! cables. The answers must also show this repeatedly while both nodes stay reachable. A single
//! flapping link cannot cause that, whatever its timing.

use std::collections::VecDeque;

use ib_umad::Guid;

use super::identify::Sighting;
use super::{Discovery, Purpose};
use crate::requests::error::Failure;
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::subnet::fabric::{NodeId, PortId};
use crate::wire::route::Route;
use crate::wire::smp::{NodeInfo, PortInfo};

/// How often the differences must be seen before a GUID first counts as shared.
const ROUNDS: usize = 3;

/// What a comparison finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Same,
    Different,
    Doubtful,
}

/// A sighting and a known node, and the checks that are left.
#[derive(Debug)]
pub(super) struct Comparison {
    sighting: Sighting,
    known: NodeId,
    checks: VecDeque<Check>,
    /// What holds if all checks pass.
    claim: Outcome,
}

/// One request, and what its answer must say.
#[derive(Clone, Copy, Debug)]
struct Check {
    route: Route,
    /// The node that it is likely to reach, so that the engine can pace it.
    node: NodeId,
    expected: Expected,
}

#[derive(Clone, Copy, Debug)]
enum Expected {
    /// The route ends at a node with this GUID, and perhaps at this port.
    At(Guid, Option<u8>),
    /// The route ends elsewhere than at this port of a node with this GUID.
    NotAt(Guid, u8),
    /// This port of the switch at the end of the route is down, or does not lead to that one.
    NotCabled(u8, PortId),
}

impl Discovery {
    /// Starts a comparison. If the known node's port is free and may be up, first probe back
    /// through it: if the two are the same node, that probe arrives at the port that the first one
    /// left by.
    pub(super) fn compare(&mut self, sighting: Sighting, known: NodeId) {
        let (store, port) = (&self.graph.store, known.port(sighting.number));
        if !self.is_free_and_up(port) {
            return self.prove_different(sighting, known);
        }
        let Some(route) = store.route_beyond(port, self.scan.source) else {
            // At the hop limit there is only the GUID to go by.
            return self.settle(sighting, known, Outcome::Same);
        };
        let (node, number) = (sighting.from.node, Some(sighting.from.number));
        let checks =
            [Check { route, node, expected: Expected::At(self.guid(node), number) }].into();
        let comparison = Comparison { sighting, known, checks, claim: Outcome::Same };
        self.graph.comparisons.push_back(Box::new(comparison));
    }

    fn prove_different(&mut self, sighting: Sighting, known: NodeId) {
        let rounds = if self.namesakes(&sighting.info).len() > 1 { 1 } else { ROUNDS };
        let rounds = (0..rounds).map(|round| self.differences(&sighting, known, round));
        let Some(rounds) = rounds.collect::<Option<Vec<_>>>() else {
            return self.settle(sighting, known, Outcome::Doubtful);
        };
        let checks = rounds.into_iter().flatten().collect();
        let comparison = Comparison { sighting, known, checks, claim: Outcome::Different };
        self.graph.comparisons.push_back(Box::new(comparison));
    }

    /// The checks of one round, unless a route for them is lacking.
    fn differences(&self, sighting: &Sighting, known: NodeId, round: usize) -> Option<Vec<Check>> {
        let (store, port) = (&self.graph.store, known.port(sighting.number));
        let sighted = self.cable(sighting.from, port)?;
        if store.peer(port).is_some() {
            return Some([self.known_cable(port)?, sighted].concat());
        }
        // Each round takes another of the known switch's cables.
        let cabled = store[known].ports.iter().filter_map(|data| Some((data.number, data.peer?)));
        let (number, peer) = cabled.cycle().nth(round)?;
        let (to_known, to_sighted) = (store[known].route?, sighted[1].route);
        let check = |route, expected| Check { route, node: known, expected };
        let differences = [
            check(to_known, Expected::At(self.guid(known), None)),
            check(to_known, Expected::NotCabled(port.number, sighting.from)),
            check(to_sighted, Expected::NotCabled(number, peer)),
        ];
        Some([&differences[..], &self.known_cable(known.port(number))?, &sighted].concat())
    }

    /// The checks that the cable of `port` is where it was found, from its nearer end.
    fn known_cable(&self, port: PortId) -> Option<[Check; 2]> {
        let (store, peer) = (&self.graph.store, self.graph.store.peer(port)?);
        let origin = *self.graph.origin.as_ref()?.as_ref().ok()?;
        let distance = |end: PortId| (!store.forwards(end, origin), store[end.node].depth);
        if distance(port) < distance(peer) {
            self.cable(port, peer)
        } else {
            self.cable(peer, port)
        }
    }

    /// The checks that the route to `near` still leads there, and on to a port with the GUID
    /// and number of `far`.
    fn cable(&self, near: PortId, far: PortId) -> Option<[Check; 2]> {
        let store = &self.graph.store;
        let at = |route, node, number| Check {
            route,
            node,
            expected: Expected::At(self.guid(node), number),
        };
        let number = Some(far.number).filter(|_| self.last_hop_to_adapter(near.node).is_none());
        Some([
            at(store[near.node].route?, near.node, None),
            at(store.route_beyond(near, self.scan.source)?, far.node, number),
        ])
    }

    pub(super) fn next_comparison(&mut self) -> Option<(Purpose, Request)> {
        let comparison = self.graph.comparisons.pop_front()?;
        let Check { route, node, expected } = *comparison.checks.front()?;
        let request = match expected {
            Expected::NotCabled(number, _) => Request::get::<PortInfo>(route, number.into()),
            _ => Request::get::<NodeInfo>(route, 0),
        };
        Some((Purpose::Compare(comparison), request.at_node(node.0.into())))
    }

    pub(super) fn compared(
        &mut self,
        mut comparison: Box<Comparison>,
        reply: Result<Reply, Failure>,
    ) {
        let passed = reply.ok().map(|reply| self.passes(&mut comparison.checks, &reply));
        if passed == Some(true) && !comparison.checks.is_empty() {
            return self.graph.comparisons.push_front(comparison);
        }
        let Comparison { sighting, known, claim, .. } = *comparison;
        match passed {
            Some(true) => self.settle(sighting, known, claim),
            _ if claim == Outcome::Same => self.prove_different(sighting, known),
            _ => self.settle(sighting, known, Outcome::Doubtful),
        }
    }

    /// Takes the first check off the list. One that needs a second request leaves that in its place.
    fn passes(&self, checks: &mut VecDeque<Check>, reply: &Reply) -> bool {
        let is_at = |guid, number: Option<u8>| {
            let info: NodeInfo = reply.attribute();
            info.node_guid() == guid && number.is_none_or(|number| number == info.local_port_num())
        };
        checks.pop_front().is_some_and(|check| match check.expected {
            Expected::At(guid, number) => is_at(guid, number),
            Expected::NotAt(guid, number) => !is_at(guid, Some(number)),
            Expected::NotCabled(..) if !reply.attribute::<PortInfo>().is_link_up() => true,
            Expected::NotCabled(number, peer) => {
                let expected = Expected::NotAt(self.guid(peer.node), peer.number);
                let beyond = check.route.through(number, self.scan.source);
                beyond.map(|route| checks.push_front(Check { route, expected, ..check })).is_some()
            }
        })
    }
}
