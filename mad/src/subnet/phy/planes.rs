//! Which plane of an XDR cable a port is.

use crate::subnet::fabric::Port;
use crate::subnet::names::Parts;
use crate::wire::link::{Speed, Width};

/// The most planes that a port has.
pub(super) const PLANES: u8 = 4;

/// The port's plane number, counted from 1. Returns `None` if the port is not a plane, or if its
/// number cannot be determined.
///
/// On an adapter it is the port's number. Each chip of a Q3400 switch is one plane of all its
/// cables, and its description says which. A port of any other switch goes by its peer.
pub fn plane(port: Port<'_>) -> Option<u8> {
    match port.node().is_switch() {
        true => {
            of_chip(port).or_else(|| port.peer().and_then(|far| of_adapter(far).or(of_chip(far))))
        }
        false => of_adapter(port),
    }
}

/// An XDR port with one lane is a plane even if it is the only one that is still up.
pub(super) fn of_adapter(port: Port<'_>) -> Option<u8> {
    let (node, number) = (port.node(), port.number());
    let is_last = is_xdr_lane(port) && node.info().num_ports() >= PLANES;
    (!node.is_switch() && (port.is_plane() || is_last) && number < 16).then_some(number)
}

pub(super) fn of_chip(port: Port<'_>) -> Option<u8> {
    let is_plane = is_xdr_lane(port) || port.peer().is_some_and(|peer| peer.is_plane());
    let description = port.node().description().filter(|_| is_plane)?.text();
    let Parts { model, chip, .. } = Parts::of(&description);
    chip.filter(|chip| {
        (1..=PLANES).contains(chip) && model.is_some_and(|own| own.starts_with("Q34"))
    })
}

fn is_xdr_lane(port: Port<'_>) -> bool {
    port.speed() == Some(Speed::Xdr) && port.width() == Some(Width::X1)
}
