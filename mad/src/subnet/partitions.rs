//! The P_Key tables of a fabric's adapters, and of the switch ports that enforce partitions on
//! them.
//!
//! ```no_run
//! let mut client = ib_mad::Client::open(None, None)?;
//! let fabric = client.discover()?;
//! let partitions = client.partitions(&fabric)?;
//! for port in fabric.end_ports() {
//!     if let Some(keys) = partitions.get(port.id()) {
//!         println!("{port}: {keys:04x?}");
//!     }
//! }
//! # Ok::<(), ib_mad::Error>(())
//! ```

use std::collections::{BTreeMap, VecDeque};

use crate::requests::engine::Job;
use crate::requests::error::{Error, Failure};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::requests::session::{Session, client_methods};
use crate::subnet::fabric::{Fabric, Node, Port, PortId};
use crate::wire::route::Route;
use crate::wire::smp::PKeyTable;

/// The bit of a P_Key that is set for a full member, and clear for a limited one.
pub const FULL_MEMBER: u16 = 0x8000;

/// The P_Key of the default partition, which management traffic uses, without the membership bit.
pub const DEFAULT_PARTITION: u16 = 0x7fff;

const KEYS_PER_BLOCK: u16 = 32;

/// The largest table that is read. This limits the requests spent on a node that claims a huge one.
const MAX_KEYS: u16 = 4096;

/// For each port that was asked, its P_Keys or why they are not known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Partitions(BTreeMap<PortId, Result<Box<[u16]>, String>>);

impl Partitions {
    /// The ports whose tables matter: all adapter and router ports, and each switch port that is
    /// cabled to such a port and enforces partitions.
    pub fn ports(fabric: &Fabric) -> impl Iterator<Item = Port<'_>> {
        fabric.ports().filter(|port| {
            let is_enforcing = port.info().is_some_and(|info| {
                info.partition_enforcement_inbound() || info.partition_enforcement_outbound()
            });
            let leads_out = || port.peer().is_some_and(|peer| !peer.node().is_switch());
            !port.node().is_switch()
                || (is_enforcing && leads_out() && size(port.node()) != Some(0))
        })
    }

    /// The P_Keys in a port's table, in its order and without its empty entries.
    pub fn get(&self, port: PortId) -> Option<&[u16]> {
        self.0.get(&port)?.as_deref().ok()
    }

    /// Why a port's table could not be read. The text does not name the port.
    pub fn failure(&self, port: PortId) -> Option<&str> {
        self.0.get(&port)?.as_ref().err().map(String::as_str)
    }

    /// Sets the table of a port, or why it could not be read.
    pub fn insert(&mut self, port: PortId, table: Result<Vec<u16>, String>) {
        self.0.insert(port, table.map(|keys| keys.into_iter().filter(is_used).collect()));
    }
}

fn is_used(key: &u16) -> bool {
    key & !FULL_MEMBER != 0
}

/// The number of entries in the table of each of a node's external ports.
fn size(node: Node<'_>) -> Option<u16> {
    match node.is_switch() {
        true => Some(node.switch_info()?.partition_enforcement_cap()),
        false => Some(node.info().partition_cap()),
    }
}

/// A job that reads the tables of [`Partitions::ports`]. A node that does not answer costs one
/// timeout and does not delay the other nodes.
#[derive(Debug)]
pub struct SweepPartitions {
    agents: Vec<Agent>,
    /// The indices of the agents that are ready for a request, in the order they will be served.
    turns: VecDeque<usize>,
    partitions: Partitions,
}

/// A node, which gets one request at a time.
#[derive(Debug)]
struct Agent {
    guid: u64,
    is_switch: bool,
    size: u16,
    /// The ports that are left. The first is being read.
    ports: VecDeque<(PortId, Route)>,
    /// The next block of that port's table to read. `keys` holds the keys of the earlier blocks.
    block: u16,
    keys: Vec<u16>,
}

impl SweepPartitions {
    /// Creates the job. It uses the routes that discovery found, so it needs no subnet manager.
    pub fn new(fabric: &Fabric) -> Self {
        let (mut agents, mut partitions) = (Vec::<Agent>::new(), Partitions::default());
        for port in Partitions::ports(fabric) {
            let node = port.node();
            let reachable = match (port.route(), size(node)) {
                (None, _) => Err("no route leads to it".into()),
                (_, None) => Err("the size of its table could not be read".into()),
                (_, Some(size)) if size == 0 || size > MAX_KEYS => Err(format!(
                    "it claims a table of {size} entries, and 1 to {MAX_KEYS} are read"
                )),
                (Some(route), Some(size)) => Ok((route, size)),
            };
            match (reachable, agents.last_mut()) {
                (Err(reason), _) => partitions.insert(port.id(), Err(reason)),
                (Ok((route, _)), Some(agent)) if agent.ports[0].0.node == node.id() => {
                    agent.ports.push_back((port.id(), route));
                }
                (Ok((route, size)), _) => agents.push(Agent {
                    guid: node.guid().0,
                    is_switch: node.is_switch(),
                    size,
                    ports: [(port.id(), route)].into(),
                    block: 0,
                    keys: Vec::new(),
                }),
            }
        }
        // Switches need the most requests, so they start first.
        agents.sort_by_key(|agent| !agent.is_switch);
        Self { turns: (0..agents.len()).collect(), agents, partitions }
    }
}

impl Job for SweepPartitions {
    type Tag = usize;
    type Output = Partitions;

    fn poll_request(&mut self) -> Option<(usize, Request)> {
        let index = self.turns.pop_front()?;
        let agent = &self.agents[index];
        let &(port, route) = agent.ports.front()?;
        let number = if agent.is_switch { port.number } else { 0 };
        let request = Request::get::<PKeyTable>(route, PKeyTable::modifier(number, agent.block));
        Some((index, request.at_node(agent.guid)))
    }

    fn handle_reply(&mut self, index: usize, reply: Result<Reply, Failure>) {
        let agent = &mut self.agents[index];
        // A silent switch would leave its other ports unanswered too.
        let (table, ports_done) = match reply {
            Ok(reply) => {
                let left = agent.size - agent.block * KEYS_PER_BLOCK;
                let keys = reply.attribute::<PKeyTable>().p_keys().into_iter().take(left.into());
                agent.keys.extend(keys.filter(is_used));
                agent.block += 1;
                if left > KEYS_PER_BLOCK {
                    return self.turns.push_front(index);
                }
                (Ok(agent.keys.clone()), 1)
            }
            Err(failure) if failure.is_timeout() && agent.is_switch => {
                (Err(failure.without_destination()), agent.ports.len())
            }
            Err(failure) => (Err(failure.without_destination()), 1),
        };
        for (port, _) in agent.ports.drain(..ports_done) {
            self.partitions.insert(port, table.clone());
        }
        (agent.block, agent.keys) = (0, Vec::new());
        if !agent.ports.is_empty() {
            self.turns.push_front(index);
        }
    }

    fn finish(self) -> Partitions {
        self.partitions
    }
}

client_methods! {
    /// Reads the P_Key tables of every adapter, and of the switch ports that enforce partitions.
    pub fn partitions(fabric: &Fabric) -> Result<Partitions, Error>;
}

impl Session<'_> {
    pub(crate) async fn partitions(&mut self, fabric: &Fabric) -> Result<Partitions, Error> {
        self.run(SweepPartitions::new(fabric)).await
    }
}
