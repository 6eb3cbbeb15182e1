//! A page as all scrapers share it: compressed, and unpacked piece by piece for those that want it
//! plain.

use std::io::{self, BufWriter, Cursor, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll};

use anyhow::Result;
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use hyper::body::{Body, Bytes, Frame, SizeHint};
use tokio::sync::watch;

/// Level 1 is little faster on such text, and its result is far larger.
const LEVEL: Compression = Compression::new(2);
const PIECE: usize = 64 << 10;

/// A compressed page. Its clones share the bytes.
#[derive(Clone)]
pub(super) struct Packed {
    gzip: Bytes,
    plain_length: u64,
}

/// Counts what is written to an encoder. The length in gzip's trailer wraps at 4 GiB.
struct Counting(GzEncoder<Vec<u8>>, u64);

impl Write for Counting {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&written| self.1 += written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Packed {
    pub(super) fn new(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Self> {
        let mut out =
            BufWriter::with_capacity(4 * PIECE, Counting(GzEncoder::new(Vec::new(), LEVEL), 0));
        write(&mut out)?;
        let Counting(encoder, plain_length) =
            out.into_inner().map_err(|error| error.into_error())?;
        Ok(Self { gzip: encoder.finish()?.into(), plain_length })
    }

    /// `progress` is told of each piece that the connection takes.
    pub(super) fn body(self, is_gzip: bool, progress: watch::Sender<()>) -> Pieces {
        let (length, bytes) = (self.gzip.len() as u64, Cursor::new(self.gzip));
        match is_gzip {
            true => Pieces { source: Box::new(bytes), left: length, progress },
            false => Pieces {
                source: Box::new(GzDecoder::new(bytes)),
                left: self.plain_length,
                progress,
            },
        }
    }
}

/// The body of one answer.
pub(super) struct Pieces {
    source: Box<dyn Read + Send>,
    left: u64,
    progress: watch::Sender<()>,
}

impl Pieces {
    pub(super) fn of_text(text: &'static str, progress: watch::Sender<()>) -> Self {
        Self { source: Box::new(text.as_bytes()), left: text.len() as u64, progress }
    }
}

impl Body for Pieces {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        self.progress.send_replace(());
        let mut piece = vec![0; self.left.min(PIECE as u64) as usize];
        self.left -= piece.len() as u64;
        let read = (!piece.is_empty()).then(|| self.source.read_exact(&mut piece));
        Poll::Ready(read.map(|read| read.map(|()| Frame::data(piece.into()))))
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.left)
    }
}
