//! Whether a known fabric is still as it was found, for fewer SMPs than finding it anew.

use std::fmt;

use ib_umad::Lid;

use super::{Fabric, FaultKind};
use crate::engine::Job;
use crate::smp::{NodeInfo, PortInfo};
use crate::watch::SignKind;
use crate::{Failure, Reply, Request};

/// The job of reading the origin's port and every switch port again. It yields whether any has
/// changed its state, width, speed, LID or subnet manager, has begun or ceased to answer, or now has
/// a peer that answers.
///
/// A cable that was moved between two runs leaves no such sign, but it does raise a
/// [`LinkDownedCounter`](crate::pma::Counter::LinkDownedCounter). A
/// [`Watcher`](crate::watch::Watcher) looks at that, and at the hosts too.
pub struct Recheck<'a> {
    questions: Box<dyn Iterator<Item = (Option<PortInfo>, Request)> + Send + 'a>,
    changed: bool,
}

impl<'a> Recheck<'a> {
    /// A recheck of a fabric that was discovered from the local port.
    pub fn new(fabric: &'a Fabric) -> Self {
        let origin = fabric.origin();
        let watched =
            fabric.ports().filter(move |port| port.node().is_switch() || port.id() == origin.id());
        let unread =
            fabric.end_ports().filter(|port| !port.node().is_switch() && port.info().is_none());
        let reads = watched.chain(unread).filter_map(|port| {
            Some((
                port.info().copied(),
                Request::get::<PortInfo>(port.route()?, port.number().into()),
            ))
        });
        let silent = fabric.faults().iter().filter(|fault| fault.kind == FaultKind::SilentPeer);
        let silent = silent.filter_map(|fault| fabric.port(fault.port_id()?));
        // These probes are not paced. If they overrun a node that has woken up, one still answers.
        let probes = silent.filter_map(|port| port.route_beyond(Lid::PERMISSIVE));
        let probes = probes.map(|route| (None, Request::get::<NodeInfo>(route, 0)));
        Self { questions: Box::new(probes.chain(reads)), changed: false }
    }
}

impl Job for Recheck<'_> {
    /// What the port said before, if anything answered.
    type Tag = Option<PortInfo>;
    type Output = bool;

    fn poll_request(&mut self) -> Option<(Self::Tag, Request)> {
        if self.changed { None } else { self.questions.next() }
    }

    fn handle_reply(&mut self, before: Self::Tag, reply: Result<Reply, Failure>) {
        self.changed |= match (before, reply) {
            (Some(before), Ok(reply)) => SignKind::between(&before, &reply.attribute()).is_some(),
            (None, Err(_)) => false,
            _ => true,
        };
    }

    fn finish(self) -> bool {
        self.changed
    }
}

impl fmt::Debug for Recheck<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recheck").field("changed", &self.changed).finish_non_exhaustive()
    }
}
