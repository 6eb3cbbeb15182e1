//! Discovery: a state machine that feeds the engine and grows the graph from its answers.
//!
//! At first, each link is probed from one end only. That assumes that GUIDs are unique and that no
//! cable moves. If two answers contradict each other, discovery starts over, and this time confirms
//! every link to a known switch from the other end as well.

mod compare;
mod finish;
mod frontier;
mod identify;
mod read;
mod scan;
mod silence;

use std::collections::{HashMap, VecDeque};

use ib_umad::Guid;

use self::compare::Comparison;
use self::frontier::{Frontier, ProbeKind};
use self::read::Read;
pub use self::scan::Scan;
use super::store::{PortData, Store};
use super::{Fabric, Fault, FaultKind, NodeId, PortId};
use crate::requests::engine::Job;
use crate::requests::error::{Error, Failure};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::requests::session::{Session, client_methods};
use crate::wire::route::Route;
use crate::wire::smp::NodeInfo;

/// A job that discovers a fabric. It fails only if the starting node cannot be read. Every other
/// problem is recorded in the fabric's [`faults`](Fabric::faults).
#[derive(Debug)]
pub struct Discovery {
    scan: Scan,
    graph: Graph,
    /// Confirm each link to a known switch from both ends.
    careful: bool,
    /// Two answers contradict each other, so start over once all outstanding replies have arrived.
    must_restart: bool,
    awaited: usize,
    requests: u64,
}

/// The state that is discarded when discovery starts over.
#[derive(Debug, Default)]
struct Graph {
    started: bool,
    origin: Option<Result<PortId, Failure>>,
    store: Store,
    ports: usize,
    by_guid: HashMap<Guid, Vec<NodeId>>,
    faults: Vec<Fault>,
    frontier: Frontier,
    comparisons: VecDeque<Box<Comparison>>,
    /// Faults for unstable links. Each is dropped if its link is later found from the other end.
    doubts: Vec<Fault>,
    /// The ports whose probe timed out, and which are yet to be read again.
    silent: VecDeque<PortId>,
    /// Switches that are yet to be read in full, each with its next read.
    switch_reads: VecDeque<(NodeId, Read)>,
    reads: VecDeque<(NodeId, Read)>,
}

/// What a request of a [`Discovery`] is for.
#[derive(Debug)]
pub struct Step(Purpose);

#[derive(Debug)]
enum Purpose {
    Start,
    Probe(PortId),
    Compare(Box<Comparison>),
    Reread(PortId),
    Read(NodeId, Read),
}

impl Discovery {
    /// Creates a discovery of the part of the subnet that `scan` describes.
    pub fn new(scan: Scan) -> Self {
        Self {
            scan,
            graph: Graph::default(),
            careful: false,
            must_restart: false,
            awaited: 0,
            requests: 0,
        }
    }

    /// Chooses the next request. Blind probes go early, because few may be outstanding at once.
    /// Switches are read before hosts, because they take longest and reveal more links.
    fn next(&mut self) -> Option<(Purpose, Request)> {
        if self.must_restart {
            if self.awaited > 0 {
                return None;
            }
            (self.graph, self.careful, self.must_restart) = (Graph::default(), true, false);
        }
        if !std::mem::replace(&mut self.graph.started, true) {
            return Some((Purpose::Start, Request::get::<NodeInfo>(self.scan.from, 0)));
        }
        self.next_comparison()
            .or_else(|| self.next_reread())
            .or_else(|| self.next_probe(ProbeKind::Blind))
            .or_else(|| self.next_switch_read())
            .or_else(|| self.next_read())
            .or_else(|| self.next_probe(ProbeKind::LikelyHost))
    }

    fn next_probe(&mut self, kind: ProbeKind) -> Option<(Purpose, Request)> {
        loop {
            let port = self.graph.frontier.take(kind)?;
            match self.route_beyond(port).filter(|_| !self.is_full()) {
                Some(route) => {
                    return Some((Purpose::Probe(port), Request::get::<NodeInfo>(route, 0)));
                }
                None => self.graph.frontier.release(port),
            }
        }
    }

