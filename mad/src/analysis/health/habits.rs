//! What a port with no known peer leads to, going by how the rest of the fabric is cabled.

use std::collections::HashMap;

use super::exam::Exam;
use super::ports;
use crate::fabric::{Node, Port};
use crate::shape::{Shape, Wiring};

/// What a switch's port leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Host,
    Switch,
}

pub(super) struct Habits<'e> {
    shape: &'e Shape<'e>,
    /// For each port number, on leaves: how many more lead to hosts than to switches.
    host_votes: [i64; 256],
    /// The use of the ports with each HOQLife, unless they differ. A subnet manager may give those
    /// that lead to hosts a value of their own, as OpenSM does, and it stays when a node hangs.
    by_hoq_life: HashMap<u8, Option<Use>>,
    has_sides: bool,
}

impl<'e> Habits<'e> {
    pub(super) fn of(exam: &'e Exam<'_>) -> Self {
        let (fabric, shape) = (exam.fabric, &exam.shape);
        let has_sides = shape.tiers().len() > 1
            && fabric.cables().all(|(a, b)| {
                let (a, b) = (a.node(), b.node());
                a.id() == b.id() || !(a.is_switch() && b.is_switch()) || a.depth() != b.depth()
            });
        let (mut host_votes, mut by_hoq_life) = ([0; 256], HashMap::new());
        for port in fabric.switches().flat_map(|switch| switch.ports()) {
            let (Some(known), Some(info)) = (known_use(shape, port), port.info()) else {
                continue;
            };
            by_hoq_life.entry(info.hoq_life()).or_insert(Some(known)).take_if(|old| *old != known);
            if shape.tier(port.node()) == Some(0) {
                host_votes[usize::from(port.number())] += if known == Use::Host { 1 } else { -1 };
            }
        }
        // It tells nothing unless it is seen to tell the two apart.
        let is_seen = |wanted| by_hoq_life.values().any(|&known| known == Some(wanted));
        if !(is_seen(Use::Host) && is_seen(Use::Switch)) {
            by_hoq_life.clear();
        }
        Self { shape, host_votes, by_hoq_life, has_sides }
    }

    /// Whether there are spines, and cables join only switches at different depths, as in a fat
    /// tree. Then the neighbours of one switch are all at even depths, or all at odd ones.
    pub(super) fn has_sides(&self) -> bool {
        self.has_sides
    }

    /// A number that the neighbours of one switch have in common.
    pub(super) fn side(&self, switch: Node<'_>) -> u32 {
        switch.depth() % 2 * u32::from(self.has_sides)
    }

    /// `None` where nothing speaks for either. Ports of one use lie side by side, and have the
    /// same numbers on all leaves.
    pub(super) fn use_of(&self, port: Port<'_>) -> Option<Use> {
        if let Some(known) = port.info().and_then(|info| *self.by_hoq_life.get(&info.hoq_life())?) {
            return Some(known);
        }
        let (node, number) = (port.node(), port.number());
        let known = |port: Port<'_>| known_use(self.shape, port);
        let below = node.ports().rev().filter(|other| (1..number).contains(&other.number()));
        let above = node.ports().filter(|other| other.number() > number);
        let nearest = (below.clone().find_map(known), above.clone().find_map(known));
        // Those with no port that is Down in between.
        let is_up = |port: &Port<'_>| ports::is_up(*port);
        let adjoining =
            (below.take_while(is_up).find_map(known), above.take_while(is_up).find_map(known));
        match (nearest, self.host_votes[usize::from(number)], adjoining) {
            ((Some(below), Some(above)), ..) if below == above => Some(below),
            _ if self.shape.tier(node) != Some(0) => Some(Use::Switch),
            (_, 1.., _) => Some(Use::Host),
            (_, ..0, _) => Some(Use::Switch),
            (_, 0, (below, above)) => below.xor(above),
        }
    }
}

fn known_use(shape: &Shape<'_>, port: Port<'_>) -> Option<Use> {
    let peer = port.peer().filter(|_| shape.wiring(port) != Wiring::BuiltIn)?;
    Some(if peer.node().is_switch() { Use::Switch } else { Use::Host })
}
