//! From the bytes of a cache to a fabric.

use std::collections::HashMap;

use ib_umad::Guid;

use super::{ATTRIBUTE_LEN, Error, Key, MAGIC, MAX_BYTES, VERSION};
use crate::subnet::fabric::{Builder, Fabric, Fault, FaultKind, NodeId, PortId};
use crate::wire::field::Layout;
use crate::wire::smp::{NodeDescription, NodeInfo, PortInfo, SwitchInfo};

/// Reads a cache. Ports and peers that are missing from the file become faults of the fabric.
#[doc(alias = "ibnd_load_fabric")]
pub fn read(bytes: &[u8]) -> Result<Fabric, Error> {
    Records::parse(bytes)?.load()
}

/// What a file holds, before it is checked to be a fabric.
#[derive(Clone, Debug)]
pub(super) struct Records {
    pub(super) origin: Guid,
    pub(super) nodes: Vec<NodeRecord>,
    pub(super) ports: Vec<PortRecord>,
}

#[derive(Clone, Debug)]
pub(super) struct NodeRecord {
    pub(super) info: NodeInfo,
    description: NodeDescription,
    switch_info: Option<SwitchInfo>,
    pub(super) ports: Vec<Key>,
}

#[derive(Clone, Debug)]
pub(super) struct PortRecord {
    pub(super) key: Key,
    info: Option<PortInfo>,
    pub(super) node: Guid,
    pub(super) peer: Option<Key>,
}

impl Records {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let mut input = Input(bytes);
        if input.u32() != Ok(MAGIC) {
            return Err(Error::NotACache);
        }
        match input.u32()? {
            VERSION if bytes.len() as u64 > MAX_BYTES => return Err(Error::TooLarge),
            VERSION => {}
            other => return Err(Error::Version(other)),
        }
        let (node_count, port_count, origin) = (input.u32()?, input.u32()?, input.guid()?);
        let _max_hops = input.u32()?;

        let nodes = (0..node_count).map(|_| input.node()).collect::<Result<_, _>>()?;
        let ports = (0..port_count).map(|_| input.port()).collect::<Result<_, _>>()?;
        match input.0.len() {
            0 => Ok(Self { origin, nodes, ports }),
            left => Err(Error::Trailing(left)),
        }
    }

    pub(super) fn load(self) -> Result<Fabric, Error> {
        let mut loader = Loader::default();
        // The file lists the nodes in reverse order of discovery.
        self.nodes.into_iter().rev().try_for_each(|node| loader.add_node(node))?;
        self.ports.into_iter().try_for_each(|port| loader.add_port(port))?;
        loader.finish(self.origin)
    }
}

/// The bytes that are yet to be read.
struct Input<'a>(&'a [u8]);

impl Input<'_> {
    fn take<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let (taken, rest) = self.0.split_first_chunk().ok_or(Error::Cut)?;
        self.0 = rest;
        Ok(*taken)
    }

    fn u8(&mut self) -> Result<u8, Error> {
        self.take().map(u8::from_le_bytes)
    }

    fn u32(&mut self) -> Result<u32, Error> {
        self.take().map(u32::from_le_bytes)
    }

    fn guid(&mut self) -> Result<Guid, Error> {
        self.take().map(u64::from_le_bytes).map(Guid)
    }

    fn key(&mut self) -> Result<Key, Error> {
        Ok((self.guid()?, self.u8()?))
    }

    /// An attribute, unless it is all zeros because it was never read.
    fn attribute<L: Layout>(&mut self) -> Result<Option<L>, Error> {
        let attribute = L::from_bytes(&self.take::<ATTRIBUTE_LEN>()?).ok();
        Ok(attribute.filter(|attribute| *attribute != L::default()))
    }

    fn node(&mut self) -> Result<NodeRecord, Error> {
        let _lid_lmc_and_enhanced_port0 = self.take::<4>()?;
        let switch_info = self.attribute()?;
        let (guid, node_type, num_ports) = (self.guid()?, self.u8()?, self.u8()?);
        let mut info: NodeInfo = self.attribute()?.unwrap_or_default();
        let description = self.attribute()?.unwrap_or_default();
        let ports = (0..self.u8()?).map(|_| self.key());
        let ports = ports.collect::<Result<_, _>>()?;
        if (info.node_type().0, info.num_ports()) != (node_type, num_ports) {
            return Err(Error::Contradiction(guid, "disagrees with its NodeInfo"));
        }
        // C's ibcacheedit leaves the old GUID in NodeInfo.
        info.set_node_guid(guid);
        Ok(NodeRecord { info, description, switch_info, ports })
    }

    fn port(&mut self) -> Result<PortRecord, Error> {
        let key = self.key()?;
        let _external_number_lid_and_lmc = self.take::<4>()?;
        let (info, node) = (self.attribute()?, self.guid()?);
        let (has_peer, peer) = (self.u8()?, self.key()?);
        Ok(PortRecord { key, info, node, peer: (has_peer != 0).then_some(peer) })
    }
}

