//! A node's record in the topology: its IDs, its own line, and a line for each cable.

use std::fmt::{self, Display};
use std::io::{self, Write};

use ib_mad::fabric::{Node, Port};
use ib_mad::link::Speed;
use ib_mad::smp::NodeType;

use crate::topology::View;
use crate::topology::chassis::{Grouping, xsigo};

/// The word for a node type in each of the output formats.
pub(crate) struct Words {
    /// In an ID, such as `S-0002c90200001000`.
    letter: char,
    /// Before `guid=`.
    key: &'static str,
    pub(crate) record: &'static str,
    pub(crate) list: &'static str,
    pub(crate) row: &'static str,
}

impl Words {
    pub(crate) fn of(node_type: NodeType) -> Self {
        let (letter, key, record, list, row) = match node_type {
            NodeType::SWITCH => ('S', "switch", "Switch", "Switch", "SW"),
            NodeType::CA => ('H', "ca", "Ca", "Ca", "CA"),
            NodeType::ROUTER => ('R', "rt", "Rt", "Router", "RT"),
            _ => ('?', "???", "???", "???", "??"),
        };
        Self { letter, key, record, list, row }
    }
}

/// A node as cables refer to it.
struct Id<'a>(Node<'a>);

impl Display for Id<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = Words::of(self.0.node_type()).letter;
        write!(f, "\"{letter}-{:016x}\"", self.0.guid().0)
    }
}

/// The width and speed that a port reports, even if it is Down, with a separator between them.
pub(crate) struct Rate<'a>(pub(crate) Port<'a>, pub(crate) &'static str);

impl Display for Rate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let link = View::link(self.0);
        match link.reported_width() {
            Some(width) => width.fmt(f)?,
            None => f.write_str("??")?,
        }
        f.write_str(self.1)?;
        f.write_str(link.reported_speed().map_or("???", Speed::name))
    }
}

/// What follows the `#` in the line of a node with this name.
pub(crate) struct Comment<'a>(pub(crate) Node<'a>, pub(crate) &'a str);

impl Display for Comment<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(node, name) = self;
        write!(f, "\"{name}\"")?;
        let Some(port) = node.port(0) else {
            return Ok(());
        };
        let is_enhanced = node.switch_info().is_some_and(|info| info.enhanced_port0());
        let kind = if is_enhanced { "enhanced" } else { "base" };
        let (lid, lmc) = (View::lid(port), port.lmc().unwrap_or(0));
        write!(f, " {kind} port 0 lid {lid} lmc {lmc}")
    }
}

/// The name in a node's own line. The C tool applies the node name map there only to switches.
pub(crate) fn own_name(view: &View<'_>, node: Node<'_>) -> String {
    match node.is_switch() {
        true => view.name(node).to_owned(),
        false => description(node),
    }
}

pub(crate) fn description(node: Node<'_>) -> String {
    node.description().copied().unwrap_or_default().to_string()
}

/// Writes records. Each method starts its lines with a `mark`, which a diff uses.
#[derive(Clone, Copy)]
pub(crate) struct Records<'a> {
    pub(crate) view: &'a View<'a>,
    full: bool,
    pub(crate) grouping: Option<&'a Grouping<'a>>,
    /// The host name of the Xsigo chassis that is being written.
    pub(crate) host: Option<&'a str>,
}

impl<'a> Records<'a> {
    pub(crate) fn new(view: &'a View<'a>, full: bool) -> Self {
        Self { view, full, grouping: None, host: None }
    }

    /// The whole record.
    pub(crate) fn node(&self, out: &mut impl Write, node: Node<'_>, mark: &str) -> io::Result<()> {
        self.ids(out, node, mark)?;
        self.own_line(out, node, mark)?;
        node.ports().try_for_each(|port| self.cable(out, port, mark))
    }

