//! The safety checks of a change. A check that cannot finish raises an objection.

use std::fmt::Display;

use ib_umad::Lid;

use super::entrance::{Entrance, Reliance, discover};
use super::{Action, FarEnd, Objection, PortChange, Setting};
use crate::requests::error::Error;
use crate::requests::port_status::PortStatus;
use crate::requests::session::Session;
use crate::subnet::fabric::Port;
use crate::wire::link::{Link, Speed, Width};
use crate::wire::smp::PortInfo;

/// The objections that follow from the port's own attributes.
pub(super) fn of_port(port: &PortStatus, change: &PortChange) -> Vec<Objection> {
    let settings = || change.settings.iter().copied();
    let mut found = Vec::new();
    if !port.is_end_port() && settings().any(Setting::is_m_key) {
        found.push(Objection::NoMKey);
    }
    if port.mlnx_info().is_none() && settings().any(Setting::is_vendor) {
        found.push(Objection::NoVendorAttribute);
    }
    if !port.info.is_down() {
        let unsupported = settings().filter(|setting| setting.is_unsupported(port));
        found.extend(unsupported.map(Objection::Unsupported));
    } else if settings().next().is_some() || !change.action.is_none_or(Action::is_physical) {
        found.push(Objection::PortDown);
    }
    found
}

/// Objects unless the LIDs that the port gains with the PortInfo `new` are known to be free.
pub(super) async fn of_lids(
    session: &mut Session<'_>,
    port: &PortStatus,
    new: &PortInfo,
) -> Result<Option<Objection>, Error> {
    // A port ignores the low LMC bits of a LID, so an unaligned LID also claims the LIDs below it.
    let below = (new.lid().0 >> new.lmc() << new.lmc()).max(1)..new.lid().0;
    let mut gained: Vec<_> = below.map(Lid).chain(new.lids()).collect();
    gained.retain(|&lid| !port.info.lids().any(|old| old == lid));
    if gained.is_empty() {
        return Ok(None);
    }
    let unchecked = |reason| Objection::Unchecked { what: "whether the LID is free", reason };
    let fabric = match discover(session).await? {
        Ok(fabric) => fabric,
        Err(failure) => return Ok(Some(unchecked(failure.to_string()))),
    };
    let in_use = |other: Port<'_>| {
        let lid = other.lids().find(|lid| gained.contains(lid))?;
        Some(Objection::LidInUse { lid, guid: other.guid(), node: other.node().to_string() })
    };
    let hole = || fabric.faults().first().map(|fault| unchecked(fault.describe(&fabric)));
    Ok(fabric.end_ports().find_map(in_use).or_else(hole))
}

/// Objects to new speeds or widths on a link that the sender depends on, unless the far end is
/// known to allow them.
pub(super) async fn of_training(
    session: &mut Session<'_>,
    port: &PortStatus,
    change: &PortChange,
    entrance: Option<Entrance>,
    far_end: &FarEnd,
) -> Result<Option<Objection>, Error> {
    let settings: Vec<_> =
        change.settings.iter().copied().filter(|new| new.needs_training()).collect();
    let objection = match far_end {
        _ if settings.is_empty() => None,
        FarEnd::NoCable | FarEnd::NoLink => None,
        FarEnd::Port(peer) => mismatch(port, &settings, peer.port.link()),
        FarEnd::Unknown(reason) => Some(Objection::Unchecked {
            what: "whether the link, which this host depends on, could train again",
            reason: reason.clone(),
        }),
    };
    if objection.is_none() {
        return Ok(None);
    }
    let reliance = Reliance::find(session, port, entrance).await?;
    Ok(objection.filter(|_| matches!(reliance, Reliance::OnlyWay { .. })))
}

fn mismatch(port: &PortStatus, settings: &[Setting], peer: Link<'_>) -> Option<Objection> {
    let mut changed = port.clone();
    for setting in settings {
        match (setting.is_vendor(), &mut changed.mlnx) {
            (false, _) => setting.write(&mut changed.info),
            (true, Some(Ok(mlnx))) => setting.write(mlnx),
            (true, _) => {}
        }
    }
    let (own, is_width) = (changed.link(), |new: &Setting| matches!(new, Setting::Width(_)));
    let by_width = || without_common(widths(own), widths(peer));
    let by_speed = || without_common(speeds(own), speeds(peer));
    let by_width = settings.iter().any(is_width).then(by_width).flatten();
    by_width.or_else(|| (!settings.iter().all(is_width)).then(by_speed).flatten())
}

fn widths(link: Link<'_>) -> Vec<Width> {
    link.enabled_widths().filter(|&width| link.supported_widths().any(|has| has == width)).collect()
}

fn speeds(link: Link<'_>) -> Vec<Speed> {
    link.enabled_speeds().filter(|&speed| link.supported_speeds().any(|has| has == speed)).collect()
}

fn without_common<T: PartialEq + Display>(own: Vec<T>, peer: Vec<T>) -> Option<Objection> {
    let far_end = peer.iter().map(T::to_string).collect::<Vec<_>>().join(", ");
    (!own.iter().any(|mode| peer.contains(mode))).then_some(Objection::CannotTrain { far_end })
}
