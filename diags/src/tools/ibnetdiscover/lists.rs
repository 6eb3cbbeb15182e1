//! The formats with one line for each node, port or route.

use std::io::{self, Write};

use ib_mad::Route;
use ib_mad::fabric::{Fabric, Port, cache};
use ib_mad::smp::NodeType;

use crate::topology::record::{self, Rate, Words};
use crate::topology::{View, listed};

/// Prints `--list`, `--Hca_list`, `--Switch_list` or `--Router_list`.
pub(super) fn nodes(out: &mut impl Write, view: &View<'_>, types: &[NodeType]) -> io::Result<()> {
    for node in types.iter().flat_map(|&kind| listed(view.fabric, Some(kind))) {
        let (kind, info) = (Words::of(node.node_type()).list, node.info());
        write!(out, "{kind}\t : {} ports {}", node.guid(), info.num_ports())?;
        let (device, vendor, name) = (info.device_id(), info.vendor_id(), view.name(node));
        writeln!(out, " devid 0x{device:x} vendid 0x{vendor:x} \"{name}\"")?;
    }
    Ok(())
}

/// `--ports`
pub(super) fn ports(out: &mut impl Write, view: &View<'_>) -> io::Result<()> {
    for port in listed(view.fabric, None).flat_map(|node| View::ports(node).rev()) {
        let name = view.name(port.node());
        end(out, port)?;
        write!(out, " {}", Rate(port, " "))?;
        match port.peer() {
            Some(peer) => {
                write!(out, " - ")?;
                end(out, peer)?;
                writeln!(out, " ( '{name}' - '{}' )", view.name(peer.node()))?;
            }
            None => writeln!(out, "{:36}'{name}'", "")?,
        }
    }
    Ok(())
}

fn end(out: &mut impl Write, port: Port<'_>) -> io::Result<()> {
    let (kind, lid) = (Words::of(port.node().node_type()).row, View::lid(port));
    write!(out, "{kind} {lid:5} {:2} {}", port.number(), port.guid())
}

/// `--show`: what lies at the end of each route that libibnetdisc takes.
pub(super) fn routes(out: &mut impl Write, fabric: &Fabric) -> io::Result<()> {
    let origin = fabric.origin();
    let mut seen = vec![false; fabric.nodes().len()];
    let mut arrive = |route, port: Port<'_>| {
        let is_known = std::mem::replace(&mut seen[port.node().id().index()], true);
        write_arrival(out, route, port, is_known)
    };
    arrive(Route::LOCAL, origin)?;
    for port in cache::ways_on(fabric) {
        let route = port.node().route();
        let route = route.and_then(|route| route.through(port.number(), ib_mad::Lid::PERMISSIVE));
        if let (Some(route), Some(peer)) = (route, port.peer()) {
            arrive(route, peer)?;
        }
    }
    Ok(())
}

/// The C tool prints this line before it has read a new node's description or a new port's LID.
fn write_arrival(
    out: &mut impl Write,
    route: Route,
    port: Port<'_>,
    is_known: bool,
) -> io::Result<()> {
    let (node, Route::Directed(path)) = (port.node(), route) else {
        return Ok(());
    };
    let (age, description) = match is_known {
        true => ("known", record::description(node)),
        false => ("new", String::new()),
    };
    let number = if node.is_switch() { 0 } else { port.number() };
    let mut lids = port.lids().filter(|_| is_known && node.is_switch());
    let first = lids.next().unwrap_or_default();
    let (last, kind, guid) = (lids.last().unwrap_or(first), node.node_type(), node.guid().0);
    write!(out, "DR path slid 0; dlid 0; {path} -> {age} {kind} {{{guid:016x}}}")?;
    writeln!(out, " portnum {number} lid {first}-{last} \"{description}\"")
}
