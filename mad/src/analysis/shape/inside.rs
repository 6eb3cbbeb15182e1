//! The chips that are inside one switch or director.

use std::collections::HashSet;

use super::model;
use crate::subnet::fabric::Node;
use crate::subnet::names::fold;
use crate::subnet::names::{Blade, Parts};
use crate::wire::vendor::devices::QUANTUM_3;

/// A chip's position in a managed switch, according to its node description.
#[derive(Clone, Debug)]
pub(super) struct Chip {
    /// The name of the whole switch.
    pub(super) chassis: String,
    blade: Option<Blade>,
    number: Option<u8>,
}

impl Chip {
    pub(super) fn of(switch: Node<'_>) -> Option<Self> {
        let description = switch.description()?.text();
        let parts = Parts::of(&description);
        let chassis = parts.model.and(parts.host)?.to_owned();
        Some(Self { chassis, blade: parts.blade, number: parts.chip })
    }

    pub(super) fn is_in_director(&self) -> bool {
        self.blade.is_some()
    }

    /// Whether a link between these two chips is inside their chassis. In a director, every
    /// internal link has a spine blade at one end, so a link between two leaf blades is an external
    /// cable.
    pub(super) fn shares_backplane(&self, other: &Self) -> bool {
        self.chassis == other.chassis
            && match (self.blade, other.blade) {
                (Some(Blade::Spine(_)), Some(_)) | (Some(_), Some(Blade::Spine(_))) => true,
                (None, None) => self.number.zip(other.number).is_some_and(|(a, b)| a != b),
                _ => false,
            }
    }
}

/// Whether these nodes are the chips of one switch, each carrying one plane of every port. A
/// director's chips are not, since each has its own ports. Chips whose descriptions name no switch
/// are matched by their system image GUID.
pub(crate) fn are_planes_of_one_switch(nodes: &[Node<'_>]) -> bool {
    let (mut switches, mut chips) = (HashSet::new(), HashSet::new());
    let is_plane = |&node: &Node<'_>| {
        let description = node.to_string();
        let Parts { host, blade, chip, .. } = Parts::of(&description);
        let image = node.info().system_image_guid();
        switches.insert(if chip.is_some() { Ok(host.map(fold)) } else { Err(image) });
        let is_chip =
            chip.map_or(model(node) == QUANTUM_3 && image.0 != 0, |chip| chips.insert(chip));
        switches.len() == 1 && blade.is_none() && is_chip
    };
    nodes.len() > 1 && nodes.iter().all(is_plane)
}
