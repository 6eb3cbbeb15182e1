//! Names the node that a change is about to affect.

use anyhow::Result;
use ib_mad::sa::{NodeRecord, Query};
use ib_mad::smp::{NodeDescription, NodeInfo};
use ib_mad::{Request, Route};

use crate::context::Context;

/// Describes a node by its current NodeDescription, or says that this could not be read.
pub(crate) fn identify(cx: &mut Context, route: Route, node: &NodeInfo) -> Result<String> {
    match cx.client()?.get(route, 0) {
        Ok(description) => describe(cx, node, &description),
        Err(error) if error.failure().is_some() => {
            Ok(format!("node {} (whose name cannot be read)", node.node_guid()))
        }
        Err(fatal) => Err(fatal.into()),
    }
}

/// A node by its description and GUID, with any other name that the map or the SA has for it.
pub(crate) fn describe(
    cx: &mut Context,
    node: &NodeInfo,
    description: &NodeDescription,
) -> Result<String> {
    let guid = node.node_guid();
    let mut text = format!("\"{description}\" ({guid}");
    if let Some(mapped) = cx.names.get(guid) {
        text += &format!(", \"{mapped}\" in the node name map");
    }
    if let Some(older) = on_record(cx, node)?.filter(|older| older.text() != description.text()) {
        text += &format!(", which the SA still knows as \"{older}\"");
    }
    Ok(text + ")")
}

/// The SA's description of a node. It gets one try, since a change must work without it.
fn on_record(cx: &mut Context, node: &NodeInfo) -> Result<Option<NodeDescription>> {
    let client = cx.client()?;
    let query = *Query::<NodeRecord>::new().set_port_guid(node.port_guid());
    let request = |sa| Request::record(sa, &query).with_retries(0);
    let reply = client.sa_address().and_then(|sa| client.request(request(sa)));
    let record = reply.ok().and_then(|reply| reply.try_attribute::<NodeRecord>().ok());
    let record = record.filter(|record| record.node_info().node_guid() == node.node_guid());
    Ok(record.map(|record| record.node_description()))
}
