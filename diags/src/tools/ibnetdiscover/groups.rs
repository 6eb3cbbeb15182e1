//! The topology by chassis, for `--grouping`.

use std::io::{self, Write};

use ib_mad::fabric::Node;

use super::TYPES;
use crate::topology::chassis::{Chassis, Grouping, xsigo};
use crate::topology::listed;
use crate::topology::record::{self, Records};

pub(super) fn write(out: &mut impl Write, records: Records<'_>) -> io::Result<()> {
    let (grouping, mut records) = (Grouping::of(records.view), records);
    records.grouping = Some(&grouping);
    for (number, chassis) in grouping.iter() {
        write!(out, "\nChassis {number}")?;
        match chassis.guid.0 {
            0 => writeln!(out)?,
            guid => writeln!(out, " (guid 0x{guid:x})")?,
        }
        write_chassis(out, records, chassis)?;
    }
    writeln!(out, "\nNon-Chassis Nodes")?;
    let of_type = |kind| listed(records.view.fabric, Some(kind));
    let nodes = TYPES.into_iter().flat_map(of_type);
    let mut alone = nodes.filter(|&node| grouping.number(node).is_none());
    alone.try_for_each(|node| records.node(out, node, ""))
}

fn write_chassis(
    out: &mut impl Write,
    records: Records<'_>,
    chassis: &Chassis<'_>,
) -> io::Result<()> {
    let others = chassis.others.iter().copied();
    let is_host = |node: &Node<'_>| xsigo::is_own(chassis.guid) && xsigo::is_hca(node.guid());
    let hosts: Vec<String> = others.clone().filter(is_host).map(record::description).collect();
    for host in &hosts {
        writeln!(out, "Hostname: {host}")?;
    }
    let mut records = records;
    records.host = hosts.last().map(String::as_str);
    let (switches, adapters) = others.partition(Node::is_switch);
    let sections: [(&str, Vec<Node<'_>>); 4] = [
        ("Spine Nodes", chassis.spines.values().copied().collect()),
        ("Line Nodes", chassis.lines.values().copied().collect()),
        ("Chassis Switches", switches),
        ("Chassis CAs", adapters),
    ];
    for (title, nodes) in sections {
        write!(out, "\n# {title}")?;
        for node in nodes {
            records.node(out, node, "")?;
        }
    }
    Ok(())
}
