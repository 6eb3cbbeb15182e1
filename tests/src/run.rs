//! The result of running a program, and assertions about that result.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use serde_json::Value;

use crate::View;

/// The result of a program that has ended. The assertions can be chained, and each prints the whole
/// run when it fails.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The command line.
    pub line: String,
    /// The exit status, or the negated number of the signal that ended it.
    pub status: i32,
    /// The program's standard output.
    pub out: String,
    /// The program's standard error, without the line that ibsim's library prints when it connects.
    pub err: String,
    /// Statistics of the MADs that the program sent.
    pub wire: Wire,
    /// Every request that the program sent, in order.
    pub requests: Vec<Request>,
}

/// Statistics of the MADs that a program sent. All are 0 if nothing counted them, as under
/// [`Shell::bare`](crate::Shell::bare) or on a real kernel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wire {
    /// Milliseconds on the virtual clock.
    pub ms: f64,
    /// Requests of any class.
    pub mads: u64,
    /// Subnet management requests.
    pub smps: u64,
    /// Set requests.
    pub sets: u64,
    /// The most SMPs that were in the fabric at once.
    pub peak_smps: u64,
    /// SMPs dropped because too many waited at one node.
    pub overruns: u64,
    /// Requests that got no answer.
    pub timeouts: u64,
}

/// A request as it was sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Microseconds on the virtual clock.
    pub time_us: u64,
    /// The management class.
    pub class: u8,
    /// The method: 1 is Get, 2 is Set.
    pub method: u8,
    /// The attribute ID.
    pub attribute: u16,
    /// The attribute modifier.
    pub modifier: u32,
    /// The destination LID.
    pub lid: u16,
    /// The directed route, such as `0,1,7`; `0` if there is none.
    pub path: String,
    /// The attribute's bytes. In a request to the SA, the 8 bytes of the component mask come first.
    pub data: Vec<u8>,
}

impl Run {
    /// Asserts exit status 0.
    #[track_caller]
    pub fn assert_ok(&self) -> &Self {
        self.assert_status(0)
    }

    /// Asserts an exit status.
    #[track_caller]
    pub fn assert_status(&self, status: i32) -> &Self {
        self.check(self.status == status, &format!("exit with {status}"))
    }

    /// Asserts that stdout contains each of `texts`.
    #[track_caller]
    pub fn assert_out(&self, texts: &[&str]) -> &Self {
        self.check_texts("stdout", &self.out, texts)
    }

    /// Asserts that stderr contains each of `texts`.
    #[track_caller]
    pub fn assert_err(&self, texts: &[&str]) -> &Self {
        self.check_texts("stderr", &self.err, texts)
    }

    /// Asserts that the program failed without crashing or hanging, and that it printed a message
    /// on stderr that contains each of `texts`.
    #[track_caller]
    pub fn assert_failed(&self, texts: &[&str]) -> &Self {
        let crashed = matches!(self.status, ..0 | 101 | 124..=159) || self.err.contains("panicked");
        self.check(self.status != 0 && !crashed, "fail without a crash")
            .check(!self.err.trim().is_empty(), "say why on stderr")
            .assert_err(texts)
    }

    /// Asserts that the program [failed](Self::assert_failed) and sent no Set.
    #[track_caller]
    pub fn assert_refused(&self, texts: &[&str]) -> &Self {
        self.assert_failed(texts).assert_no_set()
    }

    /// Asserts that the program sent no Set. This proves nothing where requests are not counted;
    /// see [`Wire`].
    #[track_caller]
    pub fn assert_no_set(&self) -> &Self {
        self.check(!self.sent_a_set(), "send no Set")
    }

    /// Asserts that stdout and the exit status are the same as those of `reference`, which must
    /// have printed something.
    #[track_caller]
    pub fn assert_same(&self, view: View, reference: &Run) -> &Self {
        if let Some(difference) = self.difference(view, reference) {
            panic!("\n{difference}");
        }
        self
    }

