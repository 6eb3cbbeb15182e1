//! Whether a host's InfiniBand adapters are as they should be.

use ib_mad::pma::Thresholds;
use ib_umad::{Capabilities, DevicePort, Guid, LinkLayer, PhysicalState, PortState};

use super::pcie::Link;
use super::{counters, siblings};
use crate::context::Context;
use crate::host::{Device, Port, or_unknown};

/// A device, with what else sysfs says of it and of its place on the PCI bus.
pub(super) struct Adapter {
    pub(super) device: Device,
    pub(super) source: ib_umad::Device,
    /// Its board's ID (PSID).
    pub(super) board: Option<String>,
    pub(super) has_verbs: Result<bool, ib_umad::Error>,
    pub(super) links: Vec<Link>,
    pub(super) is_virtual: bool,
}

/// An Active port, which gets the further checks of counters, partitions, rate and verbs.
pub(super) struct ActivePort<'a> {
    pub(super) adapter: &'a Adapter,
    pub(super) port: &'a Port,
    pub(super) source: DevicePort,
}

/// A device that the user names, or one port of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Name {
    pub(super) device: String,
    pub(super) port: Option<u8>,
}

/// What the host should have.
pub(super) struct Expected {
    /// How many good ports are enough. Without it, every port must be good.
    pub(super) ports: Option<usize>,
    /// The minimum rate. Without it, each port is compared with the other ports of its model.
    pub(super) rate_gbps: Option<f64>,
    /// `None` leaves the error counters unread.
    pub(super) thresholds: Option<Thresholds>,
    /// The firmware versions that are allowed; any, if this is empty.
    pub(super) firmware: Vec<String>,
    pub(super) pci_lanes: Minimum,
    pub(super) pci_megatransfers: Minimum,
}

/// The minimum width or speed of a PCI Express link.
#[derive(Clone, Copy)]
pub(super) enum Minimum {
    None,
    /// The best that both ends of the link can do.
    Maximum,
    Given(u32),
}

/// The result of a check. The variants are ordered worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Failed,
    Unknown,
    /// A port failed or could not be checked, but the host has enough good ports without it.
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
pub(super) struct Check {
    pub(super) verdict: Verdict,
    pub(super) kind: &'static str,
    pub(super) device: Option<String>,
    pub(super) port: Option<u8>,
    pub(super) expected: String,
    pub(super) found: String,
    /// What to try if it failed.
    pub(super) advice: &'static str,
    /// Whether this check failed only because others did. It is then not reported as a finding.
    pub(super) is_consequence: bool,
}

impl Check {
    pub(super) fn new(
        kind: &'static str,
        holds: Option<bool>,
        expected: String,
        found: String,
    ) -> Self {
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

    pub(super) fn at(self, device: &str, port: Option<u8>) -> Self {
        Self { device: Some(device.into()), port, ..self }
    }

    pub(super) fn advising(self, advice: &'static str) -> Self {
        Self { advice, ..self }
    }
}

const FIND_ADAPTER: &str =
    "look for the adapter in lspci and dmesg, and for Ethernet ports in ibstat";

/// Checks the `named` devices, or else all InfiniBand devices and the adapters without a driver
/// (`unbound`). The result is sorted worst first.
pub(super) fn check(
    cx: &mut Context,
    adapters: &[Adapter],
    mut unbound: Vec<Check>,
    named: &[Name],
    expected: &Expected,
) -> Vec<Check> {
    let adapters = counted(adapters, named);
    let mut checks: Vec<_> = named.iter().filter_map(|name| check_name(name, &adapters)).collect();
    // The checks of each port. A port is good if all of its checks pass.
    let mut ports: Vec<Vec<Check>> = Vec::new();
    if named.is_empty() {
        // Each adapter without a driver counts as one bad port.
        ports.extend(unbound.into_iter().map(|check| vec![check]));
    } else if !checks.is_empty() {
        // An adapter without a driver may be the named device that is missing.
        checks.append(&mut unbound);
    }

    let (mut has_roce, mut active, mut places) = (false, Vec::new(), Vec::new());
    for &adapter in &adapters {
        let device = &adapter.device;
        if device.port_count.is_none() {
            let check = Check::new("port-list", None, "its ports".into(), "unknown".into());
            ports.push(vec![check.at(&device.name, None)]);
        }
        for port in ports_to_check(device, named) {
            has_roce |= port.link_layer == Some(LinkLayer::Ethernet);
            if port.state == Some(PortState::Active)
                && let Ok(source) = adapter.source.port(port.number)
            {
                active.push(ActivePort { adapter, port, source });
                places.push(ports.len());
            }
            ports
                .push(vec![check_port(device, port, expected).at(&device.name, Some(port.number))]);
        }
    }
    for (place, faults) in places.into_iter().zip(check_active(cx, &active, expected)) {
        if !faults.is_empty() {
            ports[place].retain(|check| check.verdict != Verdict::Passed);
            ports[place].extend(faults);
        }
    }
    let mut total = check_count(&mut ports, if has_roce { "RDMA" } else { "InfiniBand" }, expected);
    total.is_consequence |= !checks.is_empty();
    checks.push(total);
    checks.extend(ports.into_iter().flatten());

    let mut judged = Vec::new();
    for Adapter { device, links, .. } in adapters {
        let mut own = Vec::from_iter(check_firmware(device, &expected.firmware));
        for link in links {
            if !(link.is_shared() && judged.contains(&link)) {
                own.extend(link.checks(expected));
                judged.push(link);
            }
        }
        checks.extend(own.into_iter().map(|check| check.at(&device.name, None)));
    }
    checks.sort_by_key(|check| check.verdict);
    checks
}

/// A failed check, if the named device or port does not exist.
fn check_name(name: &Name, adapters: &[&Adapter]) -> Option<Check> {
    let mut devices = adapters.iter().map(|adapter| &adapter.device);
    let (wanted, advice) = match (devices.find(|device| device.name == name.device), name.port) {
        (None, _) => ("an RDMA device", FIND_ADAPTER),
        (Some(device), Some(number))
            if device.port_count.is_some()
                && device.ports.iter().all(|port| port.number != number) =>
        {
            ("a port", "ibstat lists the device's ports")
        }
        _ => return None,
    };
    let check = Check::new("device-missing", Some(false), wanted.into(), "none".into());
    Some(check.at(&name.device, name.port).advising(advice))
}

/// The ports of a device to check: those that are, or may be, InfiniBand. An Ethernet port is
/// checked only if the user names it, or names a device that has only Ethernet ports.
fn ports_to_check<'a>(device: &'a Device, named: &[Name]) -> Vec<&'a Port> {
    let may_be_infiniband = |port: &Port| port.is_infiniband() || port.link_layer.is_none();
    let is_named = |port| named.iter().any(|name| name.device == device.name && name.port == port);
    let is_roce = !device.ports.iter().any(may_be_infiniband);
    let is_gated = |port: &&Port| match named {
        [] => may_be_infiniband(port),
        _ => {
            is_named(Some(port.number)) || (is_named(None) && (is_roce || may_be_infiniband(port)))
        }
    };
    device.ports.iter().filter(is_gated).collect()
}

