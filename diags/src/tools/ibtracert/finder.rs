//! From two addresses to the route between them.

use std::collections::HashMap;

use anyhow::{Context as _, Result};
use ib_mad::fabric::{Fabric, Scan};
use ib_mad::routing::{End, Hop, SavedTracer, Stop, Tables, Trace, TraceError, Tracer};
use ib_mad::{Lid, Route};

use super::pairs::Pair;
use crate::context::Context;
use crate::forwarding::Saved;
use crate::output::Problem;
use crate::target::Resolver;

/// From this many pairs on, the whole fabric and its tables are read first, many switches at once.
/// On 2,048 hosts that takes about as long as a hundred routes do, hop by hop.
const MANY_PAIRS: usize = 100;

/// What was found for one pair.
pub(super) struct Found {
    /// The way from the local port to the source.
    pub(super) approach: Vec<Hop>,
    pub(super) from: Stop,
    pub(super) lid: Lid,
    pub(super) mlid: Option<Lid>,
    pub(super) hops: Vec<Hop>,
    /// The switches at which a multicast tree runs into itself.
    pub(super) loops: Vec<Stop>,
    /// How a unicast route ends. A multicast route arrives, or has no end to show.
    pub(super) end: Option<End>,
    pub(super) problems: Vec<Problem>,
}

impl Found {
    fn unicast(approach: Vec<Hop>, trace: Trace) -> Self {
        let (guid, port) = (trace.last().node.node_guid(), trace.end.port());
        let problem = (trace.end != End::Arrived).then(|| Problem::new(&trace).at(guid, port));
        let Trace { lid, from, hops, end, .. } = trace;
        let (end, problems) = (Some(end), problem.into_iter().collect());
        Self { approach, from, lid, mlid: None, hops, loops: Vec::new(), end, problems }
    }

    pub(super) fn last(&self) -> &Stop {
        self.hops.last().map_or(&self.from, |hop| &hop.to)
    }

    pub(super) fn arrives(&self) -> bool {
        self.end == Some(End::Arrived)
    }
}

pub(super) struct Finder {
    mlid: Option<Lid>,
    force: bool,
    tracer: Tracer,
    resolver: Resolver,
    /// The LID of each address that has been looked up.
    lids: HashMap<String, Lid>,
    /// The live fabric and its tables, once they have been read.
    fabric: Option<Fabric>,
    tables: Option<Tables>,
    /// The snapshot that stands in for the live fabric.
    saved: Option<Saved>,
}

impl Finder {
    pub(super) fn new(mlid: Option<Lid>, force: bool, saved: Option<Saved>) -> Self {
        let (tracer, resolver, lids, fabric, tables) = Default::default();
        Self { mlid, force, tracer, resolver, lids, fabric, tables, saved }
    }

    /// Gets ready for this many pairs.
    pub(super) fn prepare(&mut self, cx: &mut Context, pairs: usize) -> Result<()> {
        if pairs >= MANY_PAIRS && self.mlid.is_none() && self.saved.is_none() {
            let fabric = self.fabric(cx)?;
            let tables =
                cx.sweep("reading forwarding tables", |client| client.unicast_tables(fabric))?;
            self.tables = Some(tables);
        }
        Ok(())
    }

    pub(super) fn find(&mut self, cx: &mut Context, pair: &Pair) -> Result<Found> {
        let from = self.lid(cx, &pair.ends[0]).context("the source")?;
        let to = self.lid(cx, &pair.ends[1]).context("the destination")?;
        if let Some(saved) = &self.saved {
            let tracer = SavedTracer::new(&saved.fabric, &saved.tables);
            let source = saved.port_at(from).context("the source")?;
            let (approach, start) = match approach(tracer, &saved.fabric, from) {
                Some(found) => found,
                None => {
                    (Vec::new(), tracer.stop(source).context("the source was not read in full")?)
                }
            };
            return Ok(Found::unicast(approach, self.trace_saved(tracer, &start, to)));
        }
        if let Some(found) = self.among_read_tables(from, to) {
            return Ok(found);
        }
        let (approach, from) = self.locate(cx, from).context("cannot reach the source")?;
        let trace = match self.mlid {
            Some(mlid) => return self.multicast(cx, mlid, (approach, from), to),
            None if self.force => self.tracer.trace_smp(cx.client()?, &from, to)?,
            None => self.tracer.trace(cx.client()?, &from, to)?,
        };
        Ok(Found::unicast(approach, trace))
    }

