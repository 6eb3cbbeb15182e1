//! Parses an untrusted snapshot file, one line at a time.

use std::error::Error;
use std::fmt::Display;
use std::io::{BufRead, BufReader, Read};
use std::time::{Duration, UNIX_EPOCH};

use ib_umad::Lid;
use serde::de::DeserializeOwned;

use super::record::{self, Header, Record};
use super::{BYTE_ORDER_MARK, MAX_BYTES, ReadError, VERSION};
use crate::subnet::fabric::{Builder, Fault, FaultKind, NodeId, PortId};
use crate::subnet::partitions::Partitions;
use crate::subnet::phy;
use crate::subnet::routing::{Details, Tables, UnicastTable};
use crate::subnet::snapshot::{Gap, Manager, Part, SaAnswers, SaPort, Snapshot};
use crate::subnet::sweep::PortReading;
use crate::wire::pma::{Capabilities, Counters};

/// The longest line. A switch of 255 ports needs a fifth of it.
const MAX_LINE: u64 = 1 << 20;

/// The most faults, gaps and other small records together: a few for each port of the largest fabric.
const MAX_REMARKS: usize = 1 << 22;

/// What is wrong with a record.
type Reason = Box<dyn Error>;

pub(super) fn read(from: impl Read) -> Result<Snapshot, ReadError> {
    let mut lines = Lines::new(from);
    let mut header = lines.header()?;
    let mut parts = Parts {
        tables: header.tables.then(Tables::default),
        partitions: header.partitions.then(Partitions::default),
        sa: header.sa.take().map(|sa| SaAnswers { silence: sa.silence, cables: Vec::new() }),
        ..Parts::default()
    };
    loop {
        let checksum = lines.checksum.clone().finalize();
        if !lines.advance()? {
            return Err(ReadError::Cut);
        }
        match lines.parse()? {
            Record::End { crc32 } if crc32 != checksum => return Err(ReadError::Checksum),
            Record::End { .. } if lines.advance()? => {
                return Err(lines.corrupt("there is more after the end of the snapshot"));
            }
            Record::End { .. } => break,
            record => parts.add(record).map_err(|reason| lines.corrupt(reason))?,
        }
    }
    parts
        .finish(&header)
        .map_err(|reason| ReadError::Corrupt { line: 1, reason: reason.to_string() })
}

struct Lines<R> {
    from: BufReader<R>,
    line: Vec<u8>,
    number: usize,
    bytes: u64,
    checksum: crc32fast::Hasher,
}

impl<R: Read> Lines<R> {
    fn new(from: R) -> Self {
        Self {
            from: BufReader::with_capacity(1 << 16, from),
            line: Vec::new(),
            number: 0,
            bytes: 0,
            checksum: crc32fast::Hasher::new(),
        }
    }

    /// Moves to the next line that is not blank, if there is one.
    fn advance(&mut self) -> Result<bool, ReadError> {
        loop {
            self.line.clear();
            let mut limited = self.from.by_ref().take(MAX_LINE);
            let length = limited.read_until(b'\n', &mut self.line)?;
            self.number += 1;
            self.bytes += length as u64;
            if self.bytes > MAX_BYTES {
                return Err(ReadError::TooLarge);
            }
            if length == 0 || !content(&self.line).is_empty() {
                self.checksum.update(content(&self.line));
                return Ok(length > 0);
            }
        }
    }

