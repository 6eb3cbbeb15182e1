//! The host check of a port's error counters.
//!
//! Each read of a counter in sysfs is a command to the firmware. A restricted function refuses it,
//! and the driver logs every refusal. So functions that are known to be restricted are not asked,
//! and no port is asked again after it has refused.

use std::io::ErrorKind;

use anyhow::{Context as _, Result};
use ib_mad::health::Checks;
use ib_mad::pma::{Counter, PortCounters, Thresholds};
use ib_umad::{DevicePort, Error, parse_number};

use super::gate::{ActivePort, Check};
use crate::context::Context;

/// The counters for the port's own link, with their sysfs files. The other counters record faults
/// elsewhere in the fabric, which are no reason to keep a job off this host.
const FILES: [(Counter, &str); 7] = [
    (Counter::SymbolErrorCounter, "symbol_error"),
    (Counter::LinkErrorRecoveryCounter, "link_error_recovery"),
    (Counter::LinkDownedCounter, "link_downed"),
    (Counter::PortRcvErrors, "port_rcv_errors"),
    (Counter::LocalLinkIntegrityErrors, "local_link_integrity_errors"),
    (Counter::ExcessiveBufferOverrunErrors, "excessive_buffer_overrun_errors"),
    (Counter::PortXmitDiscards, "port_xmit_discards"),
];

const ADVICE: &str = "reseat and clean the cable, and clear the counters with perfquery -R; if they \
                      rise again, replace the cable";

type Counts = Vec<(Counter, u64)>;

/// The thresholds of `ibfabric check`, except that discards fail a port only when the counter is
/// saturated, since congestion causes discards too.
pub(super) fn default_thresholds() -> Thresholds {
    let mut thresholds = Checks::default().thresholds;
    thresholds.suppress(Counter::PortXmitDiscards);
    thresholds
}

/// For each port, a check that did not pass if it has too many errors or unreadable counters.
pub(super) fn check(
    cx: &mut Context,
    ports: &[ActivePort<'_>],
    thresholds: &Thresholds,
) -> Vec<Option<Check>> {
    let readings = Vec::from_iter(ports.iter().map(|port| read(cx, port)));
    // A reboot takes all the host's links down, so allow the link-down count that all ports share.
    let downs = readings.iter().flatten().flatten().filter(|(counter, _)| is_down(*counter));
    let downs = Vec::from_iter(downs.map(|&(_, count)| count));
    let restarts = downs.iter().copied().min().filter(|_| downs.len() > 1).unwrap_or(0);

    let judge = |reading: Result<Counts>| {
        let wanted = "few errors".into();
        let counts = match reading {
            Ok(counts) => counts,
            Err(error) => return Some(Check::new("port-errors", None, wanted, error.to_string())),
        };
        let too_high = counts.into_iter().filter_map(|(counter, count)| {
            let most = thresholds.get(counter);
            let most = most.saturating_add(if is_down(counter) { restarts } else { 0 });
            match count {
                _ if count >= ceiling(counter) => Some(format!("{counter} {count} (its ceiling)")),
                _ if count > most => Some(format!("{counter} {count} (more than {most})")),
                _ => None,
            }
        });
        let found = Vec::from_iter(too_high).join(", ");
        (!found.is_empty())
            .then(|| Check::new("port-errors", Some(false), wanted, found).advising(ADVICE))
    };
    readings.into_iter().map(judge).collect()
}

fn is_down(counter: Counter) -> bool {
    counter == Counter::LinkDownedCounter
}

/// The counter's maximum. Sysfs gives error counters in the width of PortCounters, not in 64 bits.
fn ceiling(counter: Counter) -> u64 {
    PortCounters::field(counter.name()).map_or(u64::MAX, |field| (1 << field.width()) - 1)
}

/// The counters that the port offers. A container or a virtual function has none.
fn read(cx: &mut Context, port: &ActivePort<'_>) -> Result<Counts> {
    let mut counts = Vec::new();
    if !port.port.is_infiniband() || is_restricted(&port.source) {
        return Ok(counts);
    }
    for (counter, file) in FILES {
        let refusal = match port.source.attribute(&format!("counters/{file}")) {
            // Older kernels give this text in place of an error.
            Ok(text) if text.starts_with("N/A") => text,
            Ok(text) => {
                let count = parse_number(text.trim()).ok();
                let count = count.with_context(|| format!("{text:?} in its file {file}"))?;
                counts.push((counter, count));
                continue;
            }
            Err(error) if error.is_not_found() => continue,
            Err(error) if is_refusal(&error) => error.to_string(),
            Err(error) => return Err(error.into()),
        };
        cx.problem(format!("{} does not offer its error counters: {refusal}", port.source));
        break;
    }
    Ok(counts)
}

/// Whether the port belongs to an NVLink bridge or a virtual function. In a guest, a virtual
/// function can be recognised only by its missing PCI Express link.
fn is_restricted(port: &DevicePort) -> bool {
    let function = port.device().pci_function();
    port.device().is_nvlink_bridge()
        || function.is_ok_and(|own| own.physical_function().is_some() || own.lacks_link())
}

/// The kernel gives EINVAL if the firmware refuses, and ENOSYS if the driver cannot ask it.
fn is_refusal(error: &Error) -> bool {
    let kind = error.errno().map(|errno| std::io::Error::from_raw_os_error(errno).kind());
    matches!(
        kind,
        Some(ErrorKind::InvalidInput | ErrorKind::Unsupported | ErrorKind::PermissionDenied)
    )
}
