//! From two LIDs to the route between them.

use anyhow::{Context as _, Result};
use ib_mad::fabric::{Fabric, Scan};
use ib_mad::routing::{End, Hop, Stop, TraceError, Tracer};
use ib_mad::{Client, Lid, Route};

use crate::context::Context;
use crate::output::Problem;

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
    fabric: Option<Fabric>,
}

impl Finder {
    pub(super) fn new(mlid: Option<Lid>, force: bool) -> Self {
        let (tracer, fabric) = Default::default();
        Self { mlid, force, tracer, fabric }
    }

    pub(super) fn find(&mut self, cx: &mut Context, from: Lid, to: Lid) -> Result<Found> {
        let (approach, from) = self.locate(cx, from).context("cannot reach the source")?;
        let mut found = Found {
            approach,
            from,
            lid: to,
            mlid: self.mlid,
            hops: Vec::new(),
            loops: Vec::new(),
            end: None,
            problems: Vec::new(),
        };
        match self.mlid {
            None => self.unicast(cx.client()?, &mut found)?,
            Some(mlid) => self.multicast(cx, mlid, &mut found)?,
        }
        Ok(found)
    }

    /// The port with this LID, and the way there. That the tables do not lead from here to a port
    /// says nothing of its routes to others, so discovery then looks for it.
    fn locate(&mut self, cx: &mut Context, lid: Lid) -> Result<(Vec<Hop>, Stop)> {
        let broken = match self.tracer.locate(cx.client()?, lid) {
            Ok(trace) => return Ok((trace.hops.clone(), trace.last().clone())),
            Err(broken @ TraceError::Broken(_)) => broken,
            Err(other) => return Err(other.into()),
        };
        if self.fabric.is_none() {
            // Speeds do not matter here.
            let mut scan = Scan::default();
            scan.mlnx_ext_port_info = false;
            self.fabric = Some(cx.sweep("looking for the port", |client| client.scan(scan))?);
        }
        let port = self.fabric.as_ref().and_then(|fabric| fabric.port_by_lid(lid));
        let Some(Route::Directed(path)) = port.and_then(|port| port.route()) else {
            return Err(broken.into());
        };
        cx.note(format_args!("{broken}; reaching it by directed route {path} instead"));
        Ok((Vec::new(), self.tracer.stop(cx.client()?, path)?))
    }

    fn unicast(&mut self, client: &mut Client, found: &mut Found) -> Result<()> {
        let trace = match self.force {
            true => self.tracer.trace_smp(client, &found.from, found.lid)?,
            false => self.tracer.trace(client, &found.from, found.lid)?,
        };
        if trace.end != End::Arrived {
            let (guid, port) = (trace.last().node.node_guid(), trace.end.port());
            found.problems.push(Problem::new(&trace).at(guid, port));
        }
        (found.hops, found.end) = (trace.hops, Some(trace.end));
        Ok(())
    }

    fn multicast(&mut self, cx: &mut Context, mlid: Lid, found: &mut Found) -> Result<()> {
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
        Ok(())
    }
}
