//! Nodes that are built into a switch chip instead of being attached by a cable.

use super::{Node, Port};
use crate::wire::vendor::devices::{AGGREGATION_NODE, BUILT_IN_ROUTER};

/// A vendor ID and a device ID.
pub(crate) type Model = (u32, u16);

/// A switch has one internal port for an aggregation node, and one for a router.
const MAX_INNER_PORTS: u8 = 2;

pub(crate) fn model(node: Node<'_>) -> Model {
    (node.info().vendor_id(), node.info().device_id())
}

/// Whether nodes of this model are found nowhere but in switches.
pub(crate) fn is_built_in_model(model: Model) -> bool {
    model == AGGREGATION_NODE
}

/// A switch numbers its internal ports after its front-panel ports. A router on a lower port is
/// therefore attached by a cable, whatever its model.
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