    fn is_full(&self) -> bool {
        self.graph.ports >= self.scan.max_ports.min(Scan::default().max_ports)
    }

    fn is_at_edge(&self, node: NodeId) -> bool {
        self.scan.max_hops.is_some_and(|hops| self.graph.store[node].depth >= hops)
    }

    /// The route of a probe through `port`, if the scan goes that far.
    fn route_beyond(&self, port: PortId) -> Option<Route> {
        self.graph
            .store
            .route_beyond(port, self.scan.source)
            .filter(|_| !self.is_at_edge(port.node))
    }

    /// Whether the link of `port` is up, and SMPs could follow it, but its other end is unknown.
    fn is_unexplored(&self, port: PortId) -> bool {
        let store = &self.graph.store;
        let Some(Ok(origin)) = self.graph.origin else {
            return false;
        };
        let is_up = |data: &PortData| data.info.is_some_and(|info| info.is_link_up());
        port.number != 0
            && store.forwards(port, origin)
            && store.port(port).is_some_and(|data| data.peer.is_none() && is_up(data))
    }

    fn fault(&mut self, node: NodeId, port: Option<u8>, kind: FaultKind, detail: String) {
        self.graph.faults.push(Fault::new(node, port, kind, detail));
    }

    /// Leaves the link of `port` unexplored, because its peer cannot be identified.
    fn doubt(&mut self, port: PortId, detail: String) {
        let fault = Fault::new(port.node, Some(port.number), FaultKind::Unstable, detail);
        self.graph.doubts.push(fault);
    }
}

impl Job for Discovery {
    type Tag = Step;
    type Output = Result<Fabric, Failure>;

    fn poll_request(&mut self) -> Option<(Step, Request)> {
        let (purpose, request) = self.next()?;
        self.awaited += 1;
        self.requests += 1;
        Some((Step(purpose), request))
    }

    fn handle_reply(&mut self, Step(purpose): Step, reply: Result<Reply, Failure>) {
        self.awaited = self.awaited.saturating_sub(1);
        let node_info = |reply: Result<Reply, _>| reply.map(|reply| reply.attribute::<NodeInfo>());
        match purpose {
            _ if self.must_restart => {}
            Purpose::Start => {
                self.graph.origin = Some(node_info(reply).and_then(|info| self.start(info)))
            }
            Purpose::Probe(port) => {
                self.graph.frontier.release(port);
                self.probed(port, node_info(reply));
            }
            Purpose::Compare(comparison) => self.compared(comparison, reply),
            Purpose::Reread(port) => self.reread(port, reply),
            Purpose::Read(node, read) => self.record(node, read, reply),
        }
    }

    fn handle_overdue(&mut self, Step(purpose): &Step) {
        if let Purpose::Probe(port) = purpose {
            self.graph.frontier.release(*port);
        }
    }

    fn finish(self) -> Self::Output {
        self.into_fabric()
    }
}

client_methods! {
    /// Discovers the whole subnet. This works without a subnet manager.
    #[doc(alias = "ibnd_discover_fabric")]
    pub fn discover() -> Result<Fabric, Error>;

    /// Discovers the part of the subnet that `scan` describes.
    pub fn scan(scan: Scan) -> Result<Fabric, Error>;
}

impl Session<'_> {
    pub(crate) async fn discover(&mut self) -> Result<Fabric, Error> {
        self.scan(Scan::default()).await
    }

    pub(crate) async fn scan(&mut self, scan: Scan) -> Result<Fabric, Error> {
        let scan = self.with_source(scan).await?;
        Ok(self.run(Discovery::new(scan)).await??)
    }

    /// Fills in [`Scan::source`] where it is needed.
    pub(crate) async fn with_source(&mut self, mut scan: Scan) -> Result<Scan, Error> {
        if matches!(scan.from, Route::Lid(_)) {
            scan.source = self.local().await?.lid;
        }
        Ok(scan)
    }
}
