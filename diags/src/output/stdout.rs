//! Buffered standard output, whose reader may go away.

use std::io::{self, BufWriter, ErrorKind, Write};

/// No write to it fails: after an error the rest is dropped, and [`finish`](Self::finish) tells.
/// So a reader such as `head` can neither stop a change halfway nor turn findings into success.
pub(crate) struct Stdout {
    inner: BufWriter<Box<dyn Write + Send>>,
    error: Option<io::Error>,
}

impl Stdout {
    pub(crate) fn new(inner: impl Write + Send + 'static) -> Self {
        Self { inner: BufWriter::with_capacity(1 << 16, Box::new(inner)), error: None }
    }

    /// Whether output is being dropped. A program that would never end by itself must then stop.
    pub(crate) fn is_broken(&self) -> bool {
        self.error.is_some()
    }

    /// Writes what is left, and tells whether anything was lost. A closed pipe loses nothing that
    /// anyone wanted.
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
