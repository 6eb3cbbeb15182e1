//! Voltaire's directors, whose chips tell their slots only by how they are wired to each other.

use ib_mad::fabric::{Node, Port};

use super::{Board, Slot};

pub(super) const VENDOR: u32 = 0x8f1;

/// A chip, by its device ID.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Chip {
    Spine(Spine),
    Line(Line),
    Router,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Spine {
    /// sFB-4, in a chassis of this model.
    Small(&'static str),
    /// sFB-12, with three chips a board.
    Large(&'static str),
    Sfb4700,
    /// Two chips a board, each with half of its ports on the front panel.
    Sfb4700X2,
    Sfb4200,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Line {
    Slb24,
    Slb8,
    Slb2024,
    Slb4018,
}

fn chip(node: Node<'_>) -> Option<Chip> {
    if node.info().vendor_id() != VENDOR {
        return None;
    }
    Some(match node.info().device_id() {
        0x5a00 | 0x5a01 => Chip::Router,
        0x5a0b | 0x5a33 => Chip::Spine(Spine::Small("ISR9096")),
        0x5a40 => Chip::Spine(Spine::Small("ISR2004")),
        0x5a08 | 0x5a32 => Chip::Spine(Spine::Large("ISR9288")),
        0x5a37 => Chip::Spine(Spine::Large("ISR2012")),
        0x5a5c => Chip::Spine(Spine::Sfb4700),
        0x5a5d => Chip::Spine(Spine::Sfb4700X2),
        0x5a60 => Chip::Spine(Spine::Sfb4200),
        0x5a09 | 0x5a34 | 0x5a42 => Chip::Line(Line::Slb24),
        0x5a0d => Chip::Line(Line::Slb8),
        0x5a38 => Chip::Line(Line::Slb2024),
        0x5a5b => Chip::Line(Line::Slb4018),
        _ => return None,
    })
}

fn spine(node: Node<'_>) -> Option<Spine> {
    match chip(node)? {
        Chip::Spine(spine) if node.is_switch() => Some(spine),
        _ => None,
    }
}

pub(super) fn is_spine(node: Node<'_>) -> bool {
    spine(node).is_some()
}

/// The peer ports of a node's links inside its chassis.
pub(super) fn backplane<'a>(node: Node<'a>) -> impl Iterator<Item = Port<'a>> {
    let last = match chip(node) {
        Some(Chip::Line(Line::Slb4018) | Chip::Spine(Spine::Sfb4700X2)) => 18,
        Some(Chip::Line(_)) => 12,
        _ => 36,
    };
    let inside = node.ports().filter(move |port| port.number() <= last);
    inside.filter_map(|port| port.peer())
}

pub(super) fn slot(node: Node<'_>) -> Option<Slot> {
    let spine_port = || backplane(node).find_map(|peer| Some((spine(peer.node())?, peer)));
    let (spine, board, (number, chip)) = match chip(node) {
        Some(Chip::Spine(spine)) if node.is_switch() => {
            let line = backplane(node).find(|peer| peer.node().is_switch())?;
            (spine, Board::Spine, spine.place(line.number())?)
        }
        Some(Chip::Line(_)) if node.is_switch() => {
            let (spine, port) = spine_port()?;
            (spine, Board::Line, spine.line_place(port.number())?)
        }
        // Whatever else a spine is wired to, other than a switch, is a router module.
        kind if kind == Some(Chip::Router) || !node.is_switch() => {
            let (spine, port) = spine_port()?;
            (spine, Board::Router, spine.router_place(port)?)
        }
        _ => return None,
    };
    Some(Slot { model: spine.model().into(), board, number, chip })
}

/// The slot and chip for port `number` of `ports`, where a slot has `chips` chips that each take
/// `run` ports in a row. All count from 1.
fn spread(number: u8, ports: u8, chips: u8, run: u8) -> Option<(u8, u8)> {
    let index = number.checked_sub(1).filter(|&index| index < ports)? / run;
    Some((index / chips + 1, index % chips + 1))
}

impl Spine {
    fn model(self) -> &'static str {
        match self {
            Self::Small(model) | Self::Large(model) => model,
            Self::Sfb4700 | Self::Sfb4700X2 => "ISR4700",
            Self::Sfb4200 => "ISR4200",
        }
    }

    /// Its own slot and chip, from the port of a line chip that leads to it.
    fn place(self, port: u8) -> Option<(u8, u8)> {
        match (self, port) {
            (Self::Small(_), _) => spread(port, 12, 1, 3),
            (Self::Large(_), _) => spread(port, 12, 3, 1),
            (Self::Sfb4700, _) => spread(port, 18, 1, 2),
            (Self::Sfb4700X2, _) => spread(port, 18, 2, 1).map(|(slot, chip)| (slot, 3 - chip)),
            (Self::Sfb4200, 1..=4) => Some((1, 1)),
            (Self::Sfb4200, 7..) => spread(port - 2, 16, 1, 4),
            (Self::Sfb4200, _) => None,
        }
    }

    /// The slot and chip of the line board at one of its ports.
    fn line_place(self, port: u8) -> Option<(u8, u8)> {
        match self {
            Self::Small(_) => spread(port, 24, 2, 3),
            Self::Large(_) => spread(port, 24, 2, 1),
            Self::Sfb4700 => spread(port, 36, 1, 2),
            Self::Sfb4700X2 => spread(port, 18, 1, 1),
            Self::Sfb4200 => spread(port, 36, 1, 4),
        }
    }

    /// The slot and module of the router at one of its ports.
    fn router_place(self, port: Port<'_>) -> Option<(u8, u8)> {
        let (slot, _) = self.line_place(port.number())?;
        let module = match (self, port.node().guid().0 % 4) {
            (Self::Small(_), _) => 3 - (port.number() - 1) % 3,
            (Self::Large(_), 3) => 1,
            (Self::Large(_), 1) => 3,
            (Self::Large(_), _) => 2,
            _ => return None,
        };
        Some((slot, module))
    }
}

