//! The one table of lane speeds.

use std::fmt;

use super::Width;

/// The speed of one lane. Newer speeds compare greater. It displays as its name, such as `FDR10`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Speed {
    /// Single data rate.
    Sdr,
    /// Double data rate.
    Ddr,
    /// Quad data rate.
    Qdr,
    /// Mellanox's QDR signalling with FDR's leaner encoding.
    Fdr10,
    /// Fourteen data rate.
    Fdr,
    /// Enhanced data rate.
    Edr,
    /// High data rate.
    Hdr,
    /// Next data rate.
    Ndr,
    /// Extreme data rate.
    Xdr,
}

/// A group of supported, enabled and active masks that speeds are coded in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SpeedField {
    /// PortInfo's LinkSpeed.
    Base,
    /// MlnxExtPortInfo's LinkSpeed.
    Mlnx,
    /// PortInfo's LinkSpeedExt.
    Ext,
    /// PortInfo's LinkSpeedExt2.
    Ext2,
}

struct Row {
    speed: Speed,
    name: &'static str,
    code: (SpeedField, u8),
    nominal_gbps: f64,
    label: &'static str,
}

const fn row(
    speed: Speed,
    name: &'static str,
    code: (SpeedField, u8),
    nominal_gbps: f64,
    label: &'static str,
) -> Row {
    Row { speed, name, code, nominal_gbps, label }
}

/// In the order of the enum.
const TABLE: [Row; 9] = [
    row(Speed::Sdr, "SDR", (SpeedField::Base, 1), 2.5, "2.5 Gbps"),
    row(Speed::Ddr, "DDR", (SpeedField::Base, 2), 5.0, "5.0 Gbps"),
    row(Speed::Qdr, "QDR", (SpeedField::Base, 4), 10.0, "10.0 Gbps"),
    row(Speed::Fdr10, "FDR10", (SpeedField::Mlnx, 1), 10.0, "10.0 Gbps (FDR10)"),
    row(Speed::Fdr, "FDR", (SpeedField::Ext, 1), 14.0, "14.0625 Gbps"),
    row(Speed::Edr, "EDR", (SpeedField::Ext, 2), 25.0, "25.78125 Gbps"),
    row(Speed::Hdr, "HDR", (SpeedField::Ext, 4), 50.0, "53.125 Gbps"),
    row(Speed::Ndr, "NDR", (SpeedField::Ext, 8), 100.0, "106.25 Gbps"),
    row(Speed::Xdr, "XDR", (SpeedField::Ext2, 1), 200.0, "212.5 Gbps"),
];

impl Speed {
    /// Every speed, slowest first.
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|row| row.speed)
    }

    /// The speed that this value of an active field stands for.
    pub fn from_code(field: SpeedField, code: u8) -> Option<Self> {
        Self::all().find(|speed| speed.code() == (field, code))
    }

    /// The speed of this name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|speed| speed.name().eq_ignore_ascii_case(name))
    }

    /// Its name, such as `HDR`.
    pub const fn name(self) -> &'static str {
        TABLE[self as usize].name
    }

    /// Its signalling rate as the C tools print it, such as `53.125 Gbps`.
    pub const fn label(self) -> &'static str {
        TABLE[self as usize].label
    }

    /// The field that it is coded in, and its bit there.
    pub const fn code(self) -> (SpeedField, u8) {
        TABLE[self as usize].code
    }

    /// The nominal rate in Gb/s of a link of this speed and width, as sysfs gives it.
    pub fn rate_gbps(self, width: Width) -> f64 {
        TABLE[self as usize].nominal_gbps * f64::from(width.lanes())
    }

    /// The data rate in Gb/s of a link of this speed and width, after encoding overhead. From EDR
    /// on, this equals the nominal rate.
    pub fn data_gbps(self, width: Width) -> f64 {
        match self {
            Self::Sdr | Self::Ddr | Self::Qdr => self.rate_gbps(width) * 8.0 / 10.0,
            Self::Fdr => 14.0625 * 64.0 / 66.0 * f64::from(width.lanes()),
            _ => self.rate_gbps(width),
        }
    }
}

impl fmt::Display for Speed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
