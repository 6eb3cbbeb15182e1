//! Which nodes share a chassis.
//!
//! Voltaire's chips belong together by their wiring, and all others by their system image GUID.

mod slots;
mod voltaire;
pub(crate) mod xsigo;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use ib_mad::Guid;
use ib_mad::fabric::{Node, NodeId};

pub(crate) use self::slots::{Board, Slot, Slots};
use super::{View, listed};

/// Topspin and SilverStorm, whose system image GUIDs hold the slot.
const SLOT_IN_GUID: [u32; 2] = [0x5ad, 0x66a];

#[derive(Debug, Default)]
pub(crate) struct Chassis<'a> {
    pub(crate) guid: Guid,
    /// The spine chips and the line chips that have a slot, by their position in the chassis.
    pub(crate) spines: BTreeMap<u8, Node<'a>>,
    pub(crate) lines: BTreeMap<u8, Node<'a>>,
    /// The nodes that have no slot.
    pub(crate) others: Vec<Node<'a>>,
}

impl<'a> Chassis<'a> {
    /// Puts a chip at its position. Returns false if that position does not exist or is taken.
    fn insert(&mut self, node: Node<'a>, board: Board, place: u8) -> bool {
        let places = match board {
            Board::Spine => &mut self.spines,
            Board::Line | Board::Router => &mut self.lines,
        };
        match places.entry(place) {
            Entry::Vacant(free) if place <= board.places() => free.insert(node),
            _ => return false,
        };
        true
    }
}

/// The chassis of a fabric, which are numbered from 1.
#[derive(Debug, Default)]
pub(crate) struct Grouping<'a> {
    chassis: Vec<Chassis<'a>>,
    numbers: HashMap<NodeId, usize>,
}

impl<'a> Grouping<'a> {
    pub(crate) fn of(view: &View<'a>) -> Self {
        let mut grouping = Self::default();
        for node in listed(view.fabric, None).filter(|&node| voltaire::is_spine(node)) {
            grouping.add_wired(&view.slots, node);
        }
        grouping.add_by_guid(view);
        grouping
    }

    /// Each chassis with its number.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, &Chassis<'a>)> + Clone {
        (1..).zip(&self.chassis)
    }

    /// The number of a node's chassis, if it is in one.
    pub(crate) fn number(&self, node: Node<'_>) -> Option<usize> {
        self.numbers.get(&node.id()).copied()
    }

    /// A node's chassis with its number.
    pub(crate) fn get(&self, node: Node<'_>) -> Option<(usize, &Chassis<'a>)> {
        let number = self.number(node)?;
        Some((number, self.chassis.get(number - 1)?))
    }

    /// Adds the chassis around a Voltaire spine, unless that is in one already.
    fn add_wired(&mut self, slots: &Slots, spine: Node<'a>) {
        let (mut chassis, mut found) = (Chassis::default(), vec![spine]);
        while let Some(node) = found.pop() {
            if let Some(slot) = slots.get(node).filter(|_| self.number(node).is_none())
                && chassis.insert(node, slot.board, voltaire::index(node, slot))
            {
                self.numbers.insert(node.id(), self.chassis.len() + 1);
                if slot.board != Board::Router {
                    found.extend(voltaire::backplane(node).map(|peer| peer.node()));
                }
            }
        }
        // Voltaire's own manager uses the first spine's GUID minus 1 as the chassis GUID.
        if let Some(first) = chassis.spines.values().next() {
            chassis.guid = Guid(first.guid().0.wrapping_sub(1));
            self.chassis.push(chassis);
        }
    }

    fn add_by_guid(&mut self, view: &View<'a>) {
        let (mut groups, mut places) = (Vec::new(), HashMap::new());
        for node in listed(view.fabric, None).filter(|&node| self.number(node).is_none()) {
            if let Some(guid) = chassis_guid(node) {
                let place = *places.entry(guid).or_insert_with(|| {
                    groups.push((guid, Vec::new()));
                    groups.len() - 1
                });
                groups[place].1.push(node);
            }
        }
        for (guid, nodes) in groups.into_iter().filter(|(_, nodes)| nodes.len() > 1) {
            let mut chassis = Chassis::default();
            for node in nodes {
                match view.slots.get(node) {
                    Some(slot) if chassis.insert(node, slot.board, slot.number) => {}
                    Some(_) => continue,
                    None => chassis.others.push(node),
                }
                self.numbers.insert(node.id(), self.chassis.len() + 1);
            }
            chassis.others.reverse();
            self.chassis.push(Chassis { guid, ..chassis });
        }
    }
}

fn chassis_guid(node: Node<'_>) -> Option<Guid> {
    let (vendor, image) = (node.info().vendor_id(), node.info().system_image_guid());
    match vendor {
        _ if image == Guid(0) => None,
        voltaire::VENDOR => None,
        _ if SLOT_IN_GUID.contains(&vendor) => Some(without_slot(image)),
        _ => xsigo::chassis_guid(node).or(Some(image)),
    }
}

fn without_slot(guid: Guid) -> Guid {
    Guid(guid.0 & !(0xff << 24))
}
