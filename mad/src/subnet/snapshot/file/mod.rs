//! The snapshot file: a line of JSON for each record, and a checksum. The format is described in
//! docs/reference/formats.md.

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

/// Why a snapshot file could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// It cannot be opened or read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file does not start with a snapshot's header.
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
    /// The file is truncated.
    #[error("it is cut short: its last line is missing; copy it or take it again")]
    Cut,
    /// A line of the file is invalid.
    #[error("it is corrupt at line {line}: {reason}")]
    #[non_exhaustive]
    Corrupt {
        /// The line's number, from 1.
        line: usize,
        /// What is wrong with it.
        reason: String,
    },
    /// Every line is valid, but the checksum does not match, so the file has been altered.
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

    /// Reads a snapshot from a reader, which need not be buffered. The input may be untrusted.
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

    /// Writes the snapshot, with all secret keys replaced by zeros. The writer need not be
    /// buffered.
    pub fn write(&self, to: impl Write) -> io::Result<()> {
        write::write(self, to, false)
    }

    /// Writes the snapshot with made-up names, GUIDs and serial numbers. Equal values get equal
    /// replacements, so a check of the file has the same findings. LIDs, P_Keys, models and
    /// firmware versions are kept.
    pub fn write_anonymous(&self, to: impl Write) -> io::Result<()> {
        write::write(self, to, true)
    }
}
