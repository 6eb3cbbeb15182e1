//! The part of a fabric that some hosts use.

use std::collections::{HashMap, HashSet};

use super::{Shape, host_key};
use crate::analysis::graph::{PortSet, distances};
use crate::subnet::fabric::{Fabric, Node, NodeId, Port, PortId};
use crate::subnet::names::{HostList, Index, NameMap};
use crate::subnet::routing::Tables;

/// The adapters of some hosts, their links, and the links and switches between them.
///
/// ```no_run
/// use ib_mad::shape::{Footprint, Shape};
///
/// let fabric = ib_mad::Client::open(None, None)?.discover()?;
/// let job = Footprint::of(&Shape::of(&fabric), None, &"gpu[01-08]".parse()?, &Default::default());
/// println!("{} ports", fabric.ports().filter(|port| job.has_port(port.id())).count());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// The ports that are used, indexed by node.
    ports: Vec<PortSet>,
    absent: HostList,
}

impl Footprint {
    /// Finds the footprint of some hosts. With `tables`, it has the links that the routes between
    /// them use. Without tables, or where a route cannot be followed, it has the links of all
    /// shortest paths.
    ///
    /// The cost is one search of the switches for each leaf, or with tables at most one step at
    /// each switch for each LID.
    pub fn of(
        shape: &Shape<'_>,
        tables: Option<&Tables>,
        hosts: &HostList,
        names: &NameMap,
    ) -> Self {
        let fabric = shape.fabric;
        let ports = vec![PortSet::default(); fabric.nodes().len()];
        let mut footprint = Self { ports, ..Self::default() };
        let (index, mut ends) = (Index::of_nodes(fabric, names), Vec::new());
        let named = shape.hosts.iter().filter_map(|host| Some((host_key(host.name()?), host)));
        let named: HashMap<_, _> = named.collect();
        for name in hosts.iter() {
            let found = index.resolve(name).into_iter().flat_map(|found| found.iter());
            let mut adapters = shape.with_siblings(found.filter_map(|&id| fabric.node(id)));
            if let Some(host) = named.get(&host_key(name)).filter(|_| adapters.is_empty()) {
                adapters.extend(host.adapters());
            }
            let before = ends.len();
            ends.extend(adapters.iter().filter(|node| !node.is_switch()).flat_map(Node::ports));
            if ends.len() == before {
                // This cannot fail, since the name came from another `HostList`.
                let _ = footprint.absent.insert(name);
            }
        }
        ends.iter().for_each(|&end| footprint.add(end));

        let leaves = leaves_of(&ends);
        let unrouted = match tables {
            Some(tables) => footprint.add_routes(fabric, tables, &leaves, &ends),
            None => ends.clone(),
        };
        shortest_paths(fabric, &ends, &unrouted).into_iter().for_each(|port| footprint.add(port));
        footprint
    }

    /// Whether a port is an end of one of the links.
    pub fn has_port(&self, port: PortId) -> bool {
        self.ports.get(port.node.index()).is_some_and(|ports| ports.contains(port.number))
    }

    /// Whether a node is one of the adapters or switches.
    pub fn has_node(&self, node: NodeId) -> bool {
        self.ports.get(node.index()).is_some_and(|ports| !ports.is_empty())
    }

    /// The hosts of which the fabric has no adapter.
    pub fn absent(&self) -> &HostList {
        &self.absent
    }

    /// Adds the links of another footprint in the same fabric.
    pub(crate) fn join(&mut self, other: &Self) {
        self.ports.iter_mut().zip(&other.ports).for_each(|(own, other)| own.join(other));
    }

    fn add(&mut self, port: Port<'_>) {
        for PortId { node, number } in port.peer().iter().chain([&port]).map(Port::id) {
            self.ports[node.index()].insert(number);
        }
    }

    /// Adds the links of the routes from each leaf to each end. Returns the ends that some route
    /// fails to reach.
    fn add_routes<'a>(
        &mut self,
        fabric: &Fabric,
        tables: &Tables,
        leaves: &[Node<'_>],
        ends: &[Port<'a>],
    ) -> Vec<Port<'a>> {
        let (mut last_lid, mut unrouted) = (vec![None; fabric.nodes().len()], Vec::new());
        for &end in ends {
            let mut arrives = end.lid().is_some();
            for (lid, &leaf) in end.lids().flat_map(|lid| leaves.iter().map(move |at| (lid, at))) {
                let mut here = leaf;
                while here.is_switch() && last_lid[here.id().index()].replace(lid) != Some(lid) {
                    match tables.forward(here, lid) {
                        Ok((exit, entry)) => {
                            self.add(exit);
                            here = entry.node();
                        }
                        Err(_) => arrives = false,
                    }
                }
            }
            unrouted.extend((!arrives).then_some(end));
        }
        unrouted
    }
}

/// One end of each link between switches on the shortest paths from some ports to some others.
pub(crate) fn shortest_paths<'a>(
    fabric: &'a Fabric,
    from: &[Port<'_>],
    to: &[Port<'_>],
) -> Vec<Port<'a>> {
    let (from, to, mut all) = (leaves_of(from), leaves_of(to), Vec::new());
    if to.is_empty() {
        return all;
    }
    let switches: Vec<_> = fabric.switches().collect();
    let indices: HashMap<_, _> = switches.iter().map(Node::id).zip(0..).collect();
    let beyond = |port: Port<'_>| indices.get(&port.peer()?.node().id()).copied();
    let links: Vec<Vec<_>> =
        switches.iter().map(|switch| switch.ports().filter_map(beyond).collect()).collect();
    let mut is_used: Vec<_> = links.iter().map(|links| vec![false; links.len()]).collect();
    let sources: Vec<_> = from.iter().map(|leaf| indices[&leaf.id()]).collect();

    for target in to {
        let hops = distances(&links, indices[&target.id()]);
        let (mut next, mut is_seen) = (sources.clone(), vec![false; links.len()]);
        while let Some(here) = next.pop() {
            if std::mem::replace(&mut is_seen[here], true) {
                continue;
            }
            for (&far, is_used) in links[here].iter().zip(&mut is_used[here]) {
                if hops[far] < hops[here] {
                    *is_used = true;
                    next.extend((!is_seen[far]).then_some(far));
                }
            }
        }
    }
    for (switch, is_used) in switches.iter().zip(is_used) {
        let links = switch.ports().filter(|&port| beyond(port).is_some());
        all.extend(links.zip(is_used).filter(|&(_, is_used)| is_used).map(|(port, _)| port));
    }
    all
}

/// The switches that these ports are cabled to, each once.
fn leaves_of<'a>(ends: &[Port<'a>]) -> Vec<Node<'a>> {
    let (peers, mut seen) = (ends.iter().filter_map(|end| end.peer()), HashSet::new());
    peers
        .map(|peer| peer.node())
        .filter(|node| node.is_switch() && seen.insert(node.id()))
        .collect()
}
