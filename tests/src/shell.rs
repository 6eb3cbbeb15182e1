//! Runs command lines on a simulated fabric or host.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, thread};

use tempfile::TempDir;

use crate::run::status_number;
use crate::{Background, Request, Run, View, Wire, installed, programs, tool};

/// The environment in which command lines run. Get a shell from a [`Fabric`](crate::Fabric) or a
/// [`Host`](crate::Host). The methods that change a setting return a changed copy.
///
/// A command line is split into words as a shell would, and nothing in it is expanded. It runs in a
/// scratch folder, so it can name the files of [`write`](Self::write) without a path.
#[derive(Clone, Debug)]
pub struct Shell {
    pub(crate) scratch: Arc<Scratch>,
    /// A command through which each program is started, such as `unshare`.
    pub(crate) wrapper: Vec<String>,
    variables: BTreeMap<String, String>,
    input: Vec<u8>,
    logs: bool,
    patience: Duration,
}

/// What the copies of a shell share.
#[derive(Debug)]
pub(crate) struct Scratch {
    /// This field comes before `folder`, so that the daemons end before their folder is removed.
    pub(crate) daemons: Mutex<Vec<Background>>,
    pub(crate) folder: TempDir,
    runs: AtomicU32,
}

impl Shell {
    pub(crate) fn new() -> Self {
        let folder = TempDir::with_prefix("ib-tests-").expect("making a scratch folder");
        fs::create_dir(folder.path().join(".run")).expect("making a folder for output");
        Self {
            scratch: Arc::new(Scratch {
                daemons: Mutex::default(),
                folder,
                runs: AtomicU32::new(0),
            }),
            wrapper: Vec::new(),
            variables: BTreeMap::new(),
            input: Vec::new(),
            logs: true,
            patience: Duration::from_secs(120),
        }
    }

    fn changed(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut copy = self.clone();
        change(&mut copy);
        copy
    }

    /// Sets an environment variable. `wire.c` reads `WIRE_LOSS` (percent of tries lost),
    /// `WIRE_BUSY` (percent of non-SMP requests answered BUSY) and `WIRE_SEED`.
    pub fn env(&self, name: &str, value: impl Display) -> Self {
        self.changed(|shell| drop(shell.variables.insert(name.into(), value.to_string())))
    }

    pub(crate) fn variable(&self, name: &str) -> &str {
        &self.variables[name]
    }

    /// Runs programs on this node of the topology instead of on its first node.
    pub fn at(&self, node: &str) -> Self {
        self.env("SIM_HOST", node)
    }

    /// Runs programs with ibsim's preload library alone, as `ibsim-run` does. Without `wire.c`,
    /// nothing logs or counts their requests.
    pub fn bare(&self) -> Self {
        self.env("LD_PRELOAD", programs::umad2sim().display())
    }

    /// Puts programs on the clock of `wire.c`, so that a timeout takes no real time.
    pub fn virtual_clock(&self) -> Self {
        self.env("WIRE_CLOCK", 1)
    }

    /// Gives programs these bytes on stdin.
    pub fn input(&self, bytes: impl Into<Vec<u8>>) -> Self {
        self.changed(|shell| shell.input = bytes.into())
    }

    /// Turns off the log of requests, which is slow on a large fabric. Requests are still counted.
    pub fn unlogged(&self) -> Self {
        self.changed(|shell| shell.logs = false)
    }

    /// Sets how long a program may take before it is killed. The default is two minutes.
    pub fn patience(&self, patience: Duration) -> Self {
        self.changed(|shell| shell.patience = patience)
    }

