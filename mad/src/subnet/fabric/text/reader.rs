//! From lines to nodes and cables. A cable may name a node whose record comes later, so the
//! records are read first.

use std::borrow::Cow;
use std::collections::HashMap;

use ib_umad::Guid;

use super::line::{self, Line, NodeLine, PortLine, Rate, Row, RowEnd, Setting, Socket};
use super::{Cable, End, Error, MAX_BYTES, Node, Record, Topology};
use crate::fabric::builder::MAX_PORTS;
use crate::smp::NodeType;

#[derive(Default)]
pub(super) struct Reader {
    /// Refuse contradictions.
    strict: bool,
    topology: Topology,
    by_id: HashMap<String, usize>,
    /// The cable at each node and port.
    by_port: HashMap<(usize, u8), usize>,
}

/// Each line with its number.
fn lines(text: &str) -> impl Iterator<Item = Result<(usize, Line<'_>), Error>> {
    super::lines(text).map(|(number, text)| match line::parse(text) {
        Ok(line) => Ok((number, line)),
        Err(reason) => Err(Error::Line(number, reason)),
    })
}

/// An ID as it is compared: a GUID in any letter case, or a name exactly.
fn key(id: &str) -> Cow<'_, str> {
    match line::identity(id) {
        Some(_) => id.to_ascii_lowercase().into(),
        None => id.into(),
    }
}

impl Reader {
    pub(super) fn strict() -> Self {
        Self { strict: true, ..Self::default() }
    }

    pub(super) fn read(mut self, text: &str) -> Result<Topology, Error> {
        if text.len() as u64 > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        self.read_records(text)?;
        self.read_cables(text)?;
        match self.topology.nodes.is_empty() {
            true => Err(Error::NotATopology),
            false => Ok(self.topology),
        }
    }

