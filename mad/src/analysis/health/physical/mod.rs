//! The checks of the physical layer, and the readings that they share.

mod ber_limits;
pub(super) mod bit_errors;
pub(super) mod firmware;
mod gaps;
mod notes;
pub(super) mod optics;
pub(super) mod switch_health;

pub use self::ber_limits::BerLimits;
pub(super) use self::gaps::name_gaps;
pub use self::gaps::unread_phy;
pub(super) use self::notes::{explain, name_cages};
use super::Place;
use super::exam::Exam;
use crate::fabric::{Node, Port};
use crate::phy::{NodeReading, PortReading};
use crate::snapshot::Snapshot;

fn port<'a>(snapshot: &'a Snapshot, port: Port<'_>) -> Option<&'a PortReading> {
    snapshot.phy.as_ref()?.port(port.id())
}

pub(super) fn node<'a>(snapshot: &'a Snapshot, node: Node<'_>) -> Option<&'a NodeReading> {
    snapshot.phy.as_ref()?.node(node.id())
}

/// Whether a register and PortInfo disagree on a port's link, so that neither is believed.
pub(super) fn is_disputed(snapshot: &Snapshot, at: Port<'_>) -> bool {
    port(snapshot, at).is_some_and(|reading| reading.contradicts(at))
}

/// Such as `AOC-200G-15M, serial SN123`.
pub(super) fn module_name(snapshot: &Snapshot, at: Port<'_>) -> Option<String> {
    let module = port(snapshot, at)?.module.filter(|module| module.is_present())?;
    let (part, serial) = (module.part_text(), module.serial_text());
    let parts: Vec<_> =
        part.into_iter().chain(serial.map(|text| format!("serial {text}"))).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// A link from this end, with what is plugged into it as the note.
fn place_with_modules(exam: &Exam<'_>, near: Port<'_>) -> Place {
    let name = |end| module_name(exam.snapshot, end);
    let note = match (name(near), near.peer().and_then(name)) {
        (Some(near), Some(far)) if near != far => Some(format!("modules {near}, and {far}")),
        (near, far) => near.or(far).map(|name| format!("cable {name}")),
    };
    Place { note, ..exam.place(near) }
}
