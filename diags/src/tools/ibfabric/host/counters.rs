//! The gate's check of a port's error counters.
//!
//! Each read of a counter in sysfs is a command to the firmware. A restricted function refuses it,
//! and the driver logs every refusal. So functions that are known to be restricted are not asked,
//! and no port is asked again after it has refused.

use std::io::ErrorKind;

use anyhow::{Context as _, Result};
use ib_mad::health::Checks;
use ib_mad::pma::{Counter, PortCounters, Thresholds};
use ib_umad::{DevicePort, Error, parse_number};

use super::gate::{Check, Subject};
use crate::context::Context;

/// The counters that tell of the port's own link, and their files. The others count what happened
/// elsewhere in the fabric, which is no reason to keep a job from this host.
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

/// Those of `ibfabric check`, except that discards fail a port only at their ceiling, since
/// congestion causes them too.
pub(super) fn default_thresholds() -> Thresholds {
    let mut thresholds = Checks::default().thresholds;
    thresholds.suppress(Counter::PortXmitDiscards);
    thresholds
}

/// A check for each of these ports that has too many errors, or whose counters make no sense.
pub(super) fn check(
    cx: &mut Context,
    ports: &[Subject<'_>],
    thresholds: &Thresholds,
) -> Vec<Option<Check>> {
    let readings = Vec::from_iter(ports.iter().map(|port| read(cx, port)));
    // A restart of the host takes all its links down, so what they all have is no fault of any.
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

/// Sysfs gives each error counter as PortCounters has it, never in 64 bits.
fn ceiling(counter: Counter) -> u64 {
    PortCounters::field(counter.name()).map_or(u64::MAX, |field| (1 << field.width()) - 1)
}

/// The counters that the port offers. A container or a virtual function has none.
fn read(cx: &mut Context, port: &Subject<'_>) -> Result<Counts> {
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

/// Whether it is an NVLink bridge, or a virtual function, which in a guest shows only by having no
/// PCI Express link.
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