    /// Asserts that stdout is one JSON object with `"schema": 1` and an `"errors"` list, and
    /// returns it.
    #[track_caller]
    pub fn json(&self) -> Value {
        let value: Value = serde_json::from_str(&self.out).unwrap_or_default();
        self.check(value.is_object(), "print one JSON object")
            .check(value["schema"] == 1, r#"print "schema": 1"#)
            .check(value["errors"].is_array(), r#"print an "errors" list"#);
        value
    }

    /// Describes how stdout and the exit status differ from those of `reference`. It also counts as
    /// a difference if `reference` printed nothing, since two empty outputs prove nothing.
    pub fn difference(&self, view: View, reference: &Run) -> Option<String> {
        if reference.out.is_empty() {
            return Some(format!("the reference printed nothing: {reference}"));
        }
        let diff = view.diff(&reference.out, &self.out);
        (diff.is_some() || self.status != reference.status).then(|| {
            format!(
                "`{}` differs: status {}, reference {}\n{}stderr:\n{}",
                self.line,
                self.status,
                reference.status,
                excerpt(&diff.unwrap_or_default()),
                excerpt(&self.err)
            )
        })
    }

    pub(crate) fn sent_a_set(&self) -> bool {
        self.wire.sets > 0 || self.requests.iter().any(Request::is_set)
    }

    #[track_caller]
    fn check(&self, holds: bool, duty: &str) -> &Self {
        assert!(holds, "expected it to {duty}: {self}");
        self
    }

    #[track_caller]
    fn check_texts(&self, stream: &str, output: &str, texts: &[&str]) -> &Self {
        for text in texts {
            self.check(output.contains(text), &format!("print {text:?} on {stream}"));
        }
        self
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "`{}`, status {}, {:?}", self.line, self.status, self.wire)?;
        write!(f, "stdout:\n{}", excerpt(&self.out))?;
        write!(f, "stderr:\n{}", excerpt(&self.err))
    }
}

impl Wire {
    /// Adds up the lines that `wire.c` wrote, one for each process.
    pub(crate) fn parse(lines: &str) -> Self {
        let mut sum = Self::default();
        for line in lines.lines() {
            let figures: Value = serde_json::from_str(line).expect("wire.c writes JSON");
            let count = |name: &str| figures[name].as_u64().expect("wire.c counts this");
            sum.ms += figures["wire_ms"].as_f64().expect("wire.c keeps time");
            sum.mads += count("mads");
            sum.smps += count("smps");
            sum.sets += count("sets");
            sum.peak_smps = sum.peak_smps.max(count("peak_smps"));
            sum.overruns += count("overruns");
            sum.timeouts += count("timeouts");
        }
        sum
    }
}

impl Request {
    /// Whether the method is Set.
    pub fn is_set(&self) -> bool {
        self.method == 2
    }

    pub(crate) fn parse(line: &str) -> Self {
        let parse = || {
            let mut values = line.split([' ', '=']).step_by(2);
            let time_us = values.next()?.parse().ok()?;
            Some(Self {
                time_us,
                class: u8::from_str_radix(values.next()?, 16).ok()?,
                method: u8::from_str_radix(values.next()?, 16).ok()?,
                attribute: u16::from_str_radix(values.next()?, 16).ok()?,
                modifier: u32::from_str_radix(values.next()?, 16).ok()?,
                lid: values.next()?.parse().ok()?,
                path: values.next()?.into(),
                data: hex::decode(values.next()?).ok()?,
            })
        };
        parse().unwrap_or_else(|| panic!("not a line of the request log: {line:?}"))
    }
}

pub(crate) fn status_number(status: ExitStatus) -> i32 {
    status.code().unwrap_or(-status.signal().unwrap_or(0))
}

/// The first and last lines of a long text.
pub(crate) fn excerpt(text: &str) -> String {
    const HALF: usize = 40;
    let mut lines: Vec<_> = text.lines().collect();
    if lines.len() > 2 * HALF {
        lines.splice(HALF..lines.len() - HALF, ["[...]"]);
    }
    lines.iter().map(|line| format!("{line}\n")).collect()
}