    fn lid(&mut self, cx: &mut Context, address: &str) -> Result<Lid> {
        if let Some(&lid) = self.lids.get(address) {
            return Ok(lid);
        }
        let lid = match &self.saved {
            Some(saved) => saved.lid(cx, address)?,
            None => self.resolver.lid(cx, address)?,
        };
        self.lids.insert(address.to_owned(), lid);
        Ok(lid)
    }

    /// Traces through the tables already read. Returns `None` if the route reaches a part that was
    /// not read, so that a live trace can report why.
    fn among_read_tables(&self, from: Lid, to: Lid) -> Option<Found> {
        let fabric = self.fabric.as_ref()?;
        let tracer = SavedTracer::new(fabric, self.tables.as_ref()?);
        let (approach, start) = approach(tracer, fabric, from)?;
        let trace = self.trace_saved(tracer, &start, to);
        (trace.end != End::Unknown).then(|| Found::unicast(approach, trace))
    }

    fn trace_saved(&self, tracer: SavedTracer<'_>, from: &Stop, to: Lid) -> Trace {
        if self.force { tracer.trace_smp(from, to) } else { tracer.trace(from, to) }
    }

    fn fabric(&mut self, cx: &mut Context) -> Result<&Fabric> {
        // Speeds do not matter here.
        let mut scan = Scan::default();
        scan.mlnx_ext_port_info = false;
        let discover = || cx.sweep("discovering", |client| client.scan(scan));
        let fabric = self.fabric.take().map_or_else(discover, Ok)?;
        Ok(self.fabric.insert(fabric))
    }

    /// The port with this LID, and the route to it. If the tables do not lead there from the local
    /// port, a discovery finds it, since its routes to other ports may still work.
    fn locate(&mut self, cx: &mut Context, lid: Lid) -> Result<(Vec<Hop>, Stop)> {
        let broken = match self.tracer.locate(cx.client()?, lid) {
            Ok(trace) => return Ok((trace.hops.clone(), trace.last().clone())),
            Err(broken @ TraceError::Broken(_)) => broken,
            Err(other) => return Err(other.into()),
        };
        let port = self.fabric(cx)?.port_by_lid(lid);
        let Some(Route::Directed(path)) = port.and_then(|port| port.route()) else {
            return Err(broken.into());
        };
        cx.note(format_args!("{broken}; reaching it by directed route {path} instead"));
        Ok((Vec::new(), self.tracer.stop(cx.client()?, path)?))
    }

    fn multicast(
        &mut self,
        cx: &mut Context,
        mlid: Lid,
        (approach, from): (Vec<Hop>, Stop),
        lid: Lid,
    ) -> Result<Found> {
        let (hops, loops, end, problems) = Default::default();
        let mut found = Found { approach, from, lid, mlid: Some(mlid), hops, loops, end, problems };
        let (_, to) = self.locate(cx, found.lid).context("cannot reach the destination")?;
        let (from, guid) = (&found.from, to.node.port_guid());
        let trace = self.tracer.trace_multicast(cx.client()?, from, mlid, guid)?;
        found.problems.extend(trace.failures.iter().map(Problem::new));
        found.problems.extend(trace.loops.iter().map(|stop| {
            Problem::new(format!("the tree of multicast LID {mlid:#x} has a loop at {stop}"))
                .at(stop.node.node_guid(), Some(stop.entry))
        }));
        found.loops = trace.loops;
        match trace.hops {
            Some(hops) => (found.hops, found.end) = (hops, Some(End::Arrived)),
            None => found.problems.push(Problem::new(format!(
                "found no way for multicast LID {mlid:#x} from {from} to {to}"
            ))),
        }
        Ok(found)
    }
}

/// The way from the local port to the port with this LID, and that port, if the tables lead there.
fn approach(tracer: SavedTracer<'_>, fabric: &Fabric, lid: Lid) -> Option<(Vec<Hop>, Stop)> {
    let trace = tracer.trace_smp(&tracer.stop(fabric.origin())?, lid).arrived().ok()?;
    let port = trace.last().clone();
    Some((trace.hops, port))
}
