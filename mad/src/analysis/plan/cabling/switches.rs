//! Matches the plan's switches with the unnamed switches of the fabric.
//!
//! Every pair of a planned device and an unnamed switch is scored by the planned cables that the
//! switch has. A pair is matched when it is the best for both, and that settles their neighbours
//! in the next round. So the matches spread from the named devices, or from port numbers alone.

use std::collections::{BTreeSet, HashMap};

use super::{Matcher, Wire, number_on, ports_for};
use crate::analysis::grouping::groups;
use crate::analysis::shape::{Shape, are_planes_of_one_switch};
use crate::subnet::fabric::{Node, Port};
use crate::subnet::names::Parts;

/// A cable leads to the planned device, and both its ports are as planned.
const AS_PLANNED: usize = 4;
/// A cable leads to the planned device, but one of its ports differs from the plan.
const SAME_DEVICE: usize = 2;
/// A cable's ports are as planned, and it leads to a node that is not identified yet.
const SAME_PORTS: usize = 1;

/// A pair of port numbers is not used as a clue if more switches than this have a cable with that
/// pair.
const MAX_ALIKE: usize = 256;

/// The chips of an unnamed switch. Most have one.
type Chips<'a> = Vec<Node<'a>>;

/// The index of a device, the index of a switch, and their score.
type Pair = (usize, usize, usize);

impl<'a> Matcher<'_, '_, 'a> {
    pub(super) fn match_switches(&mut self, shape: &Shape<'_>) {
        let nodes = self.free.iter().filter_map(|&id| self.fabric.node(id)).filter(Node::is_switch);
        let of_one_box = groups(nodes.collect(), |&node| {
            let inner = cables(node).filter(|&(port, _)| shape.is_for_management(port));
            let chips = inner.map(|(_, peer)| peer.node()).chain([node]);
            Vec::from_iter(chips.map(|chip| chip.info().system_image_guid()))
        });
        let mut switches: Vec<Chips<'a>> = Vec::new();
        for chips in of_one_box {
            match are_planes_of_one_switch(&chips) {
                true => switches.push(chips),
                false => switches.extend(chips.into_iter().map(|chip| vec![chip])),
            }
        }
        while !switches.is_empty() {
            let mut best = best_pairs(self.scores(&switches, false));
            if best.0.is_empty() {
                best = best_pairs(self.scores(&switches, true));
            }
            let (clear, tied) = best;
            if clear.is_empty() {
                return self.leave_undecided(&tied, &switches);
            }
            // A weak match may be due to a wrong cable, so make only the strong matches in this
            // round.
            let most = clear.iter().map(|&(.., score)| score).max().unwrap_or(0);
            for &(device, switch, _) in clear.iter().filter(|&&(.., score)| 2 * score > most) {
                self.devices.all[device].has_planes = switches[switch].len() > 1;
                switches[switch].iter().for_each(|chip| self.assign(device, chip.id()));
            }
            switches.retain(|chips| self.free.contains(&chips[0].id()));
        }
    }

