//! From a snapshot to its lines.

use std::io::{self, BufWriter, Write};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;

use super::anonymous::Anonymizer;
use super::record::{self, Attribute, Bytes, Header, Record};
use super::{FORMAT, MAX_BYTES, ReadError, VERSION, phy};
use crate::subnet::fabric::{Node, NodeId, Port};
use crate::subnet::routing::Details;
use crate::subnet::snapshot::{Part, SaPort, Snapshot};
use crate::wire::pma::Counters;

pub(super) fn write(snapshot: &Snapshot, to: impl Write, is_anonymous: bool) -> io::Result<()> {
    let mut lines = Lines {
        to: BufWriter::with_capacity(1 << 16, to),
        line: Vec::new(),
        checksum: crc32fast::Hasher::new(),
        bytes: 0,
    };
    let mut anonymizer = is_anonymous.then(|| Anonymizer::of(records(snapshot)));
    let mut header = header(snapshot);
    let silence = header.sa.as_mut().and_then(|sa| sa.silence.as_mut());
    if let Some((anonymizer, silence)) = anonymizer.as_mut().zip(silence) {
        anonymizer.message(silence);
    }
    lines.write(&header)?;
    for mut record in records(snapshot) {
        anonymizer.iter_mut().for_each(|anonymizer| anonymizer.record(&mut record));
        lines.write(&record)?;
    }
    let crc32 = lines.checksum.clone().finalize();
    lines.write(&Record::End { crc32 })?;
    lines.to.flush()
}

struct Lines<W: Write> {
    to: BufWriter<W>,
    line: Vec<u8>,
    checksum: crc32fast::Hasher,
    bytes: u64,
}

impl<W: Write> Lines<W> {
    /// Fails rather than make a file that is too large to be read.
    fn write(&mut self, record: &impl Serialize) -> io::Result<()> {
        self.line.clear();
        serde_json::to_writer(&mut self.line, record)?;
        self.checksum.update(&self.line);
        self.line.push(b'\n');
        self.bytes += self.line.len() as u64;
        if self.bytes > MAX_BYTES {
            return Err(io::Error::other(ReadError::TooLarge));
        }
        self.to.write_all(&self.line)
    }
}

fn header(snapshot: &Snapshot) -> Header {
    let millis =
        |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    Header {
        format: FORMAT.into(),
        version: VERSION,
        time_ms: millis(snapshot.time),
        origin: snapshot.fabric.origin().id().into(),
        tables: snapshot.tables.is_some(),
        partitions: snapshot.partitions.is_some(),
        counters_ms: snapshot.counters.time.map(millis),
        phy_ms: snapshot.phy.as_ref().map(|phy| millis(phy.time)),
        sa: snapshot.sa.as_ref().map(|sa| record::Sa { silence: sa.silence.clone() }),
    }
}

fn records(snapshot: &Snapshot) -> impl Iterator<Item = Record> {
    let nodes = snapshot.fabric.nodes().map(|each| node(snapshot, each));
    let faults = snapshot.fabric.faults().iter().map(|fault| Record::Fault {
        node: fault.node.0,
        port: fault.port,
        kind: fault.kind,
        unstable: false,
        detail: fault.detail.clone(),
    });
    let managers = snapshot.managers.iter().map(|manager| Record::Manager {
        port: manager.port.into(),
        info: Attribute(manager.info),
    });
    let tables = snapshot.tables.iter().flat_map(|tables| tables.iter());
    let tables = tables.map(|(switch, table)| Record::Table {
        node: switch.0,
        first_lid: table.first().0,
        ports: Bytes(table.as_bytes().to_vec()),
    });
    let cables = snapshot.sa.iter().flat_map(|sa| &sa.cables).map(|ends| {
        Record::SaCable(ends.clone().map(|SaPort { guid, description, is_switch, port }| {
            record::SaPort { guid: guid.to_string(), description, switch: is_switch, port }
        }))
    });
    nodes
        .chain(faults)
        .chain(managers)
        .chain(tables)
        .chain(gaps(snapshot))
        .chain(cables)
        .chain(routing(&snapshot.routing))
}

fn routing(details: &Details) -> impl Iterator<Item = Record> {
    let adaptive = details.adaptive.iter().map(|(node, &on)| Record::Adaptive { node: node.0, on });
    let levels = details
        .levels
        .iter()
        .map(|(&port, by_lid)| Record::Levels { port: port.into(), by_lid: Bytes(by_lid.clone()) });
    let lanes = details.lanes.iter().map(|(&(port, entry), &table)| Record::Lanes {
        port: port.into(),
        entry,
        table: Attribute(table),
    });
    adaptive.chain(levels).chain(lanes)
}

fn gaps(snapshot: &Snapshot) -> impl Iterator<Item = Record> {
    fn record(node: NodeId, port: Option<u8>, part: record::Part, detail: &str) -> Record {
        Record::Gap { node: node.0, port, part, detail: detail.into() }
    }
    let own = snapshot.gaps.iter().map(|gap| {
        let part = match gap.part {
            Part::Counters => record::Part::Counters,
            Part::Manager => record::Part::Manager,
            Part::Table => record::Part::Table,
        };
        record(gap.node, gap.port, part, &gap.detail)
    });
    let phy = snapshot.phy.iter().flat_map(|phy| {
        let nodes = phy.nodes.iter().map(|own| (own.node, None, &own.gap));
        nodes.chain(phy.ports.iter().map(|own| (own.port.node, Some(own.port.number), &own.gap)))
    });
    let phy = phy
        .filter_map(|(node, port, gap)| Some(record(node, port, record::Part::Phy, gap.as_ref()?)));
    let partitions = snapshot.fabric.ports().filter_map(|port| {
        let detail = snapshot.partitions.as_ref()?.failure(port.id())?;
        Some(record(port.node().id(), Some(port.number()), record::Part::Partitions, detail))
    });
    own.chain(phy).chain(partitions)
}

fn node(snapshot: &Snapshot, node: Node<'_>) -> Record {
    Record::Node(record::Node {
        info: Attribute(*node.info()),
        description: node.description().copied().map(Attribute),
        switch_info: node.switch_info().copied().map(Attribute),
        phy: snapshot.phy.as_ref().and_then(|all| all.node(node.id())).map(phy::Node::of),
        ports: node.ports().map(|each| port(snapshot, each)).collect(),
    })
}

fn port(snapshot: &Snapshot, port: Port<'_>) -> record::Port {
    let has_own_guid = port.guid() != port.node().info().port_guid();
    let peer = port.peer().map(|peer| peer.id());
    let reading = snapshot.counters.get(port.id());
    let partitions = snapshot.partitions.as_ref();
    record::Port {
        number: port.number(),
        guid: has_own_guid.then(|| port.guid().to_string()),
        info: port.info().copied().map(Attribute),
        mlnx: port.mlnx().copied().map(Attribute),
        peer: peer.filter(|&peer| peer <= port.id()).map(Into::into),
        counters: reading.map(|reading| counters(&reading.counters)),
        phy: snapshot.phy.as_ref().and_then(|all| all.port(port.id())).map(phy::Port::of),
        p_keys: partitions.and_then(|partitions| partitions.get(port.id())).map(Vec::from),
        p_keys_error: None,
    }
}

fn counters(counters: &Counters) -> record::Counters {
    let capabilities = counters.capabilities();
    record::Counters {
        masks: (capabilities.mask(), capabilities.mask2()),
        basic: counters.basic().copied().map(Attribute),
        extended: counters.extended().copied().map(Attribute),
    }
}
