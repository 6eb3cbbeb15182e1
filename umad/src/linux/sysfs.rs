//! The folders of sysfs, and the device nodes that it names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{PciFunction, file};
use crate::{Device, Error, Host, Selection};

/// The RDMA devices and PCI functions of a Linux host.
///
/// [`Host`] lists the same devices, and also works on Windows. Use `Sysfs` to read a sysfs that is
/// mounted elsewhere or made up for a test, or to list the PCI bus.
///
/// ```
/// let made_up = ib_umad::Sysfs::at("tests/sys");
/// assert!(made_up.devices()?.is_empty());
/// # Ok::<(), ib_umad::Error>(())
/// ```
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

impl From<Sysfs> for Host {
    fn from(sysfs: Sysfs) -> Self {
        Self(sysfs)
    }
}

/// This method exists only on Linux.
impl Host {
    /// The sysfs that describes this host's devices.
    pub fn sysfs(&self) -> &Sysfs {
        &self.0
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

    /// Every device, as [`Host::devices`] gives them.
    pub fn devices(&self) -> Result<Vec<Device>, Error> {
        Host(self.clone()).devices()
    }

    /// The device with this name, as [`Host::device`] gives it.
    pub fn device(&self, name: &str) -> Result<Device, Error> {
        Host(self.clone()).device(name)
    }

    /// Chooses a port, as [`Host::select`] does.
    pub fn select(&self, device: Option<&str>, port: Option<u8>) -> Result<Selection, Error> {
        Host(self.clone()).select(device, port)
    }

    /// Every function on the PCI bus, of any kind, by address.
    pub fn pci_functions(&self) -> Result<Vec<PciFunction>, Error> {
        let folder = self.root.join("bus/pci/devices");
        Ok(file::names(&folder)?.iter().map(|name| PciFunction::new(folder.join(name))).collect())
    }

    pub(super) fn umad_abi_version(&self) -> Result<u32, Error> {
        file::number(&self.mad_folder().join("abi_version"))
    }

    /// The path of a port's `umad` or `issm` node.
    pub(super) fn node(
        &self,
        kind: &'static str,
        device: &str,
        port: u8,
    ) -> Result<PathBuf, Error> {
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
    pub(super) fn verbs_node(&self, device: &str) -> Result<Option<PathBuf>, Error> {
        let folder = self.root.join("class/infiniband_verbs");
        let is_ours = |name: &String| {
            file::text(&folder.join(name).join("ibdev")).is_ok_and(|owner| owner == device)
        };
        Ok(file::names(&folder)?.into_iter().find(is_ours).map(|name| self.nodes.join(name)))
    }

    pub(super) fn devices_folder(&self) -> PathBuf {
        self.root.join("class/infiniband")
    }

    fn mad_folder(&self) -> PathBuf {
        self.root.join("class/infiniband_mad")
    }
}