    fn read_records(&mut self, text: &str) -> Result<(), Error> {
        let (mut guid, mut record) = (None, Record::default());
        for line in lines(text) {
            match line? {
                (_, Line::Setting(Setting::Vendor(id))) => record.vendor_id = Some(id),
                (_, Line::Setting(Setting::Device(id))) => record.device_id = Some(id),
                (_, Line::Setting(Setting::SystemImage(id))) => record.system_image_guid = Some(id),
                (_, Line::Setting(Setting::Guid(id))) => guid = Some(id),
                (number, Line::Node(node)) => {
                    record.line = number;
                    self.add_record(&node, guid.take(), std::mem::take(&mut record))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add_record(
        &mut self,
        line: &NodeLine<'_>,
        guid: Option<Guid>,
        mut record: Record,
    ) -> Result<(), Error> {
        let earlier = self.by_id.get(&*key(line.id)).filter(|_| self.strict);
        if let Some(earlier) = earlier.and_then(|&node| self.topology.nodes[node].record.as_ref()) {
            return Err(Error::TwoRecords(earlier.line, record.line));
        }
        record.num_ports = line.num_ports;
        record.lid = line.comment.lid_after();
        record.comment = line.comment.0.to_owned();
        self.add_node(Node {
            id: line.id.to_owned(),
            node_type: line.node_type,
            guid: line::identity(line.id).map(|(_, guid)| guid).or(guid),
            description: line.comment.description().map(str::to_owned),
            record: Some(record),
        })?;
        Ok(())
    }

    fn add_node(&mut self, node: Node) -> Result<usize, Error> {
        let index = self.topology.nodes.len();
        if index == MAX_PORTS {
            return Err(Error::TooLarge);
        }
        self.by_id.insert(key(&node.id).into_owned(), index);
        self.topology.nodes.push(node);
        Ok(index)
    }

    /// The node with this ID, which is added if it has no record.
    fn mention(
        &mut self,
        id: &str,
        node_type: Option<NodeType>,
        description: Option<&str>,
    ) -> Result<usize, Error> {
        if let Some(&node) = self.by_id.get(&*key(id)) {
            return Ok(node);
        }
        let (own_type, guid) = line::identity(id).unzip();
        self.add_node(Node {
            id: id.to_owned(),
            node_type: own_type.flatten().or(node_type),
            guid,
            description: description.map(str::to_owned),
            record: None,
        })
    }

    fn read_cables(&mut self, text: &str) -> Result<(), Error> {
        let mut records = 0_usize;
        for line in lines(text) {
            match line? {
                (_, Line::Node(_)) => records += 1,
                (number, Line::Port(port)) => {
                    let orphan = Error::Line(number, "a cable comes before the first node");
                    self.add_port(records.checked_sub(1).ok_or(orphan)?, &port, number)?;
                }
                (number, Line::Row(row)) => self.add_row(&row, number)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn add_port(&mut self, node: usize, line: &PortLine<'_>, number: usize) -> Result<(), Error> {
        let peer = self.mention(line.peer, None, line.comment.quoted())?;
        let own = &mut self.topology.nodes[node];
        if let Some(record) = own.record.as_mut()
            && own.node_type != Some(NodeType::SWITCH)
        {
            record.lid = record.lid.or(line.comment.lid_before());
        }
        let end = |node, Socket { port, guid }, lid, lmc| End { node, port, guid, lid, lmc };
        let near = end(node, line.near, line.comment.lid_before(), line.comment.lmc_before());
        let ends = [near, end(peer, line.far, line.comment.lid_after(), None)];
        self.add_cable(ends, line.comment.rate(), number)
    }

    fn add_row(&mut self, row: &Row<'_>, number: usize) -> Result<(), Error> {
        let mut end = |end: &RowEnd<'_>| {
            Ok(End {
                node: self.mention(&end.guid.to_string(), end.node_type, end.name)?,
                port: end.port,
                guid: Some(end.guid),
                lid: None,
                lmc: None,
            })
        };
        match (end(&row.near)?, row.far.as_ref().map(end).transpose()?) {
            (near, Some(far)) => self.add_cable([near, far], row.rate, number),
            (_, None) => Ok(()),
        }
    }

    /// Adds a cable, or what its other end knows of it.
    fn add_cable(&mut self, ends: [End; 2], rate: Rate, line: usize) -> Result<(), Error> {
        if !self.strict {
            return Ok(());
        }
        let places = ends.map(|end| (end.node, end.port));
        self.check(places, line)?;
        let cables = &mut self.topology.cables;
        let index = match places.map(|place| self.by_port.get(&place).copied()) {
            [None, None] => {
                let (width, speed) = rate;
                self.by_port.extend(places.map(|place| (place, cables.len())));
                cables.push(Cable { ends, width, speed, line });
                return Ok(());
            }
            [Some(a), Some(b)] if a == b => a,
            [Some(other), _] | [_, Some(other)] => {
                return Err(Error::TwoCables(cables[other].line, line));
            }
        };
        let cable = &mut cables[index];
        (cable.width, cable.speed) = (cable.width.or(rate.0), cable.speed.or(rate.1));
        for known in &mut cable.ends {
            let same = ends.iter().find(|end| (end.node, end.port) == (known.node, known.port));
            known.guid = known.guid.or(same.and_then(|end| end.guid));
            known.lid = known.lid.or(same.and_then(|end| end.lid));
            known.lmc = known.lmc.or(same.and_then(|end| end.lmc));
        }
        Ok(())
    }

    fn check(&self, places: [(usize, u8); 2], line: usize) -> Result<(), Error> {
        let is_missing = |&(node, port): &(usize, u8)| {
            let record = self.topology.nodes[node].record.as_ref();
            record.is_some_and(|record| port > record.num_ports)
        };
        if places.iter().any(is_missing) {
            Err(Error::Line(line, "a port number is past the node's count of ports"))
        } else if places[0] == places[1] {
            Err(Error::Line(line, "a port is cabled to itself"))
        } else if self.by_port.len() > MAX_PORTS {
            Err(Error::TooLarge)
        } else {
            Ok(())
        }
    }
}
