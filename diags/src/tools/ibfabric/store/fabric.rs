//! From a snapshot to its parts, and back.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::SystemTime;

use anyhow::{Context as _, Result, bail};
use ib_mad::Lid;
use ib_mad::fabric::{self, Builder, Fabric, Fault, FaultKind, NodeId, PortId};
use ib_mad::partitions::Partitions;
use ib_mad::pma::{Capabilities, Counters, PortReading};
use ib_mad::routing::{Tables, UnicastTable};
use ib_mad::snapshot::{Gap, Manager, Part, SaAnswers, SaPort, Snapshot};

use super::parts::{Errors, Node, Parts, Port, Routes, Sa, State, Subnet};
use super::values::{Hex, Id, Packed};

const FAULTS: [(&str, FaultKind); 7] = [
    ("unread", FaultKind::Unread),
    ("silent-peer", FaultKind::SilentPeer),
    ("bad-peer", FaultKind::BadPeer),
    ("duplicate-guid", FaultKind::DuplicateGuid),
    ("hop-limit", FaultKind::HopLimit),
    ("size-limit", FaultKind::SizeLimit),
    ("unstable", FaultKind::Unstable),
];
const GAPS: [(&str, Part); 3] =
    [("counters", Part::Counters), ("manager", Part::Manager), ("table", Part::Table)];

/// The [`Id`] of each node of a fabric.
pub(super) struct Ids(Vec<Id>);

impl Ids {
    pub(super) fn of(fabric: &Fabric) -> Self {
        let mut seen = HashMap::new();
        let id = |node: fabric::Node<'_>| {
            let twin = *seen.entry(node.guid()).and_modify(|count| *count += 1).or_insert(0);
            Id { guid: node.guid(), twin }
        };
        Self(fabric.nodes().map(id).collect())
    }

    pub(super) fn key(&self, port: PortId) -> (Id, u8) {
        (self.0[port.node.index()], port.number)
    }
}

impl Errors {
    fn of(counters: &Counters) -> Self {
        let (counters, capabilities) = (counters.only_errors(), counters.capabilities());
        Self {
            masks: (capabilities.mask(), capabilities.mask2()),
            basic: counters.basic().map(Hex::of),
            extended: counters.extended().map(Hex::of),
        }
    }

    pub(super) fn counters(&self) -> Counters {
        let capabilities = Capabilities::new(self.masks.0, self.masks.1);
        Counters::new(capabilities, self.basic.map(Hex::get), self.extended.map(Hex::get))
    }

    /// An attribute that was not read this time keeps its last counts.
    fn or(self, old: Option<&Self>) -> Self {
        let old = old.filter(|old| old.masks == self.masks);
        Self {
            basic: self.basic.or(old.and_then(|old| old.basic)),
            extended: self.extended.or(old.and_then(|old| old.extended)),
            ..self
        }
    }
}

/// Splits a snapshot into the parts that record the fabric's state. The expected cables and
/// managers are left empty for the caller to fill in.
pub(super) fn cut(snapshot: &Snapshot, ids: &Ids, old: &State) -> State {
    let (fabric, mut new) = (&snapshot.fabric, State::default());
    new.nodes = nodes(snapshot, ids);
    let ports = fabric.ports().map(|port| {
        let part = Port {
            guid: port.guid().into(),
            info: port.info().map(Hex::of),
            mlnx: port.mlnx().map(Hex::of),
            peer: port.peer().map(|peer| ids.key(peer.id())),
            has_counters: snapshot.counters.get(port.id()).is_some(),
        };
        (ids.key(port.id()), part)
    });
    new.ports = ports.collect();
    new.counters = old.counters.clone();
    for reading in &snapshot.counters.ports {
        let key = ids.key(reading.id());
        new.counters.insert(key, Errors::of(&reading.counters).or(old.counters.get(&key)));
    }

    new.routes = match &snapshot.tables {
        Some(tables) => Rc::new(routes(tables, ids)),
        None => old.routes.clone(),
    };
    new.p_keys = match &snapshot.partitions {
        Some(partitions) => Rc::new(p_keys(fabric, partitions, ids)),
        None => old.p_keys.clone(),
    };
    let kept = old.subnet.values().next().filter(|_| new.has_topology_of(old));
    let end = |end: SaPort| (end.guid.into(), end.description, end.is_switch, end.port);
    let subnet = Subnet {
        has_routes: snapshot.tables.is_some() || kept.is_some_and(|old| old.has_routes),
        has_p_keys: snapshot.partitions.is_some() || kept.is_some_and(|old| old.has_p_keys),
        sa: snapshot.sa.clone().map(|sa| Sa {
            silence: sa.silence,
            cables: sa.cables.into_iter().map(|ends| ends.map(end)).collect(),
        }),
    };
    new.subnet.insert(ids.key(fabric.origin().id()), subnet);
    new
}

fn nodes(snapshot: &Snapshot, ids: &Ids) -> Parts<Node> {
    fn word<T: PartialEq>(words: &[(&str, T)], kind: T) -> String {
        words.iter().find(|(_, own)| *own == kind).unwrap_or(&words[0]).0.to_owned()
    }
    let part = |node: fabric::Node<'_>| Node {
        info: Hex::of(node.info()),
        description: node.description().map(Hex::of),
        switch_info: node.switch_info().map(Hex::of),
        gaps: Vec::new(),
    };
    let mut nodes: Vec<_> = snapshot.fabric.nodes().map(part).collect();
    for Fault { node, port, kind, detail, .. } in snapshot.fabric.faults() {
        nodes[node.index()].gaps.push((*port, word(&FAULTS, *kind), detail.clone()));
    }
    for Gap { node, port, part, detail, .. } in &snapshot.gaps {
        nodes[node.index()].gaps.push((*port, word(&GAPS, *part), detail.clone()));
    }
    ids.0.iter().map(|&id| (id, 0)).zip(nodes).collect()
}