    /// Reads the first line. The version is checked first, because a later format may change the
    /// rest.
    fn header(&mut self) -> Result<Header, ReadError> {
        #[derive(serde::Deserialize)]
        struct Start {
            version: u64,
        }

        if !self.advance()? || !Snapshot::is_snapshot(&self.line) {
            return Err(ReadError::NotASnapshot);
        }
        match self.parse::<Start>()?.version {
            0 => Err(self.corrupt("there is no version 0")),
            version if version > VERSION.into() => Err(ReadError::Newer(version)),
            _ => self.parse(),
        }
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T, ReadError> {
        if self.line.len() as u64 == MAX_LINE {
            return Err(self.corrupt("the line is longer than 1 MiB"));
        }
        serde_json::from_slice(content(&self.line)).map_err(|error| {
            if !self.line.ends_with(b"\n") {
                return ReadError::Cut;
            }
            // serde_json ends with a position of its own, and may quote a long value before it.
            let text = error.to_string();
            let reason = text.rsplit_once(" at line ").map_or(&*text, |(reason, _)| reason);
            self.corrupt(format_args!("{reason:.200}"))
        })
    }

    fn corrupt(&self, reason: impl Display) -> ReadError {
        ReadError::Corrupt { line: self.number, reason: reason.to_string() }
    }
}

/// A line without what an editor or a mail program may have added.
fn content(line: &[u8]) -> &[u8] {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
    line.trim_ascii()
}

#[derive(Default)]
struct Parts {
    fabric: Builder,
    /// Whether each node so far is a switch.
    is_switch: Vec<bool>,
    counters: Vec<PortReading>,
    phy_nodes: Vec<phy::NodeReading>,
    phy_ports: Vec<phy::PortReading>,
    managers: Vec<Manager>,
    tables: Option<Tables>,
    partitions: Option<Partitions>,
    sa: Option<SaAnswers>,
    routing: Details,
    gaps: Vec<Gap>,
    remarks: usize,
}

impl Parts {
    fn add(&mut self, record: Record) -> Result<(), Reason> {
        match record {
            Record::Node(node) => self.add_node(node)?,
            Record::Table { node, first_lid, ports } => {
                self.add_table(NodeId(node), UnicastTable::new(Lid(first_lid), ports.0))?
            }
            Record::Fault { node, port, kind, unstable, detail } => {
                let kind = if unstable { FaultKind::Unstable } else { kind };
                let fault = Fault::new(self.remark_on(NodeId(node))?, port, kind, detail);
                self.fabric.add_fault(fault)?;
            }
            Record::Manager { port, info } => {
                let manager = Manager::new(port.into(), info.0);
                self.remark_on(manager.port.node)?;
                self.managers.push(manager);
            }
            Record::Gap { node, port, part, detail } => {
                let node = self.remark_on(NodeId(node))?;
                self.add_gap(node, port, part, detail)?;
            }
            Record::Adaptive { node, on } => {
                let node = self.remark_on(NodeId(node))?;
                self.routing.adaptive.insert(node, on);
            }
            Record::Levels { port, by_lid } => {
                self.remark_on(PortId::from(port).node)?;
                self.routing.levels.insert(port.into(), by_lid.0);
            }
            Record::Lanes { port, entry, table } => {
                self.remark_on(PortId::from(port).node)?;
                self.routing.lanes.insert((port.into(), entry), table.0);
            }
            Record::SaCable(ends) => {
                self.remark_on(NodeId(0))?;
                let [a, b] = ends.map(|record::SaPort { guid, description, switch, port }| {
                    guid.parse().map(|guid| SaPort { guid, description, is_switch: switch, port })
                });
                let sa = self.sa.as_mut().ok_or("the first line says that the SA was not asked")?;
                sa.cables.push([a?, b?]);
            }
            Record::End { .. } => {}
        }
        Ok(())
    }

    fn remark_on(&mut self, node: NodeId) -> Result<NodeId, Reason> {
        self.remarks += 1;
        match self.is_switch.get(node.index()) {
            None => Err(format!("there is no node number {}", node.0).into()),
            Some(_) if self.remarks > MAX_REMARKS => Err("there are too many faults".into()),
            Some(_) => Ok(node),
        }
    }

