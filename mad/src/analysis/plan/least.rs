//! What a plan asks of a link.

use std::fmt;

use crate::wire::link::{Rate, Speed, Width};

/// The minimum width, speed and total rate that a link must have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Least {
    pub(crate) width: Option<Width>,
    pub(crate) speed: Option<Speed>,
    /// The total rate over all lanes, in Mb/s.
    pub(crate) mbps: Option<u32>,
}

impl Least {
    /// Combines two requirements, taking the stricter of each part.
    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            width: self.width.max(other.width),
            speed: self.speed.max(other.speed),
            mbps: self.mbps.max(other.mbps),
        }
    }

    /// The requirement for one plane of a cable that has one lane per plane.
    pub(crate) fn per_plane(self, planes: u8) -> Self {
        Self {
            width: self.width.filter(|width| width.lanes() > planes),
            speed: self.speed,
            mbps: self.mbps.map(|mbps| mbps / u32::from(planes)),
        }
    }

    /// Whether enough is known of a link to tell if it falls short.
    pub(crate) fn can_judge(self, link: Rate) -> bool {
        (link.width.is_some() || self.width.is_none() && self.mbps.is_none())
            && (link.speed.is_some() || self.speed.is_none() && self.mbps.is_none())
    }

    /// The required total rate, if the link is known to be slower.
    pub(crate) fn missed_mbps(self, link: Rate) -> Option<u32> {
        let gbps = link.speed?.rate_gbps(link.width?);
        self.mbps.filter(|&mbps| f64::from(mbps) > gbps * 1000.0)
    }

    /// Drops the required width and speed if the link reaches the same data rate in another way.
    /// For example, 4x EDR and 2x HDR are both 100 Gb/s.
    pub(crate) fn unless_met_by(self, link: Rate) -> Self {
        let total = |width: Option<Width>, speed: Option<Speed>| Some(speed?.data_gbps(width?));
        match total(self.width, self.speed).zip(total(link.width, link.speed)) {
            Some((wanted, has)) if has >= wanted => Self { mbps: self.mbps, ..Self::default() },
            _ => self,
        }
    }

    /// Whether a link is known to fall short.
    pub(crate) fn is_missed_by(self, link: Rate) -> bool {
        link.width.is_some_and(|width| Some(width) < self.width)
            || link.speed.is_some_and(|speed| Some(speed) < self.speed)
            || self.missed_mbps(link).is_some()
    }
}

impl fmt::Display for Least {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.width.map(|width| width.to_string()),
            self.speed.map(|speed| speed.to_string()),
            self.mbps.map(|mbps| format!("{} Gb/s", f64::from(mbps) / 1000.0)),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}
