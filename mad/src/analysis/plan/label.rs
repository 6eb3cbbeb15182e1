//! Port labels, which can be turned into port numbers only once the device's model is known.

use std::fmt;

use super::Socket;
use crate::analysis::shape::model;
use crate::subnet::fabric::Node;
use crate::subnet::names::{Blade, Parts};
use crate::wire::vendor::devices::{NVIDIA, QUANTUM_3};

/// What a plan calls a port, instead of its number or in addition to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(not(feature = "import"), allow(dead_code))]
pub(crate) enum Label {
    /// The chip of a director's leaf blade that the port is on.
    Chip { blade: u8, chip: u8 },
    /// The numbers of a label on a switch's front, such as `1/17/2`.
    Cage(Box<[u8]>),
    /// The name that NVOS gives a switch's port, such as `sw37p1`.
    Sw { cage: u8, port: u8 },
    /// A name that the host's system or an inventory gives it, such as `ib0`.
    Interface(Box<str>),
}

/// NVIDIA's single-chip switches: the device ID, part of the model name, the number of cages, and
/// the number of ports per cage.
const SWITCHES: [(u16, &str, u8, u8); 4] = [
    (0xd2f2, "QM97", 32, 2),
    (0xd2f0, "QM87", 40, 1),
    (0xcf08, "SB78", 36, 1),
    (0xcb20, "SB77", 36, 1),
];

/// The blade and the chip that a node is, by its description.
pub(super) fn chip_of(node: Node<'_>) -> Option<(u8, u8)> {
    let description = node.description()?.text();
    match Parts::of(&description) {
        Parts { blade: Some(Blade::Leaf(blade)), chip: Some(chip), .. } => Some((blade, chip)),
        _ => None,
    }
}

/// The number of the port that a socket's label means on a switch.
pub(super) fn port_on(socket: &Socket, node: Node<'_>) -> Option<u8> {
    match *socket.label.as_ref()? {
        Label::Cage(ref parts) => cage_port(node, parts),
        Label::Sw { cage, port } => xdr_port(node, cage, port).or(cage_port(node, &[cage, port])),
        _ => None,
    }
}

/// The port number for a cage and port on an XDR switch. A Q3400 has 72 cages of two ports, and the
/// Q3450, with co-packaged optics, has 144 of one. The numbering of a Q3200 is not known.
fn xdr_port(node: Node<'_>, cage: u8, port: u8) -> Option<u8> {
    let description = node.description().map(|description| description.text()).unwrap_or_default();
    let (cages, each) = match Parts::of(&description).model {
        Some(name) if name.contains("Q345") => (144, 1),
        Some(name) if name.contains("Q34") => (72, 2),
        None if model(node) == QUANTUM_3 => (72, 2),
        _ => return None,
    };
    ((1..=cages).contains(&cage) && (1..=each).contains(&port)).then(|| (cage - 1) * each + port)
}

/// The port number for a cage label. Returns `None` for a switch in split mode, whose numbering
/// depends on settings that it does not report.
fn cage_port(node: Node<'_>, label: &[u8]) -> Option<u8> {
    let description = node.description().map(|description| description.text()).unwrap_or_default();
    let parts = Parts::of(&description);
    let (_, _, cages, each) = SWITCHES.into_iter().find(|&(device, name, ..)| {
        model(node) == (NVIDIA, device) || parts.model.is_some_and(|own| own.contains(name))
    })?;
    // The last port may lead to the aggregation node.
    let is_unsplit = (cages * each..=cages * each + 1).contains(&node.info().num_ports());
    let (cage, port) = match (each, label) {
        (2, &[1, cage, port] | &[cage, port]) => (cage, port),
        (1, &[1, cage]) => (cage, 1),
        _ => return None,
    };
    let exists = (1..=cages).contains(&cage) && (1..=each).contains(&port);
    (is_unsplit && exists && parts.blade.is_none()).then(|| (cage - 1) * each + port)
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chip { blade, chip } => write!(f, "blade {blade} chip {chip}"),
            Self::Cage(parts) => {
                f.write_str(&Vec::from_iter(parts.iter().map(u8::to_string)).join("/"))
            }
            Self::Sw { cage, port } => write!(f, "sw{cage}p{port}"),
            Self::Interface(name) => f.write_str(name),
        }
    }
}
