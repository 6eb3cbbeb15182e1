//! Standard output, standard error and JSON.

mod answer;
pub(crate) mod file;
pub(crate) mod json;
mod problem;
mod stderr;
mod stdout;
pub(crate) mod values;

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use self::answer::Answer;
pub(crate) use self::file::Output;
pub(crate) use self::problem::Problem;
pub(crate) use self::stderr::Stderr;
pub(crate) use self::stdout::Stdout;

/// Locks a mutex, ignoring poisoning by a panic in another thread.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Output that is kept in memory. Its clones share it.
#[derive(Clone, Default)]
pub(crate) struct Buffer(Arc<Mutex<Vec<u8>>>);

impl Buffer {
    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&lock(&self.0)).into_owned()
    }
}

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        lock(&self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
