//! The one table of link widths.

use std::fmt;

/// The number of lanes of a link. Wider ones compare greater. It displays as `4x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Width {
    /// One lane.
    X1,
    /// Two lanes.
    X2,
    /// Four lanes.
    X4,
    /// Eight lanes.
    X8,
    /// Twelve lanes.
    X12,
}

/// Each width's lanes, bit in PortInfo and label, in the order of the enum.
const TABLE: [(Width, u8, u8, &str); 5] = [
    (Width::X1, 1, 1, "1X"),
    (Width::X2, 2, 16, "2X"),
    (Width::X4, 4, 2, "4X"),
    (Width::X8, 8, 4, "8X"),
    (Width::X12, 12, 8, "12X"),
];

impl Width {
    /// Every width, narrowest first.
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|row| row.0)
    }

    /// The width that this value of LinkWidthActive stands for.
    pub fn from_code(code: u8) -> Option<Self> {
        Self::all().find(|width| width.code() == code)
    }

    /// The width with this many lanes.
    pub fn from_lanes(lanes: u8) -> Option<Self> {
        Self::all().find(|width| width.lanes() == lanes)
    }

    pub(super) fn in_mask(mask: u8) -> impl Iterator<Item = Self> {
        Self::all().filter(move |width| mask & width.code() != 0)
    }

    /// The number of lanes.
    pub const fn lanes(self) -> u8 {
        TABLE[self as usize].1
    }

    /// Its bit in PortInfo's width fields.
    pub const fn code(self) -> u8 {
        TABLE[self as usize].2
    }

    /// As the dump of PortInfo prints it, such as `4X`.
    pub const fn label(self) -> &'static str {
        TABLE[self as usize].3
    }
}

impl fmt::Display for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x", self.lanes())
    }
}