/// The adapters to check: the named ones, or else those with InfiniBand ports. In the second case,
/// devices that share another device's cable are skipped: the device for an XDR adapter's planes,
/// and virtual functions on a host that has physical functions.
fn counted<'a>(adapters: &'a [Adapter], named: &[Name]) -> Vec<&'a Adapter> {
    if !named.is_empty() {
        return adapters.iter().collect();
    }
    // An XDR adapter's main port has no QP0, and its planes have the same GUID.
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
            device.port_count.is_none() || !ports_to_check(device, &[]).is_empty()
        })
        .collect();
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

/// For each Active port, the faults that would still keep a job from using it.
fn check_active(
    cx: &mut Context,
    ports: &[ActivePort<'_>],
    expected: &Expected,
) -> Vec<Vec<Check>> {
    let errors = match &expected.thresholds {
        Some(thresholds) => counters::check(cx, ports, thresholds),
        None => vec![None; ports.len()],
    };
    let others = errors.into_iter().zip(siblings::check_partitions(ports));
    let faults = |(own, (errors, partitions)): (&ActivePort<'_>, _)| {
        let rate = siblings::check_rate(own, ports).filter(|_| expected.rate_gbps.is_none());
        let all = [siblings::check_verbs(own, ports), partitions, rate, errors];
        let place = |check: Check| check.at(&own.adapter.device.name, Some(own.port.number));
        all.into_iter().flatten().map(place).collect()
    };
    ports.iter().zip(others).map(faults).collect()
}

fn check_port(device: &Device, port: &Port, expected: &Expected) -> Check {
    let wanted = good_port(expected);
    if port.link_layer.is_none() {
        return Check::new("link-layer", None, "InfiniBand".into(), "unknown".into());
    }
    if port.state != Some(PortState::Active) {
        let mut found = format!("{} ({})", or_unknown(port.state), or_unknown(port.physical_state));
        let lacks_guid =
            port.is_infiniband() && [device.node_guid, port.guid()].contains(&Some(Guid(0)));
        if lacks_guid {
            found += ", because its GUID is 0";
        }
        let advice = match port.physical_state {
            _ if lacks_guid => {
                "a virtual function gets its GUIDs from the hypervisor: there, set node_guid and \
                 port_guid with ip link set DEVICE vf NUMBER, and bind the function again"
            }
            _ if !port.is_infiniband() => {
                "check the cable and the switch port, and that its interface is up in ip link"
            }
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
        None => port.rate.as_ref().map(|_| true),
    };
    let advice = match port.is_infiniband() {
        true => {
            "reseat or replace the cable, and compare both ends' widths and speeds with ibportstate"
        }
        false => "reseat or replace the cable, and compare both ends' speeds with ethtool",
    };
    Check::new("port-rate", holds, wanted, format!("Active at {}", or_unknown(port.rate.as_ref())))
        .advising(advice)
}

/// Counts the good ports. If the others are not needed, they are spares and not faults.
fn check_count(ports: &mut [Vec<Check>], kind: &str, expected: &Expected) -> Check {
    let worst = |checks: &Vec<Check>| checks.iter().map(|check| check.verdict).min();
    let count = |verdict| ports.iter().filter(|checks| worst(checks) == Some(verdict)).count();
    let (good, unknown) = (count(Verdict::Passed), count(Verdict::Unknown));
    let needed = expected.ports.unwrap_or(ports.len().max(1));
    let holds = (good >= needed || good + unknown < needed).then_some(good >= needed);
    for check in ports.iter_mut().flatten() {
        match (holds, check.verdict) {
            (Some(true), Verdict::Failed | Verdict::Unknown) | (None, Verdict::Failed) => {
                check.verdict = Verdict::Spare
            }
            _ => {}
        }
    }
    let plural = if needed == 1 { "" } else { "s" };
    let wanted = format!("{needed} sound {kind} port{plural} {}", good_port(expected));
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