    /// An empty line, and the lines from `vendid=` to the node's GUID.
    pub(crate) fn ids(&self, out: &mut impl Write, node: Node<'_>, mark: &str) -> io::Result<()> {
        let info = node.info();
        writeln!(out, "\n{mark}vendid=0x{:x}", info.vendor_id())?;
        writeln!(out, "{mark}devid=0x{:x}", info.device_id())?;
        self.system_image(out, node, mark)?;
        let key = Words::of(node.node_type()).key;
        write!(out, "{mark}{key}guid=0x{:x}", node.guid().0)?;
        if node.is_switch() {
            write!(out, "({:x})", info.port_guid().0)?;
            self.slot(out, node)?;
        }
        writeln!(out)
    }

    fn system_image(&self, out: &mut impl Write, node: Node<'_>, mark: &str) -> io::Result<()> {
        let image = node.info().system_image_guid().0;
        if image != 0 {
            write!(out, "{mark}sysimgguid=0x{image:x}")?;
        }
        let Some(number) = self.grouping.and_then(|grouping| grouping.number(node)) else {
            return if image == 0 { Ok(()) } else { writeln!(out) };
        };
        write!(out, "\t\t# Chassis {number}")?;
        if let Some(host) = self.host {
            write!(out, " ({host})")?;
        }
        match node.port(1).and_then(|port| port.peer()) {
            Some(leaf) if xsigo::is_tca(node.guid()) => writeln!(out, " slot {}", leaf.number()),
            _ => writeln!(out),
        }
    }

    fn slot(&self, out: &mut impl Write, node: Node<'_>) -> io::Result<()> {
        let Some(grouping) = self.grouping else {
            return Ok(());
        };
        match grouping.number(node).and(self.view.slots.get(node)) {
            Some(slot) if slot.model.is_empty() => write!(out, "\t# {slot}"),
            Some(slot) => write!(out, "\t# {} {slot}", slot.model),
            None => write!(out, "\t# "),
        }
    }

    pub(crate) fn own_line(
        &self,
        out: &mut impl Write,
        node: Node<'_>,
        mark: &str,
    ) -> io::Result<()> {
        let (kind, ports) = (Words::of(node.node_type()).record, node.info().num_ports());
        let name = own_name(self.view, node);
        let comment = Comment(node, &name);
        write!(out, "{mark}{kind}\t{ports} {}\t\t# {comment}", Id(node))?;
        match self.grouping {
            Some(_) if !node.is_switch() && xsigo::is_hca(node.guid()) => writeln!(out, " (scp)"),
            _ => writeln!(out),
        }
    }

    /// The line of a port, if it has a cable.
    pub(crate) fn cable(&self, out: &mut impl Write, port: Port<'_>, mark: &str) -> io::Result<()> {
        let Some(peer) = port.peer() else {
            return Ok(());
        };
        let is_switch = port.node().is_switch();
        out.write_all(mark.as_bytes())?;
        self.socket(out, port, "")?;
        write!(out, "\t{}", Id(peer.node()))?;
        self.socket(out, peer, if is_switch { "" } else { " " })?;
        out.write_all(b"\t\t# ")?;
        let info = View::info(port);
        if !is_switch {
            write!(out, "lid {} lmc {} ", info.lid().0, info.lmc())?;
        }
        let (name, lid) = (self.view.name(peer.node()), View::lid(peer));
        write!(out, "\"{name}\" lid {lid} {}", Rate(port, ""))?;
        if self.full {
            let (speed, width) = (info.link_speed_active(), info.link_width_active());
            write!(out, " s={speed} w={width} v={}", info.vl_cap().0)?;
        }
        match peer.guid() {
            guid if is_switch && xsigo::is_tca(guid) => writeln!(out, " slot {}", port.number()),
            guid if is_switch && xsigo::is_hca(guid) => writeln!(out, " (scp)"),
            _ => writeln!(out),
        }
    }

    /// Writes a port's number, followed by its front-panel number for a switch, or else by `gap`
    /// and its GUID.
    fn socket(&self, out: &mut impl Write, port: Port<'_>, gap: &str) -> io::Result<()> {
        write!(out, "[{}]", port.number())?;
        match self.grouping.and_then(|_| self.view.slots.external(port)) {
            _ if !port.node().is_switch() => write!(out, "{gap}({:x}) ", port.guid().0),
            Some(external) => write!(out, "[ext {external}]"),
            None => Ok(()),
        }
    }
}
