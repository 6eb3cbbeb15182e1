//! Where the data that a port sends can go next.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::{Rates, Traffic};
use crate::analysis::graph::PortSet;
use crate::analysis::shape::{Shape, carries_data};
use crate::subnet::fabric::{Fabric, Node, NodeId, Port};
use crate::subnet::routing::Tables;
use crate::subnet::snapshot::Snapshot;

/// A port that sends, with its figures.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sender<'a> {
    pub(super) port: Port<'a>,
    pub(super) rates: &'a Rates,
    /// A lower bound on the bytes that it sent per second. If its own counter is unknown, the
    /// peer's receive counter is used.
    pub(super) bytes: f64,
}

impl<'a> Sender<'a> {
    /// Its [`bytes`](Self::bytes) as a share of its line rate.
    pub(super) fn share(&self) -> f64 {
        self.rates.line_rate.map_or(0.0, |rate| self.bytes / rate)
    }

    pub(super) fn far_node(&self) -> Option<Node<'a>> {
        Some(self.port.peer()?.node())
    }

    /// Whether it leads to a host or a router.
    pub(super) fn leaves_fabric(&self) -> bool {
        self.far_node().is_some_and(|node| !node.is_switch())
    }
}

#[derive(Debug)]
pub(super) struct Flows<'a> {
    traffic: &'a Traffic,
    fabric: &'a Fabric,
    pub(super) shape: &'a Shape<'a>,
    tables: Option<&'a Tables>,
    /// For each port of each switch, the ports by which routes through it leave the next switch.
    turns: OnceCell<Vec<Vec<PortSet>>>,
}

impl<'a> Flows<'a> {
    pub(super) fn new(traffic: &'a Traffic, snapshot: &'a Snapshot, shape: &'a Shape<'a>) -> Self {
        let (fabric, tables) = (&snapshot.fabric, snapshot.tables.as_ref());
        Self { traffic, fabric, shape, tables, turns: OnceCell::new() }
    }

    pub(super) fn senders(&self) -> impl Iterator<Item = Sender<'a>> {
        self.traffic.loads.iter().filter_map(|load| self.sender(self.fabric.port(load.port)?))
    }

    pub(super) fn sender(&self, port: Port<'a>) -> Option<Sender<'a>> {
        let rates = self.traffic.get(port.id())?;
        let by_peer = || self.traffic.get(port.peer()?.id())?.received.value();
        let bytes = rates.sent.value().or_else(by_peer).unwrap_or(rates.sent.at_least());
        Some(Sender { port, rates, bytes })
    }

    /// The ports that send out of a switch. Other nodes pass nothing on.
    pub(super) fn exits(&self, node: Node<'a>) -> impl Iterator<Item = Sender<'a>> {
        let loads = if node.is_switch() { self.traffic.of_node(node.id()) } else { &[] };
        loads.iter().filter_map(move |load| self.sender(node.port(load.port.number)?))
    }

    /// The ports that send into a switch.
    pub(super) fn entries(&self, node: Node<'a>) -> impl Iterator<Item = Sender<'a>> {
        self.exits(node).filter_map(|exit| self.sender(exit.port.peer()?))
    }

    /// The exits of the next switch that this port's data [takes](Self::takes).
    pub(super) fn next(&self, from: Sender<'a>) -> impl Iterator<Item = Sender<'a>> {
        let exits = from.far_node().into_iter().flat_map(|node| self.exits(node));
        exits.filter(move |exit| self.takes(from.port, exit.port))
    }

    /// Whether data from a port takes this exit of the next switch: by the tables, and where those
    /// are not known, by the [shape](Self::may_take).
    pub(super) fn takes(&self, from: Port<'_>, exit: Port<'_>) -> bool {
        self.is_routed(from, exit).unwrap_or_else(|| self.may_take(from, exit))
    }

    /// Whether any valid routing, adaptive or not, could send data from `from` to `exit`. A valid
    /// route never turns back, and never goes up after going down.
    pub(super) fn may_take(&self, from: Port<'_>, exit: Port<'_>) -> bool {
        let came_down = self.shape.tier(from.node()) > self.shape.tier(exit.node());
        !(turns_back(from, exit) || came_down && self.shape.is_uplink(exit))
    }

    /// Whether the tables route data from `from` to `exit`. Returns `None` if no route through
    /// `from` is known.
    fn is_routed(&self, from: Port<'_>, exit: Port<'_>) -> Option<bool> {
        let tables = self.tables?;
        let turns =
            &self.turns.get_or_init(|| turns(self.fabric, tables))[from.node().id().index()];
        let exits = turns.get(usize::from(from.number())).filter(|exits| !exits.is_empty())?;
        Some(exits.contains(exit.number()))
    }
}

/// For each switch port, the exits that its routes take at the next switch. Only routes between
/// hosts are followed, since the other table entries carry no data. The cost is at most one step at
/// each switch for each LID.
fn turns(fabric: &Fabric, tables: &Tables) -> Vec<Vec<PortSet>> {
    let hosts = || fabric.end_ports().filter(|port| carries_data(port.node()));
    let sources: BTreeSet<_> = hosts().filter_map(|port| Some(port.peer()?.node().id())).collect();
    let far_nodes = |node: Node<'_>| -> Vec<_> {
        let numbers = (0..=node.info().num_ports()).filter(|_| node.is_switch());
        numbers.map(|number| Some(node.port(number)?.peer()?.node().id())).collect()
    };
    let far_nodes: Vec<_> = fabric.nodes().map(far_nodes).collect();
    let tables: Vec<_> = fabric.nodes().map(|node| tables.get(node.id())).collect();
    let exit = |node: NodeId, lid| tables[node.index()]?.port(lid);

    let mut turns: Vec<_> =
        far_nodes.iter().map(|ports| vec![PortSet::default(); ports.len()]).collect();
    let mut last_lid = vec![None; far_nodes.len()];
    for lid in hosts().flat_map(|port| port.lids()) {
        for mut here in sources.iter().copied() {
            while last_lid[here.index()].replace(lid) != Some(lid)
                && let Some(first) = exit(here, lid).map(usize::from)
                && let Some(&Some(next)) = far_nodes[here.index()].get(first)
                && let Some(then) = exit(next, lid)
            {
                turns[here.index()][first].insert(then);
                here = next;
            }
        }
    }
    turns
}

/// Whether an exit leads back to the switch, or the very port, that data came from.
pub(super) fn turns_back(from: Port<'_>, exit: Port<'_>) -> bool {
    exit.peer().is_some_and(|peer| match from.node().is_switch() {
        true => peer.node().id() == from.node().id(),
        false => peer.id() == from.id(),
    })
}
