//! The choice of a port, and of its partner on a multi-plane adapter.

use crate::{Capabilities, Device, DevicePort, Error, Host, LinkLayer, PhysicalState, PortState};

/// The local ports to send from. The two differ only on a multi-plane (XDR) adapter. There the main
/// device has no QP0, and SMPs go through a separate device that has a port for each plane.
#[doc(alias = "umad_ca_pair")]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    smi: DevicePort,
    gsi: DevicePort,
}

impl Selection {
    /// The port for subnet management packets.
    pub fn smi(&self) -> &DevicePort {
        &self.smi
    }

    /// The port for every other class, such as SA and performance management.
    pub fn gsi(&self) -> &DevicePort {
        &self.gsi
    }
}

/// Uses the given port for every class, without looking for a separate SMI or GSI port.
impl From<DevicePort> for Selection {
    fn from(port: DevicePort) -> Self {
        Self { smi: port.clone(), gsi: port }
    }
}

impl Host {
    /// Chooses a port, as the tools' `-C` and `-P` do.
    ///
    /// If you name both a device and a port, that port is chosen, whatever its state and link
    /// layer. Otherwise the choice is the InfiniBand port whose state is closest to Active. Ties go
    /// to a port that has QP0, and then to the first by name. NVLink bridges and Omni-Path adapters
    /// are chosen only if you name them. Port 0 means any port, unless the device is a switch.
    #[doc(alias = "umad_get_port", alias = "umad_release_port")]
    #[doc(alias = "umad_get_smi_gsi_pair_by_ca_name")]
    pub fn select(&self, device: Option<&str>, port: Option<u8>) -> Result<Selection, Error> {
        let chosen = match (device, port.filter(|&number| number != 0)) {
            (Some(name), Some(number)) => self.device(name)?.port(number)?,
            (Some(name), None) => self.best_infiniband(self.device(name)?.ports()?)?,
            (None, number) => {
                let ports = self.ports_numbered(number)?.into_iter();
                self.best_infiniband(ports.filter(|port| is_on_fabric(port.device())))?
            }
        };
        Ok(self.pair(chosen))
    }

    fn ports_numbered(&self, number: Option<u8>) -> Result<Vec<DevicePort>, Error> {
        let devices = self.devices()?;
        if devices.is_empty() {
            return Err(Error::NoDevices);
        }
        let ports: Vec<_> = ports_of(devices)
            .filter(|port| number.is_none_or(|number| port.number() == number))
            .collect();
        match number {
            Some(port) if ports.is_empty() => Err(Error::NoSuchPort { device: None, port }),
            _ => Ok(ports),
        }
    }

    fn best_infiniband(
        &self,
        ports: impl IntoIterator<Item = DevicePort>,
    ) -> Result<DevicePort, Error> {
        let mut ethernet = Vec::new();
        let infiniband = ports.into_iter().filter(|port| match port.link_layer() {
            Ok(LinkLayer::InfiniBand) => true,
            Ok(LinkLayer::Ethernet) => {
                ethernet.push(port.to_string());
                false
            }
            _ => false,
        });
        let lacks_qp0 = |port: &DevicePort| {
            lacks_smi(port) && self.partners(port).all(|partner| lacks_smi(&partner))
        };
        best(infiniband, lacks_qp0).ok_or(Error::NoInfiniBandPort { ethernet })
    }

    fn pair(&self, port: DevicePort) -> Selection {
        if lacks_smi(&port) {
            let smi = best(self.partners(&port).filter(|partner| !lacks_smi(partner)), |_| false);
            Selection { smi: smi.unwrap_or_else(|| port.clone()), gsi: port }
        } else {
            let gsi = may_be_plane(&port).then(|| self.partners(&port).find(lacks_smi)).flatten();
            Selection { gsi: gsi.unwrap_or_else(|| port.clone()), smi: port }
        }
    }

    /// The ports of other devices that have the same port GUID.
    fn partners(&self, port: &DevicePort) -> impl Iterator<Item = DevicePort> + use<> {
        let mut others = self.devices().unwrap_or_default();
        others.retain(|device| device != port.device());
        sharing_guid(port, ports_of(others))
    }
}

fn ports_of(devices: Vec<Device>) -> impl Iterator<Item = DevicePort> {
    devices.into_iter().flat_map(|device| device.ports().unwrap_or_default())
}

fn sharing_guid<I: Iterator<Item = DevicePort>>(
    port: &DevicePort,
    ports: I,
) -> impl Iterator<Item = DevicePort> + use<I> {
    let guid = port.guid().ok().filter(|guid| guid.0 != 0);
    ports.filter(move |other| guid.is_some() && other.guid().ok() == guid)
}

fn lacks_smi(port: &DevicePort) -> bool {
    port.capabilities().is_ok_and(|mask| mask.contains(Capabilities::IS_SM_DISABLED))
}

/// Whether the port may be a plane: it shares its GUID with another port of its device, or runs at
/// XDR's 200 Gb/s per lane. If not, the caller need not read any other device.
fn may_be_plane(port: &DevicePort) -> bool {
    let siblings =
        port.device().ports().unwrap_or_default().into_iter().filter(|other| other != port);
    sharing_guid(port, siblings).next().is_some()
        || port.rate().is_ok_and(|rate| rate.gbps() >= 200.0 * f64::from(rate.lanes().unwrap_or(1)))
}

fn is_on_fabric(device: &Device) -> bool {
    !device.is_omni_path() && !device.is_nvlink_bridge()
}

/// The port whose state is closest to Active. Ties go to the first port for which `loses_ties` is
/// false. The search stops at an Active port of that kind, so later ports are not read.
fn best(
    ports: impl Iterator<Item = DevicePort>,
    loses_ties: impl Fn(&DevicePort) -> bool,
) -> Option<DevicePort> {
    let mut best: Option<((u8, bool), DevicePort)> = None;
    for port in ports {
        let rank = (distance_from_active(&port), loses_ties(&port));
        if rank == (0, false) {
            return Some(port);
        }
        if best.as_ref().is_none_or(|(least, _)| rank < *least) {
            best = Some((rank, port));
        }
    }
    best.map(|(_, port)| port)
}

fn distance_from_active(port: &DevicePort) -> u8 {
    match port.state() {
        Ok(PortState::Active) => 0,
        Ok(PortState::Init | PortState::Armed | PortState::ActiveDefer) => 1,
        _ => match port.physical_state() {
            Ok(PhysicalState::LinkUp) => 2,
            Ok(PhysicalState::Disabled) | Err(_) => 4,
            Ok(_) => 3,
        },
    }
}
