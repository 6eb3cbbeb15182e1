//! Runs a command line as the manual shows it, with any pipe or redirection.

use std::path::PathBuf;

use ib_tests::fake::Fake;
use ib_tests::{Host, Run, installed};
use regex::Regex;

use crate::page::in_checkout;

/// A scratch folder on a made-up host, so that no command can reach a real device. Like the top of
/// the checkout, the folder has `examples/`.
pub(crate) struct Terminal {
    host: Host,
    fabric: Option<Fake>,
}

impl Terminal {
    /// Programs run as processes on this host, with no fabric.
    pub(crate) fn at(host: Host) -> Self {
        std::os::unix::fs::symlink(in_checkout("examples"), host.path("examples")).unwrap();
        Self { host, fabric: None }
    }

    /// Programs run in this process, on a fake fabric.
    pub(crate) fn on(fabric: &Fake) -> Self {
        Self { fabric: Some(fabric.clone()), ..Self::at(Host::new([])) }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.host.path(name)
    }

    /// Runs one of our programs.
    pub(crate) fn ours(&self, line: &str) -> Run {
        let Some(fabric) = &self.fabric else {
            return self.host.ours(line);
        };
        // This process has another working folder, so the program gets the whole path of each file.
        let folder = self.path("").display().to_string();
        let file = Regex::new(r" ([\w/-]+\.[a-z]{2,})\b").unwrap();
        let run = fabric.ours(&file.replace_all(line, format!(" {folder}$1")));
        Run { out: run.out.replace(&folder, ""), err: run.err.replace(&folder, ""), ..run }
    }

    /// Runs a step that only sets a scenario up, and must succeed.
    pub(crate) fn prepare(&self, line: &str) {
        let (program, rest) = split(line);
        self.pass_on(self.ours(program).assert_ok(), rest);
    }

    /// What a user who typed this line would see. Standard error comes first.
    pub(crate) fn screen(&self, line: &str) -> String {
        let (program, rest) = split(line);
        self.pass_on(&self.ours(program), rest)
    }

    /// Has a shell apply the pipes and redirections in `rest` to a program's output.
    fn pass_on(&self, run: &Run, rest: &str) -> String {
        if rest.is_empty() {
            return format!("{}{}", run.err, run.out);
        }
        if rest.contains("| jq ") {
            installed("jq", "jq");
        }
        self.host.write("stdout", &run.out);
        self.host.write("stderr", &run.err);
        let script = format!("exec 2>&1; {{ cat stderr >&2; cat stdout; }} {rest}");
        self.host.run("sh", &["-c", &script]).out
    }
}

/// Splits a line before its first pipe or redirection.
fn split(line: &str) -> (&str, &str) {
    let start = [" |", " >", " 2>"].iter().filter_map(|mark| line.find(mark)).min();
    line.split_at(start.unwrap_or(line.len()))
}
