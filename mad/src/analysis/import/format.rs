//! What kind of file some bytes are.

use std::fmt;

use crate::fabric::{cache, text};
use crate::snapshot::Snapshot;

/// A kind of file. It displays as its name, such as `snapshot`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// A file of `ibfabric snapshot`.
    Snapshot,
    /// A file of `ibnetdiscover --cache`.
    Cache,
    /// A page of `ibfabric report`.
    Report,
    /// A pcap file, as `--capture` writes.
    Capture,
    /// Saved output of `ibnetdiscover`, or a topology file of ibsim.
    Topology,
}

impl Format {
    /// The format of a file, by its content. Its first 64 KiB are enough.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(64 << 10)]);
        let is_cache =
            cache::read(&bytes[..bytes.len().min(4)]).err() != Some(cache::Error::NotACache);
        let is_page =
            start.starts_with("<!DOCTYPE html>") && start.contains("<title>Fabric report");
        [
            (Self::Snapshot, Snapshot::is_snapshot(bytes)),
            (Self::Cache, is_cache),
            (Self::Report, is_page),
            (
                Self::Capture,
                [b"\xa1\xb2\xc3\xd4", b"\xd4\xc3\xb2\xa1"]
                    .iter()
                    .any(|magic| bytes.starts_with(*magic)),
            ),
            (Self::Topology, text::read_nodes(&start).err() != Some(text::Error::NotATopology)),
        ]
        .into_iter()
        .find_map(|(format, fits)| fits.then_some(format))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Snapshot => "snapshot",
            Self::Cache => "cache",
            Self::Report => "report",
            Self::Capture => "capture",
            Self::Topology => "topology file",
        })
    }
}
