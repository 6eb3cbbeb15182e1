//! The switches as a compact graph, with the dependencies between its channels. A channel here is
//! an exit port of a switch.

use ib_umad::Lid;

use super::lanes::Cycles;
use super::{cycle, is_host};
use crate::analysis::graph::PortSet;
use crate::subnet::fabric::{Fabric, Node, Port};
use crate::subnet::routing::{End, Tables, UnicastTable};

pub(super) const NO_SWITCH: u32 = u32::MAX;

/// Routes are followed LID by LID, but tables are stored switch by switch. So the tables are
/// transposed this many LIDs at a time, which is one cache line of each table.
const BLOCK: usize = 64;

/// The port by which a switch sends on the packets for a LID, and the switch there.
#[derive(Clone, Copy)]
pub(super) struct Hop {
    pub(super) port: u8,
    /// An index, or [`NO_SWITCH`].
    pub(super) next: u32,
}

pub(super) struct Switch<'a> {
    pub(super) node: Node<'a>,
    pub(super) table: Option<&'a UnicastTable>,
    ports: u8,
    /// How many hosts send through it.
    pub(super) hosts: usize,
}

pub(super) struct Channels<'a> {
    tables: &'a Tables,
    pub(super) switches: Vec<Switch<'a>>,
    /// Each node's index among the switches.
    indices: Vec<u32>,
    /// The channel of each switch's port 0.
    bases: Vec<u32>,
    /// The switch that each channel leads to, or [`NO_SWITCH`] until a route has used the channel.
    targets: Vec<u32>,
    /// Each switch's exit port for each of [`BLOCK`] LIDs, by LID; 0 where it has no such port.
    exits: Vec<u8>,
    /// The block of LIDs that `exits` currently holds.
    block: Option<usize>,
    /// For each channel, the ports by which its packets leave the next switch.
    waits_for: Vec<PortSet>,
}

/// What a switch does with the packets for a LID.
pub(super) enum Step<'a> {
    /// It sends them through this port to the switch with this index.
    Switch(u8, usize),
    /// It sends them through this port to a node that is no switch.
    Out(Port<'a>),
    End(End),
}

/// The Active ports of hosts that are cabled to a switch.
pub(super) fn hosts(switch: Node<'_>) -> impl Iterator<Item = Port<'_>> {
    let peers = switch.ports().filter(Port::is_active).filter_map(|port| port.peer());
    peers.filter(|&peer| is_host(peer) && peer.is_active())
}

impl<'a> Channels<'a> {
    pub(super) fn new(fabric: &'a Fabric, tables: &'a Tables) -> Self {
        let (mut switches, mut bases, mut channels) = (Vec::new(), Vec::new(), 0);
        let mut indices = vec![0; fabric.nodes().len()];
        for node in fabric.switches() {
            indices[node.id().index()] = switches.len() as u32;
            switches.push(Switch {
                node,
                table: tables.get(node.id()),
                ports: node.info().num_ports(),
                hosts: hosts(node).count(),
            });
            bases.push(channels as u32);
            channels += node.ports().len();
        }
        Self {
            tables,
            exits: vec![0; BLOCK * switches.len()],
            block: None,
            switches,
            bases,
            indices,
            targets: vec![NO_SWITCH; channels],
            waits_for: vec![PortSet::default(); channels],
        }
    }

    /// The index of the switch at the far end of a port.
    pub(super) fn beyond(&self, port: Port<'_>) -> Option<usize> {
        let far = port.peer().map(|peer| peer.node()).filter(Node::is_switch)?;
        Some(self.indices[far.id().index()] as usize)
    }

    /// Each switch's next hop towards a LID. If a hop has no next switch, call [`step`](Self::step)
    /// to learn more.
    pub(super) fn hops(&mut self, lid: Lid) -> impl Iterator<Item = Hop> {
        let (lid, count) = (usize::from(lid.0), self.switches.len());
        if self.block.replace(lid / BLOCK) != Some(lid / BLOCK) {
            for (index, switch) in self.switches.iter().enumerate() {
                for offset in 0..BLOCK {
                    let lid = Lid((lid / BLOCK * BLOCK + offset) as u16);
                    let port = switch.table.and_then(|table| table.port(lid));
                    self.exits[offset * count + index] =
                        port.filter(|&port| port <= switch.ports).unwrap_or(0);
                }
            }
        }
        let exits = self.exits[lid % BLOCK * count..].iter().zip(&self.bases);
        let targets = &self.targets[..];
        exits.map(|(&port, &base)| Hop { port, next: targets[base as usize + usize::from(port)] })
    }

    pub(super) fn step(&mut self, switch: usize, lid: Lid) -> Step<'a> {
        let (base, switch) = (self.bases[switch] as usize, &self.switches[switch]);
        match self.tables.forward(switch.node, lid) {
            Ok((exit, entry)) if entry.node().is_switch() => {
                let next = self.indices[entry.node().id().index()];
                self.targets[base + usize::from(exit.number())] = next;
                Step::Switch(exit.number(), next as usize)
            }
            Ok((exit, _)) => Step::Out(exit),
            Err(end) => Step::End(end),
        }
    }

    /// Records that packets leave a switch by `port`, and the next switch by `then`.
    #[inline]
    pub(super) fn add_dependency(&mut self, switch: usize, port: u8, then: u8) {
        let channel = self.bases[switch] as usize + usize::from(port);
        self.waits_for[channel].insert(then);
    }

    pub(super) fn cycles(&self) -> Cycles {
        let (count, successors) = (self.targets.len(), |channel| self.successors(channel));
        let ports = |channels: Vec<usize>| {
            channels.into_iter().filter_map(|channel| Some(self.port(channel)?.id())).collect()
        };
        cycle::find(count, &successors).map_or_else(Cycles::default, |short| Cycles {
            short: ports(short),
            all: ports(cycle::suspects(count, &successors)),
        })
    }

    fn port(&self, channel: usize) -> Option<Port<'a>> {
        let switch = self.bases.partition_point(|&base| base as usize <= channel) - 1;
        self.switches[switch].node.port((channel - self.bases[switch] as usize) as u8)
    }

    fn successors(&self, channel: usize) -> impl Iterator<Item = usize> {
        let next = self.targets[channel] as usize;
        let exits = &self.waits_for[channel];
        self.switches.get(next).into_iter().flat_map(move |switch| {
            let taken = (1..=switch.ports).filter(move |&port| exits.contains(port));
            taken.map(move |port| self.bases[next] as usize + usize::from(port))
        })
    }
}
