//! The fabric that a saved list of nodes and cables describes.

use ib_umad::{Guid, Lid};

use super::Error;
use crate::subnet::fabric::text::{self, End, ListedCable, Node, Topology};
use crate::subnet::fabric::{Builder, Fabric, Fault, FaultKind, NodeId};
use crate::wire::link::{Speed, SpeedField, Width};
use crate::wire::smp::{
    CapabilityMask, CapabilityMask2, NodeDescription, NodeInfo, NodeType, PhysicalState, PortInfo,
    PortState,
};
use crate::wire::vendor::MlnxExtPortInfo;

const NO_STATES: &str = "saved text has no port states or settings, and no node that was silent; \
                         a link is taken to be Active unless the text says otherwise";

/// The fabric as seen from the port with the GUID `origin`, or else from the first cable.
pub(super) fn build(saved: &Topology, origin: Option<Guid>) -> Result<Fabric, Error> {
    let mut ends = vec![Vec::new(); saved.nodes.len()];
    for cable in &saved.cables {
        cable.ends.iter().for_each(|end| ends[end.node].push((end, cable)));
    }
    let mut builder = Builder::new();
    let nodes =
        saved.nodes.iter().zip(&ends).map(|(node, ends)| add_node(&mut builder, node, ends));
    let ids = nodes.collect::<Result<Vec<_>, _>>()?;
    let port = |end: &End| ids[end.node].port(end.port);
    for cable in &saved.cables {
        let [a, b] = cable.ends.each_ref().map(port);
        builder.connect(a, b)?;
        if cable.width.is_none() || cable.speed.is_none() {
            let detail = format!("line {} gives no known width and speed", cable.line);
            builder.add_fault(Fault::new(a.node, Some(a.number), FaultKind::Unread, detail))?;
        }
    }
    let mut all = saved.cables.iter().flat_map(|cable| &cable.ends);
    let is_origin =
        |end: &&End| origin.is_some() && end.guid.or(saved.nodes[end.node].guid) == origin;
    let end = all.clone().find(is_origin).or(all.next()).ok_or(Error::unfit("it has no cables"))?;
    let is_switch = saved.nodes[end.node].node_type == Some(NodeType::SWITCH);
    builder.add_fault(Fault::new(ids[end.node], None, FaultKind::Unread, NO_STATES))?;
    Ok(builder.build(ids[end.node].port(if is_switch { 0 } else { end.port }))?)
}

fn add_node(
    builder: &mut Builder,
    node: &Node,
    ends: &[(&End, &ListedCable)],
) -> Result<NodeId, Error> {
    let (Some(record), Some(guid)) = (&node.record, node.guid) else {
        return Err(Error::unfit(format!(
            "it gives no node GUID for \"{}\", so it is only a plan; \
             save ibnetdiscover's output without options",
            node.name()
        )));
    };
    let is_switch = node.node_type == Some(NodeType::SWITCH);
    let first = ends.first().map(|&(end, _)| end);
    let mut info = NodeInfo::default();
    info.set_node_type(node.node_type.unwrap_or(NodeType(0)));
    info.set_num_ports(record.num_ports);
    info.set_node_guid(guid);
    info.set_port_guid(first.and_then(|end| end.guid).unwrap_or(guid));
    info.set_local_port_num(first.map_or(0, |end| end.port));
    info.set_system_image_guid(record.system_image_guid.unwrap_or(guid));
    info.set_vendor_id(record.vendor_id.unwrap_or(0));
    info.set_device_id(record.device_id.unwrap_or(0));
    let id = builder.add_node(info, node.description.as_deref().and_then(description), None)?;
    if is_switch {
        let own = active(record.lid, text::lmc(&record.comment));
        builder.add_port(id.port(0), info.port_guid(), Some(own), None)?;
        let mut down = PortInfo::default();
        down.set_port_state(PortState::DOWN);
        for number in 1..=record.num_ports {
            builder.add_port(id.port(number), info.port_guid(), Some(down), None)?;
        }
    }
    for &(end, cable) in ends {
        let (mut port, mlnx) = at_rate(active(end.lid, end.lmc), cable.width, cable.speed);
        port.set_port_state(
            end.state.or(cable.ends.iter().find_map(|own| own.state)).unwrap_or(PortState::ACTIVE),
        );
        let guid = end.guid.filter(|_| !is_switch).unwrap_or(info.port_guid());
        builder.add_port(id.port(end.port), guid, Some(port), mlnx)?;
    }
    Ok(id)
}

/// A node description with as much of `name` as fits. A name from a node name map can be longer
/// than the 64 bytes of a description.
pub(super) fn description(name: &str) -> Option<NodeDescription> {
    (0..=name.len().min(64)).rev().find_map(|length| NodeDescription::new(name.get(..length)?))
}

fn active(lid: Option<Lid>, lmc: Option<u8>) -> PortInfo {
    let mut port = PortInfo::default();
    port.set_port_state(PortState::ACTIVE);
    port.set_physical_state(PhysicalState::LINK_UP);
    port.set_lid(lid.unwrap_or(Lid(0)));
    port.set_lmc(lmc.unwrap_or(0));
    port.set_capability_mask(CapabilityMask::EXTENDED_SPEEDS | CapabilityMask::CAPABILITY_MASK2);
    port.set_capability_mask2(CapabilityMask2::EXTENDED_SPEEDS2 | CapabilityMask2::LINK_WIDTH_2X);
    port
}

fn at_rate(
    mut port: PortInfo,
    width: Option<Width>,
    speed: Option<Speed>,
) -> (PortInfo, Option<MlnxExtPortInfo>) {
    port.set_link_width_active(width.map_or(0, Width::code));
    let mut mlnx = None;
    match speed.map(Speed::code) {
        Some((SpeedField::Base, code)) => port.set_link_speed_active(code),
        Some((SpeedField::Ext, code)) => port.set_link_speed_ext_active(code),
        Some((SpeedField::Ext2, code)) => port.set_link_speed_ext_active2(code),
        Some((SpeedField::Mlnx, code)) => {
            port.set_link_speed_active(Speed::Qdr.code().1);
            mlnx.insert(MlnxExtPortInfo::default()).set_link_speed_active(code);
        }
        None => {}
    }
    (port, mlnx)
}
