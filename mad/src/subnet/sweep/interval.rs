//! A port's counters at two times.

use std::time::Duration;

use super::Readings;
use crate::subnet::fabric::PortId;
use crate::wire::pma::{Counter, Counters, Movement};

/// Two readings of one port, and the time between them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interval<'a> {
    pub(crate) earlier: &'a Counters,
    pub(crate) now: &'a Counters,
    /// Zero if the earlier reading is the later one.
    pub(crate) elapsed: Duration,
}

impl Interval<'_> {
    pub(crate) fn movement(&self, counter: Counter) -> Movement {
        self.now.since(self.earlier, counter)
    }

    /// A rise of a counter in each second, in bytes if it counts data. Time must have passed.
    pub(crate) fn rate(&self, counter: Counter, rise: f64) -> f64 {
        let unit = self.now.get(counter).map_or(1, |reading| reading.unit());
        rise * f64::from(unit) / self.elapsed.as_secs_f64()
    }
}

impl Readings {
    /// One port here and in earlier readings of the same fabric.
    pub(crate) fn interval<'a>(&'a self, earlier: &'a Self, port: PortId) -> Option<Interval<'a>> {
        let elapsed = self.time_of(port)?.duration_since(earlier.time_of(port)?);
        Some(Interval {
            earlier: &earlier.get(port)?.counters,
            now: &self.get(port)?.counters,
            elapsed: elapsed.unwrap_or_default(),
        })
    }
}
