//! Reading the node name map.

use std::path::Path;

use anyhow::{Context, Result};
use ib_mad::names::NameMap;

use crate::output::Stderr;
use crate::system::{self, System};
use crate::text;

const MAX_BYTES: u64 = 64 << 20;

/// Reads the map that the user names, or else the system's. An error in the system's map is only a
/// warning, because it must not stop anyone from examining a broken fabric.
pub(crate) fn load(path: Option<&Path>, system: System, err: &Stderr) -> Result<NameMap> {
    match (path, system.file(system::NAME_MAP)) {
        (Some(path), _) => read(path),
        (None, Some(default)) => Ok(read(default).unwrap_or_else(|error| {
            err.say(format_args!("continuing without names: {error:#}"));
            NameMap::default()
        })),
        (None, None) => Ok(NameMap::default()),
    }
}

/// Reads a map, and replaces the control characters in its names.
fn read(path: &Path) -> Result<NameMap> {
    let map = text::read(path, "node name map", MAX_BYTES)?.parse::<NameMap>();
    let map = map.with_context(|| format!("node name map {}", path.display()))?;
    Ok(map.iter().map(|(guid, name)| (guid, text::plain(name))).collect())
}
