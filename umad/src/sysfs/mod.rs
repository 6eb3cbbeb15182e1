//! Devices and ports as sysfs shows them. Handles hold names only; each value is read on demand.

mod device;
mod file;
mod pci;
mod port;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use device::Device;
pub use pci::PciFunction;
pub use port::DevicePort;
pub use values::{Capabilities, LinkLayer, NodeType, PciLink, PhysicalState, PortState, Rate};

use crate::Error;

/// The host's RDMA devices.
///
/// ```
/// for device in ib_umad::Sysfs::new().devices()? {
///     for port in device.ports()? {
///         println!("{port}: {}", port.state()?);
///     }
/// }
/// # Ok::<(), ib_umad::Error>(())
/// ```
#[doc(alias = "umad_init")]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sysfs {
    root: Arc<Path>,
    nodes: Arc<Path>,
}

impl Default for Sysfs {
    fn default() -> Self {
        Self::new()
    }
}

impl Sysfs {
    /// The devices in `/sys`.
    pub fn new() -> Self {
        Self::at("/sys")
    }

    /// The devices in a sysfs that is mounted at `root`, which holds `class/infiniband`.
    pub fn at(root: impl AsRef<Path>) -> Self {
        Self { root: root.as_ref().into(), nodes: Path::new("/dev/infiniband").into() }
    }

    /// Looks for device nodes in `folder` instead of `/dev/infiniband`.
    #[must_use]
    pub fn with_nodes_in(self, folder: impl AsRef<Path>) -> Self {
        Self { nodes: folder.as_ref().into(), ..self }
    }

    /// Every device, in the byte order of their names. A host without RDMA drivers has none.
    #[doc(alias = "umad_get_cas_names", alias = "umad_get_ca_device_list")]
    pub fn devices(&self) -> Result<Vec<Device>, Error> {
        let names = file::names(&self.devices_folder())?;
        Ok(names.iter().map(|name| Device::new(self, name)).collect())
    }

    /// The device with this name. No file of another device is opened.
    #[doc(alias = "umad_get_ca")]
    pub fn device(&self, name: &str) -> Result<Device, Error> {
        if file::names(&self.devices_folder())?.iter().any(|known| known == name) {
            Ok(Device::new(self, name))
        } else {
            Err(Error::NoSuchDevice(name.into()))
        }
    }

    /// Every function on the PCI bus, of any kind, by address.
    pub fn pci_functions(&self) -> Result<Vec<PciFunction>, Error> {
        let folder = self.root.join("bus/pci/devices");
        Ok(file::names(&folder)?.iter().map(|name| PciFunction::new(folder.join(name))).collect())
    }

    pub(crate) fn umad_abi_version(&self) -> Result<u32, Error> {
        file::number(&self.mad_folder().join("abi_version"))
    }

    /// The path of a port's `umad` or `issm` node.
    fn node(&self, kind: &'static str, device: &str, port: u8) -> Result<PathBuf, Error> {
        let folder = self.mad_folder();
        let is_ours = |name: &String| {
            name.starts_with(kind)
                && file::text(&folder.join(name).join("ibdev")).is_ok_and(|owner| owner == device)
                && file::number(&folder.join(name).join("port")) == Ok(port)
        };
        let name = file::names(&folder)?.into_iter().find(is_ours);
        name.map(|name| self.nodes.join(name)).ok_or_else(|| Error::NoNode {
            kind,
            device: device.into(),
            port,
        })
    }

    /// The path of a device's `uverbs` node, if it has one.
    fn verbs_node(&self, device: &str) -> Result<Option<PathBuf>, Error> {
        let folder = self.root.join("class/infiniband_verbs");
        let is_ours = |name: &String| {
            file::text(&folder.join(name).join("ibdev")).is_ok_and(|owner| owner == device)
        };
        Ok(file::names(&folder)?.into_iter().find(is_ours).map(|name| self.nodes.join(name)))
    }

    fn devices_folder(&self) -> PathBuf {
        self.root.join("class/infiniband")
    }

    fn mad_folder(&self) -> PathBuf {
        self.root.join("class/infiniband_mad")
    }
}
