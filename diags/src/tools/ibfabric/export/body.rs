//! The metrics page that all scrapes share. It is stored compressed, and decompressed in pieces for
//! clients that do not accept gzip.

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
struct Counting {
    encoder: GzEncoder<Vec<u8>>,
    length: u64,
}

impl Write for Counting {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.encoder.write(bytes).inspect(|&written| self.length += written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Packed {
    pub(super) fn new(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Self> {
        let counting = Counting { encoder: GzEncoder::new(Vec::new(), LEVEL), length: 0 };
        let mut out = BufWriter::with_capacity(4 * PIECE, counting);
        write(&mut out)?;
        let Counting { encoder, length } = out.into_inner().map_err(|error| error.into_error())?;
        Ok(Self { gzip: encoder.finish()?.into(), plain_length: length })
    }

    /// The response body. `progress` is signalled each time the connection takes a piece.
    pub(super) fn body(self, is_gzip: bool, progress: watch::Sender<()>) -> Pieces {
        let (gzip_length, bytes) = (self.gzip.len() as u64, Cursor::new(self.gzip));
        let (source, left): (Box<dyn Read + Send>, _) = match is_gzip {
            true => (Box::new(bytes), gzip_length),
            false => (Box::new(GzDecoder::new(bytes)), self.plain_length),
        };
        Pieces { source, left, progress }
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
