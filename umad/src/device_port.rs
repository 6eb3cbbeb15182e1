//! One port of a device.

use std::fmt;

use crate::backend::{Devices as _, Setting};
use crate::{
    Capabilities, Device, Error, Gid, Guid, Lid, LinkLayer, PhysicalState, PortState, Rate, os,
};

/// A port of a local device. Each method reads the current value, and a failure to read one value
/// does not affect the others.
///
/// It prints as `mlx5_0 port 1`. [`Port::open`](crate::Port::open) opens it for MADs.
#[doc(alias = "umad_port_t")]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DevicePort {
    device: Device,
    number: u8,
}

impl DevicePort {
    pub(crate) fn new(device: &Device, number: u8) -> Self {
        Self { device: device.clone(), number }
    }

    fn backend(&self) -> &os::Devices {
        self.device.backend()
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
        self.backend().setting(self, Setting::Lid).map(Lid)
    }

    /// How many low bits of the LID choose a path.
    #[doc(alias = "lid_mask_count")]
    pub fn lmc(&self) -> Result<u8, Error> {
        self.backend().setting(self, Setting::Lmc)
    }

    /// The LID of the master subnet manager, where the SA is too.
    pub fn sm_lid(&self) -> Result<Lid, Error> {
        self.backend().setting(self, Setting::SmLid).map(Lid)
    }

    /// The service level that reaches the subnet manager.
    pub fn sm_sl(&self) -> Result<u8, Error> {
        self.backend().setting(self, Setting::SmSl)
    }

    /// The logical state.
    pub fn state(&self) -> Result<PortState, Error> {
        self.backend().state(self)
    }

    /// The physical state.
    #[doc(alias = "phys_state")]
    pub fn physical_state(&self) -> Result<PhysicalState, Error> {
        self.backend().physical_state(self)
    }

    /// The link's rate. If there is no cable, some drivers fail with `EINVAL`, and others report a
    /// meaningless rate. Windows reports no rate for a link that has two lanes or is faster than
    /// EDR.
    pub fn rate(&self) -> Result<Rate, Error> {
        self.backend().rate(self)
    }

    /// The capability mask. Windows does not report it, but the port's PortInfo has it.
    #[doc(alias = "capmask", alias = "cap_mask")]
    pub fn capabilities(&self) -> Result<Capabilities, Error> {
        self.backend().setting(self, Setting::CapabilityMask).map(Capabilities::from_bits_retain)
    }

    /// The link layer.
    pub fn link_layer(&self) -> Result<LinkLayer, Error> {
        self.link_layer_name().map(|name| LinkLayer::parse(&name))
    }

    /// The link layer as libibumad words it. That is `IB`, not `InfiniBand`, on Windows, on old
    /// kernels and under ibsim.
    pub fn link_layer_name(&self) -> Result<String, Error> {
        self.backend().link_layer_name(self)
    }

    /// The port's GUID: the lower half of GID 0.
    #[doc(alias = "port_guid", alias = "umad_get_ca_portguids")]
    pub fn guid(&self) -> Result<Guid, Error> {
        self.gid(0).map(Gid::guid)
    }

    /// One entry of the GID table. An unused one is zero.
    pub fn gid(&self, index: u16) -> Result<Gid, Error> {
        self.backend().gid(self, index)
    }

    /// The GID table, as indices with their entries. Each entry is read as the iterator reaches it.
    /// Windows reports only entry 0.
    pub fn gids(&self) -> Result<impl Iterator<Item = (u16, Result<Gid, Error>)>, Error> {
        Ok(self.backend().gid_indices(self)?.into_iter().map(|index| (index, self.gid(index))))
    }

    /// One entry of the P_Key table. The top bit marks full membership.
    pub fn pkey(&self, index: u16) -> Result<u16, Error> {
        self.backend().pkey(self, index)
    }

    /// The P_Key table, read as [`gids`](Self::gids) is. It is empty on a port that has none.
    /// Windows reports only the first 16 entries.
    pub fn pkeys(&self) -> Result<impl Iterator<Item = (u16, Result<u16, Error>)>, Error> {
        Ok(self.backend().pkey_indices(self)?.into_iter().map(|index| (index, self.pkey(index))))
    }

    /// The index of the default partition, which management traffic uses. Like the kernel, this
    /// prefers the first entry with full membership to the first with limited membership. Entries
    /// that cannot be read are skipped.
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
}

impl fmt::Display for DevicePort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} port {}", self.device, self.number)
    }
}
