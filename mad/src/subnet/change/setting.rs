//! The fields of a port that can be set, and how to tell that they were.

use std::fmt;

use ib_umad::Lid;

use crate::requests::port_status::PortStatus;
use crate::wire::field::{Field, HIDDEN, Layout};
use crate::wire::link::SpeedField;
use crate::wire::smp::{Mtu, PortInfo, VirtualLanes};
use crate::wire::vendor::MlnxExtPortInfo;

const ALL_SPEEDS: u8 = 15;
const ALL_EXT_SPEEDS: u8 = 31;
const ALL_WIDTHS: u8 = 255;

/// A new value for a field of a port.
///
/// Speeds and widths are masks of their [codes](crate::link::Speed::code). They take effect when
/// the link next trains, and a mask of 0 leaves them unchanged. A setting displays as the field's
/// label and value, but a key is never shown.
#[derive(Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// LinkSpeedEnabled. 15 enables all supported speeds.
    Speed(u8),
    /// LinkSpeedExtEnabled. 31 enables all supported extended speeds, and 30 disables them all.
    ExtSpeed(u8),
    /// LinkSpeedExtEnabled2, which holds the bit for XDR.
    ExtSpeed2(u8),
    /// Whether FDR10 is enabled. It takes a Set of the vendor attribute, which is sent first.
    Fdr10(bool),
    /// LinkWidthEnabled. 255 enables all supported widths.
    Width(u8),
    /// OperationalVLs.
    OperationalVls(VirtualLanes),
    /// NeighborMTU.
    NeighborMtu(Mtu),
    /// The base LID.
    Lid(Lid),
    /// The master subnet manager's LID.
    SmLid(Lid),
    /// The LID mask count, up to 7.
    Lmc(u8),
    /// The M_Key.
    MKey(u64),
    /// The M_Key's lease, in seconds.
    MKeyLeasePeriod(u16),
    /// The M_Key's protection level, up to 3.
    MKeyProtectBits(u8),
}

/// The error for a setting whose value is out of range for its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{label} must be {allowed}")]
pub struct InvalidSetting {
    label: &'static str,
    allowed: &'static str,
}

macro_rules! field {
    ($layout:ty, $name:literal) => {
        const { <$layout>::field($name).unwrap() }
    };
}

impl Setting {
    /// Whether the setting takes effect only when the link trains again.
    pub(crate) fn needs_training(self) -> bool {
        match self {
            Self::Speed(mask) | Self::Width(mask) => mask != 0,
            Self::ExtSpeed(mask) | Self::ExtSpeed2(mask) => mask != 0,
            Self::Fdr10(_) => true,
            _ => false,
        }
    }

    pub(super) fn is_vendor(self) -> bool {
        matches!(self, Self::Fdr10(_))
    }

    pub(super) fn is_m_key(self) -> bool {
        matches!(self, Self::MKey(_) | Self::MKeyLeasePeriod(_) | Self::MKeyProtectBits(_))
    }

    fn row(self) -> (&'static Field, u64) {
        match self {
            Self::Speed(mask) => (field!(PortInfo, "link_speed_enabled"), mask.into()),
            Self::ExtSpeed(mask) => (field!(PortInfo, "link_speed_ext_enabled"), mask.into()),
            Self::ExtSpeed2(mask) => (field!(PortInfo, "link_speed_ext_enabled2"), mask.into()),
            Self::Fdr10(on) => (field!(MlnxExtPortInfo, "link_speed_enabled"), on.into()),
            Self::Width(mask) => (field!(PortInfo, "link_width_enabled"), mask.into()),
            Self::OperationalVls(vls) => (field!(PortInfo, "operational_vls"), vls.0.into()),
            Self::NeighborMtu(mtu) => (field!(PortInfo, "neighbor_mtu"), mtu.0.into()),
            Self::Lid(lid) => (field!(PortInfo, "lid"), lid.0.into()),
            Self::SmLid(lid) => (field!(PortInfo, "master_sm_lid"), lid.0.into()),
            Self::Lmc(lmc) => (field!(PortInfo, "lmc"), lmc.into()),
            Self::MKey(key) => (field!(PortInfo, "m_key"), key),
            Self::MKeyLeasePeriod(s) => (field!(PortInfo, "m_key_lease_period"), s.into()),
            Self::MKeyProtectBits(bits) => (field!(PortInfo, "m_key_protect_bits"), bits.into()),
        }
    }

