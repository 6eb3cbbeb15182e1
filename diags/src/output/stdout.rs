//! Buffered standard output, whose reader may go away.

use std::io::{self, BufWriter, ErrorKind, Write};

/// Stands in for the first failure, which [`Stdout::finish`] judges.
#[derive(Debug, thiserror::Error)]
#[error("cannot write the output")]
struct Failed;

pub(crate) struct Stdout {
    inner: BufWriter<Box<dyn Write + Send>>,
    error: Option<io::Error>,
}

impl Stdout {
    pub(crate) fn new(inner: impl Write + Send + 'static) -> Self {
        Self {
            inner: BufWriter::with_capacity(1 << 16, Box::new(inner)),
            error: None,
        }
    }

    /// Whether this error is a failed write to standard output.
    pub(crate) fn caused(error: &anyhow::Error) -> bool {
        let mut causes = error
            .chain()
            .filter_map(|cause| cause.downcast_ref::<io::Error>());
        causes.any(|cause| cause.get_ref().is_some_and(|inner| inner.is::<Failed>()))
    }

    /// Writes what is left, and tells whether anything was lost. A closed pipe loses nothing that
    /// anyone wanted.
    pub(crate) fn finish(&mut self) -> io::Result<()> {
        let _ = self.flush();
        self.error
            .take()
            .filter(|error| error.kind() != ErrorKind::BrokenPipe)
            .map_or(Ok(()), Err)
    }

    #[cold]
    fn failed(&mut self, error: io::Error) -> io::Error {
        self.error.get_or_insert(error);
        io::Error::other(Failed)
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.inner
            .write_all(bytes)
            .map_err(|error| self.failed(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush().map_err(|error| self.failed(error))
    }
}
