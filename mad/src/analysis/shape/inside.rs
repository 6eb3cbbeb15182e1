//! The nodes that are inside one switch or director.

use crate::fabric::{Node, Port};
use crate::names::{Blade, Parts};
use crate::wire::vendor::devices::{AGGREGATION_NODE, BUILT_IN_ROUTER};

/// A vendor ID and a device ID.
pub(crate) type Model = (u32, u16);

/// One for an aggregation node, and one for a router.
const MAX_INNER_PORTS: u8 = 2;

pub(crate) fn model(node: Node<'_>) -> Model {
    (node.info().vendor_id(), node.info().device_id())
}

/// Whether nodes of this model are found nowhere but in switches.
pub(crate) fn is_built_in_model(model: Model) -> bool {
    model == AGGREGATION_NODE
}

/// A switch numbers its inner ports after those at its front, so a router that is on an earlier
/// port is on a cable, whatever its model.
pub(crate) fn is_built_in(node: Node<'_>) -> bool {
    let is_inner = |port: Port<'_>| {
        port.node().info().num_ports().saturating_sub(port.number()) < MAX_INNER_PORTS
    };
    match model(node) {
        _ if node.is_switch() => false,
        BUILT_IN_ROUTER => node.ports().filter_map(|port| port.peer()).all(is_inner),
        model => is_built_in_model(model),
    }
}

/// Where a chip of a managed switch says that it is.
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

    /// Whether a link between the two is inside their chassis. In a director only spine blades
    /// are joined so: a link between leaf blades is a cable at the front.
    pub(super) fn shares_backplane(&self, other: &Self) -> bool {
        self.chassis == other.chassis
            && match (self.blade, other.blade) {
                (Some(Blade::Spine(_)), Some(_)) | (Some(_), Some(Blade::Spine(_))) => true,
                (None, None) => self.number.zip(other.number).is_some_and(|(a, b)| a != b),
                _ => false,
            }
    }
}
