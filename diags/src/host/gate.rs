//! Whether a host's InfiniBand adapters are as they should be.

use ib_umad::{Capabilities, PciLink, PhysicalState, PortState};

use super::{Device, Port, or_unknown};

/// A device, with what sysfs says of its place on the PCI bus.
pub(crate) struct Adapter {
    pub(crate) device: Device,
    pub(crate) pci: Option<PciLink>,
    pub(crate) max_pci: Option<PciLink>,
    pub(crate) is_virtual: bool,
}

/// What the host should have.
pub(crate) struct Expected {
    /// How many good ports are enough. Without it, every port must be good.
    pub(crate) ports: Option<usize>,
    pub(crate) rate_gbps: Option<f64>,
    /// The firmware versions that are allowed; any, if this is empty.
    pub(crate) firmware: Vec<String>,
    pub(crate) pci_lanes: Floor,
    pub(crate) pci_megatransfers: Floor,
}

/// The least width or speed of a PCI Express link.
#[derive(Clone, Copy)]
pub(crate) enum Floor {
    None,
    /// The card's maximum, where sysfs shows it.
    Maximum,
    Given(u32),
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Failed,
    Unknown,
    /// A port that is not good, on a host that has enough without it.
    Spare,
    Passed,
}

impl Verdict {
    fn of(holds: Option<bool>) -> Self {
        match holds {
            Some(true) => Self::Passed,
            Some(false) => Self::Failed,
            None => Self::Unknown,
        }
    }
}

/// One comparison of expected with found.
#[derive(Clone)]
pub(crate) struct Check {
    pub(crate) verdict: Verdict,
    pub(crate) kind: &'static str,
    pub(crate) device: Option<String>,
    pub(crate) port: Option<u8>,
    pub(crate) expected: String,
    pub(crate) found: String,
    /// What to try if it failed.
    pub(crate) advice: &'static str,
    /// It failed only because others did, so it is no finding of its own.
    pub(crate) is_consequence: bool,
}

impl Check {
    fn new(kind: &'static str, holds: Option<bool>, expected: String, found: String) -> Self {
        Self {
            verdict: Verdict::of(holds),
            kind,
            device: None,
            port: None,
            expected,
            found,
            advice: "",
            is_consequence: false,
        }
    }

    fn at(self, device: &str, port: Option<u8>) -> Self {
        Self { device: Some(device.into()), port, ..self }
    }

    fn advising(self, advice: &'static str) -> Self {
        Self { advice, ..self }
    }
}

const FIND_ADAPTER: &str =
    "look for the adapter in lspci and dmesg, and for Ethernet ports in ibstat";

/// Checks the devices that are `named`, or else all that count. The result is worst first.
pub(crate) fn check(adapters: &[Adapter], named: &[String], expected: &Expected) -> Vec<Check> {
    let adapters = counted(adapters, named);
    let absent =
        named.iter().filter(|name| !adapters.iter().any(|adapter| adapter.device.name == **name));
    let mut checks: Vec<_> = absent
        .map(|name| {
            Check::new("device-missing", Some(false), "an InfiniBand device".into(), "none".into())
                .at(name, None)
                .advising(FIND_ADAPTER)
        })
        .collect();

    let mut ports = Vec::new();
    for Adapter { device, .. } in &adapters {
        if device.port_count.is_none() {
            ports.push(
                Check::new("port-list", None, "its ports".into(), "unknown".into())
                    .at(&device.name, None),
            );
        }
        ports.extend(
            candidates(device)
                .map(|port| check_port(port, expected).at(&device.name, Some(port.number))),
        );
    }
    let mut total = check_count(&mut ports, expected);
    total.is_consequence |= !checks.is_empty();
    checks.push(total);
    checks.append(&mut ports);

    for adapter in adapters {
        let own = [
            check_firmware(&adapter.device, &expected.firmware),
            check_pci_width(adapter, expected.pci_lanes),
            check_pci_speed(adapter, expected.pci_megatransfers),
        ];
        checks.extend(own.into_iter().flatten().map(|check| check.at(&adapter.device.name, None)));
    }
    checks.sort_by_key(|check| check.verdict);
    checks
}

/// The ports that are, or may be, InfiniBand.
fn candidates(device: &Device) -> impl Iterator<Item = &Port> {
    device.ports.iter().filter(|port| port.is_infiniband() || port.link_layer.is_none())
}