    fn add_node(&mut self, node: record::Node) -> Result<(), Reason> {
        let (info, description) = (node.info.0, node.description.map(|attribute| attribute.0));
        let switch_info = node.switch_info.map(|attribute| attribute.0);
        let id = self.fabric.add_node(info, description, switch_info)?;
        self.is_switch.push(info.is_switch());
        self.phy_nodes.extend(node.phy.map(|record| record.into_reading(id)));
        if !node.ports.is_sorted_by(|a, b| a.number < b.number) {
            return Err("the ports are not in order".into());
        }
        for port in node.ports {
            let here = id.port(port.number);
            let guid = port.guid.map_or(Ok(info.port_guid()), |text| text.parse())?;
            let (info, mlnx) =
                (port.info.map(|attribute| attribute.0), port.mlnx.map(|attribute| attribute.0));
            self.fabric.add_port(here, guid, info, mlnx)?;
            if let Some(peer) = port.peer {
                self.fabric.connect(here, peer.into())?;
            }
            let reading = port.counters.map(|record| PortReading::new(here, counters(record)));
            self.counters.extend(reading);
            self.phy_ports.extend(port.phy.map(|record| record.into_reading(here)));
            if let Some(table) = port.p_keys.map(Ok).or(port.p_keys_error.map(Err)) {
                self.add_p_keys(here, table)?;
            }
        }
        Ok(())
    }

    fn add_p_keys(&mut self, port: PortId, table: Result<Vec<u16>, String>) -> Result<(), Reason> {
        let partitions = self.partitions.as_mut();
        partitions.ok_or("the first line says that there are no partitions")?.insert(port, table);
        Ok(())
    }

    fn add_gap(
        &mut self,
        node: NodeId,
        port: Option<u8>,
        part: record::Part,
        detail: String,
    ) -> Result<(), Reason> {
        let part = match part {
            record::Part::Counters => Part::Counters,
            record::Part::Manager => Part::Manager,
            record::Part::Table => Part::Table,
            record::Part::Partitions => {
                let port = port.ok_or("a gap in the partitions needs a port")?;
                return self.add_p_keys(node.port(port), Err(detail));
            }
            record::Part::Phy => {
                let gap = self.phy_gap(node, port).ok_or("the gap is in no physical layer")?;
                *gap = Some(detail);
                return Ok(());
            }
        };
        self.gaps.push(Gap::new(node, port, part, detail));
        Ok(())
    }

    fn phy_gap(&mut self, node: NodeId, port: Option<u8>) -> Option<&mut Option<String>> {
        let Some(number) = port else {
            let index = self.phy_nodes.binary_search_by_key(&node, |own| own.node).ok()?;
            return Some(&mut self.phy_nodes[index].gap);
        };
        let index = self.phy_ports.binary_search_by_key(&node.port(number), |own| own.port).ok()?;
        Some(&mut self.phy_ports[index].gap)
    }

    fn add_table(&mut self, switch: NodeId, table: UnicastTable) -> Result<(), Reason> {
        if self.is_switch.get(switch.index()) != Some(&true) {
            return Err(format!("node number {} is not a switch", switch.0).into());
        }
        let tables = self.tables.as_mut();
        let tables = tables.ok_or("the first line says that there are no tables")?;
        tables.insert(switch, table);
        Ok(())
    }

    fn finish(self, header: &Header) -> Result<Snapshot, Reason> {
        let time = |millis| {
            UNIX_EPOCH.checked_add(Duration::from_millis(millis)).ok_or("the time is out of range")
        };
        let fabric = self.fabric.build(header.origin.into())?;
        let mut snapshot = Snapshot::new(time(header.time_ms)?, fabric);
        snapshot.counters.time = header.counters_ms.map(time).transpose()?;
        // The readings are already sorted, so move them instead of copying.
        snapshot.counters.ports = self.counters;
        (snapshot.managers, snapshot.gaps) = (self.managers, self.gaps);
        (snapshot.tables, snapshot.sa, snapshot.routing) = (self.tables, self.sa, self.routing);
        let (nodes, ports) = (self.phy_nodes, self.phy_ports);
        let began = header.phy_ms.map(time).transpose()?;
        snapshot.phy = began.map(|time| phy::PhyReadings { time, nodes, ports });
        snapshot.partitions = self.partitions;
        Ok(snapshot)
    }
}

fn counters(record: record::Counters) -> Counters {
    Counters::new(
        Capabilities::new(record.masks.0, record.masks.1),
        record.basic.map(|attribute| attribute.0),
        record.extended.map(|attribute| attribute.0),
    )
}
