//! The files that sites have of their fabrics, as plans and snapshots. It needs the feature
//! `import`, and docs/formats.md describes the formats.

mod format;

pub use self::format::Format;
