//! The cache files of the C tools: `ibnetdiscover --cache` and `--load-cache`.
//!
//! A file holds a header, the nodes, and then the ports, which are identified by GUID and number.
//! It is little-endian and unpadded, except that attributes are in wire order. The format does not
//! store the vendor attribute, so an FDR10 link is read back as QDR.
//!
//! ```no_run
//! use ib_mad::fabric::cache;
//!
//! let fabric = cache::read(&std::fs::read("fabric.cache")?)?;
//! println!("{} switches", fabric.switches().count());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod edit;
mod read;
mod write;

use ib_umad::Guid;

pub use self::edit::{Edit, EditError, read_edited};
pub use self::read::read;
pub use self::write::{max_hops, ways_on, write};
use super::BuildError;

/// The size of the largest file that is read. Any fabric that can be discovered fits.
pub const MAX_BYTES: u64 = 256 << 20;

const MAGIC: u32 = 0x8fe7_832b;
const VERSION: u32 = 1;

/// Every attribute takes the room of an SMP's payload.
const ATTRIBUTE_LEN: usize = 64;

/// How the file refers to a port.
type Key = (Guid, u8);

/// Whether a file that begins with these bytes is meant to be a cache.
#[cfg(feature = "import")]
pub(crate) fn is_cache(start: &[u8]) -> bool {
    start.starts_with(&MAGIC.to_le_bytes())
}

/// Why a cache file could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file does not start with the magic number of a cache.
    #[error("it is not a file of ibnetdiscover --cache")]
    NotACache,
    /// The file has this unsupported format version.
    #[error("it has version {0} of the format, and only version {VERSION} is known")]
    Version(u32),
    /// The file is larger than [`MAX_BYTES`].
    #[error("it is larger than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    /// The file ends before the last record that its header announces.
    #[error("it is cut short")]
    Cut,
    /// This many bytes are left over after the last record.
    #[error("it is corrupt: {0} bytes follow the last record")]
    Trailing(usize),
    /// The record of the node or port with this GUID contradicts the rest of the file.
    #[error("it is corrupt: {0} {1}")]
    Contradiction(Guid, &'static str),
    /// The records do not form a valid fabric.
    #[error("it is corrupt: {0}")]
    Graph(BuildError),
}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Self {
        Self::Graph(error)
    }
}
