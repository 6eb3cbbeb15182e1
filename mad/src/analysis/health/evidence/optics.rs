//! Compares a module's measurements with its own alarm limits.

use super::{Evidence, phy};
use crate::analysis::health::rule::{Observations, Worse};
use crate::analysis::shape::Wiring;
use crate::subnet::fabric::Port;
use crate::subnet::phy::{PhyReadings, plane};
use crate::wire::vendor::register::{Gauge, Module};

/// The lowest optical power that is used in ratios, in milliwatts. It keeps a reading of 0 from
/// giving an infinite number of decibels.
const DARK: f64 = 0.001;

/// The numbers of an observation about light.
pub(crate) const LIGHT_NUMBERS: &[(&str, Worse)] = &[
    ("alarms", Worse::HigherBy(1)),
    ("decibels_past_limit", Worse::HigherBy(2)),
    ("lane", Worse::Never),
    ("microwatts", Worse::Never),
];

/// Each end of a cable whose module was read.
pub(crate) fn modules<'a>(evidence: &Evidence<'a>) -> impl Iterator<Item = (Port<'a>, Module)> {
    let read = evidence
        .fabric
        .ports()
        .filter_map(|port| Some((port, phy::port(evidence.snapshot, port)?.module?)));
    read.filter(|&(port, _)| evidence.shape.wiring(port) == Wiring::Cable)
}

/// The limit that a measurement has passed, if it has passed one.
pub(crate) fn passed_limit(gauge: &Gauge) -> Option<f64> {
    let limits = gauge.limits.as_ref().filter(|_| gauge.is_alarm())?;
    Some(gauge.value.max(*limits.start()).min(*limits.end()))
}

/// Observes each port at which the light on some lanes is outside the module's limits.
pub(crate) fn observe_light(
    evidence: &Evidence<'_>,
    out: &mut Observations,
    light: fn(&PhyReadings, Port<'_>) -> Vec<(u8, Gauge)>,
) {
    for (port, _) in modules(evidence) {
        let mut alarms: Vec<_> =
            evidence.snapshot.phy.iter().flat_map(|phy| light(phy, port)).collect();
        alarms.retain(|(_, gauge)| gauge.is_alarm());
        let Some((lane, Gauge { value, limits: Some(limits), .. })) = alarms.first() else {
            continue;
        };
        let decibels = |(_, gauge): &(u8, Gauge)| {
            Some(
                (10.0 * (gauge.value.max(DARK) / passed_limit(gauge)?.max(DARK)).log10())
                    .abs()
                    .round() as u64,
            )
        };
        let furthest = alarms.iter().filter_map(decibels).max().unwrap_or(0);
        let found =
            alarms.iter().map(|(lane, gauge)| format!("{:.3} mW on lane {lane}", gauge.value));
        let expected = format!("{:.3} mW to {:.3} mW", limits.start(), limits.end());
        let mut found = Vec::from_iter(found).join(", ");
        found.extend(plane(port).map(|plane| format!(" (plane {plane})")));
        phy::at_cable_end(evidence, out, port, expected, found)
            .with("alarms", alarms.len() as u64)
            .with("lane", u64::from(*lane))
            .with("microwatts", (value * 1e3).round() as u64)
            .with("decibels_past_limit", furthest)
            .ranked(furthest);
    }
}
