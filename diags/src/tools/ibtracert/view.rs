//! A route as text or JSON.

use std::borrow::Cow;
use std::io::{self, Write};

use ib_mad::names::NameMap;
use ib_mad::routing::{End, Hop, Stop};
use ib_mad::smp::NodeType;
use serde_json::{Value, json};

use super::finder::Found;
use crate::output::json::{node_kind, string};

pub(super) struct View<'a> {
    names: &'a NameMap,
    short: bool,
}

impl<'a> View<'a> {
    pub(super) fn new(names: &'a NameMap, short: bool) -> Self {
        Self { names, short }
    }

    pub(super) fn text(
        &self,
        out: &mut impl Write,
        found: &Found,
        verbose: bool,
    ) -> io::Result<()> {
        let long = Self::new(self.names, false);
        if verbose {
            found.approach.iter().try_for_each(|hop| long.hop(out, hop))?;
        }
        for stop in &found.loops {
            long.end(out, "ERR: circle discovered at", stop)?;
        }
        match (found.mlid, found.arrives()) {
            (None, arrives) => {
                self.end(out, "From", &found.from)?;
                found.hops.iter().try_for_each(|hop| self.hop(out, hop))?;
                if arrives {
                    self.end(out, "To", found.last())?;
                }
                Ok(())
            }
            (Some(_), true) => {
                self.multicast_end(out, "From", &found.from)?;
                found.hops.iter().try_for_each(|hop| self.multicast_hop(out, hop))?;
                self.multicast_end(out, "To", found.last())
            }
            (Some(_), false) => Ok(()),
        }
    }

    fn end(&self, out: &mut impl Write, word: &str, stop: &Stop) -> io::Result<()> {
        let (guid, port) = (stop.node.node_guid(), stop.port_number());
        if self.short {
            return writeln!(out, "{word} {{{guid}}}[{port}]");
        }
        let (kind, rest) = (kind(stop), self.lids_and_name(stop));
        writeln!(out, "{word} {kind} {{{guid}}} portnum {port} {rest}")
    }

    fn hop(&self, out: &mut impl Write, Hop { exit, to, .. }: &Hop) -> io::Result<()> {
        let (guid, port) = (to.node.port_guid(), to.entry);
        if self.short {
            return writeln!(out, "[{exit}] -> {{{guid}}}[{port}]");
        }
        let (kind, rest) = (kind(to), self.lids_and_name(to));
        writeln!(out, "[{exit}] -> {kind} port {{{guid}}}[{port}] {rest}")
    }

    fn multicast_end(&self, out: &mut impl Write, word: &str, stop: &Stop) -> io::Result<()> {
        let (guid, port) = (stop.node.node_guid(), stop.node.local_port_num());
        let (kind, rest) = (kind(stop), self.lids_and_name(stop));
        writeln!(out, "{word} {kind} {guid:#x} port {port} {rest}")
    }

    fn multicast_hop(&self, out: &mut impl Write, Hop { exit, to, .. }: &Hop) -> io::Result<()> {
        let (kind, guid, port) = (kind(to), to.node.node_guid(), to.entry);
        if self.short {
            return writeln!(out, "[{exit}] -> {kind} {{{guid}}}[{port}]");
        }
        let (lid, name) = (to.port.lid(), self.name(to));
        writeln!(out, "[{exit}] -> {kind} {guid:#x}[{port}] lid {lid} \"{name}\"")
    }

    fn lids_and_name(&self, stop: &Stop) -> String {
        let first = u32::from(stop.port.lid().0);
        let last = first + (1 << stop.port.lmc()) - 1;
        format!("lid {first}-{last} \"{}\"", self.name(stop))
    }

    fn name(&self, stop: &Stop) -> Cow<'a, str> {
        self.names.name(stop.node.node_guid(), &stop.description)
    }

    pub(super) fn json(&self, found: &Found) -> Value {
        let hop = |Hop { exit, to, .. }: &Hop| json!({ "exit_port": exit, "entry_port": to.entry, "node": self.node(to) });
        json!({
            "source": self.node(&found.from),
            "destination_lid": found.lid.0,
            "mlid": found.mlid.map(|mlid| mlid.0),
            "hops": found.hops.iter().map(hop).collect::<Value>(),
            "end": found.end.as_ref().map_or("not-reached", End::kind),
            "end_port": found.end.as_ref().and_then(End::port),
        })
    }

    fn node(&self, stop: &Stop) -> Value {
        json!({
            "node_kind": node_kind(stop.node.node_type()),
            "node_guid": string(stop.node.node_guid()),
            "port_guid": string(stop.node.port_guid()),
            "port": stop.port_number(),
            "lid": stop.port.lids().next().map(|lid| lid.0),
            "lmc": stop.port.lmc(),
            "name": self.name(stop),
            "description": stop.description.text(),
        })
    }
}

fn kind(stop: &Stop) -> &'static str {
    match stop.node.node_type() {
        NodeType::CA => "ca",
        NodeType::SWITCH => "switch",
        NodeType::ROUTER => "router",
        _ => "???",
    }
}
