//! The place of a switch chip in a modular chassis, and the numbers on the chassis' front panel.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use ib_mad::fabric::{Fabric, Node, NodeId, Port};
use ib_mad::names::{Blade, Parts};

use super::voltaire;

const MELLANOX: u32 = 0x2c9;
/// InfiniScale IV, whose directors name each chip's slot in its description.
const IS4: u16 = 0xbd36;
/// The ports of an InfiniScale IV line board that are on the front panel, under their own numbers.
const IS4_PANEL_PORTS: u8 = 18;

/// The kind of board that a chip is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Board {
    Line,
    Spine,
    Router,
}

impl Board {
    /// How many chips on such boards a chassis can list.
    pub(super) fn places(self) -> u8 {
        match self {
            Self::Line | Self::Router => 36,
            Self::Spine => 18,
        }
    }
}

/// Where a chip is. It displays as `Line 3 Chip 1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Slot {
    /// The model of the chassis.
    pub(crate) model: Cow<'static, str>,
    pub(crate) board: Board,
    pub(crate) number: u8,
    pub(crate) chip: u8,
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let board = match self.board {
            Board::Line => "Line",
            Board::Spine => "Spine",
            Board::Router => "SRBD",
        };
        write!(f, "{board} {} Chip {}", self.number, self.chip)
    }
}

/// The slots of those nodes of a fabric that have one.
#[derive(Debug, Default)]
pub(crate) struct Slots(HashMap<NodeId, Slot>);

impl Slots {
    pub(crate) fn of(fabric: &Fabric) -> Self {
        let slot = |node: Node<'_>| match node.info().vendor_id() {
            MELLANOX if node.is_switch() && node.info().device_id() == IS4 => {
                described(&node.description()?.to_string())
            }
            _ => voltaire::slot(node),
        };
        let nodes = fabric.nodes();
        Self(nodes.filter_map(|n| Some((n.id(), slot(n)?))).collect())
    }

    pub(crate) fn get(&self, node: Node<'_>) -> Option<&Slot> {
        self.0.get(&node.id())
    }

    /// The number of a port on the front panel.
    pub(crate) fn external(&self, port: Port<'_>) -> Option<u8> {
        let (slot, number) = (self.get(port.node())?, port.number());
        if port.node().info().vendor_id() != MELLANOX {
            return voltaire::external(port, slot.chip);
        }
        (slot.board == Board::Line && (1..=IS4_PANEL_PORTS).contains(&number)).then_some(number)
    }
}

/// The slot that a chip's description names.
fn described(description: &str) -> Option<Slot> {
    let parts = Parts::of(description);
    let (board, number) = match parts.blade? {
        Blade::Leaf(number) => (Board::Line, number),
        Blade::Spine(number) => (Board::Spine, number),
        _ => return None,
    };
    let (model, chip) = (parts.model.unwrap_or_default().to_owned().into(), parts.chip?);
    (1..=board.places()).contains(&number).then_some(Slot { model, board, number, chip })
}
