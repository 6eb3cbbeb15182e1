//! The node at which a partial scan starts.

use std::fmt;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use ib_mad::fabric::{Fabric, Node, Port};
use ib_mad::{DirectedPath, Guid, Route};

use super::{source, view};
use crate::cli;
use crate::context::Context;
use crate::names::Names;

/// How many of the nodes that fit an ambiguous name are listed.
const MAX_LISTED: usize = 8;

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
        let is_hex = text.starts_with("0x") || text.starts_with("0X");
        match is_hex || text.bytes().all(|byte| byte.is_ascii_digit()) {
            true => cli::guid(text).map(Self::Guid),
            false => Ok(Self::Name(text.to_owned())),
        }
    }

    /// A directed route. A clap value parser.
    pub(crate) fn path(text: &str) -> Result<Self> {
        Ok(Self::Path(text.parse()?))
    }

    /// A directed route to it in the live fabric: not all fabrics follow combined routes. What the
    /// SA and the forwarding tables cannot tell, a scan of the whole fabric does.
    pub(super) fn route(&self, cx: &mut Context) -> Result<Route> {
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
        port.route()
            .with_context(|| format!("no directed route reaches {self}"))
    }

    /// Its port in a fabric that is known already.
    pub(crate) fn find<'a>(&self, fabric: &'a Fabric, names: &Names) -> Result<Port<'a>> {
        let first_port = |node: Node<'a>| node.ports().next();
        let port = match self {
            Self::Guid(guid) => fabric
                .port_by_guid(*guid)
                .or_else(|| first_port(fabric.node_by_guid(*guid)?)),
            Self::Path(path) => fabric.follow(path.ports()),
            Self::Name(name) => named(fabric, names, name)?.and_then(first_port),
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

/// The one node with this name or description, or else with this host name.
fn named<'a>(fabric: &'a Fabric, names: &Names, wanted: &str) -> Result<Option<Node<'a>>> {
    let fitting = |part: fn(&str) -> &str| -> Vec<Node<'a>> {
        let fits = |text: &str| part(text) == wanted.trim();
        let has_it = |node: &Node<'_>| {
            names.get(node.guid()).is_some_and(fits)
                || node.description().is_some_and(|own| fits(&own.to_string()))
        };
        fabric.nodes().filter(has_it).collect()
    };
    let nodes = Some(fitting(str::trim)).filter(|nodes| !nodes.is_empty());
    let nodes = nodes.unwrap_or_else(|| fitting(host_name));
    if nodes.len() > 1 {
        let show = |node: &Node<'_>| format!("\"{}\" ({})", view::name(names, *node), node.guid());
        let listed: Vec<String> = nodes.iter().take(MAX_LISTED).map(show).collect();
        let (count, listed) = (nodes.len(), listed.join(", "));
        bail!("{count} nodes are named {wanted:?}; give the GUID of one, such as {listed}");
    }
    Ok(nodes.first().copied())
}

/// The name in an adapter's `gpu04 mlx5_0`, or in a managed switch's `MF0;leaf1:MQM8700/U1`.
fn host_name(description: &str) -> &str {
    let name = match description.strip_prefix("MF0;") {
        Some(rest) => rest.split(':').next(),
        None => description.split_whitespace().next(),
    };
    name.unwrap_or_default()
}
