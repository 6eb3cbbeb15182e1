//! Which file in sysfs holds each value of a device or a port.

use std::path::PathBuf;

use super::{PciFunction, Sysfs, file};
use crate::backend::{Devices, Setting, Text};
use crate::{Device, DevicePort, Error, Gid, Guid, NodeType, PhysicalState, PortState, Rate};

impl Devices for Sysfs {
    fn device_names(&self) -> Result<Vec<String>, Error> {
        file::names(&self.devices_folder())
    }

    fn port_numbers(&self, device: &Device) -> Result<Vec<u8>, Error> {
        file::numbered(&device.file("ports"))
    }

    fn node_type(&self, device: &Device) -> Result<NodeType, Error> {
        file::code(&device.file("node_type"))
    }

    fn node_guid(&self, device: &Device) -> Result<Guid, Error> {
        file::guid(&device.file("node_guid"))
    }

    fn system_image_guid(&self, device: &Device) -> Result<Guid, Error> {
        file::guid(&device.file("sys_image_guid"))
    }

    fn text(&self, device: &Device, which: Text) -> Result<String, Error> {
        device.attribute(match which {
            Text::NodeDescription => "node_desc",
            Text::FirmwareVersion => "fw_ver",
            Text::HardwareVersion => "hw_rev",
            Text::HcaType => "hca_type",
            Text::BoardId => "board_id",
        })
    }

    fn pci_vendor_id(&self, device: &Device) -> Result<u16, Error> {
        file::number(&device.file("device/vendor"))
    }

    fn pci_device_id(&self, device: &Device) -> Result<u16, Error> {
        file::number(&device.file("device/device"))
    }

    fn is_marked_as_nvlink_bridge(&self, device: &Device) -> bool {
        PciFunction::new(device.file("device")).is_nvlink_bridge()
    }

    fn driver(&self, device: &Device) -> Option<String> {
        PciFunction::new(device.file("device")).driver()
    }

    fn setting<T: TryFrom<u64>>(&self, port: &DevicePort, which: Setting) -> Result<T, Error> {
        file::number(&port.file(match which {
            Setting::Lid => "lid",
            Setting::Lmc => "lid_mask_count",
            Setting::SmLid => "sm_lid",
            Setting::SmSl => "sm_sl",
            Setting::CapabilityMask => "cap_mask",
        }))
    }

    fn state(&self, port: &DevicePort) -> Result<PortState, Error> {
        file::code(&port.file("state"))
    }

    fn physical_state(&self, port: &DevicePort) -> Result<PhysicalState, Error> {
        file::code(&port.file("phys_state"))
    }

    fn rate(&self, port: &DevicePort) -> Result<Rate, Error> {
        file::parsed(&port.file("rate"), Rate::parse)
    }

    /// Old kernels and ibsim lack the file `link_layer`. All their ports are InfiniBand.
    fn link_layer_name(&self, port: &DevicePort) -> Result<String, Error> {
        match port.attribute("link_layer") {
            Err(error) if error.is_not_found() => Ok("IB".into()),
            text => Ok(text?.trim().into()),
        }
    }

    fn gid_indices(&self, port: &DevicePort) -> Result<Vec<u16>, Error> {
        file::or_empty(file::numbered(&port.file("gids")))
    }

    fn gid(&self, port: &DevicePort, index: u16) -> Result<Gid, Error> {
        file::parsed(&port.file(&format!("gids/{index}")), |text| text.parse().ok())
    }

    fn pkey_indices(&self, port: &DevicePort) -> Result<Vec<u16>, Error> {
        file::or_empty(file::numbered(&port.file("pkeys")))
    }

    fn pkey(&self, port: &DevicePort, index: u16) -> Result<u16, Error> {
        file::number(&port.file(&format!("pkeys/{index}")))
    }
}

/// These methods exist only on Linux.
impl Device {
    fn file(&self, name: &str) -> PathBuf {
        self.backend().devices_folder().join(self.name()).join(name)
    }

    /// The text of any file under the device's folder in sysfs, without its final newline.
    pub fn attribute(&self, path: &str) -> Result<String, Error> {
        file::text(&self.file(path))
    }

    /// The device's PCI function. A software device, such as Soft-RoCE, has none, and
    /// [`Error::is_not_found`] is then true of the error.
    pub fn pci_function(&self) -> Result<PciFunction, Error> {
        PciFunction::behind(&self.file("device"))
    }

    /// The device node through which programs use verbs, if the kernel has made one.
    #[doc(alias = "uverbs")]
    pub fn verbs_node(&self) -> Result<Option<PathBuf>, Error> {
        self.backend().verbs_node(self.name())
    }
}

/// These methods exist only on Linux.
impl DevicePort {
    fn file(&self, name: &str) -> PathBuf {
        self.device().file(&format!("ports/{}/{name}", self.number()))
    }

    /// The text of any file under the port's folder in sysfs, such as `counters/symbol_error`.
    pub fn attribute(&self, path: &str) -> Result<String, Error> {
        file::text(&self.file(path))
    }

    /// The device node that carries the port's MADs.
    pub fn umad_node(&self) -> Result<PathBuf, Error> {
        self.device().backend().node("umad", self.device_name(), self.number())
    }

    /// The device node that a subnet manager holds open.
    pub fn issm_node(&self) -> Result<PathBuf, Error> {
        self.device().backend().node("issm", self.device_name(), self.number())
    }
}
