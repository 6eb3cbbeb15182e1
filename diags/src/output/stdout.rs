//! Buffered standard output, whose reader may go away.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::sync::Arc;

use crate::platform;

/// Standard output. Writes never fail: after an error the rest is dropped, and
/// [`finish`](Self::finish) returns the error. So a reader that exits early, such as `head`, can
/// neither interrupt a change nor alter the exit status.
pub(crate) struct Stdout {
    inner: BufWriter<Box<dyn Write + Send>>,
    /// The descriptor behind `inner`, if there is one.
    file: Option<Arc<File>>,
    error: Option<io::Error>,
}

impl Stdout {
    pub(crate) fn new(inner: impl Write + Send + 'static) -> Self {
        Self { inner: BufWriter::with_capacity(1 << 16, Box::new(inner)), file: None, error: None }
    }

    /// This process's own standard output.
    pub(crate) fn of_process() -> Self {
        match platform::standard_output() {
            Ok((file, writer)) => Self { file: Some(file), ..Self::new(writer) },
            Err(error) => Self { error: Some(error), ..Self::new(io::sink()) },
        }
    }

    /// Whether output is being dropped. A program that would never end by itself must then stop.
    pub(crate) fn is_broken(&self) -> bool {
        self.error.is_some()
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.file.as_deref().is_some_and(io::IsTerminal::is_terminal)
    }

    /// Succeeds if all output so far has reached its pipe, terminal or disk. Call it before
    /// clearing the counters that were printed.
    pub(crate) fn deliver(&mut self) -> io::Result<()> {
        self.flush()?;
        // A network file system reports a full disk only now.
        if let Some(file) = self.file.clone() {
            self.attempt(|_| if file.metadata()?.is_file() { file.sync_data() } else { Ok(()) });
        }
        match &self.error {
            Some(error) => Err(io::Error::new(error.kind(), error.to_string())),
            None => Ok(()),
        }
    }

    /// Flushes the output, and fails if any was lost. A pipe closed by its reader is not an error.
    pub(crate) fn finish(&mut self) -> io::Result<()> {
        self.flush()?;
        self.error.take().filter(|error| error.kind() != ErrorKind::BrokenPipe).map_or(Ok(()), Err)
    }

    #[inline]
    fn attempt(
        &mut self,
        write: impl FnOnce(&mut BufWriter<Box<dyn Write + Send>>) -> io::Result<()>,
    ) {
        if !self.is_broken()
            && let Err(error) = write(&mut self.inner)
        {
            self.error = Some(error);
        }
    }
}

impl Write for Stdout {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|inner| inner.write_all(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(Write::flush);
        Ok(())
    }
}
