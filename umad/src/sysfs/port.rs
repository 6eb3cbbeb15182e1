//! One port of a device.

use std::fmt;
use std::path::PathBuf;

use super::{Capabilities, Device, LinkLayer, PhysicalState, PortState, Rate, file};
use crate::{Error, Gid, Guid, Lid};

/// A port of a local device. Each method reads sysfs afresh, and fails alone.
///
/// It prints as `mlx5_0 port 1`. [`Port::open`](crate::Port::open) opens it for MADs.
#[doc(alias = "umad_port_t")]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DevicePort {
    device: Device,
    number: u8,
}

impl DevicePort {
    pub(super) fn new(device: &Device, number: u8) -> Self {
        Self { device: device.clone(), number }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.device.file(&format!("ports/{}/{name}", self.number))
    }

    /// The device that the port is part of.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The name of that device.
    #[doc(alias = "ca_name")]
    pub fn device_name(&self) -> &str {
        self.device.name()
    }

    /// The port's number.
    #[doc(alias = "portnum")]
    pub fn number(&self) -> u8 {
        self.number
    }

    /// The base LID, which is 0 until a subnet manager gives one.
    #[doc(alias = "base_lid")]
    pub fn lid(&self) -> Result<Lid, Error> {
        file::number(&self.file("lid")).map(Lid)
    }

    /// How many low bits of the LID choose a path.
    #[doc(alias = "lid_mask_count")]
    pub fn lmc(&self) -> Result<u8, Error> {
        file::number(&self.file("lid_mask_count"))
    }

    /// The LID of the master subnet manager, where the SA is too.
    pub fn sm_lid(&self) -> Result<Lid, Error> {
        file::number(&self.file("sm_lid")).map(Lid)
    }

    /// The service level that reaches the subnet manager.
    pub fn sm_sl(&self) -> Result<u8, Error> {
        file::number(&self.file("sm_sl"))
    }

    /// The logical state.
    pub fn state(&self) -> Result<PortState, Error> {
        file::code(&self.file("state"))
    }

    /// The physical state.
    #[doc(alias = "phys_state")]
    pub fn physical_state(&self) -> Result<PhysicalState, Error> {
        file::code(&self.file("phys_state"))
    }

    /// The rate. With no cable, some drivers fail with `EINVAL` and others make one up.
    pub fn rate(&self) -> Result<Rate, Error> {
        file::parsed(&self.file("rate"), Rate::parse)
    }

    /// The capability mask.
    #[doc(alias = "capmask", alias = "cap_mask")]
    pub fn capabilities(&self) -> Result<Capabilities, Error> {
        file::number(&self.file("cap_mask")).map(Capabilities::from_bits_retain)
    }

    /// The link layer. Old kernels and ibsim have no such file, and only InfiniBand ports.
    pub fn link_layer(&self) -> Result<LinkLayer, Error> {
        match self.attribute("link_layer") {
            Err(error) if error.is_not_found() => Ok(LinkLayer::InfiniBand),
            text => Ok(LinkLayer::parse(text?.trim())),
        }
    }

    /// The port's GUID: the lower half of GID 0.
    #[doc(alias = "port_guid", alias = "umad_get_ca_portguids")]
    pub fn guid(&self) -> Result<Guid, Error> {
        self.gid(0).map(Gid::guid)
    }

    /// One entry of the GID table. An unused one is zero.
    pub fn gid(&self, index: u16) -> Result<Gid, Error> {
        file::parsed(&self.file(&format!("gids/{index}")), |text| text.parse().ok())
    }

    /// The GID table, as indices with their entries. Each entry is read as the iterator reaches it.
    pub fn gids(&self) -> Result<impl Iterator<Item = (u16, Result<Gid, Error>)>, Error> {
        Ok(self.table("gids")?.map(|index| (index, self.gid(index))))
    }

    /// One entry of the P_Key table. The top bit marks full membership.
    pub fn pkey(&self, index: u16) -> Result<u16, Error> {
        file::number(&self.file(&format!("pkeys/{index}")))
    }

    /// The P_Key table, read as [`gids`](Self::gids) is. It is empty on a port that has none.
    pub fn pkeys(&self) -> Result<impl Iterator<Item = (u16, Result<u16, Error>)>, Error> {
        Ok(self.table("pkeys")?.map(|index| (index, self.pkey(index))))
    }

    /// Where the table has the default partition, which management uses: its first full membership,
    /// or else its first limited one, as the kernel chooses. Unreadable entries are passed over.
    #[doc(alias = "ib_find_pkey")]
    pub fn default_pkey_index(&self) -> Option<u16> {
        let mut limited = None;
        for (index, pkey) in self.pkeys().ok()? {
            match pkey {
                Ok(0xffff) => return Some(index),
                Ok(0x7fff) => limited = limited.or(Some(index)),
                _ => {}
            }
        }
        limited
    }

    fn table(&self, name: &str) -> Result<std::vec::IntoIter<u16>, Error> {
        file::or_empty(file::numbered(&self.file(name))).map(Vec::into_iter)
    }

    /// The text of any file under the port's folder, such as `counters/symbol_error`.
    pub fn attribute(&self, path: &str) -> Result<String, Error> {
        file::text(&self.file(path))
    }

    /// The device node that carries the port's MADs.
    pub fn umad_node(&self) -> Result<PathBuf, Error> {
        self.device.sysfs().node("umad", self.device_name(), self.number)
    }

    /// The device node that a subnet manager holds open.
    pub fn issm_node(&self) -> Result<PathBuf, Error> {
        self.device.sysfs().node("issm", self.device_name(), self.number)
    }
}

impl fmt::Display for DevicePort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} port {}", self.device, self.number)
    }
}
