//! Answering a tracer's questions from a fabric and tables that have been read already.

use ib_umad::Lid;

use super::unicast::Traffic;
use super::{Asker, Stop, Trace};
use crate::requests::session::block_on;
use crate::subnet::fabric::{Fabric, Port};
use crate::subnet::routing::{End, Tables};
use crate::wire::field::{Attribute, Layout};
use crate::wire::route::{DirectedPath, Route};
use crate::wire::smp::{LinearForwardingTable, NodeDescription, NodeInfo, PortInfo, SwitchInfo};

/// Follows unicast routes as a [`Tracer`](super::Tracer) does, but through a fabric and its tables
/// as they were found from the local port, such as a snapshot's. It sends nothing. A route that
/// leads to what was not read ends as [`End::Unknown`].
#[derive(Clone, Copy, Debug)]
pub struct SavedTracer<'a> {
    fabric: &'a Fabric,
    tables: &'a Tables,
}

impl<'a> SavedTracer<'a> {
    /// A tracer for this fabric and its tables.
    pub fn new(fabric: &'a Fabric, tables: &'a Tables) -> Self {
        Self { fabric, tables }
    }

    /// A port of the fabric as the start of a route, if it was read and has a directed route.
    pub fn stop(self, port: Port<'_>) -> Option<Stop> {
        let Route::Directed(path) = port.route()? else {
            return None;
        };
        block_on(Asker::Saved(self).stop(path)).ok()
    }

    /// Traces the path of data packets from a port to a LID.
    pub fn trace(self, from: &Stop, lid: Lid) -> Trace {
        self.follow(from, lid, Traffic::Data)
    }

    /// Like [`trace`](Self::trace), for SMPs: they also pass ports that are not yet Active.
    pub fn trace_smp(self, from: &Stop, lid: Lid) -> Trace {
        self.follow(from, lid, Traffic::Smp)
    }

    fn follow(self, from: &Stop, lid: Lid, traffic: Traffic) -> Trace {
        match block_on(Asker::Saved(self).follow(from, lid, traffic)) {
            Ok(trace @ Trace { end: End::Failed(..), .. }) => Trace { end: End::Unknown, ..trace },
            Ok(trace) => trace,
            Err(_) => Trace { lid, from: from.clone(), hops: Vec::new(), end: End::Unknown },
        }
    }

    /// What the node at the end of `path` would have answered, if that is known.
    pub(super) fn get<A: Attribute>(self, path: DirectedPath, modifier: u32) -> Option<A> {
        let arrival = self.fabric.follow(path.ports())?;
        let node = arrival.node();
        let answer = |bytes: &[u8]| A::from_bytes(bytes).ok();
        match A::ID {
            NodeInfo::ID => {
                let mut info = *node.info();
                info.set_local_port_num(arrival.number());
                info.set_port_guid(arrival.guid());
                answer(info.as_bytes())
            }
            NodeDescription::ID => answer(node.description()?.as_bytes()),
            SwitchInfo::ID => answer(node.switch_info()?.as_bytes()),
            PortInfo::ID if node.is_switch() => {
                answer(node.port(modifier.try_into().ok()?)?.info()?.as_bytes())
            }
            PortInfo::ID => answer(arrival.info()?.as_bytes()),
            LinearForwardingTable::ID => {
                const SIZE: usize = LinearForwardingTable::ENTRIES;
                let (table, first) = (self.tables.get(node.id())?, modifier as usize * SIZE);
                let port = |index| table.port(Lid((first + index) as u16));
                let block: [u8; SIZE] = std::array::from_fn(|index| {
                    port(index).unwrap_or(LinearForwardingTable::NO_PORT)
                });
                answer(&block)
            }
            _ => None,
        }
    }
}
