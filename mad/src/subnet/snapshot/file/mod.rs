//! The snapshot file: a line of JSON for each record, and a checksum. docs/reference/formats.md describes it.

mod anonymous;
mod phy;
mod read;
mod record;
mod write;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use super::Snapshot;

/// The version of the file format that is written. It and all earlier ones can be read.
pub const VERSION: u32 = 2;

/// The size of the largest file: 1 GiB. A subnet with every LID in use needs about half of that,
/// with its tables.
pub const MAX_BYTES: u64 = 1 << 30;

/// The value of `format` in the first line.
const FORMAT: &str = "ibfabric-snapshot";

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Why a file is not a snapshot that can be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// It cannot be opened or read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It does not begin as a snapshot does.
    #[error("it is not a snapshot; `ibfabric snapshot FILE` makes one")]
    NotASnapshot,
    /// It has this version, which is later than [`VERSION`].
    #[error(
        "it has format version {0}, and this release reads up to version {VERSION}; \
         use a newer release"
    )]
    Newer(u64),
    /// It is larger than [`MAX_BYTES`].
    #[error("it is larger than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    /// Its end is missing.
    #[error("it is cut short: its last line is missing; copy it or take it again")]
    Cut,
    /// A line makes no sense.
    #[error("it is corrupt at line {line}: {reason}")]
    #[non_exhaustive]
    Corrupt {
        /// The line's number, from 1.
        line: usize,
        /// What is wrong with it.
        reason: String,
    },
    /// Each line makes sense, but they are not those that were written.
    #[error("it is corrupt or was edited: its checksum does not match")]
    Checksum,
}

impl Snapshot {
    /// Reads the file at this path.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        let file = File::open(path)?;
        match file.metadata()?.len() {
            ..=MAX_BYTES => Self::read(file),
            _ => Err(ReadError::TooLarge),
        }
    }

    /// Reads a file's content, which need not be trusted. It does its own buffering.
    pub fn read(from: impl Read) -> Result<Self, ReadError> {
        read::read(from)
    }

    /// Whether a file that begins with these bytes, 64 or more, is meant to be a snapshot.
    pub(crate) fn is_snapshot(start: &[u8]) -> bool {
        let start = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start);
        let opening = format!(r#"{{"format":"{FORMAT}""#).into_bytes();
        let significant = start.iter().filter(|byte| !byte.is_ascii_whitespace());
        significant.take(opening.len()).eq(&opening)
    }

    /// Writes it as a file, with zeros in place of all keys. It does its own buffering.
    pub fn write(&self, to: impl Write) -> io::Result<()> {
        write::write(self, to, false)
    }

    /// Writes it with made-up names, GUIDs and serial numbers. What was the same stays the same, so
    /// a check of the file has the same findings. LIDs, P_Keys, models and firmware are kept.
    pub fn write_anonymous(&self, to: impl Write) -> io::Result<()> {
        write::write(self, to, true)
    }
}
