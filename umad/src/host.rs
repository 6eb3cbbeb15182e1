//! The list of this host's devices.

use crate::backend::Devices as _;
use crate::{Device, Error, os};

/// This host's RDMA devices, on Linux or on Windows.
///
/// A `Host`, a [`Device`] and a [`DevicePort`](crate::DevicePort) hold only names. Each value is
/// read when you ask for it, so a broken device does not keep you from reading the others.
///
/// ```
/// for device in ib_umad::Host::new().devices()? {
///     for port in device.ports()? {
///         println!("{port}: {}", port.state()?);
///     }
/// }
/// # Ok::<(), ib_umad::Error>(())
/// ```
#[doc(alias = "umad_init", alias = "umad_done")]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Host(pub(crate) os::Devices);

impl Host {
    /// The host that this program runs on. Nothing is read or loaded yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Every device, in the byte order of their names.
    ///
    /// A Linux host without RDMA drivers has none. A Windows host without them gives
    /// [`Error::NoLibrary`].
    #[doc(alias = "umad_get_cas_names", alias = "umad_get_ca_device_list")]
    #[doc(alias = "umad_free_ca_device_list", alias = "umad_sort_ca_device_list")]
    pub fn devices(&self) -> Result<Vec<Device>, Error> {
        Ok(self.0.device_names()?.iter().map(|name| Device::new(self, name)).collect())
    }

    /// The device with this name. Nothing is read from any other device.
    #[doc(alias = "umad_get_ca", alias = "umad_release_ca")]
    pub fn device(&self, name: &str) -> Result<Device, Error> {
        if self.0.device_names()?.iter().any(|known| known == name) {
            Ok(Device::new(self, name))
        } else {
            Err(Error::NoSuchDevice(name.into()))
        }
    }
}
