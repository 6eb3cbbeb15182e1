//! A snapshot of only the nodes and links on some routes, which takes no sweep of the whole fabric.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use ib_umad::{Guid, Lid};

use super::Snapshot;
use crate::requests::error::Error;
use crate::requests::request::Request;
use crate::requests::session::{Session, client_methods};
use crate::subnet::fabric::{Builder, Fabric, NodeId};
use crate::subnet::routing::{End, Stop, Tables, Trace, TraceError, Tracer, UnicastTable};
use crate::subnet::sweep::ahead::EarlyReadings;
use crate::wire::link::{Link, Speed};
use crate::wire::smp::{LinearForwardingTable, PortInfo, SwitchInfo};

client_methods! {
    /// Takes a snapshot of the nodes between each of these pairs of LIDs, in both directions, and on
    /// the way there. It has their counters and partitions, and those entries of their tables. It
    /// knows no subnet manager, and the switches' other ports are unread.
    ///
    /// It gives `None` unless every route arrives and every node on it answers. Then only a whole
    /// snapshot can tell what is wrong.
    pub fn snapshot_between(pairs: &[[Lid; 2]]) -> Result<Option<Snapshot>, Error>;
}

impl Session<'_> {
    async fn snapshot_between(&mut self, pairs: &[[Lid; 2]]) -> Result<Option<Snapshot>, Error> {
        let time = self.time();
        let Some(traces) = self.trace_both_ways(pairs).await? else {
            return Ok(None);
        };
        let Some(fabric) = self.fabric_along(&traces).await? else {
            return Ok(None);
        };
        let mut snapshot = Snapshot::new(time, fabric);
        snapshot.tables = Some(tables_along(&snapshot.fabric, &traces));
        self.read_counters(&mut snapshot, EarlyReadings::default()).await?;
        snapshot.partitions = Some(self.partitions(&snapshot.fabric).await?);
        Ok(Some(snapshot))
    }

    /// The first trace starts at the local port.
    async fn trace_both_ways(&mut self, pairs: &[[Lid; 2]]) -> Result<Option<Vec<Trace>>, Error> {
        let (mut tracer, mut traces) = (Tracer::default(), Vec::new());
        for [from, to] in pairs.iter().flat_map(|&[a, b]| [[a, b], [b, a]]) {
            let located = match tracer.on(self).locate(from).await {
                Ok(trace) => trace,
                Err(TraceError::Client(fatal)) if fatal.failure().is_none() => return Err(fatal),
                Err(_) => return Ok(None),
            };
            let trace = tracer.on(self).trace_smp(located.last(), to).await?;
            if trace.end != End::Arrived {
                return Ok(None);
            }
            traces.extend([located, trace]);
        }
        Ok(Some(traces))
    }

    async fn fabric_along(&mut self, traces: &[Trace]) -> Result<Option<Fabric>, Error> {
        let cables = Vec::from_iter(
            traces.iter().flat_map(steps).map(|(from, exit, to)| [(from, exit), (to, to.entry)]),
        );
        // The shortest route to each node serves for all its ports.
        let mut ports = BTreeMap::<(Guid, u8), &Stop>::new();
        for &(stop, number) in cables.iter().flatten() {
            for number in [number, stop.port_number()] {
                let known = ports.entry((stop.node.node_guid(), number)).or_insert(stop);
                *known = std::cmp::min_by_key(*known, stop, |stop| stop.path.hops());
            }
        }
        // For a switch's port 0, which the trace has read, the request is for its SwitchInfo.
        let requests = ports.iter().map(|(&(guid, number), stop)| match number {
            0 => Request::get::<SwitchInfo>(stop.path, 0).at_node(guid.0),
            _ => Request::get::<PortInfo>(stop.path, number.into()).at_node(guid.0),
        });
        let replies = self.request_all(Vec::from_iter(requests)).await?;
        let build = || {
            let (mut builder, mut ids) = (Builder::new(), HashMap::<Guid, NodeId>::new());
            for ((&(guid, number), stop), reply) in ports.iter().zip(replies) {
                let reply = reply.ok()?;
                let info: PortInfo = if number == 0 { stop.port } else { reply.attribute() };
                // Only a further attribute tells FDR10 from QDR.
                if number != 0 && Link::new(&info, &stop.port).speed() == Some(Speed::Qdr) {
                    return None;
                }
                if let Entry::Vacant(id) = ids.entry(guid) {
                    let switch = (number == 0).then(|| reply.attribute());
                    id.insert(builder.add_node(stop.node, Some(stop.description), switch).ok()?);
                }
                builder
                    .add_port(ids[&guid].port(number), stop.node.port_guid(), Some(info), None)
                    .ok()?;
            }
            let id =
                |(stop, number): (&Stop, u8)| Some(ids.get(&stop.node.node_guid())?.port(number));
            for &[a, b] in &cables {
                builder.connect(id(a)?, id(b)?).ok()?;
            }
            let local = &traces.first()?.from;
            builder.build(id((local, local.port_number()))?).ok()
        };
        Ok(build())
    }
}

/// Each link of a trace: the node before it, the port by which it leaves that, and the node after it.
fn steps(trace: &Trace) -> impl Iterator<Item = (&Stop, u8, &Stop)> {
    let before = std::iter::once(&trace.from).chain(trace.hops.iter().map(|hop| &hop.to));
    before.zip(&trace.hops).map(|(from, hop)| (from, hop.exit, &hop.to))
}

fn tables_along(fabric: &Fabric, traces: &[Trace]) -> Tables {
    let (mut exits, mut tables) = (HashMap::<Guid, Vec<u8>>::new(), Tables::default());
    for trace in traces {
        let lid = usize::from(trace.lid.0);
        for (stop, exit) in
            steps(trace).map(|(from, exit, _)| (from, exit)).chain([(trace.last(), 0)])
        {
            let table = exits.entry(stop.node.node_guid()).or_default();
            table.resize(table.len().max(lid + 1), LinearForwardingTable::NO_PORT);
            table[lid] = exit;
        }
    }
    for switch in fabric.switches() {
        let exits = exits.remove(&switch.guid()).unwrap_or_default();
        tables.insert(switch.id(), UnicastTable::new(Lid(0), exits));
    }
    tables
}