/// The InfiniBand adapters, less those that show the cable of another a second time: the planes of
/// an XDR adapter, and virtual functions on a host that has physical ones.
fn counted<'a>(adapters: &'a [Adapter], named: &[String]) -> Vec<&'a Adapter> {
    let lacks_smi = |port: &Port| {
        port.capability_mask.is_some_and(|mask| mask & Capabilities::IS_SM_DISABLED.bits() != 0)
    };
    let all_ports = adapters.iter().flat_map(|adapter| &adapter.device.ports);
    let main_guids: Vec<_> = all_ports
        .filter(|port| lacks_smi(port))
        .filter_map(Port::guid)
        .filter(|guid| guid.0 != 0)
        .collect();
    let is_plane = |port: &Port| {
        !lacks_smi(port) && port.guid().is_some_and(|guid| main_guids.contains(&guid))
    };

    let mut counted: Vec<_> = adapters
        .iter()
        .filter(|Adapter { device, .. }| {
            device.port_count.is_none() || candidates(device).next().is_some()
        })
        .collect();
    if !named.is_empty() {
        return counted;
    }
    counted.retain(|adapter| !adapter.device.ports.iter().any(is_plane));
    if counted.iter().any(|adapter| !adapter.is_virtual) {
        counted.retain(|adapter| !adapter.is_virtual);
    }
    counted
}

fn good_port(expected: &Expected) -> String {
    match expected.rate_gbps {
        Some(rate) => format!("Active at {rate} Gb/sec"),
        None => "Active".into(),
    }
}

fn check_port(port: &Port, expected: &Expected) -> Check {
    let wanted = good_port(expected);
    if port.link_layer.is_none() {
        return Check::new("link-layer", None, "InfiniBand".into(), "unknown".into());
    }
    if port.state != Some(PortState::Active) {
        let found = format!("{} ({})", or_unknown(port.state), or_unknown(port.physical_state));
        let advice = match port.physical_state {
            Some(PhysicalState::LinkUp) => {
                "the link is up, so check that a subnet manager runs: sminfo"
            }
            Some(PhysicalState::Disabled) => {
                "enable the port with ibportstate, and check that the cable is a supported one"
            }
            _ => "check the cable and the switch port",
        };
        return Check::new("port-not-active", port.state.map(|_| false), wanted, found)
            .advising(advice);
    }
    let holds = match expected.rate_gbps {
        Some(least) => port.rate.as_ref().map(|rate| rate.gbps >= least),
        None => Some(true),
    };
    Check::new(
        "port-rate",
        holds,
        wanted,
        format!("Active at {}", or_unknown(port.rate.as_ref())),
    )
    .advising(
        "reseat or replace the cable, and compare both ends' widths and speeds with ibportstate",
    )
}

/// Counts the good ports. If the others are not needed, they are spares and not faults.
fn check_count(ports: &mut [Check], expected: &Expected) -> Check {
    let count = |verdict| ports.iter().filter(|check| check.verdict == verdict).count();
    let (good, unknown) = (count(Verdict::Passed), count(Verdict::Unknown));
    let needed = expected.ports.unwrap_or(ports.len().max(1));
    let holds = (good >= needed || good + unknown < needed).then_some(good >= needed);
    for check in ports.iter_mut() {
        match (holds, check.verdict) {
            (Some(true), Verdict::Failed | Verdict::Unknown) | (None, Verdict::Failed) => {
                check.verdict = Verdict::Spare
            }
            _ => {}
        }
    }
    let plural = if needed == 1 { "" } else { "s" };
    let wanted = format!("{needed} InfiniBand port{plural} {}", good_port(expected));
    let check = Check::new("port-count", holds, wanted, format!("{good} of {}", ports.len()));
    Check { is_consequence: ports.len() >= needed, ..check.advising(FIND_ADAPTER) }
}

fn check_firmware(device: &Device, allowed: &[String]) -> Option<Check> {
    let version = device.firmware_version.as_ref();
    let holds = version.map(|version| allowed.contains(version));
    let check = Check::new("firmware", holds, allowed.join(" or "), or_unknown(version));
    (!allowed.is_empty()).then(|| {
        check.advising("update the firmware; a new one runs only after the adapter is reset")
    })
}

fn check_pci_width(adapter: &Adapter, floor: Floor) -> Option<Check> {
    let check = check_pci(
        "pcie-width",
        adapter,
        floor,
        |link| link.lanes.into(),
        |lanes| format!("PCIe x{lanes}"),
    )?;
    Some(check.advising("reseat the card, and check the slot's width and bifurcation; --pcie-width allows a narrower slot"))
}

fn check_pci_speed(adapter: &Adapter, floor: Floor) -> Option<Check> {
    let text = |speed| format!("PCIe at {} GT/s", f64::from(speed) / 1000.0);
    let check = check_pci("pcie-speed", adapter, floor, |link| link.megatransfers, text)?;
    Some(check.advising("reseat the card, and check the slot's generation in the BIOS; --pcie-speed allows a slower slot"))
}

fn check_pci(
    kind: &'static str,
    adapter: &Adapter,
    floor: Floor,
    measure: fn(PciLink) -> u32,
    text: fn(u32) -> String,
) -> Option<Check> {
    let found = adapter.pci.map(measure);
    let least = match floor {
        Floor::None => return None,
        // A virtual function has no link of its own to compare.
        Floor::Maximum => found.and(adapter.max_pci).map(measure)?,
        Floor::Given(least) => least,
    };
    Some(Check::new(
        kind,
        found.map(|found| found >= least),
        text(least),
        or_unknown(found.map(text)),
    ))
}
