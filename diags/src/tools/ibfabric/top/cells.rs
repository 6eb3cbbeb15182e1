//! The columns of figures, which the screen and the table share.

use super::board::{Row, View};

pub(super) const UNKNOWN: &str = "unknown";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Column {
    Ports,
    Sent,
    Received,
    Load,
    Wait,
    Errors,
}

impl Column {
    /// The room that any of them needs.
    pub(super) const WIDTH: usize = 7;

    /// The columns of a view. A narrow list of ports omits RX, which equals the peer's TX.
    pub(super) fn of(view: View, is_wide: bool) -> &'static [Self] {
        use Column::*;
        match view {
            View::Hosts | View::Uplinks | View::Tiers => {
                &[Ports, Sent, Received, Load, Wait, Errors]
            }
            _ if is_wide => &[Sent, Received, Load, Wait, Errors],
            _ => &[Sent, Load, Wait, Errors],
        }
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Ports => "PORTS",
            Self::Sent => "TX Gb/s",
            Self::Received => "RX Gb/s",
            Self::Load => "LOAD",
            Self::Wait => "WAIT",
            Self::Errors => "ERRORS",
        }
    }

    /// Formats a cell. If part of a sum is unknown, the known part is shown as a lower bound.
    pub(super) fn cell(self, row: &Row) -> String {
        let (figure, show): (_, fn(f64) -> String) = match self {
            Self::Ports => return row.members.len().to_string(),
            Self::Sent => (row.rates.sent, gbps),
            Self::Received => (row.rates.received, gbps),
            Self::Load => (row.rates.share(), share),
            Self::Wait => (row.rates.waiting, share),
            Self::Errors => (row.rates.errors, number),
        };
        match (figure.value(), show(figure.at_least())) {
            (Some(_), shown) if figure.is_approximate() => format!("~{shown}"),
            (Some(_), shown) => shown,
            (None, shown) if row.members.is_empty() || shown == show(0.0) => UNKNOWN.into(),
            (None, shown) => format!(">{shown}"),
        }
    }
}

/// The titles of the one or two columns of names.
pub(super) fn name_titles(view: View) -> &'static [&'static str] {
    match view {
        View::Ports | View::Congestion => &["PORT", "SENDS TO"],
        View::Hosts => &["HOST"],
        View::Uplinks => &["UPLINKS OF"],
        View::Tiers => &["LINKS FROM"],
    }
}

fn share(share: f64) -> String {
    number(share * 100.0) + "%"
}

pub(super) fn gbps(bytes: f64) -> String {
    match bytes * 8e-9 {
        gbps @ ..1000.0 => format!("{gbps:.1}"),
        gbps => number(gbps),
    }
}

/// In at most six characters, so that none is cut off.
fn number(number: f64) -> String {
    if number < 99_999.0 { format!("{number:.0}") } else { format!("{number:.1e}") }
}
