//! Runs a command line, and takes its figures.

use std::path::PathBuf;

use ib_tests::{Run, Shell, View, installed, tool};

use crate::table::{Goal, Row};

/// Compares the wire time of both tools, and returns our run too.
pub(crate) fn race(shell: &Shell, work: String, line: &str, times: f64) -> (Row, Run) {
    let shell = shell.virtual_clock();
    let (theirs, ours) = (shell.theirs(line), shell.ours(line));
    let row = Row::wire(work, &ours.wire, Goal::Times(times, theirs.wire.ms));
    (row.fault(ours.difference(View::AnyOrder, &theirs)), ours)
}

/// Describes what is wrong with the result of checking a healthy fabric.
pub(crate) fn findings(run: &Run) -> Option<String> {
    let is_clean = run.status == 0 && run.json()["findings"] == serde_json::json!([]);
    (!is_clean).then(|| format!("a healthy fabric did not pass: {run}"))
}

/// The lowest cost of a program over several runs, and its last run.
pub(crate) struct Cost {
    pub(crate) elapsed_ms: f64,
    pub(crate) cpu_ms: f64,
    pub(crate) peak_mb: f64,
    pub(crate) run: Run,
}

/// bash measures the time, to the millisecond, and GNU time measures the memory.
const TIMED: &str = r#"TIMEFORMAT='%3R %3U %3S'; time "$0" -q -f %M "$@""#;

impl Cost {
    /// Debian's cost and ours.
    pub(crate) fn both(shell: &Shell, line: &str, runs: usize) -> (Self, Self) {
        let debian = |name: &str| installed(name, "infiniband-diags");
        (Self::least(shell, line, runs, debian), Self::ours(shell, line, runs))
    }

    pub(crate) fn ours(shell: &Shell, line: &str, runs: usize) -> Self {
        Self::least(shell, line, runs, tool)
    }

    fn least(shell: &Shell, line: &str, runs: usize, find: fn(&str) -> PathBuf) -> Self {
        let costs = (0..runs).map(|_| Self::once(shell, line, find));
        let least = costs.reduce(|a, b| Self {
            elapsed_ms: a.elapsed_ms.min(b.elapsed_ms),
            cpu_ms: a.cpu_ms.min(b.cpu_ms),
            peak_mb: a.peak_mb.min(b.peak_mb),
            run: b.run,
        });
        least.expect("at least one run")
    }

    fn once(shell: &Shell, line: &str, find: fn(&str) -> PathBuf) -> Self {
        let words: Vec<_> = line.split(' ').collect();
        let paths = [installed("time", "time"), find(words[0])];
        let [time, program] = paths.map(|path| path.display().to_string());
        let start = ["-c", TIMED, &time, &program];
        let run = shell.env("LC_ALL", "C").run("bash", &[&start, &words[1..]].concat());
        let figures: Vec<f64> = run.err.split_whitespace().flat_map(str::parse).collect();
        let [.., kib, elapsed, user, system] = figures[..] else {
            panic!("no figures: {run}");
        };
        Self {
            elapsed_ms: elapsed * 1e3,
            cpu_ms: (user + system) * 1e3,
            peak_mb: kib * 1024.0 / 1e6,
            run,
        }
    }
}
