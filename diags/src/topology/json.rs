//! The JSON forms of a node and a port. Each is an object to which a tool may add keys.

use std::collections::BTreeMap;

use anyhow::Result;
use ib_mad::fabric::{Node, Port};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::View;
use super::diff::Change;
use super::line::could_be;
use crate::context::Context;
use crate::output::json::{self, string};

/// A list that is serialized item by item, so that a large fabric is never in memory as JSON.
pub(crate) struct Each<I>(pub(crate) I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Each<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// Prints a document with one list.
pub(crate) fn print_list(
    cx: &mut Context,
    key: &str,
    items: impl Iterator<Item = Value> + Clone,
) -> Result<()> {
    cx.print_json(&BTreeMap::from([(key, Each(items))]))
}

pub(crate) fn print_changes(
    cx: &mut Context,
    views: [&View<'_>; 2],
    changes: &[Change<'_>],
) -> Result<()> {
    print_list(cx, "changes", changes.iter().map(|change| change.json(views)))
}

/// A node, without its ports.
pub(crate) fn node(view: &View<'_>, node: Node<'_>) -> Value {
    let info = node.info();
    json!({
        "node_guid": string(node.guid()),
        "name": name(view, node),
        "description": node.description().map(|description| description.text()),
        "node_kind": json::node_kind(node.node_type()),
        "lid": node.lid().map(|lid| lid.0),
        "num_ports": info.num_ports(),
        "system_image_guid": Some(info.system_image_guid()).filter(|guid| guid.0 != 0).map(string),
        "vendor_id": info.vendor_id(),
        "device_id": info.device_id(),
    })
}

/// A node with these of its ports, each with its settings and what its link could be.
pub(crate) fn node_with<'a>(
    view: &View<'_>,
    of: Node<'_>,
    ports: impl Iterator<Item = Port<'a>>,
) -> Value {
    let detailed = |of: Port<'a>| {
        let (mut value, could_be) = (port(view, of), could_be(of));
        let valid = of.info().filter(|info| !info.is_down());
        value["could_be_width"] = valid.and(could_be.width).map(|width| width.lanes()).into();
        value["could_be_speed"] = valid.and(could_be.speed).map(|speed| speed.name()).into();
        value["hoq_life"] = valid.map(|info| info.hoq_life()).into();
        value["vl_stall_count"] = valid.map(|info| info.vl_stall_count()).into();
        value
    };
    let mut value = node(view, of);
    value["ports"] = ports.map(detailed).collect();
    value
}

/// A port, with its link and the far end of its cable.
pub(crate) fn port(view: &View<'_>, port: Port<'_>) -> Value {
    let is_valid = port.node().is_switch() || port.info().is_some_and(|info| !info.is_down());
    let lid = port.lid().filter(|_| is_valid);
    let mut value = json!({
        "port": port.number(),
        "external_port": view.slots.external(port),
        "port_guid": string(port.guid()),
        "lid": lid.map(|lid| lid.0),
        "lmc": lid.and(port.lmc()),
        "state": port.info().map(|info| string(info.port_state())),
        "physical_state": port.info().map(|info| string(info.physical_state())),
    });
    if let (Some(keys), Value::Object(link)) = (value.as_object_mut(), json::link(port.link())) {
        keys.extend(link);
    }
    value["peer"] = port.peer().map(|peer| end(view, peer)).into();
    value
}

/// The short form of a port, used where it is the peer of another port.
pub(crate) fn end(view: &View<'_>, port: Port<'_>) -> Value {
    json!({
        "node_guid": string(port.node().guid()),
        "name": name(view, port.node()),
        "node_kind": json::node_kind(port.node().node_type()),
        "port": port.number(),
        "port_guid": string(port.guid()),
        "lid": port.lid().map(|lid| lid.0),
    })
}

fn name<'a>(view: &'a View<'_>, node: Node<'_>) -> Option<&'a str> {
    Some(view.name(node)).filter(|name| !name.is_empty() || node.description().is_some())
}
