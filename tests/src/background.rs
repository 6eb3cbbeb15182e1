//! Programs that keep running while a test goes on.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::installed;

/// A running program. It is killed when this is dropped, and when the test process dies.
#[derive(Debug)]
pub struct Background {
    name: String,
    child: Child,
    log: PathBuf,
    patience: Duration,
    _parent_thread: mpsc::Sender<()>,
}

impl Background {
    /// The command prefix that makes the kernel kill a program when its parent thread ends.
    pub(crate) fn wrapper() -> [String; 3] {
        let setpriv = installed("setpriv", "util-linux").display().to_string();
        [setpriv, "--pdeathsig".into(), "KILL".into()]
    }

    pub(crate) fn start(name: &str, mut command: Command, log: &Path, patience: Duration) -> Self {
        let file = File::options().create(true).append(true).open(log);
        let file = file.expect("creating a log");
        command.stdin(Stdio::piped());
        command.stdout(file.try_clone().expect("sharing a log"));
        command.stderr(file);
        // The parent is a thread of its own, so that the program may outlive the calling thread.
        let (give, take) = mpsc::channel();
        let (parent_thread, dropped) = mpsc::channel();
        thread::spawn(move || give.send(command.spawn()).map(|()| dropped.recv()));
        let child = take.recv().expect("the parent thread answers");
        Self {
            name: name.into(),
            child: child.unwrap_or_else(|error| panic!("starting {name}: {error}")),
            log: log.into(),
            patience,
            _parent_thread: parent_thread,
        }
    }

    /// The process ID.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// All that the program has written to stdout and stderr so far.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).expect("reading a log")).into_owned()
    }

    /// Waits until the program has written `text`, and returns its output.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        self.wait_until(text, |output| output.contains(text))
    }

    /// Waits until `holds` is true of the program's output, and returns that output. `what`
    /// describes the condition in the message of a failure.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut holds: impl FnMut(&str) -> bool) -> String {
        let deadline = Instant::now() + self.patience;
        loop {
            let ended = self.child.try_wait().expect("asking after a child");
            let output = self.output();
            if holds(&output) {
                return output;
            }
            assert!(
                ended.is_none() && Instant::now() < deadline,
                "waited in vain for {what:?} from {} (exit: {ended:?}):\n{}",
                self.name,
                crate::run::excerpt(&output)
            );
            thread::sleep(Duration::from_millis(5));
        }
    }

    /// Writes a line to the program's stdin.
    pub fn tell(&mut self, line: &str) {
        let stdin = self.child.stdin.as_mut().expect("stdin is a pipe");
        let written = stdin.write_all(format!("{line}\n").as_bytes());
        written.unwrap_or_else(|error| panic!("writing to {}: {error}", self.name));
    }

    /// Sends the program a signal such as `INT` or `TERM`, waits for it to end, and returns its
    /// exit status.
    #[track_caller]
    pub fn stop(&mut self, signal: &str) -> i32 {
        let mut kill = Command::new("sh");
        kill.args(["-c", r#"kill -s "$0" "$1""#, signal, &self.id().to_string()]);
        let sent = kill.status().expect("starting sh");
        assert!(sent.success(), "cannot signal {}", self.name);
        self.wait()
    }

    /// Waits for the program to end, and returns its exit status.
    #[track_caller]
    pub fn wait(&mut self) -> i32 {
        let deadline = Instant::now() + self.patience;
        while Instant::now() < deadline {
            if let Some(status) = self.child.try_wait().expect("asking after a child") {
                return crate::run::status_number(status);
            }
            thread::sleep(Duration::from_millis(5));
        }
        panic!("{} did not end", self.name)
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        // These calls fail only if the program has already ended.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
