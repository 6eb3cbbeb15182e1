//! A fabric with the names and front-panel numbers that the tools show.

use std::sync::LazyLock;

use ib_mad::fabric::{Fabric, Node, Port};
use ib_mad::link::Link;
use ib_mad::names::NameMap;
use ib_mad::smp::{NodeType, PortInfo};

use super::chassis::Slots;

/// What the classic formats print for a port whose PortInfo could not be read.
static UNREAD: LazyLock<PortInfo> = LazyLock::new(PortInfo::default);

/// A fabric with its display names. The names are copied, so that a tool can use its context
/// mutably while it holds a view.
pub(crate) struct View<'a> {
    pub(crate) fabric: &'a Fabric,
    pub(crate) slots: Slots,
    names: Vec<Box<str>>,
}

impl<'a> View<'a> {
    pub(crate) fn new(fabric: &'a Fabric, names: &NameMap) -> Self {
        let names = fabric.nodes().map(|node| names.name_of(node).into());
        Self { fabric, slots: Slots::of(fabric), names: names.collect() }
    }

    /// A node's name in the map, or else its description. Safe for a terminal.
    pub(crate) fn name(&self, node: Node<'_>) -> &str {
        &self.names[node.id().index()]
    }

    /// Whether anything is known of a port: its PortInfo, or its cable.
    pub(crate) fn is_known(port: &Port<'_>) -> bool {
        port.info().is_some() || port.peer().is_some()
    }

    /// The known ports of a node that can take a cable.
    pub(crate) fn ports(node: Node<'_>) -> impl DoubleEndedIterator<Item = Port<'_>> + Clone {
        node.ports().filter(|port| port.number() != 0 && Self::is_known(port))
    }

    /// A port's PortInfo, or zeros.
    pub(crate) fn info(port: Port<'_>) -> &PortInfo {
        port.info().unwrap_or_else(|| &UNREAD)
    }

    /// A port's end of its link, or zeros.
    pub(crate) fn link(port: Port<'_>) -> Link<'_> {
        port.link().unwrap_or_else(|| Link::new(&UNREAD, &UNREAD))
    }

    /// The LID of a port or its switch as it stands in PortInfo, valid or not.
    pub(crate) fn lid(port: Port<'_>) -> u16 {
        port.end_info().map_or(0, |info| info.lid().0)
    }
}

/// The nodes of one type, or all, in the order of the C tools: the last that was found first.
pub(crate) fn listed(
    fabric: &Fabric,
    only: Option<NodeType>,
) -> impl Iterator<Item = Node<'_>> + Clone {
    let nodes = fabric.nodes().rev();
    nodes.filter(move |node| only.is_none_or(|only| node.node_type() == only))
}
