//! A number that may not be known.

use std::fmt;
use std::ops::Add;

use crate::wire::pma::Movement;

/// A rate, a share or a count, or else why it is not known. The default is exactly 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figure {
    counted: f64,
    doubt: Option<Doubt>,
    is_approximate: bool,
}

/// Why a [`Figure`] is not known. It displays as a clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Doubt {
    /// One of the two readings is missing, or no time passed between them.
    Unread,
    /// The device has no such counter.
    Unsupported,
    /// The counter was reset between the readings.
    Reset,
    /// The counter is at its ceiling.
    Saturated,
    /// The link's width or speed is not known.
    NoLineRate,
}

impl Figure {
    pub(super) fn unknown(doubt: Doubt) -> Self {
        Self { doubt: Some(doubt), ..Self::default() }
    }

    /// The number, if it is known.
    pub fn value(self) -> Option<f64> {
        self.doubt.is_none().then_some(self.counted)
    }

    /// A lower bound: the value itself, what a counter counted before it saturated, or the known
    /// part of a sum.
    pub fn at_least(self) -> f64 {
        self.counted
    }

    /// Why it has no [`value`](Self::value).
    pub fn doubt(self) -> Option<Doubt> {
        self.doubt
    }

    /// Whether it depends on an assumed unit, and so may be off by a constant factor.
    pub fn is_approximate(self) -> bool {
        self.is_approximate && self.counted > 0.0
    }

    /// A share in words: `42%`, `about 42%`, `at least 42%` or `unknown`.
    pub fn percent(self) -> String {
        let about = if self.is_approximate() { "about " } else { "" };
        match self.doubt {
            None => format!("{about}{:.0}%", self.counted * 100.0),
            Some(_) if self.counted >= 0.01 => {
                format!("at least {about}{:.0}%", self.counted * 100.0)
            }
            Some(_) => "unknown".into(),
        }
    }

    pub(super) fn map(self, change: impl FnOnce(f64) -> f64) -> Self {
        Self { counted: change(self.counted), ..self }
    }

    pub(super) fn approximate_if(self, is_approximate: bool) -> Self {
        Self { is_approximate, ..self }
    }

    pub(crate) fn max(self, other: Self) -> Self {
        let larger = if other.counted > self.counted { other } else { self };
        Self { doubt: self.doubt.or(other.doubt), ..larger }
    }
}

impl From<Movement> for Figure {
    fn from(movement: Movement) -> Self {
        let doubt = match movement {
            Movement::Rose(_) => None,
            Movement::Reset => Some(Doubt::Reset),
            Movement::Saturated { .. } => Some(Doubt::Saturated),
            Movement::Unknown => Some(Doubt::Unread),
        };
        Self { counted: movement.least_rise().unwrap_or(0) as f64, doubt, is_approximate: false }
    }
}

impl Add for Figure {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            counted: self.counted + other.counted,
            doubt: self.doubt.or(other.doubt),
            is_approximate: self.is_approximate() || other.is_approximate(),
        }
    }
}

impl Doubt {
    /// A word that will not change, such as `saturated`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Unread => "unread",
            Self::Unsupported => "unsupported",
            Self::Reset => "reset",
            Self::Saturated => "saturated",
            Self::NoLineRate => "no-line-rate",
        }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unread => "one of the two readings is missing",
            Self::Unsupported => "the device has no such counter",
            Self::Reset => "the counter was reset meanwhile",
            Self::Saturated => "the counter is at its ceiling",
            Self::NoLineRate => "the rate of the link is not known",
        })
    }
}
