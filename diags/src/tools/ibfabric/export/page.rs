//! Prometheus's text format. A large fabric has a million samples, so each port's labels are
//! written out once, and the samples go straight to their reader.

use std::fmt::Display;
use std::io::Write;
use std::time::SystemTime;

use anyhow::Result;
use ib_mad::fabric::Port;

use crate::text::plain;

/// Labels, as they stand between a sample's braces.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Labels(String);

/// Ports, each with its labels.
pub(super) type Ports<'a> = [(Port<'a>, Labels)];

impl Labels {
    pub(super) fn of(name: &str, value: impl Display) -> Self {
        Self::default().with(name, value)
    }

    pub(super) fn with(mut self, name: &str, value: impl Display) -> Self {
        let value = escape(&value.to_string()).replace('"', "\\\"");
        let comma = if self.0.is_empty() { "" } else { "," };
        self.0.extend([comma, name, "=\"", &value, "\""]);
        self
    }

    /// Adds a label if its value is known.
    pub(super) fn with_known(self, name: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |labels, value| labels.with(name, value))
    }
}

/// Escapes a label or help text. Control characters are removed too, because a name may come from a
/// plan file and the page may be printed to a terminal.
fn escape(text: &str) -> String {
    plain(&text.replace('\\', "\\\\").replace('\n', "\\n"))
}

/// Writes metrics, whose names are given without the prefix `ib_`.
pub(super) struct Page<'a>(pub(super) &'a mut dyn Write);

impl Page<'_> {
    /// Adds a metric, unless it has no sample. By convention the name says whether it is a counter.
    pub(super) fn add(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (impl std::borrow::Borrow<Labels>, f64)>,
    ) -> Result<()> {
        let mut samples = samples.into_iter().peekable();
        if samples.peek().is_some() {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            writeln!(self.0, "# HELP ib_{name} {}\n# TYPE ib_{name} {kind}", escape(help))?;
        }
        for (labels, value) in samples {
            match labels.borrow().0.as_str() {
                "" => writeln!(self.0, "ib_{name} {value}")?,
                labels => writeln!(self.0, "ib_{name}{{{labels}}} {value}")?,
            }
        }
        Ok(())
    }

    pub(super) fn add_one(&mut self, name: &str, help: &str, value: f64) -> Result<()> {
        self.add(name, help, [(Labels::default(), value)])
    }

    pub(super) fn add_time(&mut self, name: &str, help: &str, time: SystemTime) -> Result<()> {
        let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        self.add_one(name, help, since_epoch.as_secs_f64())
    }

    /// Adds a metric with a sample for each port that has a value. An unknown value gets no sample,
    /// never a 0.
    pub(super) fn add_each(
        &mut self,
        ports: &Ports<'_>,
        name: &str,
        help: &str,
        value: impl Fn(Port<'_>) -> Option<f64>,
    ) -> Result<()> {
        let samples = ports.iter().filter_map(|(port, labels)| Some((labels, value(*port)?)));
        self.add(&format!("port_{name}"), help, samples)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_stays_text() {
        let labels = Labels::of("peer", "a\"\\\n\u{1b}[2J\r\u{202e}b");
        assert_eq!(labels.0, r#"peer="a\"\\\n [2J  b""#);
    }
}
