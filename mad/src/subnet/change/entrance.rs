//! Where the sender's SMPs enter a port's node, and whether they have another way there.

use std::collections::{HashSet, VecDeque};

use crate::requests::error::{Error, Failure};
use crate::requests::port_status::PortStatus;
use crate::requests::request::Request;
use crate::requests::session::Session;
use crate::subnet::fabric::{Fabric, Port, Scan};
use crate::subnet::failure::catch_failure;
use crate::wire::route::{DirectedPath, Route};
use crate::wire::smp::NodeInfo;

/// A place where a route enters a node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entrance {
    /// The directed route up to there.
    pub(super) path: DirectedPath,
    /// The node's port.
    pub(super) port: u8,
    /// Whether all earlier nodes answered, which proves that the route did not enter the node
    /// sooner.
    is_first: bool,
    /// Whether the route ends there. If not, this may be another node with the same GUID.
    is_end: bool,
}

impl Entrance {
    /// The first place where `route` is seen to enter `node`. A route that the user typed may pass
    /// through the node before it ends there.
    pub(super) async fn find(
        session: &mut Session<'_>,
        route: Route,
        node: &NodeInfo,
    ) -> Result<Option<Self>, Error> {
        let whole = match session.directed_form(route).await {
            Ok(path) => path,
            Err(error) => return error.unless_fatal().map(|_| None),
        };
        let paths: Vec<_> = (0..=whole.hops())
            .filter_map(|hops| DirectedPath::new(&whole.ports()[..hops]))
            .collect();
        let requests: Vec<_> =
            paths.iter().map(|&path| Request::get::<NodeInfo>(path, 0)).collect();
        let mut is_first = true;
        for (path, reply) in paths.into_iter().zip(session.request_all(requests).await?) {
            match reply.map(|reply| reply.attribute::<NodeInfo>()) {
                Ok(found) if found.node_guid() == node.node_guid() => {
                    let (port, is_end) = (found.local_port_num(), path == whole);
                    return Ok(Some(Self { path, port, is_first, is_end }));
                }
                Ok(_) => {}
                Err(_) => is_first = false,
            }
        }
        Ok(None)
    }

    /// The other end of the cable by which the route enters: the path to its node, and its number.
    pub(super) fn previous(&self) -> Option<(DirectedPath, u8)> {
        self.path.parent().zip(self.path.ports().last().copied())
    }
}

/// Whether the sender depends on a port's link to reach the port's node.
#[derive(Clone, Copy, Debug)]
pub(super) enum Reliance {
    /// This route leads to the port's node without the link.
    Bypass(DirectedPath),
    /// No other route is known, or the link is the sender's own. `partial` means that some nodes
    /// did not answer.
    OnlyWay { partial: bool },
}

impl Reliance {
    /// Discovers the fabric, unless `entrance` settles the question.
    pub(super) async fn find(
        session: &mut Session<'_>,
        port: &PortStatus,
        entrance: Option<Entrance>,
    ) -> Result<Self, Error> {
        if let Some(first) = entrance.filter(|entrance| entrance.is_first && entrance.is_end) {
            let is_local = first.path == DirectedPath::LOCAL;
            if first.port != port.physical_number() || (is_local && port.node.is_switch()) {
                return Ok(Self::Bypass(first.path));
            } else if is_local {
                return Ok(Self::OnlyWay { partial: false });
            }
        }
        let Ok(fabric) = discover(session).await? else {
            return Ok(Self::OnlyWay { partial: true });
        };
        let node = match entrance {
            Some(entrance) => fabric.follow(entrance.path.ports()).map(|found| found.node()),
            None => fabric.node_by_guid(port.node.node_guid()),
        };
        let is_certain = entrance.is_some_and(|entrance| entrance.is_end);
        let node = node.filter(|node| is_certain || !node.shares_guid());
        let avoided = node.and_then(|node| node.port(port.physical_number()));
        let bypass = avoided.and_then(|avoided| path_without(&fabric, avoided));
        Ok(bypass.map_or(Self::OnlyWay { partial: !fabric.faults().is_empty() }, Self::Bypass))
    }
}

/// Discovers the fabric's cables and LIDs.
pub(super) async fn discover(session: &mut Session<'_>) -> Result<Result<Fabric, Failure>, Error> {
    catch_failure(session.scan(Scan { mlnx_ext_port_info: false, ..Scan::default() }).await)
}

/// A shortest path from the sender to the node of `avoided` that does not use its cable.
fn path_without(fabric: &Fabric, avoided: Port<'_>) -> Option<DirectedPath> {
    let origin = fabric.origin();
    if origin.id() == avoided.id() {
        return None;
    }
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