/// Where a chip stands among the spines, or among the lines and routers, of its chassis.
pub(super) fn index(node: Node<'_>, slot: &Slot) -> u8 {
    let chips_a_slot = match chip(node) {
        Some(Chip::Spine(Spine::Small(_) | Spine::Sfb4200) | Chip::Line(Line::Slb4018)) => {
            return slot.number;
        }
        Some(Chip::Spine(Spine::Sfb4700 | Spine::Sfb4700X2)) => 2,
        _ => 3,
    };
    chips_a_slot * (slot.number - 1) + slot.chip
}

/// The number on the front panel of a port of the first or second chip of a board.
pub(super) fn external(port: Port<'_>, chip_number: u8) -> Option<u8> {
    /// The panel of an sLB-24's first chip, from its port 13 on.
    const SLB24: [u8; 12] = [6, 5, 4, 18, 17, 16, 1, 2, 3, 13, 14, 15];
    /// The same for an sLB-8, whose 12x sockets take three ports each.
    const SLB8: [u8; 4] = [2, 6, 1, 5];

    let second = chip_number.checked_sub(1).filter(|&index| index < 2)?;
    Some(match (chip(port.node())?, port.number()) {
        (Chip::Line(Line::Slb24), n @ 13..=24) => SLB24[usize::from(n - 13)] + 6 * second,
        (Chip::Line(Line::Slb8), n @ 13..=24) => SLB8[usize::from(n - 13) / 3] + 2 * second,
        (Chip::Line(Line::Slb2024), n @ 13..=24) => n - 12 * second,
        (Chip::Line(Line::Slb4018), n @ 19..=36) => n - 18,
        (Chip::Spine(Spine::Sfb4700X2), n @ 19..=36) => (n - 19) / 3 + 7 - 6 * second,
        _ => return None,
    })
}
