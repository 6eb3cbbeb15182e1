//! The date and time by a transport's clock, which may be simulated.

use std::time::{Instant, SystemTime};

/// Turns readings of a transport's clock into dates and times. It reads the system's date once, so
/// setting that date during a job does not change the job's intervals.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Calendar {
    instant: Instant,
    time: SystemTime,
}

impl Calendar {
    pub(crate) fn new() -> Self {
        Self { instant: Instant::now(), time: SystemTime::now() }
    }

    pub(crate) fn at(self, now: Instant) -> SystemTime {
        let time = match now.checked_duration_since(self.instant) {
            Some(later) => self.time.checked_add(later),
            None => self.time.checked_sub(self.instant - now),
        };
        time.unwrap_or(self.time)
    }
}