fn routes(tables: &Tables, ids: &Ids) -> Parts<Routes> {
    let blocks = tables.iter().flat_map(|(switch, table)| {
        table.as_bytes().chunks(Packed::MAX).zip(0..=u8::MAX).map(move |(ports, block)| {
            let first_lid = table.first().0 + u16::from(block) * Packed::MAX as u16;
            (ids.key(switch.port(block)), Routes { first_lid, ports: Packed(ports.to_vec()) })
        })
    });
    blocks.collect()
}

fn p_keys(fabric: &Fabric, all: &Partitions, ids: &Ids) -> Parts<Result<Vec<u16>, String>> {
    let tables = fabric.ports().map(|port| port.id()).filter_map(|port| {
        let failure = || all.failure(port).map(|reason| Err(reason.to_owned()));
        Some((ids.key(port), all.get(port).map(|keys| Ok(keys.to_vec())).or_else(failure)?))
    });
    tables.collect()
}

impl State {
    /// Whether both have the same ports, with the same cables, states and LIDs.
    fn has_topology_of(&self, other: &Self) -> bool {
        let facts = |(&key, port): (&(Id, u8), &Port)| {
            (key, port.peer, port.info.map(|info| (info.get().lid(), info.get().port_state())))
        };
        self.ports.iter().map(facts).eq(other.ports.iter().map(facts))
    }

    /// The fabric as it was. It has no traffic counters and no physical layer.
    pub(super) fn snapshot(&self, time: SystemTime, with_routes: bool) -> Result<Snapshot> {
        let (&origin, subnet) = self.subnet.first_key_value().context("a sweep has no subnet")?;
        let (mut builder, mut nodes) = (Builder::new(), HashMap::<Id, NodeId>::new());
        for (&(id, _), node) in &self.nodes {
            let (description, switch) =
                (node.description.map(Hex::get), node.switch_info.map(Hex::get));
            nodes.insert(id, builder.add_node(node.info.get(), description, switch)?);
        }
        let at = |&(id, number): &(Id, u8)| {
            nodes
                .get(&id)
                .map(|node| node.port(number))
                .with_context(|| format!("it lacks node {id}"))
        };
        let mut readings = Vec::new();
        for (key, port) in &self.ports {
            builder.add_port(
                at(key)?,
                port.guid.guid,
                port.info.map(Hex::get),
                port.mlnx.map(Hex::get),
            )?;
            if let Some(errors) = self.counters.get(key).filter(|_| port.has_counters) {
                readings.push(PortReading::new(at(key)?, errors.counters().only_errors()));
            }
        }
        for (key, peer) in self.ports.iter().filter_map(|(key, port)| Some((key, port.peer?))) {
            builder.connect(at(key)?, at(&peer)?)?;
        }
        let mut gaps = Vec::new();
        for (key, node) in &self.nodes {
            for (port, word, detail) in &node.gaps {
                let node = at(key)?.node;
                match (
                    FAULTS.iter().find(|own| own.0 == word),
                    GAPS.iter().find(|own| own.0 == word),
                ) {
                    (Some(&(_, kind)), _) => {
                        builder.add_fault(Fault::new(node, *port, kind, detail))?
                    }
                    (_, Some(&(_, part))) => gaps.push(Gap::new(node, *port, part, detail)),
                    _ => bail!("it has a gap of the unknown kind {word:?}"),
                }
            }
        }

        let mut snapshot = Snapshot::new(time, builder.build(at(&origin)?)?);
        (snapshot.counters, snapshot.gaps) = (readings.into_iter().collect(), gaps);
        for (key, info) in self.managers.iter().filter_map(|(key, own)| Some((key, own.info?))) {
            snapshot.managers.push(Manager::new(at(key)?, info.get()));
        }
        snapshot.sa = subnet.sa.clone().map(|sa| {
            let end = |(id, name, is_switch, port): (Id, _, _, _)| {
                SaPort::new(id.guid, name, is_switch, port)
            };
            let mut answers = SaAnswers::default();
            answers.silence = sa.silence;
            answers.cables = sa.cables.into_iter().map(|ends| ends.map(end)).collect();
            answers
        });
        if with_routes && subnet.has_p_keys {
            let partitions = snapshot.partitions.insert(Partitions::default());
            for (key, table) in self.p_keys.iter() {
                partitions.insert(at(key)?, table.clone());
            }
        }
        if with_routes && subnet.has_routes {
            let (tables, blocks) =
                (snapshot.tables.insert(Tables::default()), Vec::from_iter(&*self.routes));
            for table in blocks.chunk_by(|a, b| a.0.0 == b.0.0) {
                let ports = table.iter().flat_map(|(_, block)| &block.ports.0).copied().collect();
                tables.insert(
                    at(table[0].0)?.node,
                    UnicastTable::new(Lid(table[0].1.first_lid), ports),
                );
            }
        }
        Ok(snapshot)
    }
}
