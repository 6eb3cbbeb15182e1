//! What a snapshot says of a port, and of the link that it is an end of.

use crate::analysis::grouping;
use crate::subnet::fabric::{Fabric, FaultKind, Node, Port};
use crate::wire::link::{Rate, Speed};
use crate::wire::smp::{PhysicalState, PortInfo};

pub(crate) fn is_up(port: Port<'_>) -> bool {
    port.info().is_some_and(PortInfo::is_link_up)
}

/// Whether an end of this cable is known not to be Active.
pub(crate) fn is_inactive(a: Port<'_>, b: Port<'_>) -> bool {
    [a, b].iter().any(|&end| end.info().is_some() && !end.is_active())
}

/// Whether data can reach an end port. An adapter's port must be Active, and a switch must have an
/// Active port.
pub(crate) fn is_reachable(port: Port<'_>) -> bool {
    match port.node().is_switch() {
        true => port.node().ports().skip(1).any(|port| port.is_active()),
        false => port.is_active(),
    }
}

/// Whether a port's link changed during discovery, so that what was read of it may be out of date.
pub(crate) fn is_unstable(port: Port<'_>) -> bool {
    let mut faults = port.node().faults().iter();
    faults.any(|fault| fault.kind == FaultKind::Unstable && fault.port == Some(port.number()))
}

/// Whether a port is known to have no link.
pub(crate) fn is_free(port: Port<'_>) -> bool {
    port.peer().is_none()
        && port.info().is_some_and(|info| info.is_down() && !info.is_link_up())
        && !is_unstable(port)
}

/// Whether a port has no known peer, though its link is up or it could not be read.
pub(crate) fn has_unknown_peer(port: Port<'_>) -> bool {
    port.number() != 0 && port.peer().is_none() && port.info().is_none_or(PortInfo::is_link_up)
}

/// Whether a port has no known peer but may have one: its link is up, is changing or could not be
/// read.
pub(crate) fn is_in_doubt(port: Port<'_>) -> bool {
    port.number() != 0 && port.peer().is_none() && !is_free(port)
}

/// Every cable once, from a switch's end if it has one.
pub(crate) fn cables(fabric: &Fabric) -> impl Iterator<Item = (Port<'_>, Port<'_>)> + Clone {
    fabric.cables().map(|(a, b)| if a.node().is_switch() { (a, b) } else { (b, a) })
}

/// A port and then its peer, unless it has none or is looped back to itself.
pub(crate) fn both_ends(port: Port<'_>) -> impl Iterator<Item = Port<'_>> {
    std::iter::once(port).chain(port.peer().filter(|peer| peer.id() != port.id()))
}

/// The width and speed of a link, taking the lower value where its ends disagree. The speed is
/// unknown if it looks like QDR but the vendor attribute that tells QDR from FDR10 could not be
/// read.
pub(crate) fn rate(a: Port<'_>, b: Port<'_>) -> Rate {
    let speed = a.speed().into_iter().chain(b.speed()).min();
    let may_be_fdr10 =
        |end: Port<'_>| end.link().is_none_or(|link| link.needs_mlnx(end.node().info()));
    let is_unsure = speed == Some(Speed::Qdr)
        && a.mlnx().or(b.mlnx()).is_none()
        && [a, b].into_iter().any(|end| may_be_fdr10(end) && has_unread(end));
    Rate {
        width: a.width().into_iter().chain(b.width()).min(),
        speed: speed.filter(|_| !is_unsure),
    }
}

/// Whether an attribute of this port, or of its whole node, could not be read.
fn has_unread(port: Port<'_>) -> bool {
    port.node().faults().iter().any(|fault| {
        fault.kind == FaultKind::Unread && fault.port.is_none_or(|number| number == port.number())
    })
}

/// The ports with a discovery fault of this kind, each with the fault's description.
pub(crate) fn with_fault(
    fabric: &Fabric,
    kind: FaultKind,
) -> impl Iterator<Item = (Port<'_>, &str)> {
    let faults = fabric.faults().iter().filter(move |fault| fault.kind == kind);
    faults.filter_map(|fault| Some((fabric.port(fault.port_id()?)?, fault.detail.as_str())))
}

/// Whether a node answered NodeInfo, but no PortInfo for any of its ports.
pub(crate) fn is_mute(node: Node<'_>) -> bool {
    node.ports().all(|port| port.info().is_none())
}

/// The groups of end ports that have the same port GUID.
pub(crate) fn sharing_guids(fabric: &Fabric) -> Vec<Vec<Port<'_>>> {
    let ports = fabric.end_ports().filter(Port::is_first_plane);
    let mut groups = grouping::groups(ports.collect(), |port| [port.guid()]);
    groups.retain(|group| group.len() > 1);
    groups
}

/// The ports, other than a switch's port 0, that are in one of these physical states.
pub(crate) fn in_states<'a>(
    fabric: &'a Fabric,
    states: &[PhysicalState],
) -> impl Iterator<Item = Port<'a>> {
    let ports = fabric.ports().filter(|port| port.number() != 0);
    ports.filter(|port| port.info().is_some_and(|info| states.contains(&info.physical_state())))
}
