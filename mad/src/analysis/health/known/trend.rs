//! Whether a fault has got worse at one place.

use std::cmp::Ordering;

use super::{Record, Spot};
use crate::health::{Finding, Values};
use crate::pma::Counter;

const LESS_IS_WORSE: &[&str] = &["ber_magnitude", "lanes", "lane_mbps", "planes"];

/// So it is for the counters. A value that is in neither list only describes its finding.
const MORE_IS_WORSE: &[&str] = &[
    "alarms",
    "lids",
    "links_not_active",
    "masters",
    "missing",
    "partitions",
    "percent_of_share",
    "routes",
    "times_down",
];

/// Measurements, which waver from one reading to the next. Each is worse once it has risen by this.
const MARGINS: &[(&str, u64)] =
    &[("celsius_past_limit", 5), ("decibels_past_limit", 2), ("percent_past_limit", 20)];

/// The start of a value's name if it is of a place's far end.
const PEER: &str = "peer_";

pub(super) fn worsening(
    record: &Record,
    old: &Spot,
    finding: &Finding,
    new: &Spot,
) -> Option<String> {
    if finding.severity < record.severity {
        return Some(format!("it was a {}", record.severity));
    }
    let mut values = new.values.iter().chain(&finding.values);
    if record.rule.is_none() {
        let has_changed =
            finding.found != record.found && values.any(|(name, _)| worse(name).is_some());
        return has_changed.then(|| format!("it was {}", record.found));
    }
    // A cable is named from its worse end, which need not stay the same.
    let is_turned = old.ends.first() != new.ends.first();
    let earlier = |name: &str, first: &Values, second: &Values| {
        let name = match name.strip_prefix(PEER) {
            Some(own) if is_turned => own.into(),
            None if is_turned && is_counter(name) => format!("{PEER}{name}"),
            _ => name.into(),
        };
        first.get(&name).or(second.get(&name)).copied()
    };
    // A value moves between a finding and its places when several findings become one.
    let of_place = new.values.iter().map(|value| (value, [&old.values, &record.values]));
    let of_finding = finding.values.iter().map(|value| (value, [&record.values, &old.values]));
    of_place.chain(of_finding).find_map(|((name, now), [first, second])| {
        let direction = worse(name)?;
        match earlier(name, first, second) {
            Some(before) => {
                let has_moved = now.abs_diff(before) >= margin(name).unwrap_or(1);
                (has_moved && now.cmp(&before) == direction)
                    .then(|| format!("{name} went from {before} to {now}"))
            }
            None => is_counter(name).then(|| format!("{name} is now past its threshold too")),
        }
    })
}

/// The way in which a value must move to be worse.
fn worse(name: &str) -> Option<Ordering> {
    match name {
        _ if LESS_IS_WORSE.contains(&name) => Some(Ordering::Less),
        _ if MORE_IS_WORSE.contains(&name) || is_counter(name) => Some(Ordering::Greater),
        _ => margin(name).map(|_| Ordering::Greater),
    }
}

fn margin(name: &str) -> Option<u64> {
    MARGINS.iter().find(|&&(own, _)| own == name).map(|&(_, margin)| margin)
}

fn is_counter(name: &str) -> bool {
    let name = name.strip_prefix(PEER).unwrap_or(name);
    Counter::ALL.iter().any(|counter| counter.name() == name)
}
