//! One host, switch or cable for a terminal.

use std::io;

use ib_mad::fabric::{Node, Port};
use ib_mad::partitions::FULL_MEMBER;
use ib_mad::pma::{Counter, Counters};
use ib_mad::shape::model_name;

use super::{Subject, phy};
use crate::tools::ibfabric::describe::{self, errors, link, reading, state};
use crate::tools::ibfabric::printer::Printer;
use crate::tools::ibfabric::text;

pub(super) fn print(out: &mut Printer<'_>, subject: &Subject<'_>) -> io::Result<()> {
    for &node in &subject.nodes {
        out.line(0, heading(subject, node))?;
        device(out, subject, 2, node)?;
        let ports = subject.ports(node);
        match node.is_switch() && subject.port.is_none() {
            true => overview(out, subject, ports)?,
            false => ports.into_iter().try_for_each(|port| cable(out, subject, port))?,
        }
        out.line(0, "")?;
    }
    for group in text::by_heading(&subject.findings).chain(text::by_heading(&subject.hints)) {
        out.findings(group)?;
    }
    if subject.nodes.is_empty() {
        return Ok(());
    }
    out.unchecked("NOT CHECKED:", &subject.unchecked)?;
    let findings = match subject.findings.len() {
        0 if subject.unchecked.is_empty() => "No findings".into(),
        0 => "No findings in what could be checked".into(),
        count => text::count(count, "finding"),
    };
    out.line(0, format_args!("{findings}{}.", text::as_of(subject.snapshot)))
}

/// Such as `leaf1 (0x0002c90200001000): Quantum-2, leaf, 64 ports, rail 2, LID 10`.
fn heading(subject: &Subject<'_>, node: Node<'_>) -> String {
    let (name, facts) = (subject.names.label(node), describe::node(&subject.shape, node));
    let lid = node.lid().filter(|_| node.is_switch()).map(|lid| format!(", LID {lid}"));
    format!("{name} ({}): {facts}{}", node.guid(), lid.unwrap_or_default())
}

/// A node's firmware and sensors, if they were asked for.
fn device(
    out: &mut Printer<'_>,
    subject: &Subject<'_>,
    indent: usize,
    node: Node<'_>,
) -> io::Result<()> {
    let mut lines = subject.snapshot.phy.iter().flat_map(|all| phy::node_lines(all, node));
    lines.try_for_each(|(label, text)| out.field(indent, label, &text))
}

/// Prints a line for each link of a switch, and groups the unused ports by their state.
fn overview<'a>(
    out: &mut Printer<'_>,
    subject: &Subject<'_>,
    ports: Vec<Port<'a>>,
) -> io::Result<()> {
    let physical = |port| phy::summary(subject.snapshot.phy.as_ref()?, port);
    let is_unused = |port: &Port<'a>| {
        physical(*port).is_none()
            && port.info().is_some_and(|info| info.is_down())
            && errors(subject.counters(*port)).is_none()
    };
    let (mut unused, used): (Vec<_>, Vec<_>) = ports.into_iter().partition(is_unused);
    for port in used {
        let far = port.peer().map(|peer| format!(" <-> {}", name(subject, peer)));
        out.line(
            2,
            format_args!("port {}: {}{}", port.number(), link(port), far.unwrap_or_default()),
        )?;
        physical(port).map_or(Ok(()), |text| out.field(4, "phy", &text))?;
        for (label, end) in [("errors", Some(port)), ("far end", port.peer())] {
            let errors = end.and_then(|end| errors(subject.counters(end)));
            errors.map_or(Ok(()), |errors| out.field(4, label, &errors))?;
        }
    }
    unused.sort_by_key(|&port| link(port));
    for same in unused.chunk_by(|&a, &b| link(a) == link(b)) {
        let numbers: Vec<_> = same.iter().map(|port| port.number().to_string()).collect();
        out.paragraph(2, &format!("{}:", link(same[0])), &numbers.join(", "))?;
    }
    Ok(())
}

fn cable(out: &mut Printer<'_>, subject: &Subject<'_>, port: Port<'_>) -> io::Result<()> {
    let planes = port.is_plane().then(|| format!(", one of {} planes", port.planes().count()));
    out.line(
        2,
        format_args!("port {}: {}{}", port.number(), link(port), planes.unwrap_or_default()),
    )?;
    end(out, subject, port)?;
    let Some(peer) = port.peer() else {
        return Ok(());
    };
    let (guid, model) = (peer.node().guid(), model_name(peer.node()));
    out.line(2, format_args!("<-> {} ({guid}): {model}, {}", name(subject, peer), state(peer)))?;
    device(out, subject, 4, peer.node())?;
    end(out, subject, peer)
}

/// Prints the address, partitions, readings and counters of one end of a cable.
fn end(out: &mut Printer<'_>, subject: &Subject<'_>, port: Port<'_>) -> io::Result<()> {
    if let Some(lid) = port.lid().filter(|_| !port.node().is_switch()) {
        out.field(4, "address", &format!("LID {lid}, port GUID {}", port.guid()))?;
    }
    if let Some(keys) = subject.partitions(port) {
        out.field(4, "P_Keys", &partitions(keys))?;
    }
    for (label, text) in subject.snapshot.phy.iter().flat_map(|all| phy::port_lines(all, port)) {
        out.field(4, label, &text)?;
    }
    let Some(counters) = subject.counters(port) else {
        return out.field(4, "counters", "not read");
    };
    out.field(4, "errors", &errors(Some(counters)).unwrap_or("none".into()))?;
    let traffic = traffic(counters);
    out.field(4, "traffic", if traffic.is_empty() { "not known" } else { &traffic })
}

fn name(subject: &Subject<'_>, port: Port<'_>) -> String {
    format!("{} port {}", subject.names.label(port.node()), port.number())
}

/// Such as `0x7fff limited, 0x0101 full`.
fn partitions(keys: &[u16]) -> String {
    let keys = keys.iter().map(|key| {
        let membership = if key & FULL_MEMBER == 0 { "limited" } else { "full" };
        format!("{:#06x} {membership}", key & !FULL_MEMBER)
    });
    if keys.len() == 0 { "none".into() } else { keys.collect::<Vec<_>>().join(", ") }
}

fn traffic(counters: &Counters) -> String {
    let shown = [Counter::PortXmitData, Counter::PortRcvData, Counter::PortXmitWait];
    let read =
        shown.into_iter().filter_map(|counter| Some(reading(counter, counters.get(counter)?)));
    read.collect::<Vec<_>>().join(", ")
}