/// A port that a node lists. After a timeout, the C tools list ports that have no record.
struct Listed {
    id: PortId,
    has_record: bool,
}

#[derive(Default)]
struct Loader {
    builder: Builder,
    /// Each node, as the port by which it was reached.
    nodes: HashMap<Guid, PortId>,
    ports: HashMap<Key, Listed>,
}

impl Loader {
    fn add_node(&mut self, node: NodeRecord) -> Result<(), Error> {
        let NodeRecord { info, .. } = node;
        let id = (self.builder).add_node(info, Some(node.description), node.switch_info)?;
        let entry = id.port(info.local_port_num());
        if self.nodes.insert(info.node_guid(), entry).is_some() {
            return Err(Error::Contradiction(info.node_guid(), "is two nodes"));
        }
        for (guid, number) in node.ports {
            let (id, has_record) = (id.port(number), false);
            self.builder.add_port(id, guid, None, None)?;
            if (self.ports.insert((guid, number), Listed { id, has_record })).is_some() {
                return Err(Error::Contradiction(guid, "is listed twice"));
            }
        }
        Ok(())
    }

    fn add_port(&mut self, port: PortRecord) -> Result<(), Error> {
        let contradiction = |what| Error::Contradiction(port.key.0, what);
        let owner = self.nodes.get(&port.node).map(|entry| entry.node);
        let listed = self.ports.get_mut(&port.key);
        let listed = listed.filter(|listed| Some(listed.id.node) == owner);
        let listed = listed.ok_or(contradiction("has a port that its node does not list"))?;
        if std::mem::replace(&mut listed.has_record, true) {
            return Err(contradiction("has a port with two records"));
        }
        let id = listed.id;
        self.builder.add_port(id, port.key.0, port.info, None)?;
        if let Some(peer) = port.peer {
            let peer = self.ports.get(&peer);
            let peer = peer.ok_or(contradiction("is cabled to a port that no node lists"))?;
            self.builder.connect(id, peer.id)?;
        }
        Ok(())
    }

    fn finish(self, origin: Guid) -> Result<Fabric, Error> {
        let missing = Error::Contradiction(origin, "is the first node, but has no record");
        let mut fabric = self.builder.build(*self.nodes.get(&origin).ok_or(missing)?)?;
        let nodes = (0..fabric.nodes().len() as u32).map(NodeId);
        fabric.faults = nodes.flat_map(|node| holes(&fabric, node)).collect();
        Ok(fabric)
    }
}

/// The faults for a node's ports and peers that are missing from the cache.
fn holes(fabric: &Fabric, id: NodeId) -> impl Iterator<Item = Fault> {
    let ports = move || fabric.node(id).into_iter().flat_map(|node| node.ports());
    let unread = match ports().filter(|port| port.info().is_none()).count() {
        0 => None,
        count => Some(format!("the cache lacks the PortInfo of {count} of its ports")),
    };
    let unread = unread.map(|detail| Fault::new(id, None, FaultKind::Unread, detail));
    let is_up =
        |port: &crate::subnet::fabric::Port<'_>| port.info().is_some_and(PortInfo::is_link_up);
    let open = ports().filter(|port| port.number() != 0 && port.peer().is_none());
    let silent = open.filter(is_up).map(move |port| {
        let detail = "the link was up, but the cache lacks the node beyond";
        Fault::new(id, Some(port.number()), FaultKind::SilentPeer, detail)
    });
    unread.into_iter().chain(silent)
}
