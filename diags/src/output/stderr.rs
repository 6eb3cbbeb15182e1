//! Standard error: messages, and on a terminal one line of status below them.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use super::lock;
use crate::text;

const ERASE_LINE: &str = "\r\x1b[K";

/// A handle that its clones share. A failed write is ignored, since there is nowhere to report it.
#[derive(Clone)]
pub(crate) struct Stderr(Arc<Mutex<Inner>>);

struct Inner {
    to: Box<dyn Write + Send>,
    program: String,
    is_terminal: bool,
    shows_status: bool,
}

impl Stderr {
    pub(crate) fn new(to: impl Write + Send + 'static, is_terminal: bool) -> Self {
        let (to, program) = (Box::new(to), String::new());
        Self(Arc::new(Mutex::new(Inner { to, program, is_terminal, shows_status: false })))
    }

    pub(crate) fn named(self, program: &str) -> Self {
        lock(&self.0).program = program.to_owned();
        self
    }

    pub(crate) fn is_terminal(&self) -> bool {
        lock(&self.0).is_terminal
    }

    /// Writes a message after the program's name.
    pub(crate) fn say(&self, message: impl Display) {
        let _ = self.try_say(message);
    }

    /// Like [`say`](Self::say), but returns the error, for a message that must not be lost.
    pub(crate) fn try_say(&self, message: impl Display) -> io::Result<()> {
        let program = lock(&self.0).program.clone();
        self.try_write(&format!("{program}: {message}\n"))
    }

    /// Writes whole lines, with control characters replaced so that they cannot affect the
    /// terminal.
    pub(crate) fn write(&self, lines: &str) {
        let _ = self.try_write(lines);
    }

    fn try_write(&self, lines: &str) -> io::Result<()> {
        let lines = lines.replace(|c| c != '\n' && text::is_unsafe(c), " ");
        lock(&self.0).replace_status(&lines, false)
    }

    /// Shows a line that the next output replaces.
    pub(crate) fn status(&self, status: impl Display) {
        let mut inner = lock(&self.0);
        let line = format!("{}: {status}", inner.program);
        let _ = inner.replace_status(&line, true);
    }
}

impl Inner {
    fn replace_status(&mut self, text: &str, is_status: bool) -> io::Result<()> {
        let erase =
            if std::mem::replace(&mut self.shows_status, is_status) { ERASE_LINE } else { "" };
        self.to.write_all([erase, text].concat().as_bytes())
    }
}
