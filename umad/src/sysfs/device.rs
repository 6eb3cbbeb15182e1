//! One device.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::{DevicePort, NodeType, PciFunction, Sysfs, file};
use crate::{Error, Guid};

/// An RDMA device, such as `mlx5_0`. Each method reads sysfs afresh, and fails alone.
#[doc(alias = "umad_ca_t")]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Device {
    sysfs: Sysfs,
    name: Arc<str>,
}

impl Device {
    pub(super) fn new(sysfs: &Sysfs, name: &str) -> Self {
        Self { sysfs: sysfs.clone(), name: name.into() }
    }

    pub(crate) fn sysfs(&self) -> &Sysfs {
        &self.sysfs
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.sysfs.devices_folder().join(&*self.name).join(name)
    }

    /// The kernel's name for the device.
    #[doc(alias = "ca_name")]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The ports, in ascending order: from 1 on an adapter, and only 0 on a switch.
    pub fn ports(&self) -> Result<Vec<DevicePort>, Error> {
        let numbers = file::numbered(&self.file("ports"))?;
        Ok(numbers.into_iter().map(|number| DevicePort::new(self, number)).collect())
    }

    /// The port with this number.
    pub fn port(&self, number: u8) -> Result<DevicePort, Error> {
        let port = self.ports()?.into_iter().find(|port| port.number() == number);
        port.ok_or_else(|| Error::NoSuchPort { device: Some(self.name().into()), port: number })
    }

    /// The kind of node.
    pub fn node_type(&self) -> Result<NodeType, Error> {
        file::code(&self.file("node_type"))
    }

    /// The node's GUID.
    pub fn node_guid(&self) -> Result<Guid, Error> {
        file::guid(&self.file("node_guid"))
    }

    /// The GUID that the nodes of one system share.
    #[doc(alias = "system_guid", alias = "sys_image_guid")]
    pub fn system_image_guid(&self) -> Result<Guid, Error> {
        file::guid(&self.file("sys_image_guid"))
    }

    /// The description that the node gives the fabric.
    #[doc(alias = "node_desc")]
    pub fn node_description(&self) -> Result<String, Error> {
        self.attribute("node_desc")
    }

    /// The firmware version, which is empty on a device without firmware.
    #[doc(alias = "fw_ver")]
    pub fn firmware_version(&self) -> Result<String, Error> {
        self.attribute("fw_ver")
    }

    /// The hardware revision. Not every driver has it.
    #[doc(alias = "hw_ver", alias = "hw_rev")]
    pub fn hardware_version(&self) -> Result<String, Error> {
        self.attribute("hw_rev")
    }

    /// The model, such as `MT4123`. Not every driver has it.
    #[doc(alias = "ca_type")]
    pub fn hca_type(&self) -> Result<String, Error> {
        self.attribute("hca_type")
    }

    /// The board's identifier (PSID). Not every driver has it.
    pub fn board_id(&self) -> Result<String, Error> {
        self.attribute("board_id")
    }

    /// The PCI vendor ID.
    pub fn pci_vendor_id(&self) -> Result<u16, Error> {
        file::number(&self.file("device/vendor"))
    }

    /// The PCI device ID.
    pub fn pci_device_id(&self) -> Result<u16, Error> {
        file::number(&self.file("device/device"))
    }

    /// Its PCI function. For a device in software, the error [`is_not_found`](Error::is_not_found).
    pub fn pci_function(&self) -> Result<PciFunction, Error> {
        PciFunction::behind(&self.file("device"))
    }

    /// The device node through which programs use its verbs, if the kernel has made one.
    #[doc(alias = "uverbs")]
    pub fn verbs_node(&self) -> Result<Option<PathBuf>, Error> {
        self.sysfs.verbs_node(&self.name)
    }

    /// Whether it leads to the NVLink switches of an HGX board. Its port is Active, but on no fabric.
    pub fn is_nvlink_bridge(&self) -> bool {
        self.board_id().is_ok_and(|board| board.trim() == "NVD0000000079")
            || self.unresolved_pci_function().is_nvlink_bridge()
    }

    /// Whether it is an Omni-Path adapter, which calls its link layer InfiniBand but has other MADs.
    pub fn is_omni_path(&self) -> bool {
        self.name.starts_with("hfi1")
            || self.unresolved_pci_function().driver().is_some_and(|name| name == "hfi1")
    }

    /// Its PCI function by the path of the link, which may lead nowhere.
    fn unresolved_pci_function(&self) -> PciFunction {
        PciFunction::new(self.file("device"))
    }

    /// The text of any file under the device's folder, without its final newline.
    pub fn attribute(&self, path: &str) -> Result<String, Error> {
        file::text(&self.file(path))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}
