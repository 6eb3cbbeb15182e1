//! The PCI functions of adapters, and the bridges above them.

use std::fmt;
use std::path::{Path, PathBuf};

use super::file;
use crate::values::leading_decimal;
use crate::{Error, Operation};

/// A function on the PCI bus. It prints as its address, such as `0000:50:00.0`. Each method reads
/// sysfs afresh.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PciFunction {
    folder: PathBuf,
}

impl PciFunction {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The PCI function that a symbolic link in sysfs points to.
    pub(super) fn behind(link: &Path) -> Result<Self, Error> {
        link.canonicalize().map(Self::new).map_err(|error| Error::os(Operation::Read, link, &error))
    }

    /// The bridge above this function, which is a PCI switch's port or a root port. A root port has
    /// no bridge above it.
    #[doc(alias = "pci_upstream_bridge")]
    pub fn bridge(&self) -> Option<Self> {
        let parent = self.folder.canonicalize().ok()?.parent()?.to_owned();
        is_address(parent.file_name()?.to_str()?).then(|| Self::new(parent))
    }

    /// The physical function that this virtual function belongs to. Inside a virtual machine it is
    /// not visible.
    #[doc(alias = "physfn")]
    pub fn physical_function(&self) -> Option<Self> {
        Self::behind(&self.folder.join("physfn")).ok()
    }

    /// The current width and speed of the function's link. For a root port or a switch's downstream
    /// port, that is the link below it; for any other function, the link above it. If the function
    /// is not PCI Express, the error is that the file is not found.
    pub fn link(&self) -> Result<PciLink, Error> {
        self.read_link("current")
    }

    /// The highest width and speed that this function supports on its link.
    pub fn max_link(&self) -> Result<PciLink, Error> {
        self.read_link("max")
    }

    /// Whether the function has no link of its own, as is true of a virtual function. Its width
    /// then reads as 0.
    pub fn lacks_link(&self) -> bool {
        let width = file::number::<u8>(&self.folder.join("current_link_width"));
        width == Ok(0)
    }

    fn read_link(&self, which: &str) -> Result<PciLink, Error> {
        let speed = self.folder.join(format!("{which}_link_speed"));
        Ok(PciLink {
            lanes: file::number(&self.folder.join(format!("{which}_link_width")))?,
            megatransfers: file::parsed(&speed, PciLink::parse_speed)?,
        })
    }

    /// Whether its class is InfiniBand, as a network controller or as a serial bus.
    pub fn is_infiniband(&self) -> Result<bool, Error> {
        let class: u32 = file::number(&self.folder.join("class"))?;
        Ok(matches!(class >> 8, 0x0207 | 0x0c06))
    }

    /// The name of the driver that is bound to it, if one is.
    pub fn driver(&self) -> Option<String> {
        let driver = self.folder.join("driver").canonicalize().ok()?;
        Some(driver.file_name()?.to_string_lossy().into_owned())
    }

    /// Whether a driver has made an RDMA device of it.
    pub fn has_rdma_device(&self) -> bool {
        self.folder.join("infiniband").is_dir()
    }

    /// Whether the function's vital product data marks it as a bridge to an HGX board's NVLink
    /// switches. Reading that data may need root.
    pub fn is_nvlink_bridge(&self) -> bool {
        file::text(&self.folder.join("vpd")).is_ok_and(|data| data.contains("SMDL=SW_MNG"))
    }
}

/// Whether `name` is a PCI address such as `0000:50:00.0`, and not a root bus such as `pci0000:50`.
fn is_address(name: &str) -> bool {
    let is_hex = |part: &str| u32::from_str_radix(part, 16).is_ok();
    name.split([':', '.']).map(is_hex).eq([true; 4])
}

impl fmt::Display for PciFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.folder.file_name().unwrap_or_default().to_string_lossy())
    }
}

/// The width and speed of a PCI Express link. Prints as `x16 at 16 GT/s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct PciLink {
    /// The number of lanes.
    pub lanes: u8,
    /// The speed of a lane, in MT/s.
    pub megatransfers: u32,
}

impl PciLink {
    /// Reads text like `16.0 GT/s PCIe`.
    fn parse_speed(text: &str) -> Option<u32> {
        leading_decimal(text).map(|speed| (speed * 1000.0).round() as u32)
    }
}

impl fmt::Display for PciLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "x{} at {} GT/s", self.lanes, f64::from(self.megatransfers) / 1000.0)
    }
}
