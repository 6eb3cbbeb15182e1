//! Which devices may be asked, and whose turn it is.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::SystemTime;

use ib_umad::{Guid, Lid};

use super::agent::Agent;
use super::question::Question;
use super::{NodeReading, PhyReadings, PortReading};
use crate::requests::engine::Job;
use crate::requests::error::Failure;
use crate::requests::pma::ServiceLevels;
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::subnet::fabric::built_in::is_built_in;
use crate::subnet::fabric::{Fabric, Node, Port, PortId};
use crate::subnet::sweep;
use crate::wire::pma::Counter;
use crate::wire::vendor::devices::NVIDIA;

/// The nodes of one card have GUIDs that count up from its system image GUID.
const MAX_NODES_OF_CARD: u64 = 16;

/// How much a [`Sweep`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// All that a check judges, and why links are down: three or four requests a port.
    Brief,
    /// Also each link's FEC histogram and lanes, why it last went down, and the cages: about ten.
    Full,
}

/// The job of reading the physical layer. All devices work at once, each on one request.
///
/// A device that leaves a request unanswered, or stays busy, is asked nothing more.
#[derive(Debug)]
pub struct Sweep {
    /// The nodes of each switch or card that still have questions.
    devices: Vec<VecDeque<Agent>>,
    /// The devices that await no answer, in the order of their turns.
    turns: VecDeque<usize>,
    service_levels: ServiceLevels,
    readings: PhyReadings,
    /// When the sweep began to run.
    start: Option<SystemTime>,
}

/// What a request of a [`Sweep`] is for.
#[derive(Debug)]
pub struct SweepTag(usize, Question);

impl Sweep {
    /// A sweep of every node.
    pub fn new(fabric: &Fabric, detail: Detail) -> Self {
        Self::of_ports(fabric, |_| true, detail)
    }

