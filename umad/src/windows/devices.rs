//! The values of devices and ports, as `umad_get_ca` gives them.

use super::sys::{self, Ca, CaPort};
use crate::backend::{Devices, Setting, Text};
use crate::{
    Device, DevicePort, Error, Gid, Guid, NodeType, Operation, PhysicalState, PortState, Rate,
};

/// The values of `transport` in `umad_port_t`.
const TRANSPORT_IB: u8 = 0;
const TRANSPORT_IWARP: u8 = 1;
const TRANSPORT_ROCE: u8 = 2;

/// The value of `ext_active_speed` for EDR.
const EDR: u8 = 2;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Library;

fn read(device: &Device) -> Result<Ca, Error> {
    sys::api()?.ca(device.name()).map_err(|failure| failure.at(Operation::Read, device))
}

fn read_port(port: &DevicePort) -> Result<CaPort, Error> {
    let found = read(port.device())?.ports.into_iter().find(|found| found.number == port.number());
    found.ok_or_else(|| Error::NoSuchPort {
        device: Some(port.device_name().into()),
        port: port.number(),
    })
}

/// Converts to a smaller integer type. The library returns every number in 32 bits, however small
/// its range is.
fn narrow<T: TryFrom<u64>>(value: u32, subject: impl std::fmt::Display) -> Result<T, Error> {
    u64::from(value).try_into().map_err(|_| {
        let reason = format!("gave the number {value}, which is out of range");
        sys::Failure { function: "umad_get_ca", reason }.at(Operation::Read, subject)
    })
}

impl Devices for Library {
    fn device_names(&self) -> Result<Vec<String>, Error> {
        let names = sys::api()?.ca_names();
        let mut names =
            names.map_err(|failure| failure.at(Operation::Read, "the list of devices"))?;
        names.sort_unstable();
        Ok(names)
    }

    fn port_numbers(&self, device: &Device) -> Result<Vec<u8>, Error> {
        Ok(read(device)?.ports.iter().map(|port| port.number).collect())
    }

    fn node_type(&self, device: &Device) -> Result<NodeType, Error> {
        narrow::<u8>(read(device)?.node_type, device).map(NodeType::from)
    }

    fn node_guid(&self, device: &Device) -> Result<Guid, Error> {
        Ok(read(device)?.node_guid)
    }

    fn system_image_guid(&self, device: &Device) -> Result<Guid, Error> {
        Ok(read(device)?.system_image_guid)
    }

    fn text(&self, device: &Device, which: Text) -> Result<String, Error> {
        match which {
            Text::FirmwareVersion => Ok(read(device)?.firmware_version),
            Text::HardwareVersion => Ok(read(device)?.hardware_version),
            Text::HcaType => Some(read(device)?.hca_type)
                .filter(|model| !model.is_empty())
                .ok_or(Error::NotReported("a device's model")),
            Text::NodeDescription => Err(Error::NotReported("a device's node description")),
            Text::BoardId => Err(Error::NotReported("a device's board ID")),
        }
    }

    fn pci_vendor_id(&self, _: &Device) -> Result<u16, Error> {
        Err(Error::NotReported("a device's PCI vendor ID"))
    }

    fn pci_device_id(&self, _: &Device) -> Result<u16, Error> {
        Err(Error::NotReported("a device's PCI device ID"))
    }

    fn is_marked_as_nvlink_bridge(&self, _: &Device) -> bool {
        false
    }

    fn driver(&self, _: &Device) -> Option<String> {
        None
    }

    fn setting<T: TryFrom<u64>>(&self, port: &DevicePort, which: Setting) -> Result<T, Error> {
        let value = match which {
            Setting::Lid => read_port(port)?.lid,
            Setting::Lmc => read_port(port)?.lmc,
            Setting::SmLid => read_port(port)?.sm_lid,
            Setting::SmSl => read_port(port)?.sm_sl,
            // The library's `capmask` holds flags of WinVerbs (`WvConvertPortCap`), whose bits are
            // not those of PortInfo.
            Setting::CapabilityMask => return Err(Error::NotReported("a port's capability mask")),
        };
        narrow(value, port)
    }

    fn state(&self, port: &DevicePort) -> Result<PortState, Error> {
        narrow::<u8>(read_port(port)?.state, port).map(PortState::from)
    }

    fn physical_state(&self, port: &DevicePort) -> Result<PhysicalState, Error> {
        narrow::<u8>(read_port(port)?.physical_state, port).map(PhysicalState::from)
    }

    /// The library gives whole Gb/s, counts an EDR lane as 26, and gives 0 for a width or a speed
    /// that it does not know.
    fn rate(&self, port: &DevicePort) -> Result<Rate, Error> {
        let CaPort { rate, extended_speed, .. } = read_port(port)?;
        let gbps = match (rate, extended_speed) {
            (2, 0) => 2.5,
            (_, EDR) => f64::from(rate / 26 * 25),
            _ => f64::from(rate),
        };
        let rate = Rate::parse(&format!("{gbps} Gb/sec")).filter(|_| gbps > 0.0);
        rate.ok_or(Error::NotReported("the rate of this port"))
    }

    /// The library's `link_layer` is `IB` for every port, so only `transport` reveals Ethernet.
    fn link_layer_name(&self, port: &DevicePort) -> Result<String, Error> {
        Ok(String::from(match read_port(port)?.transport {
            TRANSPORT_IB => "IB",
            TRANSPORT_IWARP | TRANSPORT_ROCE => "Ethernet",
            _ => "Unknown",
        }))
    }

    fn gid_indices(&self, _: &DevicePort) -> Result<Vec<u16>, Error> {
        Ok(vec![0])
    }

    fn gid(&self, port: &DevicePort, index: u16) -> Result<Gid, Error> {
        match index {
            0 => Ok(read_port(port)?.gid),
            _ => Err(Error::NotReported("the GIDs of a port after the first")),
        }
    }

    fn pkey_indices(&self, port: &DevicePort) -> Result<Vec<u16>, Error> {
        Ok((0..=u16::MAX).take(read_port(port)?.pkeys.len()).collect())
    }

    fn pkey(&self, port: &DevicePort, index: u16) -> Result<u16, Error> {
        let pkey = read_port(port)?.pkeys.get(usize::from(index)).copied();
        pkey.ok_or(Error::NotReported("this entry of the P_Key table"))
    }
}
