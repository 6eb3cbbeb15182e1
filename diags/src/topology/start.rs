//! The node at which a partial scan starts.

use std::fmt;

use anyhow::{Context as _, Result, ensure};
use ib_mad::fabric::{Fabric, Node, NodeId, Port};
use ib_mad::link::Width;
use ib_mad::names::{Index, NameMap};
use ib_mad::{DirectedPath, Guid, Route};

use super::{Extent, report, source};
use crate::context::Context;
use crate::{cli, target};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// A port GUID, or else a node GUID.
    Guid(Guid),
    Path(DirectedPath),
    /// A name from the node name map, a description, or the name of a host or switch, which
    /// means all its adapters or chips.
    Name(String),
}

impl Start {
    /// A GUID if the text looks like a number, and else a name. A clap value parser.
    pub(crate) fn guid_or_name(text: &str) -> Result<Self> {
        ensure!(!text.is_empty(), "a GUID or a name is needed");
        match target::is_name(text) {
            true => Ok(Self::Name(text.to_owned())),
            false => cli::guid(text).map(Self::Guid),
        }
    }

    /// A directed route. A clap value parser.
    pub(crate) fn path(text: &str) -> Result<Self> {
        Ok(Self::Path(text.parse()?))
    }

    /// Scans the live fabric around the start, and returns it with the start nodes. A scan cannot
    /// start at several adapters or planes, so in that case the whole fabric is scanned.
    pub(super) fn scan(&self, cx: &mut Context, extent: &Extent) -> Result<(Fabric, Vec<NodeId>)> {
        let around = |cx: &mut Context, route| {
            let fabric = source::scan(cx, route, extent.hops)?;
            let origin = fabric.origin().node().id();
            Ok((fabric, vec![origin]))
        };
        // Not all fabrics support combined routes, so convert the SA's LID to a directed route.
        match *self {
            Self::Path(path) => return around(cx, path.into()),
            Self::Guid(guid) => match route_by_sa(cx.client()?, guid) {
                Ok(path) => {
                    let found = around(cx, path.into())?;
                    if !may_be_plane(found.0.origin()) {
                        return Ok(found);
                    }
                }
                Err(error) => cx.verbose(format_args!("scanning for {guid}: {error:#}")),
            },
            Self::Name(_) => {}
        }
        let fabric = source::scan(cx, Route::LOCAL, None)?;
        let ports = self.ports(&fabric, &cx.names).inspect_err(|_| report(cx, &fabric))?;
        if extent.is_for_change {
            self.refuse_doubt(&fabric, &cx.names)?;
        } else if let Self::Name(name) = self {
            let index = Index::of_ports(&fabric, &cx.names);
            if let Some(missing) = target::missing_adapters(&index, &index.resolve(name)?) {
                cx.note(missing);
            }
        }
        match ports[..] {
            [port] if !port.is_plane() => around(
                cx,
                port.route().with_context(|| format!("no directed route reaches {self}"))?,
            ),
            _ => {
                let nodes = ports.iter().map(|port| port.node().id()).collect();
                Ok((fabric, nodes))
            }
        }
    }

    /// Fails if the name might also match nodes that could not be seen.
    pub(super) fn refuse_doubt(&self, fabric: &Fabric, names: &NameMap) -> Result<()> {
        let Self::Name(name) = self else {
            return Ok(());
        };
        let index = Index::of_ports(fabric, names);
        let doubt = target::doubt_of(&index, &index.resolve(name)?, !fabric.faults().is_empty());
        doubt.map_or(Ok(()), |doubt| Err(target::refusal(&doubt, "GUID")))
    }

    /// The start nodes in a fabric that is already loaded. There is at least one.
    pub(crate) fn find<'a>(&self, fabric: &'a Fabric, names: &NameMap) -> Result<Vec<Node<'a>>> {
        Ok(self.ports(fabric, names)?.iter().map(Port::node).collect())
    }

    /// One port of each start node.
    fn ports<'a>(&self, fabric: &'a Fabric, names: &NameMap) -> Result<Vec<Port<'a>>> {
        let first_port = |node: Node<'a>| node.ports().next();
        let mut ports = match self {
            Self::Guid(guid) => Vec::from_iter(
                fabric.port_by_guid(*guid).or_else(|| first_port(fabric.node_by_guid(*guid)?)),
            ),
            Self::Path(path) => Vec::from_iter(fabric.follow(path.ports())),
            Self::Name(name) => {
                let index = Index::of_ports(fabric, names);
                let entries = index.resolve(name)?.machine()?;
                entries.iter().filter_map(|entry| fabric.port_by_guid(entry.port_guid)).collect()
            }
        };
        ports.dedup_by_key(|port| port.node().id());
        ensure!(!ports.is_empty(), "{self} was not found in the fabric");
        Ok(ports)
    }
}

/// Whether the port may be one of several planes. A scan from it would not find the other planes.
fn may_be_plane(port: Port<'_>) -> bool {
    let node = port.node();
    !node.is_switch() && node.info().num_ports() > 1 && port.width() == Some(Width::X1)
}

impl fmt::Display for Start {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Guid(guid) => write!(f, "GUID {guid}"),
            Self::Path(path) => write!(f, "the end of route {path}"),
            Self::Name(name) => write!(f, "a node named {name:?}"),
        }
    }
}

fn route_by_sa(client: &mut ib_mad::Client, guid: Guid) -> Result<DirectedPath> {
    let lid = client.path_to(guid)?.dlid();
    let path = client.directed_route(lid)?;
    let found = client.get::<ib_mad::smp::NodeInfo>(path, 0)?.port_guid();
    ensure!(found == guid, "its LID {lid} belongs to {found}");
    Ok(path)
}
