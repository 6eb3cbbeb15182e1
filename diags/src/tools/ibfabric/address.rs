//! A device or one of its ports, as an operator finds it in a log or types it.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context as _, Result, ensure};
use ib_mad::fabric::{Fabric, Node, Port};
use ib_mad::names::{Entry, Index, NameMap, is_name};
use ib_mad::{Gid, Guid, Lid};

use super::text::natural_order;
use crate::cli;

/// A name, a LID in decimal or hex, a GUID or a GID. After a colon, a port's number or an adapter's
/// name may follow: `leaf1:7`, `gpu003:mlx5_2`.
#[derive(Clone, Debug)]
pub(super) struct Address(String);

/// What an [`Address`] means in a fabric.
pub(super) struct Found<'a> {
    pub(super) nodes: Vec<Node<'a>>,
    /// The port number, if the address names one port of each node and not the whole node.
    pub(super) port: Option<u8>,
}

impl FromStr for Address {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "a name, LID, GUID or GID is needed");
        Ok(Self(text.trim().into()))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Address {
    /// This address with a port number or an adapter name appended.
    pub(super) fn at(&self, port: &str) -> Self {
        Self(format!("{self}:{port}"))
    }

    /// The address as a LID, if it is a number in the unicast range.
    pub(super) fn lid(&self) -> Option<Lid> {
        ib_mad::parse_unicast_lid(&self.0).ok()
    }

    /// Whether the address is just this host name, without an adapter or a port.
    pub(super) fn is_host(&self, host: &str) -> bool {
        let short = |name: &str| name.split('.').next().map(str::to_lowercase);
        !self.0.contains([' ', ':']) && short(&self.0) == short(host)
    }

    pub(super) fn find<'a>(&self, fabric: &'a Fabric, names: &NameMap) -> Result<Found<'a>> {
        // The name index holds only base LIDs, so ask the fabric, which also knows the LMC ranges.
        if let Some(port) = self.lid().and_then(|lid| fabric.port_by_lid(lid)) {
            let is_one_port = port.number() != 0 && !port.is_plane();
            return Ok(Found {
                nodes: vec![port.node()],
                port: is_one_port.then(|| port.number()),
            });
        }
        let index = Index::of_ports(fabric, names);
        let (entries, port) = self.select(&index)?;
        let ports = entries.iter().filter_map(|entry| fabric.port_by_guid(entry.port_guid));
        let mut nodes: Vec<_> = ports.map(|port| port.node()).collect();
        nodes.sort_by_cached_key(|&node| (natural_order(&names.label(node)), node.id()));
        nodes.dedup_by_key(|node| node.id());
        if let Some(number) = port {
            nodes.retain(|node| node.port(number).is_some());
            ensure!(!nodes.is_empty(), "{:?} has no port {number} in this fabric", self.device());
        }
        Ok(Found { nodes, port })
    }

    /// The index entries that the address matches, and the port number if it names one.
    pub(super) fn select<'i>(&self, index: &'i Index<Entry>) -> Result<Selected<'i>> {
        let whole = select(index, &self.0);
        match self.0.rsplit_once(':').filter(|_| whole.is_err() && self.0.parse::<Gid>().is_err()) {
            None => whole,
            Some((host, adapter)) if is_name(adapter) => {
                select(index, &format!("{host} {adapter}"))
            }
            Some((device, port)) => Ok((select(index, device)?.0, Some(cli::number(port)?))),
        }
    }

    fn device(&self) -> &str {
        self.0.rsplit_once(':').map_or(&self.0, |(device, _)| device)
    }
}

type Selected<'i> = (Vec<&'i Entry>, Option<u8>);

/// Looks up a name, LID, GUID or GID. An adapter's LID, GID or port GUID selects only that port, or
/// its planes.
fn select<'i>(index: &'i Index<Entry>, text: &str) -> Result<Selected<'i>> {
    let gid = text.parse::<Gid>().ok();
    if gid.is_none() && is_name(text) {
        return Ok((index.resolve(text)?.machine()?, None));
    }
    let number: u64 = gid.map_or_else(|| cli::number(text), |gid| Ok(gid.guid().0))?;
    let lid = u16::try_from(number).ok().map(Lid).filter(|_| gid.is_none());
    let matching = |fits: &dyn Fn(&Entry) -> bool| {
        let found: Vec<_> = index.keys().filter(|entry| fits(entry)).collect();
        let port = found.first().map(|own| own.port).filter(|&port| found.len() == 1 && port != 0);
        (!found.is_empty()).then_some((found, port))
    };
    let found = matching(&|entry| lid.is_some() && entry.lid == lid)
        .or_else(|| Some((matching(&|entry| entry.node_guid == Guid(number))?.0, None)))
        .filter(|_| gid.is_none());
    let found = found.or_else(|| matching(&|entry| entry.port_guid == Guid(number)));
    found.with_context(|| match (gid, lid) {
        (Some(gid), _) => {
            format!("no port has the GID {gid}; the GIDs of virtual functions are not read")
        }
        (_, Some(lid)) => format!("no port has LID {lid}"),
        _ => format!("GUID {} was not found in the fabric", Guid(number)),
    })
}

impl<'a> Found<'a> {
    /// All ports of the matched nodes, or only the named port of each node.
    pub(super) fn ports(&self) -> impl Iterator<Item = Port<'a>> {
        let ports = self.nodes.iter().flat_map(Node::ports);
        ports.filter(|port| self.port.is_none_or(|number| number == port.number()))
    }
}
