//! Files that were compressed with gzip.

use std::io::{self, Cursor, Read};

use flate2::read::MultiGzDecoder;

const MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A file's content, unpacked as it is read if gzip has compressed it. Limit how much you read from
/// it, since a small file may unpack to any size.
pub fn unpacked<'f>(mut file: impl Read + 'f) -> io::Result<Box<dyn Read + 'f>> {
    let mut start = Vec::new();
    file.by_ref().take(MAGIC.len() as u64).read_to_end(&mut start)?;
    let is_packed = start == MAGIC;
    let file = Cursor::new(start).chain(file);
    Ok(if is_packed { Box::new(Gzip(MultiGzDecoder::new(file))) } else { Box::new(file) })
}

/// A decoder whose errors say that the gzip compression is at fault.
struct Gzip<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => {
                io::Error::other(format!("its gzip compression is cut short or corrupt: {error}"))
            }
        })
    }
}
