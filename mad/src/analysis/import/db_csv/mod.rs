//! Reads `ibdiagnet2.db_csv`, the database that NVIDIA's ibdiagnet writes.
//! docs/reference/formats.md says which of its sections were seen in real data. Columns that hold
//! keys, such as the M_Key, are never read.

mod ports;
mod readings;
mod sections;

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::time::SystemTime;

use ib_umad::Guid;

use self::sections::{Row, Sections, marker};
use super::Error;
use super::fabric::description;
use super::format::Content;
use crate::subnet::fabric::{Builder, Fabric, Fault, FaultKind, NodeId, PortId};
use crate::subnet::snapshot::Snapshot;
use crate::wire::smp::{NodeInfo, NodeType};
use crate::wire::text::lines;

const NEEDED: [&str; 3] = ["NODES", "PORTS", "LINKS"];
const OPTIONAL: [&str; 4] = ["PM_INFO", "SM_INFO", "NODES_INFO", "CABLE_INFO"];

pub(super) fn fits(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start);
    let mut lines = lines(&text).map(|(_, line)| line);
    lines.any(|line| {
        marker(line, "START_").is_some_and(|name| !name.contains(char::is_lowercase))
            && line.contains("START_")
    })
}

pub(super) fn read(file: &mut dyn Read) -> Result<Content, Error> {
    let sections = Sections::read(file, &[&NEEDED[..], &OPTIONAL].concat())?;
    let missing: Vec<_> = NEEDED.into_iter().filter(|name| !sections.has(name)).collect();
    if !missing.is_empty() {
        return Err(Error::unfit(format!(
            "it is a database of ibdiagnet, but has no section {}; ask for the whole ibdiagnet2.db_csv",
            missing.join(" and no section ")
        )));
    }
    let mut snapshot = Snapshot::new(SystemTime::UNIX_EPOCH, fabric(&sections)?);
    readings::add(&sections, &mut snapshot)?;
    Ok(Content::Undated(snapshot.into()))
}

fn fabric(sections: &Sections) -> Result<Fabric, Error> {
    let mut builder = Builder::new();
    let mut nodes = HashMap::<Guid, (NodeId, NodeInfo)>::new();
    sections.each("NODES", |row| {
        let info = node_info(row)?;
        let text = row.text("NodeDesc").and_then(description);
        let id = builder.add_node(info, text, None).map_err(|error| error.to_string())?;
        match nodes.insert(info.node_guid(), (id, info)) {
            Some(_) => Err(format!("a second node has the GUID {}", info.node_guid())),
            None => Ok(()),
        }
    })?;
    let port = |row: &Row<'_>, guid: &str, number: &str| -> Result<(PortId, NodeInfo), String> {
        let known = nodes.get(&Guid(row.needed(guid)?));
        let &(node, info) = known.ok_or_else(|| format!("{guid} is not in the section NODES"))?;
        Ok((node.port(row.needed(number)?), info))
    };

    let (mut peers, mut cables) = (HashMap::new(), Vec::new());
    sections.each("LINKS", |row| {
        row.check_length()?;
        let (a, b) = (port(row, "NodeGuid1", "PortNum1")?.0, port(row, "NodeGuid2", "PortNum2")?.0);
        let known = [
            peers.insert(a, b).filter(|&own| own != b),
            peers.insert(b, a).filter(|&own| own != a),
        ];
        cables.push((a, b));
        match known == [None, None] && a != b && a.number > 0 && b.number > 0 {
            true => Ok(()),
            false => Err("a port has two cables, is cabled to itself, or has the number 0".into()),
        }
    })?;

    let mut states = HashMap::new();
    sections.each("PORTS", |row| {
        row.check_length()?;
        let (id, node) = port(row, "NodeGuid", "PortNum")?;
        let (info, mlnx) = ports::info(row, node.is_switch() && id.number == 0)?.unzip();
        // An adapter's port that has no link here is not a part of this fabric.
        if node.is_switch() || peers.contains_key(&id) || id.number == node.local_port_num() {
            let guid = row
                .number("PortGuid")?
                .filter(|_| !node.is_switch())
                .map_or(node.port_guid(), Guid);
            builder.add_port(id, guid, info, mlnx.flatten()).map_err(|error| error.to_string())?;
            states.insert(id, info.map(|info| info.is_down()));
        }
        Ok(())
    })?;

    let mut nodes: Vec<_> = nodes.values().copied().collect();
    nodes.sort_unstable_by_key(|&(id, _)| id);
    for (node, info) in nodes {
        for id in (0..=info.num_ports()).map(|number| node.port(number)) {
            let (kind, detail) = match (states.get(&id), peers.contains_key(&id)) {
                (None, false) if !info.is_switch() => continue,
                (None | Some(None), _) => {
                    (FaultKind::Unread, "the section PORTS has no state for it")
                }
                (Some(Some(false)), false) if id.number > 0 => (
                    FaultKind::SilentPeer,
                    "its link is up, but the section LINKS has no far end for it",
                ),
                _ => continue,
            };
            if !states.contains_key(&id) {
                builder.add_port(id, info.port_guid(), None, None)?;
            }
            builder.add_fault(Fault::new(node, Some(id.number), kind, detail))?;
        }
    }
    let mut named = HashSet::new();
    sections.each("PM_INFO", |row| {
        let (lacked, node) =
            (readings::lacked_counter(row)?, port(row, "NodeGUID", "PortNum")?.0.node);
        if let Some(counter) = lacked.filter(|_| named.insert(node)) {
            let detail = format!("the section PM_INFO has no {counter} for it");
            builder
                .add_fault(Fault::new(node, None, FaultKind::Unread, detail))
                .map_err(|error| error.to_string())?;
        }
        Ok(())
    })?;
    cables.iter().try_for_each(|&(a, b)| builder.connect(a, b))?;
    // The file does not say where ibdiagnet ran, so use its first cabled node as the local node.
    let (&end, _) = peers.iter().min().ok_or(Error::unfit("its section LINKS has no cables"))?;
    let is_switch = states.contains_key(&end.node.port(0));
    Ok(builder.build(if is_switch { end.node.port(0) } else { end })?)
}

fn node_info(row: &Row<'_>) -> Result<NodeInfo, String> {
    row.check_length()?;
    let (mut info, guid) = (NodeInfo::default(), row.needed("NodeGUID")?);
    info.set_node_guid(Guid(guid));
    info.set_node_type(NodeType(row.needed("NodeType")?));
    info.set_num_ports(row.needed("NumPorts")?);
    info.set_port_guid(Guid(row.number("PortGUID")?.unwrap_or(guid)));
    info.set_system_image_guid(Guid(row.number("SystemImageGUID")?.unwrap_or(guid)));
    info.set_vendor_id(row.number("VendorID")?.unwrap_or(0));
    info.set_device_id(row.number("DeviceID")?.unwrap_or(0));
    info.set_revision(row.number("revision")?.unwrap_or(0));
    info.set_partition_cap(row.number("PartitionCap")?.unwrap_or(0));
    info.set_local_port_num(row.number("LocalPortNum")?.unwrap_or(0));
    Ok(info)
}
