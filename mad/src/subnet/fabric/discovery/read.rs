//! Reading the attributes of a node that has been found.

use super::{Discovery, Purpose};
use crate::requests::error::Failure;
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::subnet::fabric::{FaultKind, NodeId, PortId};
use crate::wire::route::Route;
use crate::wire::smp::{NodeDescription, PortInfo, SwitchInfo};
use crate::wire::vendor::MlnxExtPortInfo;

/// One attribute of a node. A switch's are read in this order.
#[derive(Clone, Copy, Debug)]
pub(super) enum Read {
    Port(u8),
    Description,
    SwitchInfo,
    Mlnx(u8),
}

/// The port after `number` in the order 0, last, 1, last - 1 and so on. Links to other switches
/// tend to be at one end, and the sooner they are found, the sooner the window fills.
fn inwards(number: u8, last: u8) -> Option<u8> {
    let mirror = last - number;
    match number < mirror {
        true => Some(mirror),
        false => Some(mirror + 1).filter(|&next| next < number),
    }
}

impl Discovery {
    /// The next attribute of the oldest switch that is not yet read in full.
    pub(super) fn next_switch_read(&mut self) -> Option<(Purpose, Request)> {
        let (node, read) = self.graph.switch_reads.pop_front()?;
        let last = self.graph.store[node].info.num_ports();
        let following = match read {
            Read::Port(number) => Some(inwards(number, last).map_or(Read::Description, Read::Port)),
            Read::Description => Some(Read::SwitchInfo),
            Read::SwitchInfo | Read::Mlnx(_) => None,
        };
        if let Some(following) = following {
            self.graph.switch_reads.push_front((node, following));
        }
        Some(self.request(node, read))
    }

    pub(super) fn next_read(&mut self) -> Option<(Purpose, Request)> {
        loop {
            let (node, read) = self.graph.reads.pop_front()?;
            // The first node's PortInfo says whether there is a link to follow.
            if self.scan.end_nodes || node == NodeId(0) || self.graph.store[node].info.is_switch() {
                return Some(self.request(node, read));
            }
        }
    }

    pub(super) fn request(&self, node: NodeId, read: Read) -> (Purpose, Request) {
        let own = self.graph.store[node].route.unwrap_or(self.scan.from);
        let to = |number| self.route_to_port(node.port(number)).unwrap_or(own);
        let request = match read {
            Read::Port(number) => Request::get::<PortInfo>(to(number), number.into()),
            Read::Description => Request::get::<NodeDescription>(own, 0),
            Read::SwitchInfo => Request::get::<SwitchInfo>(own, 0),
            Read::Mlnx(number) => Request::get::<MlnxExtPortInfo>(to(number), number.into()),
        };
        (Purpose::Read(node, read), request.at_node(node.0.into()))
    }

    /// An adapter may answer only for the port by which a request arrives.
    fn route_to_port(&self, port: PortId) -> Option<Route> {
        let (store, info) = (&self.graph.store, &self.graph.store[port.node].info);
        let is_further_port = !info.is_switch() && info.local_port_num() != port.number;
        store.route_beyond(store.peer(port).filter(|_| is_further_port)?, self.scan.source)
    }

    pub(super) fn record(&mut self, node: NodeId, read: Read, reply: Result<Reply, Failure>) {
        let store = &mut self.graph.store;
        match (read, reply) {
            (Read::Description, Ok(reply)) => store[node].description = Some(reply.attribute()),
            (Read::SwitchInfo, Ok(reply)) => store[node].switch_info = Some(reply.attribute()),
            (Read::Port(number), Ok(reply)) => {
                self.record_port(node.port(number), reply.attribute())
            }
            (Read::Mlnx(number), Ok(reply)) => {
                if let Some(port) = store.port_mut(node.port(number)) {
                    port.mlnx = Some(Box::new(reply.attribute()));
                }
            }
            // Firmware without the vendor attribute has no FDR10 either.
            (Read::Mlnx(_), Err(failure)) if failure.status().is_some_and(|s| !s.is_busy()) => {}
            (Read::Port(number) | Read::Mlnx(number), Err(failure)) => {
                self.fault(node, Some(number), FaultKind::Unread, failure.without_destination());
            }
            (_, Err(failure)) => {
                self.fault(node, None, FaultKind::Unread, failure.without_destination())
            }
        }
    }

    fn record_port(&mut self, port: PortId, info: PortInfo) {
        if let Some(data) = self.graph.store.port_mut(port) {
            data.info = Some(info);
            self.must_restart |= !self.careful && data.is_cabled_but_down();
        }
        if self.is_unexplored(port) {
            self.graph.frontier.add(port);
        }
        let node = &self.graph.store[port.node];
        let needs_mlnx = node.port(port.number).and_then(|data| node.link(data));
        if self.scan.mlnx_ext_port_info
            && port.number != 0
            && needs_mlnx.is_some_and(|link| link.needs_mlnx(&node.info))
        {
            self.graph.reads.push_back((port.node, Read::Mlnx(port.number)));
        }
    }
}
