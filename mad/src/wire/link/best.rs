//! The best speed and width that both ends of a link allow.

use std::fmt;

use super::{Link, Mask, Speed, Width};
use crate::wire::smp::PortInfo;

/// A width and a speed, as far as they are known. It displays as `4x HDR`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rate {
    /// The number of lanes.
    pub width: Option<Width>,
    /// The speed of each.
    pub speed: Option<Speed>,
}

impl Rate {
    /// Keeps the width and the speed only where they exceed those of `other`. An unknown value
    /// counts as the lowest.
    pub fn above(self, other: Self) -> Self {
        Self {
            width: self.width.filter(|_| self.width > other.width),
            speed: self.speed.filter(|_| self.speed > other.speed),
        }
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.width, self.speed) {
            (Some(width), Some(speed)) => write!(f, "{width} {speed}"),
            (Some(width), None) => width.fmt(f),
            (None, Some(speed)) => speed.fmt(f),
            (None, None) => f.write_str("unknown"),
        }
    }
}

/// The best width and speed that the two ends of a link have in common. The cable may allow less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Best {
    /// What both can run.
    pub supported: Rate,
    /// What both can run and have enabled, so what the link should train to.
    pub enabled: Rate,
}

impl Link<'_> {
    /// The best width and speed of a link between this end and `peer`.
    pub fn best(&self, peer: &Link<'_>) -> Best {
        let common = |mask, widths: fn(&PortInfo) -> u8| Rate {
            width: Width::in_mask(widths(self.port) & widths(peer.port)).max(),
            speed: self.speeds(mask).filter(|&speed| peer.allows(speed, mask)).max(),
        };
        let supported = common(Mask::Supported, PortInfo::link_width_supported);
        let Rate { width, speed } = common(Mask::Enabled, PortInfo::link_width_enabled);
        let enabled = Rate { width: width.min(supported.width), speed: speed.min(supported.speed) };
        Best { supported, enabled }
    }
}
