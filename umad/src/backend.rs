//! What this crate needs from an operating system. `linux` and `windows` each provide it.

use std::time::Duration;

use crate::{
    Address, AgentId, Device, DevicePort, Error, Gid, Guid, Message, NodeType, PhysicalState,
    PortState, Rate, Registration,
};

/// The source of the host's devices and ports. Each call reads the current value.
pub(crate) trait Devices {
    /// The names of all devices, in byte order.
    fn device_names(&self) -> Result<Vec<String>, Error>;
    /// The device's port numbers, in ascending order.
    fn port_numbers(&self, device: &Device) -> Result<Vec<u8>, Error>;
    fn node_type(&self, device: &Device) -> Result<NodeType, Error>;
    fn node_guid(&self, device: &Device) -> Result<Guid, Error>;
    fn system_image_guid(&self, device: &Device) -> Result<Guid, Error>;
    fn text(&self, device: &Device, which: Text) -> Result<String, Error>;
    fn pci_vendor_id(&self, device: &Device) -> Result<u16, Error>;
    fn pci_device_id(&self, device: &Device) -> Result<u16, Error>;
    /// Whether the PCI function's product data says that it leads to NVLink switches.
    fn is_marked_as_nvlink_bridge(&self, device: &Device) -> bool;
    fn driver(&self, device: &Device) -> Option<String>;

    fn setting<T: TryFrom<u64>>(&self, port: &DevicePort, which: Setting) -> Result<T, Error>;
    fn state(&self, port: &DevicePort) -> Result<PortState, Error>;
    fn physical_state(&self, port: &DevicePort) -> Result<PhysicalState, Error>;
    fn rate(&self, port: &DevicePort) -> Result<Rate, Error>;
    fn link_layer_name(&self, port: &DevicePort) -> Result<String, Error>;
    fn gid_indices(&self, port: &DevicePort) -> Result<Vec<u16>, Error>;
    fn gid(&self, port: &DevicePort, index: u16) -> Result<Gid, Error>;
    fn pkey_indices(&self, port: &DevicePort) -> Result<Vec<u16>, Error>;
    fn pkey(&self, port: &DevicePort, index: u16) -> Result<u16, Error>;
}

/// A text that describes a device.
#[derive(Clone, Copy)]
pub(crate) enum Text {
    NodeDescription,
    FirmwareVersion,
    HardwareVersion,
    HcaType,
    BoardId,
}

/// A number in a port's PortInfo.
#[derive(Clone, Copy)]
pub(crate) enum Setting {
    Lid,
    Lmc,
    SmLid,
    SmSl,
    CapabilityMask,
}

/// An open port. The methods are those of [`Port`](crate::Port), which has checked their arguments.
pub(crate) trait Channel: Sized {
    fn open(port: &DevicePort) -> Result<Self, Error>;
    fn register(&mut self, agent: &Registration) -> Result<AgentId, Error>;
    fn unregister(&mut self, agent: AgentId) -> Result<(), Error>;
    fn send(&self, agent: AgentId, to: &Address, mad: &[u8], tries: Tries) -> Result<(), Error>;
    fn recv(&self, timeout: Option<Duration>) -> Result<Option<Message>, Error>;
    fn try_recv(&self) -> Result<Option<Message>, Error>;
    /// The caller ensures that `channels` is not empty.
    fn wait(channels: &[&Self], timeout: Option<Duration>) -> Result<Option<usize>, Error>;
    #[cfg(feature = "tokio")]
    async fn recv_async(&self) -> Result<Message, Error>;
}

/// How long the kernel waits for each answer, and how often it repeats the request. Neither
/// number is negative.
#[derive(Clone, Copy)]
pub(crate) struct Tries {
    pub(crate) timeout_ms: i32,
    pub(crate) retries: i32,
}

/// Converts to milliseconds, rounding up, and caps the result at `i32::MAX`.
pub(crate) fn whole_milliseconds(time: Duration) -> i32 {
    let rounded = time.saturating_add(Duration::from_nanos(999_999));
    rounded.as_millis().try_into().unwrap_or(i32::MAX)
}
