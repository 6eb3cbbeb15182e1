//! The host model from libibverbs.

use std::fs::{self, DirEntry, File};
use std::path::Path;

use anyhow::{Context as _, Result};
use ib_mad::link::{Speed, Width};
use ib_umad::{Gid, Guid, Lid, LinkLayer, NodeType};
use ib_verbs::{DeviceAttrEx, PortAttr};

use super::{Device, Port, Ports, Probe, Rate, known};
use crate::context::Context;
use crate::system::System;

/// The common options that mean nothing to the verbs tools.
pub(crate) const WITHOUT: &str =
    "-C -P -D -L -G -t -s -K -y -z -e -v -d -Y --node-name-map --capture";

pub(crate) const NO_DEVICES: &str = "no RDMA device found; is the adapter's driver loaded, and its provider (ibverbs-providers) installed?";

const MELLANOX: u32 = 0x02c9;
/// What verbs adds to the capability mask of a RoCE port.
const IP_BASED_GIDS: u32 = 1 << 26;

/// All devices, in the order of libibverbs, or the one that is named.
pub(crate) fn list(system: System, name: Option<&str>) -> Result<Vec<ib_verbs::Device>> {
    system.require()?;
    let mut devices = ib_verbs::devices()
        .context("cannot list the devices (are the adapter's driver and ib_uverbs loaded?)")?;
    if let Some(name) = name {
        devices.retain(|device| device.name() == name);
        anyhow::ensure!(
            !devices.is_empty(),
            "no device is named {name:?}; `ibv_devices` lists the devices"
        );
    }
    Ok(devices)
}

impl Probe for ib_verbs::Device {
    fn name(&self) -> &str {
        self.name()
    }

    fn node_type(&self) -> Option<NodeType> {
        u8::try_from(self.node_type().raw()).ok().map(NodeType::from)
    }

    fn read(&self, cx: &mut Context, wanted: Ports) -> Result<Device> {
        let context = open(self)?;
        let attr = query(&context)?;
        let mut device = device(self, &attr);
        for number in port_numbers(&device, wanted)? {
            let port = context.port(number);
            let attr = query_port(cx, self, &port);
            device.ports.push(read_port(cx, self, &port, attr.as_ref()));
        }
        Ok(device)
    }
}

pub(crate) fn open(device: &ib_verbs::Device) -> Result<ib_verbs::Context> {
    let opened = device.open().map_err(|error| node_error(device).unwrap_or(error.into()));
    opened.with_context(|| format!("cannot open {}", device.name()))
}

/// The error from opening the device's file in /dev/infiniband, if any. libibverbs tries a second
/// path after that fails, and reports only the second error.
fn node_error(device: &ib_verbs::Device) -> Option<anyhow::Error> {
    let is_its = |entry: &DirEntry| {
        let name = fs::read_to_string(entry.path().join("ibdev"));
        name.is_ok_and(|name| name.trim_end() == device.name())
    };
    let class = device.sysfs_path().parent()?.with_file_name("infiniband_verbs");
    let entry = fs::read_dir(class).ok()?.flatten().find(is_its)?;
    let node = Path::new("/dev/infiniband").join(entry.file_name());
    let error = File::options().read(true).write(true).open(&node).err()?;
    Some(anyhow::Error::new(error).context(node.display().to_string()))
}

pub(crate) fn query(context: &ib_verbs::Context) -> Result<DeviceAttrEx> {
    context.query_ex().with_context(|| format!("cannot query {}", context.device().name()))
}

pub(crate) fn port_numbers(device: &Device, wanted: Ports) -> Result<Vec<u8>> {
    wanted.choose(&device.name, (1..=device.port_count.unwrap_or(0)).collect())
}

/// The value of a query on a port, or `None` after reporting why not.
pub(crate) fn known_at<T>(
    cx: &mut Context,
    device: &ib_verbs::Device,
    port: &ib_verbs::Port,
    result: ib_verbs::Result<T>,
) -> Option<T> {
    known(
        cx,
        result.with_context(|| format!("cannot query {} port {}", device.name(), port.number())),
    )
}

pub(crate) fn query_port(
    cx: &mut Context,
    device: &ib_verbs::Device,
    port: &ib_verbs::Port,
) -> Option<PortAttr> {
    known_at(cx, device, port, port.query())
}

/// The model of a device, as yet without ports.
pub(crate) fn device(source: &ib_verbs::Device, attr: &DeviceAttrEx) -> Device {
    let attr = &attr.base;
    Device {
        name: source.name().into(),
        node_type: Probe::node_type(source),
        // No verb gives the model, but Mellanox's drivers make it from the part number.
        hca_type: (attr.vendor_id == MELLANOX).then(|| format!("MT{}", attr.vendor_part_id)),
        firmware_version: Some(attr.fw_ver.clone()).filter(|version| !version.is_empty()),
        hardware_version: Some(format!("{:x}", attr.hw_ver)),
        node_guid: Some(Guid(attr.node_guid)),
        system_image_guid: Some(Guid(attr.sys_image_guid)),
        ids: u16::try_from(attr.vendor_part_id).ok().map(|part| (attr.vendor_id, part)),
        port_count: Some(attr.phys_port_cnt),
        ports: Vec::new(),
    }
}

/// The model of a port. Without `attr`, only its number is known.
pub(crate) fn read_port(
    cx: &mut Context,
    device: &ib_verbs::Device,
    port: &ib_verbs::Port,
    attr: Option<&PortAttr>,
) -> Port {
    let number = port.number();
    let Some(attr) = attr else {
        return Port { number, ..Port::default() };
    };
    let link_layer = match attr.link_layer {
        ib_verbs::LinkLayer::Unspecified | ib_verbs::LinkLayer::InfiniBand => LinkLayer::InfiniBand,
        ib_verbs::LinkLayer::Ethernet => LinkLayer::Ethernet,
        _ => LinkLayer::Unknown,
    };
    let added = if link_layer == LinkLayer::Ethernet { IP_BASED_GIDS } else { 0 };
    let link = speed(attr).zip(Width::from_code(attr.active_width));
    let entry = (attr.gid_tbl_len > 0).then(|| known_at(cx, device, port, port.gid(0))).flatten();
    Port {
        number,
        state: u8::try_from(attr.state.raw()).ok().map(Into::into),
        physical_state: Some(attr.phys_state.into()),
        rate: link.map(|(speed, width)| {
            Rate::new(speed.rate_gbps(width), Some(width.lanes()), Some(speed.name()))
        }),
        lid: Some(Lid(attr.lid)),
        lmc: Some(attr.lmc),
        sm_lid: Some(Lid(attr.sm_lid)),
        capability_mask: Some(attr.port_cap_flags & !added),
        gid: entry.map(|entry| entry.map_or_else(Gid::default, |entry| Gid(entry.gid.0))),
        link_layer: Some(link_layer),
        link_layer_is_implied: attr.link_layer == ib_verbs::LinkLayer::Unspecified,
        needs_port_info: false,
    }
}

/// The kernel's `ib_port_speed` has a bit for each speed, from the slowest up.
pub(crate) fn speed(attr: &PortAttr) -> Option<Speed> {
    let (_, speed) = (0..).zip(Speed::all()).find(|(bit, _)| attr.active_speed == 1 << bit)?;
    Some(speed)
}
