//! From lines to nodes and cables. A cable may name a node whose record comes later, so the
//! records are read first.

use std::borrow::Cow;
use std::collections::HashMap;

use ib_umad::Guid;

use super::line::{self, Line, NodeLine, PortLine, Rate, Row, RowEnd, Setting, Socket};
use super::{Cables, End, Error, ListedCable, MAX_BYTES, MAX_PORTS, Node, Record, Topology};
use crate::wire::smp::NodeType;

#[derive(Default)]
pub(super) struct Reader {
    /// Keep the cables, and refuse contradictions.
    strict: bool,
    nodes: Vec<Node>,
    by_id: HashMap<String, usize>,
    cables: Cables,
}

/// Each line with its number.
fn lines(text: &str) -> impl Iterator<Item = Result<(usize, Line<'_>), Error>> {
    crate::wire::text::lines(text).map(|(number, text)| match line::parse(text) {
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
        match self.nodes.is_empty() {
            true => Err(Error::NotATopology),
            false => Ok(Topology { nodes: self.nodes, cables: self.cables.finish() }),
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
        if let Some(earlier) = earlier.and_then(|&node| self.nodes[node].record.as_ref()) {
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
        let index = self.nodes.len();
        if index == MAX_PORTS {
            return Err(Error::TooLarge);
        }
        self.by_id.insert(key(&node.id).into_owned(), index);
        self.nodes.push(node);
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
        let own = &mut self.nodes[node];
        if let Some(record) = own.record.as_mut()
            && own.node_type != Some(NodeType::SWITCH)
        {
            record.lid = record.lid.or(line.comment.lid_before());
        }
        let end = |node, Socket { port, guid, .. }, lid, lmc| End {
            node,
            port,
            guid,
            lid,
            lmc,
            state: None,
        };
        let near = end(node, line.near, line.comment.lid_before(), line.comment.lmc_before());
        let mut ends = [near, end(peer, line.far, line.comment.lid_after(), None)];
        // A switch's ports have no GUIDs of their own. ibdiagnet puts their labels in that place.
        for (end, socket) in ends.iter_mut().zip([line.near, line.far]) {
            if self.nodes[end.node].node_type == Some(NodeType::SWITCH) {
                end.guid = None;
            } else if socket.has_label {
                return Err(Error::Line(number, "a port GUID is not a hex number"));
            }
        }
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
                state: None,
            })
        };
        match (end(&row.near)?, row.far.as_ref().map(end).transpose()?) {
            (near, Some(far)) => self.add_cable([near, far], row.rate, number),
            (_, None) => Ok(()),
        }
    }

    fn add_cable(&mut self, ends: [End; 2], rate: Rate, line: usize) -> Result<(), Error> {
        let (width, speed) = rate;
        match self.strict {
            true => self.cables.add(ListedCable { ends, width, speed, line }, &self.nodes),
            false => Ok(()),
        }
    }
}
