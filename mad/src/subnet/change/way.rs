//! How the sender reaches a port's node once the change has been made.

use std::collections::{HashSet, VecDeque};

use super::apply::split;
use super::{Action, Objection, PortChange, Setting};
use crate::fabric::{Fabric, Port};
use crate::routing::TraceError;
use crate::smp::{NodeInfo, PortInfo, PortStatus};
use crate::{Client, DirectedPath, Error, Request, Route};

#[derive(Clone, Debug)]
pub(super) struct Way {
    /// The route by which to read the port back.
    pub(super) route: Route,
    /// Whether the change breaks even that route.
    pub(super) cut: bool,
    pub(super) objection: Option<Objection>,
    /// The sender's end of the link that is cut: the path to its node, and its number.
    near_end: Option<(DirectedPath, u8)>,
}

impl Way {
    pub(super) fn find(
        client: &mut Client,
        port: &PortStatus,
        change: &PortChange,
    ) -> Result<Self, Error> {
        let mut way = Self { route: port.route, cut: false, objection: None, near_end: None };
        let drops = change.action.is_some_and(Action::drops_link);
        let moves = |new: &Setting| matches!(new, Setting::Lid(_) | Setting::Lmc(_));
        let moves = port.is_end_port() && change.settings.iter().any(moves);
        if !moves && !(drops && (port.info.is_link_up() || !port.info.is_down())) {
            return Ok(way);
        }

        // A LID route may also need the link on the way back, or the LID that is to go.
        let (path, entry) = first_visit(client, port)?.unzip();
        way.route = path.map_or(port.route, Route::Directed);
        let is_local = way.route == Route::LOCAL;
        let by_this_port = entry.unwrap_or(port.node.local_port_num()) == port.physical_number();
        if drops && by_this_port && !is_local {
            way.cut = true;
            way.near_end = path.and_then(|path| path.parent().zip(path.ports().last().copied()));
        } else if path.is_none() && moves {
            way.cut = true;
        }
        if change.action == Some(Action::Disable) && port.node.is_switch() && !is_local {
            if port.number == 0 {
                way.objection = Some(Objection::OnlyWay { partial: false });
            } else if by_this_port {
                way.go_round(&client.discover()?, port, path);
            }
        }
        Ok(way)
    }

    /// Takes a route that does without the port's link, or else objects.
    fn go_round(&mut self, fabric: &Fabric, port: &PortStatus, path: Option<DirectedPath>) {
        let by_guid = || fabric.node_by_guid(port.node.node_guid())?.port(port.number);
        let found = path.map_or_else(by_guid, |path| fabric.follow(path.ports()));
        match found.and_then(|port| path_without(fabric, port)) {
            Some(path) => (self.route, self.cut, self.near_end) = (path.into(), false, None),
            None => {
                let partial = !fabric.faults().is_empty();
                self.objection = Some(Objection::OnlyWay { partial });
            }
        }
    }

    /// Whether the sender's end shows that the link, whose far end was `before`, has gone down.
    pub(super) fn has_dropped(
        &self,
        client: &mut Client,
        before: &PortInfo,
    ) -> Result<bool, Error> {
        let Some((path, number)) = self.near_end else {
            return Ok(false);
        };
        let near = split(client.get::<PortInfo>(path, number.into()))?;
        Ok(near.is_ok_and(|near| {
            !near.is_link_up() || (Action::Down.holds(&near) && !Action::Down.holds(before))
        }))
    }
}

/// The port's route as a directed one, up to where it first enters the node, and the port by
/// which it does. A route that the user typed may pass through the node before it ends there.
fn first_visit(
    client: &mut Client,
    port: &PortStatus,
) -> Result<Option<(DirectedPath, u8)>, Error> {
    let (lid, rest) = match port.route {
        Route::Directed(path) => (None, path),
        Route::Lid(lid) => (Some(lid), DirectedPath::LOCAL),
        Route::Combined { lid, path, .. } => (Some(lid), path),
    };
    let start = match lid.map(|lid| client.directed_route(lid)).transpose() {
        Ok(start) => start.unwrap_or_default(),
        Err(TraceError::Client(error)) => return split(Err::<(), _>(error)).map(|_| None),
        Err(TraceError::Broken(_)) => return Ok(None),
    };
    let ports = [start.ports(), rest.ports()].concat();
    let paths = (0..=ports.len()).filter_map(|hops| DirectedPath::new(&ports[..hops]));
    let requests = paths.clone().map(|path| Request::get::<NodeInfo>(path, 0));
    let mut visits = paths.zip(client.request_all(requests)?);
    Ok(visits.find_map(|(path, reply)| {
        let node: NodeInfo = reply.ok()?.attribute();
        (node.node_guid() == port.node.node_guid()).then_some((path, node.local_port_num()))
    }))
}

/// A shortest path from the sender to the switch of `avoided` that does not use its cable.
fn path_without(fabric: &Fabric, avoided: Port<'_>) -> Option<DirectedPath> {
    let origin = fabric.origin();
    let mut seen = HashSet::from([origin.node().id()]);
    let mut queue = VecDeque::from([(origin.node(), DirectedPath::LOCAL)]);
    while let Some((node, path)) = queue.pop_front() {
        if node.id() == avoided.node().id() {
            return Some(path);
        }
        // Only switches pass SMPs on, and the sender has just the one port.
        let exits = node.ports().filter(|exit| node.is_switch() || exit.id() == origin.id());
        for exit in exits {
            let peer = exit.peer().filter(|peer| peer.id() != avoided.id());
            if let Some((peer, path)) = peer.zip(path.through(exit.number()))
                && seen.insert(peer.node().id())
            {
                queue.push_back((peer.node(), path));
            }
        }
    }
    None
}
