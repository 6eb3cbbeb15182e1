//! Which of this host's own ports a command means, if the default port cannot lead to it.

use anyhow::{Result, bail};
use ib_mad::smp::change::Action;
use ib_mad::{DirectedPath, Guid};
use ib_umad::{DevicePort, Host, LinkLayer, PhysicalState, PortState};

use crate::cli::{self, Addressing};
use crate::context::Context;

/// If `address` is one of this host's ports that has no link, selects it as the port to send from.
/// Returns whether it did so; the target is then the local node.
pub(super) fn choose(
    cx: &mut Context,
    address: &str,
    number: u8,
    action: Option<Action>,
) -> Result<bool> {
    let Ok(host) = cx.system.host() else { return Ok(false) };
    let is_local = address.parse().is_ok_and(|path: DirectedPath| path == DirectedPath::LOCAL);
    let port = match cx.options.addressing {
        Addressing::Guid => cli::guid(address).ok().and_then(|guid| down_port(&host, guid)),
        Addressing::Direct
            if is_local && action == Some(Action::Enable) && cx.options.device.is_none() =>
        {
            disabled_port(&host, number)?
        }
        _ => None,
    };
    let Some(port) = port else {
        return Ok(false);
    };
    cx.note(format_args!("using {port} of this host, which has no link"));
    (cx.options.device, cx.options.port) = (Some(port.device_name().into()), Some(port.number()));
    Ok(true)
}

/// This host's InfiniBand ports. What cannot be read here cannot be opened either.
fn ports(host: &Host) -> impl Iterator<Item = DevicePort> {
    let devices = host.devices().unwrap_or_default().into_iter();
    let ports = devices.flat_map(|device| device.ports().unwrap_or_default());
    ports.filter(|port| matches!(port.link_layer(), Ok(LinkLayer::InfiniBand)))
}

/// The port with this GUID, if it is Down and so unknown to the SA.
fn down_port(host: &Host, guid: Guid) -> Option<DevicePort> {
    let port = ports(host).find(|port| port.guid().is_ok_and(|own| own == guid))?;
    matches!(port.state(), Ok(PortState::Down)).then_some(port)
}

/// The single Disabled port with this number, or with any number if it is 0. The default port would
/// be wrong for `enable`, since it is the one closest to Active.
fn disabled_port(host: &Host, number: u8) -> Result<Option<DevicePort>> {
    let mut disabled: Vec<_> = ports(host)
        .filter(|port| number == 0 || port.number() == number)
        .filter(|port| matches!(port.physical_state(), Ok(PhysicalState::Disabled)))
        .collect();
    // A multi-plane port shows on two devices, with one GUID.
    let guid = |port: &DevicePort| port.guid().ok().filter(|guid| guid.0 != 0);
    if let [first, others @ ..] = &disabled[..]
        && others.iter().any(|other| guid(other).is_none() || guid(other) != guid(first))
    {
        let names: Vec<_> = disabled.iter().map(DevicePort::to_string).collect();
        bail!("several ports of this host are Disabled; choose with -C: {}", names.join(", "));
    }
    disabled.truncate(1);
    Ok(disabled.pop())
}
