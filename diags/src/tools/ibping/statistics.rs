//! The statistics of a run of pings.

use std::fmt;
use std::io::{self, Write};
use std::time::Duration;

use ib_mad::{Lid, Route};
use serde_json::{Value, json};

#[derive(Default)]
pub(super) struct Statistics {
    pub(super) transmitted: u64,
    pub(super) received: u64,
    pub(super) elapsed: Duration,
    /// The name in the first answer.
    host: Option<String>,
    min: Option<Duration>,
    max: Option<Duration>,
    total: Duration,
}

/// A time, shown to the microsecond.
pub(super) struct Milliseconds(pub(super) Duration);

impl fmt::Display for Milliseconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0.as_millis(), self.0.as_micros() % 1000)
    }
}

impl Statistics {
    /// Counts an answer.
    pub(super) fn add(&mut self, host: String, time: Duration) {
        self.host.get_or_insert(host);
        self.received += 1;
        self.total += time;
        self.min = Some(self.min.map_or(time, |min| min.min(time)));
        self.max = self.max.max(Some(time));
    }

    /// The least, mean and greatest round trip.
    fn times(&self) -> [Option<Duration>; 3] {
        let mean = (self.received > 0).then(|| self.total.div_f64(self.received as f64));
        [self.min, mean, self.max]
    }

    pub(super) fn text(&self, out: &mut impl Write, lid: Lid) -> io::Result<()> {
        let Self { transmitted, received, .. } = *self;
        let (host, route) = (self.host.as_deref().unwrap_or(""), Route::Lid(lid));
        let loss = ((transmitted - received) * 100).checked_div(transmitted).unwrap_or(0);
        let [min, mean, max] = self.times().map(|time| Milliseconds(time.unwrap_or_default()));
        writeln!(out, "\n--- {host} ({route}) ibping statistics ---")?;
        writeln!(
            out,
            "{transmitted} packets transmitted, {received} received, {loss}% packet loss, time {} ms",
            self.elapsed.as_millis()
        )?;
        writeln!(out, "rtt min/avg/max = {min}/{mean}/{max} ms")
    }

    pub(super) fn json(&self, lid: Lid) -> Value {
        let milliseconds = |time: Duration| time.as_micros() as f64 / 1000.0;
        let [min, mean, max] = self.times().map(|time| time.map(milliseconds));
        json!({
            "lid": lid.0,
            "host": self.host,
            "transmitted": self.transmitted,
            "received": self.received,
            "time_ms": milliseconds(self.elapsed),
            "rtt_min_ms": min,
            "rtt_avg_ms": mean,
            "rtt_max_ms": max,
        })
    }
}
