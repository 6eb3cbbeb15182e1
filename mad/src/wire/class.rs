//! The management classes, and how the MADs of each are laid out.

use std::ops::Range;

use super::header::MAD_LEN;
use crate::wire::field::wire_enum;

wire_enum! {
    /// A management class.
    #[doc(alias = "MAD_CLASSES")]
    pub struct Class(u8) {
        /// Subnet management, LID-routed.
        SUBN = 0x01, "Subn";
        /// Subnet administration.
        SUBN_ADM = 0x03, "SubnAdm";
        /// Performance management.
        PERF = 0x04, "Perf";
        /// Congestion control.
        CONGESTION = 0x21, "CC";
        /// Subnet management, directed route.
        SUBN_DIRECTED = 0x81, "SubnDirected";
    } else "class {:#04x}"
}

/// What sets the MADs of a class apart. Offsets are in bytes.
struct Row {
    version: u8,
    data: Range<usize>,
    /// Where its key of eight bytes starts.
    key: Option<usize>,
    has_oui: bool,
}

impl Class {
    /// The table of classes.
    const fn row(self) -> Row {
        let (version, data, key, has_oui) = match self {
            Self::SUBN | Self::SUBN_DIRECTED => (1, 64..128, Some(24), false),
            Self::SUBN_ADM => (2, 56..MAD_LEN, Some(36), false),
            Self::CONGESTION => (2, 64..MAD_LEN, Some(24), false),
            // Baseboard management.
            Self(0x05) => (1, 64..MAD_LEN, Some(24), false),
            // A vendor lays out the payload as it likes. One that has a key starts with it.
            Self(0x09..=0x0f) => (1, 24..MAD_LEN, Some(24), false),
            Self(0x30..=0x4f) => (1, 40..MAD_LEN, Some(40), true),
            _ => (1, 64..MAD_LEN, None, false),
        };
        Row { version, data, key, has_oui }
    }

    /// Whether its MADs are SMPs, which travel on QP0 and have no flow control.
    pub const fn is_smp(self) -> bool {
        matches!(self, Self::SUBN | Self::SUBN_DIRECTED)
    }

    /// Whether it is a vendor class that carries an OUI.
    ///
    /// Those are 0x30 to 0x4f. The other vendor classes, 0x09 to 0x0f, have none.
    #[doc(alias = "mad_is_vendor_range2", alias = "mad_is_vendor_range1")]
    pub const fn has_oui(self) -> bool {
        self.row().has_oui
    }

    /// Whether its messages may be longer than one MAD. The kernel sends those by RMPP.
    pub(crate) const fn has_rmpp(self) -> bool {
        matches!(self, Self::SUBN_ADM) || self.has_oui()
    }

    /// The ClassVersion that requests carry, unless their attribute names another.
    pub const fn version(self) -> u8 {
        self.row().version
    }

    /// Where in a MAD the attribute lies, unless it names another offset.
    pub const fn data_range(self) -> Range<usize> {
        self.row().data
    }

    /// Where in a MAD the class's key lies, if it has one.
    pub(crate) fn key_range(self) -> Option<Range<usize>> {
        self.row().key.map(|start| start..start + size_of::<u64>())
    }

    /// The class that attributes are declared with. Both SMP classes share the same attributes.
    pub(crate) const fn of_attributes(self) -> Self {
        if self.is_smp() { Self::SUBN } else { self }
    }
}
