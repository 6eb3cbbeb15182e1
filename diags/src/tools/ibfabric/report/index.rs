//! What the page's script searches and lists: every node, with its ports that matter.

use anyhow::Result;
use ib_mad::fabric::{Node, Port};
use serde::Serialize;

use super::layout::{Layout, neighbours};
use super::marks::{Marks, class};
use crate::topology::View;

#[derive(Serialize)]
struct NodeEntry<'a> {
    name: &'a str,
    /// What it calls itself, if the name map says otherwise.
    description: Option<String>,
    guid: String,
    kind: String,
    /// Each end port's GUID, first LID and number of LIDs.
    addresses: Vec<(String, Option<u16>, usize)>,
    /// The nodes on whose tiles it is shown.
    tiles: Vec<u32>,
    ports: Vec<PortEntry>,
}

/// The port's number, its peer's node and number, its link in words, and its worst finding's
/// class and kind. There are many, so they have no keys.
#[derive(Serialize)]
struct PortEntry(u8, Option<(u32, u8)>, String, &'static str, &'static str);

/// JSON that is safe within a `script` element: with no `<`, nothing can end that.
pub(super) fn json(view: &View<'_>, layout: &Layout<'_>, marks: &Marks) -> Result<String> {
    let nodes: Vec<_> = view.fabric.nodes().map(|each| node(view, layout, marks, each)).collect();
    Ok(serde_json::to_string(&nodes)?.replace('<', "\\u003c"))
}

fn node<'a>(
    view: &'a View<'_>,
    layout: &Layout<'_>,
    marks: &Marks,
    node: Node<'_>,
) -> NodeEntry<'a> {
    let name = view.name(node);
    let tiles = match layout.tile(node.id()) {
        Some(_) => vec![node.id().0],
        None => neighbours(node).map(|leaf| leaf.id().0).collect(),
    };
    let address = |port: Port<'_>| {
        (port.guid().to_string(), port.lid().map(|lid| lid.0), port.lids().count())
    };
    let matters = |port: &Port<'_>| port.peer().is_some() || marks.port(port.id()).is_some();
    NodeEntry {
        name,
        description: node.description().map(ToString::to_string).filter(|text| text != name),
        guid: node.guid().to_string(),
        kind: node.node_type().to_string(),
        addresses: node.end_ports().map(address).collect(),
        tiles,
        ports: node.ports().filter(matters).map(|each| port(marks, each)).collect(),
    }
}

fn port(marks: &Marks, port: Port<'_>) -> PortEntry {
    let state = port.info().map(|info| info.port_state());
    let link = match (port.width().zip(port.speed()), state) {
        (Some((width, speed)), Some(ib_mad::smp::PortState::ACTIVE)) => format!("{width} {speed}"),
        (Some((width, speed)), Some(state)) => format!("{width} {speed}, {state}"),
        (_, state) => state.map_or("unread".into(), |state| state.to_string()),
    };
    let peer = port.peer().map(|peer| (peer.node().id().0, peer.number()));
    let mark = marks.port(port.id());
    PortEntry(port.number(), peer, link, class(mark), mark.map_or("", |(_, kind)| kind.name()))
}