    /// A sweep of the ports that `wanted` says yes to, and of their nodes.
    pub fn of_ports(fabric: &Fabric, wanted: impl Fn(Port<'_>) -> bool, detail: Detail) -> Self {
        let mut sweep = Self {
            devices: Vec::new(),
            turns: VecDeque::new(),
            service_levels: ServiceLevels::default(),
            readings: PhyReadings {
                time: SystemTime::UNIX_EPOCH,
                nodes: Vec::new(),
                ports: Vec::new(),
            },
            start: None,
        };
        let (shared, mut cards) = (fabric.ports_with_shared_lid(), HashMap::new());
        // Switches have the most to say, so they start first.
        let nodes = fabric.switches().chain(fabric.nodes().filter(|node| !node.is_switch()));
        let can_send = fabric.origin().passes_gmps();
        let address = |end: Port<'_>| address(end, can_send, &shared);
        for node in nodes.filter(|&node| !is_built_in(node) && node.ports().any(&wanted)) {
            let Some(agent) = sweep.agent(node, &wanted, address, detail) else {
                continue;
            };
            let new = sweep.devices.len();
            let device = card(node).map_or(new, |card| *cards.entry(card).or_insert(new));
            if device == new {
                sweep.devices.push(VecDeque::with_capacity(1));
                sweep.turns.push_back(new);
            }
            sweep.devices[device].push_back(agent);
        }
        sweep
    }

    /// A sweep for nothing but the cages of some ports, for [`PhyReadings::add_cages`]. It takes up to
    /// three requests for each port of their switches, and asks only those that `known` shows to
    /// have answered to the end.
    pub(crate) fn of_cages(
        fabric: &Fabric,
        known: &PhyReadings,
        wanted: impl Fn(Port<'_>) -> bool,
    ) -> Self {
        let is_due = |port: Port<'_>| {
            let reading = known.port(port.id());
            let lacks = reading.is_some_and(|port| port.status.is_some() && port.cage.is_none());
            let is_responsive =
                known.node(port.node().id()).is_some_and(|node| !node.is_unresponsive);
            port.node().is_switch() && lacks && is_responsive && wanted(port)
        };
        let mut sweep = Self::of_ports(fabric, is_due, Detail::Brief);
        sweep.devices.iter_mut().flatten().for_each(Agent::ask_only_for_cages);
        sweep
    }

    /// Also reads why a link last went down wherever these counters show that it has.
    pub fn with_counters(mut self, counters: &sweep::Readings) -> Self {
        let went_down = |port: &PortReading| {
            let count = counters.get(port.port).map(|port| port.counters);
            let count = count.and_then(|counters| counters.get(Counter::LinkDownedCounter));
            count.is_some_and(|count| count.raw() > 0)
        };
        self.devices.iter_mut().flatten().for_each(|agent| agent.ask_for_history(went_down));
        self
    }

    /// Sends on the levels of [`Client::service_levels`](crate::Client::service_levels), not on 0.
    pub fn with_service_levels(self, service_levels: ServiceLevels) -> Self {
        Self { service_levels, ..self }
    }

    /// The agent of a node, if the node may be asked. Otherwise the reason is recorded as a gap.
    fn agent(
        &mut self,
        node: Node<'_>,
        wanted: impl Fn(Port<'_>) -> bool,
        address: impl Fn(Port<'_>) -> Result<Lid, &'static str>,
        detail: Detail,
    ) -> Option<Agent> {
        let addresses = node.end_ports().map(&address);
        let lid = match addresses.reduce(Result::or)? {
            Ok(lid) => lid,
            Err(reason) => {
                let gap = Some(reason.into());
                self.readings.nodes.push(NodeReading { gap, ..NodeReading::new(node.id()) });
                return None;
            }
        };
        let is_physical = |port: &Port<'_>| {
            port.number() > 0 && !port.peer().is_some_and(|peer| is_built_in(peer.node()))
        };
        let mut ports = Vec::new();
        for port in node.ports().filter(is_physical).filter(|&port| wanted(port)) {
            let lid = match port.info() {
                None => Err("its PortInfo is not known, so no register can be held against it"),
                Some(_) if node.is_switch() => Ok(lid),
                Some(_) => address(port),
            };
            match lid {
                Ok(lid) => ports.push((port, lid)),
                Err(reason) => {
                    let gap = Some(reason.into());
                    self.readings.ports.push(PortReading { gap, ..PortReading::new(port.id()) });
                }
            }
        }
        Some(Agent::new(node, lid, &ports, detail))
    }

    fn collect(&mut self, agent: Agent) {
        let (node, ports) = agent.finish();
        self.readings.nodes.push(node);
        self.readings.ports.extend(ports);
    }
}

/// What the nodes of one adapter card have in common.
fn card(node: Node<'_>) -> Option<Guid> {
    let system = node.info().system_image_guid();
    (!node.is_switch() && node.guid().0.wrapping_sub(system.0) < MAX_NODES_OF_CARD)
        .then_some(system)
}

/// The LID at which an end port may be asked, or why it may not.
fn address(end: Port<'_>, can_send: bool, shared: &HashSet<PortId>) -> Result<Lid, &'static str> {
    match end.lid() {
        _ if end.node().info().vendor_id() != NVIDIA => {
            Err("it is not NVIDIA's, so it was not asked")
        }
        _ if !can_send => Err("the local port is not Active, so no registers can be asked for"),
        _ if !end.passes_gmps() => {
            Err("it is not known to be Active, so its registers cannot be asked for")
        }
        None => Err("it has no LID, so its registers cannot be asked for"),
        Some(_) if shared.contains(&end.id()) => Err("another port has its LID, and might answer"),
        Some(lid) => Ok(lid),
    }
}

impl Job for Sweep {
    type Tag = SweepTag;
    type Output = PhyReadings;

    fn poll_request(&mut self) -> Option<(SweepTag, Request)> {
        while let Some(device) = self.turns.pop_front() {
            while let Some(agent) = self.devices[device].front_mut() {
                if let Some((question, lid)) = agent.next() {
                    let request = question.request(self.service_levels.address(lid));
                    return Some((SweepTag(device, question), request));
                }
                let done = self.devices[device].pop_front();
                done.into_iter().for_each(|agent| self.collect(agent));
            }
        }
        None
    }

    fn handle_reply(
        &mut self,
        SweepTag(device, question): SweepTag,
        reply: Result<Reply, Failure>,
    ) {
        let mut agents = self.devices[device].iter_mut();
        if agents.next().is_some_and(|agent| agent.handle(question, reply).is_err()) {
            agents.for_each(|agent| agent.give_up("another port of its card did not answer"));
        }
        // A device that has begun goes on, so that the long ones do not end last.
        self.turns.push_front(device);
    }

    fn handle_time(&mut self, now: SystemTime) {
        self.readings.time = *self.start.get_or_insert(now);
    }

    fn finish(mut self) -> PhyReadings {
        for agent in std::mem::take(&mut self.devices).into_iter().flatten() {
            self.collect(agent);
        }
        self.readings.nodes.sort_unstable_by_key(|reading| reading.node);
        self.readings.ports.sort_unstable_by_key(|reading| reading.port);
        self.readings
    }
}
