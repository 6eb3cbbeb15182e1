//! Telling a node that does not answer from a link that went down after its port was read.

use super::{Discovery, Purpose, Read};
use crate::requests::error::Failure;
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::subnet::fabric::{FaultKind, PortId};
use crate::wire::smp::PortInfo;

impl Discovery {
    /// Takes the failure of the probe through `port`.
    pub(super) fn unanswered(&mut self, port: PortId, failure: &Failure) {
        let detail = format!("the node beyond is unknown: {}", failure.without_destination());
        self.fault(port.node, Some(port.number), FaultKind::SilentPeer, detail);
        if failure.is_timeout() && self.graph.store.peer(port).is_none() {
            self.graph.silent.push_back(port);
        }
    }

    pub(super) fn next_reread(&mut self) -> Option<(Purpose, Request)> {
        let port = self.graph.silent.pop_front()?;
        let (_, request) = self.request(port.node, Read::Port(port.number));
        Some((Purpose::Reread(port), request))
    }

    /// Handles the second read of a port whose peer did not answer. The peer is at fault only if
    /// the link stayed up. A link that went down and came back shows a lower state than before.
    pub(super) fn reread(&mut self, port: PortId, reply: Result<Reply, Failure>) {
        let Some(data) = self.graph.store.port_mut(port).filter(|data| data.peer.is_none()) else {
            return;
        };
        let reason = match reply.map(|reply| reply.attribute::<PortInfo>()) {
            Ok(now) => {
                let fell =
                    data.info.is_some_and(|before| now.port_state().0 < before.port_state().0);
                if now.is_link_up() && !fell {
                    return;
                }
                data.info = Some(now);
                "the link went down during the discovery"
            }
            Err(failure) if failure.is_timeout() => {
                "this node stopped answering during the discovery"
            }
            Err(_) => return,
        };
        self.doubt(port, format!("the node beyond is unknown: {reason}"));
    }
}
