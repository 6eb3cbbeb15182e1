//! The JSON forms of a port's attributes, which `saquery`, `smpquery` and `ibportstate` share.

use ib_mad::Guid;
use ib_mad::link::SpeedField;
use ib_mad::smp::{PortInfo, PortStatus};
use serde_json::{Value, json};

use crate::output::json;

/// Sets the chosen fields of an object to `null`.
fn blank(object: &mut Value, chosen: impl Fn(&str) -> bool) {
    let fields = object.as_object_mut().into_iter().flatten();
    for (_, value) in fields.filter(|(name, _)| chosen(name)) {
        value.take();
    }
}

/// PortInfo as JSON. For a Down port only the two states are valid, so the rest is `null`.
pub(crate) fn port_info(info: &PortInfo, show_keys: bool) -> Value {
    let mut value = json::layout(info, show_keys);
    blank(&mut value, |name| info.is_down() && !matches!(name, "port_state" | "physical_state"));
    value
}

/// A port's link and attributes, less the fields that it does not have.
pub(crate) fn port(port: &PortStatus, show_keys: bool) -> Value {
    let (link, mut info) = (port.link(), port_info(&port.info, show_keys));
    blank(&mut info, |name| match name.strip_prefix("link_speed_ext") {
        Some(rest) if rest.ends_with('2') => !link.has(SpeedField::Ext2),
        Some(_) => !link.has(SpeedField::Ext),
        None => false,
    });
    let mlnx = port.mlnx_info().filter(|_| !port.info.is_down());
    json!({
        "node_guid": json::string(port.node.node_guid()),
        "port": port.physical_number(),
        "link": json::link(Some(link)),
        "port_info": info,
        "mlnx_ext_port_info": mlnx.map(|mlnx| json::layout(mlnx, show_keys)),
    })
}

/// An entry of a GUID table; an unused one is `null`.
pub(crate) fn guid(guid: Guid) -> Value {
    json!((guid != Guid(0)).then(|| json::string(guid)))
}

pub(crate) fn arbitration((vl, weight): (u8, u8)) -> Value {
    json!({ "vl": vl, "weight": weight })
}
