//! One device.

use std::fmt;
use std::sync::Arc;

use crate::backend::{Devices as _, Text};
use crate::{DevicePort, Error, Guid, Host, NodeType, os};

/// An RDMA device, such as `mlx5_0`. Each method reads the current value, and a failure to read one
/// value does not affect the others.
///
/// If the driver or the operating system lacks a value, [`Error::is_not_found`] is true of the
/// error. Windows has no node description, board ID or PCI IDs.
#[doc(alias = "umad_ca_t")]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Device {
    host: Host,
    name: Arc<str>,
}

impl Device {
    pub(crate) fn new(host: &Host, name: &str) -> Self {
        Self { host: host.clone(), name: name.into() }
    }

    pub(crate) fn backend(&self) -> &os::Devices {
        &self.host.0
    }

    /// The kernel's name for the device.
    #[doc(alias = "ca_name")]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The ports, in ascending order: from 1 on an adapter, and only 0 on a switch.
    pub fn ports(&self) -> Result<Vec<DevicePort>, Error> {
        let numbers = self.backend().port_numbers(self)?;
        Ok(numbers.into_iter().map(|number| DevicePort::new(self, number)).collect())
    }

    /// The port with this number.
    pub fn port(&self, number: u8) -> Result<DevicePort, Error> {
        let port = self.ports()?.into_iter().find(|port| port.number() == number);
        port.ok_or_else(|| Error::NoSuchPort { device: Some(self.name().into()), port: number })
    }

    /// The kind of node.
    pub fn node_type(&self) -> Result<NodeType, Error> {
        self.backend().node_type(self)
    }

    /// The node's GUID.
    pub fn node_guid(&self) -> Result<Guid, Error> {
        self.backend().node_guid(self)
    }

    /// The GUID that the nodes of one system share.
    #[doc(alias = "system_guid", alias = "sys_image_guid")]
    pub fn system_image_guid(&self) -> Result<Guid, Error> {
        self.backend().system_image_guid(self)
    }

    /// The description that the node gives the fabric.
    #[doc(alias = "node_desc")]
    pub fn node_description(&self) -> Result<String, Error> {
        self.backend().text(self, Text::NodeDescription)
    }

    /// The firmware version, which is empty on a device without firmware.
    #[doc(alias = "fw_ver")]
    pub fn firmware_version(&self) -> Result<String, Error> {
        self.backend().text(self, Text::FirmwareVersion)
    }

    /// The hardware revision. Not every driver has it.
    #[doc(alias = "hw_ver", alias = "hw_rev")]
    pub fn hardware_version(&self) -> Result<String, Error> {
        self.backend().text(self, Text::HardwareVersion)
    }

    /// The model, such as `MT4123`. Not every driver has it.
    #[doc(alias = "ca_type")]
    pub fn hca_type(&self) -> Result<String, Error> {
        self.backend().text(self, Text::HcaType)
    }

    /// The board's identifier (PSID). Not every driver has it.
    pub fn board_id(&self) -> Result<String, Error> {
        self.backend().text(self, Text::BoardId)
    }

    /// The PCI vendor ID.
    pub fn pci_vendor_id(&self) -> Result<u16, Error> {
        self.backend().pci_vendor_id(self)
    }

    /// The PCI device ID.
    pub fn pci_device_id(&self) -> Result<u16, Error> {
        self.backend().pci_device_id(self)
    }

    /// Whether the device is a bridge to the NVLink switches of an HGX board. Its port is Active,
    /// but is not on the InfiniBand fabric.
    pub fn is_nvlink_bridge(&self) -> bool {
        self.board_id().is_ok_and(|board| board.trim() == "NVD0000000079")
            || self.backend().is_marked_as_nvlink_bridge(self)
    }

    /// Whether the device is an Omni-Path adapter. Such an adapter reports its link layer as
    /// InfiniBand, but uses different MADs.
    pub fn is_omni_path(&self) -> bool {
        self.name.starts_with("hfi1")
            || self.backend().driver(self).is_some_and(|name| name == "hfi1")
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}