    /// The path of a file in the scratch folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.folder.path().join(name)
    }

    /// Writes a file in the scratch folder, and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a file has a folder"))
            .and_then(|()| fs::write(&path, contents))
            .unwrap_or_else(|error| panic!("writing {name}: {error}"));
        path
    }

    /// Reads a file in the scratch folder as text.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        match fs::read(self.path(name)) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) => panic!("reading {name}: {error}"),
        }
    }

    /// Runs a command line with our tool.
    pub fn ours(&self, line: &str) -> Run {
        self.execute(line, resolve(line, tool))
    }

    /// Runs a command line with Debian's tool.
    pub fn theirs(&self, line: &str) -> Run {
        self.execute(line, resolve(line, debian))
    }

    /// Runs any program, given by its path or found in `PATH`.
    pub fn run(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Run {
        let mut words = vec![program.as_ref().display().to_string()];
        words.extend(arguments.iter().map(|word| word.to_string()));
        self.execute(&words.join(" "), words)
    }

    /// Runs each command line with our tool and with Debian's. It asserts that both print the same
    /// and exit with the same status, and that ours sends no Set. Command lines are separated by
    /// `;` or by newlines. All of them run before the differences are reported.
    #[track_caller]
    pub fn same(&self, view: View, lines: &str) {
        let lines = lines.split([';', '\n']).map(str::trim);
        let lines = Vec::from_iter(lines.filter(|line| !line.is_empty()));
        assert!(!lines.is_empty(), "there is no command line to compare");
        let mut faults = Vec::new();
        for line in lines {
            let ours = self.ours(line);
            faults.extend(ours.difference(view, &self.theirs(line)));
            if ours.sent_a_set() {
                faults.push(format!("`{line}` is a query, but sent a Set"));
            }
        }
        assert!(faults.is_empty(), "\n{}", faults.join("\n\n"));
    }

    /// Starts our tool, and leaves it running.
    pub fn spawn_ours(&self, line: &str) -> Background {
        self.spawn(line, resolve(line, tool), &format!("{}.log", self.stem()))
    }

    /// Starts Debian's tool, and leaves it running.
    pub fn spawn_theirs(&self, line: &str) -> Background {
        self.spawn(line, resolve(line, debian), &format!("{}.log", self.stem()))
    }

    /// Returns a `Command` with this shell's folder and environment, for a test that needs more
    /// control than the other methods give.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        self.wrapped([program.as_ref().display().to_string()])
    }

    pub(crate) fn spawn(&self, name: &str, words: Vec<String>, log: &str) -> Background {
        let command = self.wrapped(Background::wrapper().into_iter().chain(words));
        Background::start(name, command, &self.path(log), self.patience)
    }

    fn wrapped(&self, words: impl IntoIterator<Item = String>) -> Command {
        let mut words = self.wrapper.iter().cloned().chain(words);
        let mut command = Command::new(words.next().expect("a program to run"));
        command.args(words).envs(&self.variables);
        command.current_dir(&self.scratch.folder);
        command
    }

    /// Returns a new, unique prefix for the names of one run's files.
    pub(crate) fn stem(&self) -> String {
        format!(".run/{}", self.scratch.runs.fetch_add(1, Ordering::Relaxed))
    }

    fn execute(&self, line: &str, words: Vec<String>) -> Run {
        let stem = self.stem();
        let [input, out, err, stats, log] =
            ["in", "out", "err", "stats", "requests"].map(|end| format!("{stem}.{end}"));
        let create = |name| File::create(self.path(name)).expect("creating an output file");
        let limit = self.patience.as_secs_f32().to_string();
        let timeout = ["timeout", "--foreground", "-v", "-s", "KILL", &limit].map(String::from);

        let mut command = self.wrapped(timeout.into_iter().chain(words));
        command.stdin(File::open(self.write(&input, &self.input)).expect("opening the input"));
        command.stdout(create(&out)).stderr(create(&err));
        command.env("WIRE_STATS", self.write(&stats, ""));
        let log_path = self.write(&log, "");
        if self.logs {
            command.env("WIRE_LOG", log_path);
        }
        let status = command.status().expect("starting timeout");

        let is_ours = |line: &&str| !line.contains("sim_connect: attached");
        let run = Run {
            line: line.into(),
            status: status_number(status),
            out: self.read(&out),
            err: self.read(&err).split_inclusive('\n').filter(is_ours).collect(),
            wire: Wire::parse(&self.read(&stats)),
            requests: self.read(&log).lines().map(Request::parse).collect(),
        };
        for name in [input, out, err, stats, log] {
            fs::remove_file(self.path(&name)).expect("removing a run's file");
        }
        run
    }
}

impl AsRef<Shell> for Shell {
    fn as_ref(&self) -> &Shell {
        self
    }
}

fn debian(name: &str) -> PathBuf {
    let is_verbs = name.starts_with("ibv_");
    installed(name, if is_verbs { "ibverbs-utils" } else { "infiniband-diags" })
}

pub(crate) fn split(line: &str) -> Vec<String> {
    let words = shlex::split(line).filter(|words| !words.is_empty());
    words.unwrap_or_else(|| panic!("not a command line: {line:?}"))
}

fn resolve(line: &str, find: fn(&str) -> PathBuf) -> Vec<String> {
    let mut words = split(line);
    words[0] = find(&words[0]).display().to_string();
    words
}

/// Runs `body` in a child process on the fabric or host that `place` creates, so that `body` can
/// call the libraries there. The child runs the current `#[test]` again from its start, so any code
/// around this call runs in both processes.
///
/// ```no_run
/// ib_tests::inside(ib_tests::Fabric::lab, || {
///     assert_eq!(std::fs::read_dir("/sys/class/infiniband").unwrap().count(), 1);
/// });
/// ```
#[track_caller]
pub fn inside<P: AsRef<Shell>>(place: impl FnOnce() -> P, body: impl FnOnce()) {
    const MARK: &str = "IB_TESTS_INSIDE";
    if env::var_os(MARK).is_some() {
        return body();
    }
    let thread = thread::current();
    let test = thread.name().expect("a test's thread has its name");
    let program = env::current_exe().expect("finding the running program");
    let mut words = programs::emulator().map_or_else(Vec::new, |line| split(&line));
    words.push(program.display().to_string());
    words.extend([test, "--exact", "--include-ignored"].map(String::from));
    let run = place().as_ref().env(MARK, 1).execute(&words.join(" "), words);
    run.assert_ok().assert_out(&[" 1 passed"]);
}
