//! Normalises the discovered graph, so that it depends only on the cabling and not on timing.

use std::collections::HashSet;

use super::{Discovery, Graph};
use crate::requests::error::Failure;
use crate::subnet::fabric::store::{NodeData, Store};
use crate::subnet::fabric::{Fabric, Fault, FaultKind, NodeId, PortId};
use crate::wire::route::{DirectedPath, Route};

/// A node with more unread attributes than this gets one fault for all of them.
const MAX_UNREAD: usize = 2;

impl Discovery {
    pub(super) fn into_fabric(mut self) -> Result<Fabric, Failure> {
        let origin = self.graph.origin.clone();
        let origin = origin.unwrap_or_else(|| Err(self.no_start("the discovery was never run")))?;
        self.add_unstable_links();
        self.explain_unexplored_ports();

        let (mut store, mut faults) = (self.graph.store, self.graph.faults);
        let arrivals = store.assign_routes(origin, self.scan.from, self.scan.source);
        arrivals.iter().for_each(|&port| arrive(&mut store, port));
        let place = reorder(&mut store, &arrivals);
        faults.iter_mut().for_each(|fault| fault.node = place[fault.node.index()]);
        faults.extend(duplicates(&store));
        let origin = place[origin.node.index()].port(origin.number);
        Ok(Fabric::new(store, origin, summarise(faults), self.requests))
    }

    /// The nodes and links that have been found so far, if the nodes are at least so many.
    pub(crate) fn so_far(&self, least_nodes: usize) -> Option<Fabric> {
        let origin = *self.graph.origin.as_ref()?.as_ref().ok()?;
        (self.graph.store.0.len() >= least_nodes)
            .then(|| Fabric::new(self.graph.store.clone(), origin, Vec::new(), self.requests))
    }

    /// Adds the doubts that remain, and the cables with an end that was read as Down.
    fn add_unstable_links(&mut self) {
        let Graph { store, faults, doubts, .. } = &mut self.graph;
        doubts.retain(|doubt| doubt.port_id().is_some_and(|port| store.peer(port).is_none()));
        let doubted: HashSet<PortId> = doubts.iter().filter_map(Fault::port_id).collect();
        faults.retain(|fault| fault.dead_end().is_none_or(|port| !doubted.contains(&port)));
        faults.append(doubts);

        for (id, node) in store.iter() {
            for port in node.ports.iter().filter(|port| port.is_cabled_but_down()) {
                let detail = "the link was both up and down during the discovery";
                faults.push(Fault::new(id, Some(port.number), FaultKind::Unstable, detail));
            }
        }
    }

    /// Adds a fault for each link that was not followed although the scan should have.
    fn explain_unexplored_ports(&mut self) {
        let mut faults = std::mem::take(&mut self.graph.faults);
        let explained = faults.iter().filter(|fault| fault.kind != FaultKind::Unread);
        let explained: HashSet<PortId> = explained.filter_map(Fault::port_id).collect();

        let store = &self.graph.store;
        let ports = store
            .iter()
            .flat_map(|(id, node)| node.ports.iter().map(move |port| id.port(port.number)));
        let mut stopped = None;
        for port in ports.filter(|&port| self.is_unexplored(port) && !self.is_at_edge(port.node)) {
            let (node, number) = (port.node, Some(port.number));
            match (self.route_beyond(port), store[node].route) {
                _ if explained.contains(&port) => {}
                (Some(_), _) => stopped = stopped.or(Some(port)),
                // A scan that starts at an adapter's LID has no way out of it.
                (None, Some(Route::Lid(_))) => {}
                (None, _) => {
                    let detail = format!(
                        "the node beyond is more than {} hops away",
                        DirectedPath::MAX_HOPS
                    );
                    faults.push(Fault::new(node, number, FaultKind::HopLimit, detail));
                }
            }
        }
        faults.extend(stopped.map(|port| {
            let detail = format!(
                "this link and others were not followed: {} ports are too many",
                self.graph.ports
            );
            Fault::new(port.node, Some(port.number), FaultKind::SizeLimit, detail)
        }));
        self.graph.faults = faults;
    }
}

/// Makes a node's attributes what it would have answered to requests that arrive by `port`.
fn arrive(store: &mut Store, port: PortId) {
    let guid = store.port(port).map(|data| data.guid);
    let NodeData { info, ports, .. } = &mut store[port.node];
    info.set_local_port_num(port.number);
    info.set_port_guid(guid.unwrap_or(info.port_guid()));
    if info.is_switch() {
        ports
            .iter_mut()
            .flat_map(|data| &mut data.info)
            .for_each(|info| info.set_local_port_num(port.number));
    }
}

/// Puts the nodes in the order of `arrivals`, and returns each one's new place.
fn reorder(store: &mut Store, arrivals: &[PortId]) -> Vec<NodeId> {
    let mut rank = vec![usize::MAX; store.0.len()];
    arrivals.iter().enumerate().for_each(|(index, port)| rank[port.node.index()] = index);
    let mut order: Vec<usize> = (0..rank.len()).collect();
    order.sort_by_key(|&old| rank[old]);
    let mut place = vec![NodeId(0); rank.len()];
    order.iter().enumerate().for_each(|(new, &old)| place[old] = NodeId(new as u32));

    let peers = store.0.iter_mut().flat_map(|node| &mut node.ports).flat_map(|port| &mut port.peer);
    peers.for_each(|peer| peer.node = place[peer.node.index()]);
    let mut bound_for = place.clone();
    for here in 0..bound_for.len() {
        while bound_for[here].index() != here {
            let there = bound_for[here].index();
            store.0.swap(here, there);
            bound_for.swap(here, there);
        }
    }
    place
}

fn duplicates(store: &Store) -> impl Iterator<Item = Fault> {
    let mut seen = HashSet::new();
    store.iter().filter(move |(_, node)| !seen.insert(node.info.node_guid())).map(|(id, node)| {
        let detail = format!("another node has the same GUID, {}", node.info.node_guid());
        Fault::new(id, None, FaultKind::DuplicateGuid, detail)
    })
}

/// Merges a node's unread attributes, so that a hung switch gives one fault and not one per port.
fn summarise(mut faults: Vec<Fault>) -> Vec<Fault> {
    faults.sort_by_key(|fault| (fault.node, fault.kind, fault.port));
    let mut summary = Vec::new();
    for group in faults.chunk_by(|a, b| (a.node, a.kind) == (b.node, b.kind)) {
        match group {
            [first, ..] if first.kind == FaultKind::Unread && group.len() > MAX_UNREAD => {
                let detail = format!(
                    "{} attributes could not be read, such as: {}",
                    group.len(),
                    first.detail
                );
                summary.push(Fault::new(first.node, None, first.kind, detail));
            }
            _ => summary.extend_from_slice(group),
        }
    }
    summary
}
