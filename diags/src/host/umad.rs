//! The host model from the operating system, through `ib-umad`.

use anyhow::Result;
use ib_umad::{DevicePort, Error, NodeType};

use super::{Device, Port, Ports, Probe, Rate, known};
use crate::context::Context;
use crate::system::System;

/// All devices, or the one that is named.
pub(crate) fn list(system: System, name: Option<&str>) -> Result<Vec<ib_umad::Device>> {
    let host = system.host()?;
    Ok(match name {
        Some(name) => vec![host.device(name)?],
        None => host.devices()?,
    })
}

impl Probe for ib_umad::Device {
    fn name(&self) -> &str {
        self.name()
    }

    fn node_type(&self) -> Option<NodeType> {
        self.node_type().ok()
    }

    fn read(&self, cx: &mut Context, wanted: Ports) -> Result<Device> {
        let ports = match wanted {
            Ports::One(_) => Some(self.ports()?),
            _ => known(cx, self.ports()),
        };
        let port_count = ports.as_ref().map(|ports| ports.last().map_or(0, DevicePort::number));
        let mut ports = ports.unwrap_or_default();
        let chosen = wanted.choose(self.name(), ports.iter().map(DevicePort::number).collect())?;
        ports.retain(|port| chosen.contains(&port.number()));
        Ok(Device {
            name: self.name().into(),
            node_type: known(cx, self.node_type()),
            hca_type: optional(cx, self.hca_type()),
            firmware_version: optional(cx, self.firmware_version()),
            hardware_version: optional(cx, self.hardware_version()),
            node_guid: known(cx, self.node_guid()),
            system_image_guid: known(cx, self.system_image_guid()),
            ids: self.pci_vendor_id().map(u32::from).ok().zip(self.pci_device_id().ok()),
            port_count,
            ports: ports.iter().map(|port| read_port(cx, port)).collect(),
        })
    }
}

/// Reads a text attribute that some drivers do not provide.
fn optional(cx: &mut Context, text: Result<String, Error>) -> Option<String> {
    match text {
        Err(error) if error.is_not_found() => None,
        text => known(cx, text).filter(|text| !text.is_empty()),
    }
}

fn read_port(cx: &mut Context, source: &DevicePort) -> Port {
    let capabilities = source.capabilities();
    let needs_port_info = matches!(capabilities, Err(Error::NotReported(_)));
    let capabilities = if needs_port_info { None } else { known(cx, capabilities) };
    let mut port = Port {
        number: source.number(),
        state: known(cx, source.state()),
        physical_state: known(cx, source.physical_state()),
        rate: None,
        lid: known(cx, source.lid()),
        lmc: known(cx, source.lmc()),
        sm_lid: known(cx, source.sm_lid()),
        capability_mask: capabilities.map(|mask| mask.bits()),
        gid: known(cx, source.gid(0)),
        link_layer: known(cx, source.link_layer()),
        link_layer_is_implied: source.link_layer_name().is_ok_and(|name| name == "IB"),
        needs_port_info,
    };
    // A port with no cable may have no rate, and that is no fault.
    let rate = source.rate();
    let rate = if port.is_down() || needs_port_info { rate.ok() } else { known(cx, rate) };
    port.rate = rate.map(|rate| Rate::new(rate.gbps(), rate.lanes(), rate.speed()));
    if let Some(rate) = port.rate.as_mut().filter(|_| needs_port_info) {
        rate.fdr10 = None;
    }
    port
}