    pub(super) fn check(self) -> Result<(), InvalidSetting> {
        let allowed = match self {
            Self::Speed(16..) => "from 0 to 15",
            Self::ExtSpeed(32..) => "from 0 to 31",
            Self::ExtSpeed2(8..) | Self::Lmc(8..) => "from 0 to 7",
            Self::Width(32..=254) => "from 0 to 31, or 255",
            Self::MKeyProtectBits(4..) => "from 0 to 3",
            Self::OperationalVls(vls) if vls.name().is_none() => "a code from 1 to 5",
            Self::NeighborMtu(mtu) if mtu.name().is_none() => "a code from 1 to 5",
            Self::Lid(lid) | Self::SmLid(lid) if !lid.is_unicast() => "from 1 to 0xbfff",
            _ => return Ok(()),
        };
        let label = self.row().0.label();
        Err(InvalidSetting { label, allowed })
    }

    /// Writes it into the attribute that it belongs to.
    pub(super) fn write<A: From<[u8; 64]> + Into<[u8; 64]> + Copy>(self, attribute: &mut A) {
        let (mut bytes, (field, value)) = ((*attribute).into(), self.row());
        field.set_number(&mut bytes, value);
        *attribute = bytes.into();
    }

    /// For a mask, the bits that the port supports, and the value that means "all supported".
    fn choices(self, port: &PortStatus) -> Option<(u8, Option<u8>)> {
        let (info, link) = (&port.info, port.link());
        let of = |field, mask| if link.has(field) { mask } else { 0 };
        Some(match self {
            Self::Speed(_) => (info.link_speed_supported(), Some(ALL_SPEEDS)),
            Self::Width(_) => (info.link_width_supported(), Some(ALL_WIDTHS)),
            Self::ExtSpeed(_) => {
                (of(SpeedField::Ext, info.link_speed_ext_supported()), Some(ALL_EXT_SPEEDS))
            }
            Self::ExtSpeed2(_) => (of(SpeedField::Ext2, info.link_speed_ext_supported2()), None),
            _ => return None,
        })
    }

    /// Whether it enables only speeds or widths that the port does not have.
    pub(super) fn is_unsupported(self, port: &PortStatus) -> bool {
        let mask = self.row().1 as u8;
        match (self, self.choices(port)) {
            (Self::ExtSpeed(PortInfo::EXTENDED_SPEEDS_DISABLED), _) => false,
            (Self::Fdr10(on), _) => {
                port.mlnx_info().is_some_and(|mlnx| on && mlnx.link_speed_supported() & mask == 0)
            }
            (_, Some((supported, all))) => mask != 0 && Some(mask) != all && mask & supported == 0,
            (_, None) => false,
        }
    }

    /// Whether the port shows this setting. An agent may clear mask bits that it does not support.
    pub(super) fn holds(self, port: &PortStatus) -> bool {
        const NONE: u8 = PortInfo::EXTENDED_SPEEDS_DISABLED;
        let (field, wanted) = self.row();
        let found = field.number(self.bytes(port));
        let Some((supported, all)) = self.choices(port) else {
            return match self {
                Self::Fdr10(_) => found & 1 == wanted,
                _ => found == wanted,
            };
        };
        match (self, wanted as u8, found as u8) {
            (_, 0, _) => true,
            (Self::ExtSpeed(_), NONE | ALL_EXT_SPEEDS, _) if supported == 0 => true,
            (Self::ExtSpeed(_), NONE, found) => found == NONE || found == 0,
            (Self::ExtSpeed(_), _, NONE) => false,
            (_, wanted, found) if wanted == found => true,
            (_, wanted, found) => {
                let wanted = if Some(wanted) == all { u8::MAX } else { wanted };
                wanted & supported != 0 && wanted & supported == found & supported
            }
        }
    }

    /// The port's actual value of this field, as text.
    pub(super) fn found(self, port: &PortStatus) -> String {
        match self.row().0 {
            field if field.is_secret() => "another".into(),
            field => field.text(self.bytes(port)),
        }
    }

    fn bytes(self, port: &PortStatus) -> &[u8] {
        match self.is_vendor() {
            true => port.mlnx_info().map_or(&[], Layout::as_bytes),
            false => port.info.as_bytes(),
        }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (field, value) = self.row();
        let text = match *self {
            Self::Fdr10(on) => return write!(f, "FDR10 {}", if on { "on" } else { "off" }),
            Self::MKey(_) => HIDDEN.into(),
            Self::Speed(ALL_SPEEDS) | Self::ExtSpeed(ALL_EXT_SPEEDS) | Self::Width(ALL_WIDTHS) => {
                "all that are supported".into()
            }
            Self::Speed(0) | Self::ExtSpeed(0) | Self::ExtSpeed2(0) | Self::Width(0) => {
                "unchanged".into()
            }
            _ => {
                let mut bytes = [0; PortInfo::LEN];
                field.set_number(&mut bytes, value);
                field.text(&bytes)
            }
        };
        write!(f, "{} = {text}", field.label())
    }
}

impl fmt::Debug for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
