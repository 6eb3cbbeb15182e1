//! The node at which a partial scan starts.

use std::fmt;

use anyhow::{Context as _, Result, anyhow, ensure};
use ib_mad::fabric::{Fabric, Node, Port};
use ib_mad::names::{Index, NameMap};
use ib_mad::{DirectedPath, Guid, Route};

use super::source;
use crate::context::Context;
use crate::{cli, target};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// A port GUID, or else a node GUID.
    Guid(Guid),
    Path(DirectedPath),
    /// A name from the node name map, a description, or the host name in a description.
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

    /// A directed route to it in the live fabric: not all fabrics follow combined routes. What the
    /// SA and the forwarding tables cannot tell, a scan of the whole fabric does.
    pub(super) fn route(&self, cx: &mut Context, is_for_change: bool) -> Result<Route> {
        match *self {
            Self::Path(path) => return Ok(path.into()),
            Self::Guid(guid) => match route_by_sa(cx.client()?, guid) {
                Ok(path) => return Ok(path.into()),
                Err(error) => cx.verbose(format_args!("scanning for {guid}: {error:#}")),
            },
            Self::Name(_) => {}
        }
        let fabric = source::scan(cx, Route::LOCAL, None)?;
        let port = self.find(&fabric, &cx.names);
        let port = port.inspect_err(|_| source::report(cx, &fabric))?;
        if is_for_change {
            self.refuse_doubt(&fabric, &cx.names)?;
        } else if let Self::Name(name) = self {
            let index = Index::of_ports(&fabric, &cx.names);
            if let Some(missing) = target::missing_adapters(&index, &index.resolve(name)?) {
                cx.note(missing);
            }
        }
        port.route().with_context(|| format!("no directed route reaches {self}"))
    }

    /// Fails if a name may have been meant for another node than the one that it finds.
    pub(super) fn refuse_doubt(&self, fabric: &Fabric, names: &NameMap) -> Result<()> {
        let Self::Name(name) = self else {
            return Ok(());
        };
        let index = Index::of_ports(fabric, names);
        let doubt = target::doubt_of(&index, &index.resolve(name)?, !fabric.faults().is_empty());
        doubt.map_or(Ok(()), |doubt| Err(target::refusal(&doubt, "GUID")))
    }

    /// Its port in a fabric that is known already.
    pub(crate) fn find<'a>(&self, fabric: &'a Fabric, names: &NameMap) -> Result<Port<'a>> {
        let first_port = |node: Node<'a>| node.ports().next();
        let port = match self {
            Self::Guid(guid) => {
                fabric.port_by_guid(*guid).or_else(|| first_port(fabric.node_by_guid(*guid)?))
            }
            Self::Path(path) => fabric.follow(path.ports()),
            Self::Name(name) => {
                let index = Index::of_ports(fabric, names);
                let ports = index.resolve(name)?.one()?;
                ports.first().and_then(|port| fabric.port_by_guid(port.port_guid))
            }
        };
        port.ok_or_else(|| anyhow!("{self} was not found in the fabric"))
    }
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
