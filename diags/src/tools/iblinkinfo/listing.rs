//! The headings of nodes and the lines of ports.

use std::io::{self, Write};

use ib_mad::fabric::{Fabric, Node, Port};
use ib_mad::smp::NodeType;

use super::Args;
use crate::topology::{View, line};

/// Each method that writes starts its lines with a `mark`, which a diff uses.
#[derive(Clone, Copy)]
pub(super) struct Listing<'a> {
    pub(super) args: &'a Args,
    /// The fabric of `--filterdownports`.
    pub(super) filter: Option<&'a Fabric>,
}

fn is_down(port: Port<'_>) -> bool {
    View::info(port).is_down()
}

impl Listing<'_> {
    /// The ports of a node to show: all of them, or with `--down` only the Down ones.
    pub(super) fn ports<'n>(&self, node: Node<'n>) -> impl Iterator<Item = Port<'n>> + use<'n> {
        let only_down = self.args.down;
        View::ports(node).filter(move |&port| !only_down || is_down(port))
    }

    /// Whether `--filterdownports` leaves this port out.
    pub(super) fn is_filtered(&self, port: Port<'_>) -> bool {
        let earlier = || self.filter?.node_by_guid(port.node().guid())?.port(port.number());
        is_down(port) && earlier().is_some_and(is_down)
    }

    /// As in the C tool, a node whose ports are all filtered keeps its heading.
    pub(super) fn node(
        &self,
        out: &mut impl Write,
        view: &View<'_>,
        node: Node<'_>,
        mark: &str,
    ) -> io::Result<()> {
        let mut ports = self.ports(node).peekable();
        if ports.peek().is_some() {
            self.heading(out, view, node, mark)?;
        }
        ports.try_for_each(|port| self.port(out, view, port, mark))
    }

    pub(super) fn heading(
        &self,
        out: &mut impl Write,
        view: &View<'_>,
        node: Node<'_>,
        mark: &str,
    ) -> io::Result<()> {
        let (name, guid) = (view.name(node), node.info().port_guid());
        match node.node_type() {
            _ if self.args.line => Ok(()),
            NodeType::SWITCH => writeln!(out, "{mark}Switch: {guid} {name}:"),
            NodeType::CA => writeln!(out, "{mark}CA: {name}:"),
            NodeType::ROUTER => writeln!(out, "{mark}Router: {name}:"),
            _ => writeln!(out, "{mark}??: {name}:"),
        }
    }

    pub(super) fn port(
        &self,
        out: &mut impl Write,
        view: &View<'_>,
        port: Port<'_>,
        mark: &str,
    ) -> io::Result<()> {
        let (node, guid) = (port.node(), port.guid());
        match (self.args.line, node.is_switch()) {
            _ if self.is_filtered(port) => return Ok(()),
            (true, _) => write!(out, "{mark}{guid} \"{:>30}\" ", view.name(node))?,
            (false, true) => write!(out, "{mark}      ")?,
            (false, false) => write!(out, "{mark}      {guid} ")?,
        }
        write!(out, "{:6} ", View::lid(port))?;
        line::socket(out, view, port)?;
        write!(out, " ==")?;
        line::state(out, port)?;
        if self.args.additional && !is_down(port) {
            let (life, stalls) = (View::info(port).hoq_life(), View::info(port).vl_stall_count());
            write!(out, " (HOQ:{life} VL_Stall:{stalls})")?;
        }
        write!(out, "==>  ")?;
        self.peer(out, view, port)?;
        writeln!(out)
    }

    fn peer(&self, out: &mut impl Write, view: &View<'_>, port: Port<'_>) -> io::Result<()> {
        match port.peer() {
            Some(peer) if self.args.line => {
                write!(out, "{} ", peer.guid())?;
                line::peer(out, view, port, peer)
            }
            Some(peer) => line::peer(out, view, port, peer),
            None if is_down(port) => out.write_all(line::NO_PEER.as_bytes()),
            None => write!(out, "    \"Port not available\""),
        }
    }
}
