//! The cache files of the C tools: `ibnetdiscover --cache` and `--load-cache`.
//!
//! A file is little-endian and unpadded, with attributes in wire order: a header, the nodes, and
//! then the ports, which are known by their GUID and number. It has no room for the vendor
//! attribute, so FDR10 comes back as QDR.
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

/// Why bytes are not a cache.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// They do not start as one.
    #[error("it is not a file of ibnetdiscover --cache")]
    NotACache,
    /// They are of this version of the format.
    #[error("it has version {0} of the format, and only version {VERSION} is known")]
    Version(u32),
    /// They are more than [`MAX_BYTES`].
    #[error("it is larger than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    /// They end before the last record that the header announces.
    #[error("it is cut short")]
    Cut,
    /// This many are left over after the last record.
    #[error("it is corrupt: {0} bytes follow the last record")]
    Trailing(usize),
    /// What they say of the node or port with this GUID contradicts the rest.
    #[error("it is corrupt: {0} {1}")]
    Contradiction(Guid, &'static str),
    /// Their records do not make a fabric.
    #[error("it is corrupt: {0}")]
    Graph(BuildError),
}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Self {
        Self::Graph(error)
    }
}
