//! From a fabric to the bytes of a cache.

use std::collections::HashSet;
use std::io::{self, Write};

use bytes::BufMut;

use super::{ATTRIBUTE_LEN, Key, MAGIC, VERSION};
use crate::subnet::fabric::{Fabric, Node, NodeId, Port};
use crate::wire::field::Layout;
use crate::wire::smp::NodeInfo;

/// Writes a cache that the C tools can load, even if the fabric is incomplete. M_Keys are zeroed.
///
/// The format cannot tell apart nodes or ports that share a GUID, so only the first such node is
/// written. Returns the nodes that were left out.
#[doc(alias = "ibnd_cache_fabric")]
pub fn write(fabric: &Fabric, mut out: impl Write) -> io::Result<Vec<NodeId>> {
    let left_out = namesakes(fabric);
    let is_kept = |node: &Node<'_>| left_out.binary_search(&node.id()).is_err();
    let nodes = fabric.nodes().rev().filter(is_kept);
    let ports = nodes.clone().flat_map(stored_ports);

    let mut record = Vec::new();
    record.put_u32_le(MAGIC);
    record.put_u32_le(VERSION);
    record.put_u32_le(nodes.clone().count() as u32);
    record.put_u32_le(ports.clone().count() as u32);
    record.put_u64_le(fabric.origin().node().guid().0);
    record.put_u32_le(max_hops(fabric));
    let mut flush = |record: &mut Vec<u8>| out.write_all(record).map(|()| record.clear());
    for node in nodes {
        put_node(&mut record, node, &stored_info(node, fabric.origin()));
        flush(&mut record)?;
    }
    for port in ports {
        let peer = port.peer().filter(|peer| is_kept(&peer.node()));
        put_port(&mut record, port, peer.filter(is_stored));
        flush(&mut record)?;
    }
    Ok(left_out)
}

/// The ports that libibnetdisc would probe through if their links are up: the origin, and every
/// external switch port except the one by which the switch was reached.
pub fn ways_on(fabric: &Fabric) -> impl Iterator<Item = Port<'_>> {
    fabric.ports().filter(|port| match port.node() {
        node if node.is_switch() => ![0, node.info().local_port_num()].contains(&port.number()),
        _ => port.id() == fabric.origin().id(),
    })
}

/// The longest directed route that libibnetdisc takes to discover this fabric.
#[doc(alias = "maxhops_discovered")]
pub fn max_hops(fabric: &Fabric) -> u32 {
    let ways = ways_on(fabric);
    let up = ways.filter(|port| port.info().is_some_and(|info| info.is_link_up()));
    up.map(|port| port.node().depth() + 1).max().unwrap_or(0)
}

/// The nodes, in order, that share a node GUID or port with the origin or an earlier node.
fn namesakes(fabric: &Fabric) -> Vec<NodeId> {
    let origin = fabric.origin().node();
    let others = fabric.nodes().filter(|node| node.id() != origin.id());
    let (mut guids, mut keys) = (HashSet::new(), HashSet::new());
    let mut is_namesake = |node: &Node<'_>| {
        !guids.insert(node.guid()) || !stored_ports(*node).all(|port| keys.insert(key(port)))
    };
    is_namesake(&origin);
    others.filter(is_namesake).map(|node| node.id()).collect()
}

/// Whether a port gets a record. A switch port does not if nothing is known about it, or if it is
/// port 255, because a node can list at most 255 ports.
fn is_stored(port: &Port<'_>) -> bool {
    let is_known = port.number() == 0 || port.info().is_some() || port.peer().is_some();
    !port.node().is_switch() || (port.number() < u8::MAX && is_known)
}

fn stored_ports(node: Node<'_>) -> impl Iterator<Item = Port<'_>> + Clone {
    node.ports().filter(is_stored)
}

fn key(port: Port<'_>) -> Key {
    (port.guid(), port.number())
}

fn put_key(record: &mut Vec<u8>, (guid, number): Key) {
    record.put_u64_le(guid.0);
    record.put_u8(number);
}

fn put_attribute<L: Layout>(record: &mut Vec<u8>, attribute: Option<&L>) {
    let bytes = attribute.map_or(&[][..], L::as_bytes);
    record.put_slice(bytes);
    record.put_bytes(0, ATTRIBUTE_LEN - bytes.len());
}

fn put_address(record: &mut Vec<u8>, port: Option<Port<'_>>) {
    let info = port.and_then(|port| port.end_info());
    record.put_u16_le(info.map_or(0, |info| info.lid().0));
    record.put_u8(info.map_or(0, |info| info.lmc()));
}

/// A cache names the origin's port only in its node's NodeInfo. In a fabric from another kind of
/// file, that may name any port.
fn stored_info(node: Node<'_>, origin: Port<'_>) -> NodeInfo {
    let mut info = *node.info();
    let is_fit = node.is_switch() && info.has_port(info.local_port_num());
    if node.id() == origin.node().id() && !is_fit {
        info.set_local_port_num(origin.number());
    }
    info
}

fn put_node(record: &mut Vec<u8>, node: Node<'_>, info: &NodeInfo) {
    put_address(record, node.port(0));
    let is_enhanced = node.switch_info().is_some_and(|info| info.enhanced_port0());
    record.put_u8(is_enhanced.into());
    put_attribute(record, node.switch_info());
    record.put_u64_le(node.guid().0);
    record.put_u8(node.node_type().0);
    record.put_u8(node.info().num_ports());
    put_attribute(record, Some(info));
    put_attribute(record, node.description());
    record.put_u8(stored_ports(node).count() as u8);
    stored_ports(node).for_each(|port| put_key(record, key(port)));
}

fn put_port(record: &mut Vec<u8>, port: Port<'_>, peer: Option<Port<'_>>) {
    put_key(record, key(port));
    // The number on a chassis' front panel, which a reader works out again.
    record.put_u8(0);
    put_address(record, Some(port));
    let mut info = port.info().copied().unwrap_or_default();
    info.set_m_key(0);
    put_attribute(record, Some(&info));
    record.put_u64_le(port.node().guid().0);
    record.put_u8(peer.is_some().into());
    put_key(record, peer.map(key).unwrap_or_default());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subnet::fabric::Builder;
    use crate::wire::smp::NodeType;

    #[test]
    fn the_origin_reads_back_whatever_its_node_info_says() {
        for (node_type, ports, said, origin) in [
            (NodeType::CA, 2, 1, 2),
            (NodeType::CA, 2, 114, 1),
            (NodeType::CA, 255, 255, 255),
            (NodeType::SWITCH, 8, 9, 0),
        ] {
            let (mut builder, mut info) = (Builder::new(), NodeInfo::default());
            info.set_node_type(node_type);
            info.set_num_ports(ports);
            info.set_local_port_num(said);
            let port = builder.add_node(info, None, None).unwrap().port(origin);
            builder.add_port(port, ib_umad::Guid(1), None, None).unwrap();
            let mut bytes = Vec::new();
            write(&builder.build(port).unwrap(), &mut bytes).unwrap();
            assert_eq!(super::super::read(&bytes).unwrap().origin().id(), port);
        }
    }
}