    fn leave_undecided(&mut self, tied: &[Pair], switches: &[Chips<'a>]) {
        for &(device, switch, _) in tied {
            self.devices.all[device].is_undecided = true;
            self.tied.extend(switches[switch].iter().map(|chip| (device, chip.id())));
            self.devices.undecided.extend(switches[switch].iter().map(Node::id));
        }
    }

    /// The pairs of a device and a switch that fit well enough. A device is tried against the
    /// switches at the ports where the plan puts it. `is_wide` also tries switches that merely have
    /// a cable with the same port numbers.
    fn scores(&self, switches: &[Chips<'a>], is_wide: bool) -> Vec<Pair> {
        let (mut by_chip, mut by_numbers) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (index, chips) in switches.iter().enumerate() {
            by_chip.extend(chips.iter().map(|chip| (chip.id(), index)));
            for (port, peer) in cables(chips[0]).filter(|(_, peer)| peer.node().is_switch()) {
                by_numbers.entry((port.number(), peer.number())).or_default().push(index);
            }
        }
        let mut pairs = Vec::new();
        for device in (0..self.wires.len()).filter(|&device| self.may_be_switch(device)) {
            let mut tried = BTreeSet::<usize>::new();
            for &wire in &self.wires[device] {
                let peers = self.far_ports(wire).filter_map(|port| port.peer());
                tried.extend(peers.filter_map(|peer| by_chip.get(&peer.node().id())));
                let numbers = wire.near.port.zip(wire.far.port).filter(|_| is_wide);
                let alike = numbers.and_then(|numbers| by_numbers.get(&numbers));
                tried.extend(alike.filter(|alike| alike.len() <= MAX_ALIKE).into_iter().flatten());
            }
            let pair =
                |switch: usize| Some((device, switch, self.score(device, &switches[switch])?));
            pairs.extend(tried.into_iter().filter_map(pair));
        }
        pairs
    }

    fn may_be_switch(&self, device: usize) -> bool {
        let socket = self.devices.all[device].socket;
        self.is_sought(device)
            && socket.is_switch != Some(false)
            && Parts::of(&socket.name).adapter.is_none()
            && self.wires[device].len() <= usize::from(u8::MAX)
    }

    /// Scores a device against a switch. Returns `None` unless at least half of the cables agree,
    /// counting the plan's or the switch's, whichever are fewer. A host with one cable must not
    /// match a whole switch.
    fn score(&self, device: usize, chips: &[Node<'a>]) -> Option<usize> {
        let points = self.wires[device].iter().map(|&wire| self.points(wire, chips));
        let points: Vec<_> = points.filter(|&points| points > 0).collect();
        let (planned, cabled) = (self.wires[device].len(), cables(chips[0]).count());
        let is_enough = 2 * points.len() >= planned.min(cabled) && (planned > 1 || cabled <= 2);
        is_enough.then(|| points.iter().sum())
    }

    fn points(&self, wire: Wire<'_>, chips: &[Node<'a>]) -> usize {
        let far = &self.devices.all[wire.far_device].nodes;
        let is_far = |peer: Port<'_>| far.binary_search(&peer.node().id()).is_ok();
        let ports = chips.iter().flat_map(|&chip| ports_for(wire.near, chip));
        let at_own_port = ports.filter_map(|port| port.peer()).map(|peer| {
            let has_number =
                number_on(wire.far, peer.node()).is_none_or(|own| own == peer.number());
            match (is_far(peer), has_number) {
                (true, true) => AS_PLANNED,
                (true, false) => SAME_DEVICE,
                (false, true) if far.is_empty() && self.free.contains(&peer.node().id()) => {
                    SAME_PORTS
                }
                (false, _) => 0,
            }
        });
        let is_own = |peer: Port<'_>| chips.iter().any(|chip| chip.id() == peer.node().id());
        match at_own_port.max().unwrap_or(0) {
            0 if self.far_ports(wire).filter_map(|port| port.peer()).any(is_own) => SAME_DEVICE,
            points => points,
        }
    }
}

fn cables(switch: Node<'_>) -> impl Iterator<Item = (Port<'_>, Port<'_>)> {
    switch.ports().filter_map(|port| Some((port, port.peer()?)))
}

/// The pairs that score highest for both their device and their switch. Returns the clear winners,
/// and then the tied pairs.
fn best_pairs(mut pairs: Vec<Pair>) -> (Vec<Pair>, Vec<Pair>) {
    let sides = |&(device, switch, _): &Pair| [(0, device), (1, switch)];
    let mut best = HashMap::new();
    for pair in &pairs {
        for side in sides(pair) {
            let (score, equals) = best.entry(side).or_insert((0, 0));
            if pair.2 > *score {
                (*score, *equals) = (pair.2, 0);
            }
            *equals += usize::from(pair.2 == *score);
        }
    }
    pairs.retain(|pair| sides(pair).iter().all(|side| best[side].0 == pair.2));
    pairs.into_iter().partition(|pair| sides(pair).iter().all(|side| best[side].1 == 1))
}
