//! The snapshots that a release wrote. Each must open, and hold all that it held when saved again.

use std::fs;

use ib_mad::snapshot::Snapshot;
use serde_json::Value;

use super::{assert_kept, entries, json, sick_lab};

pub(super) fn record() -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lab.snap");
    sick_lab().ours(&format!("ibfabric snapshot --routes {}", path.display())).assert_ok();
    fs::read_to_string(path).unwrap()
}

/// The lines by their first key, less the version and the checksum, which may change.
fn content(text: &str) -> Value {
    let mut content = serde_json::Map::new();
    for line in text.lines() {
        let mut line: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
        line.shift_remove("version");
        let lines = content.entry(line.keys().next().unwrap()).or_insert(Value::Array(Vec::new()));
        lines.as_array_mut().unwrap().push(line.into());
    }
    content.remove("end");
    content.into()
}

fn broken(name: &str, saved: &str, open: impl Fn(&str) -> Result<Snapshot, String>) -> Vec<String> {
    let mut again = Vec::new();
    match open(saved) {
        Ok(snapshot) => snapshot.write(&mut again).unwrap(),
        Err(error) => return vec![format!("{name} does not open: {error}")],
    }
    let again = content(&String::from_utf8(again).unwrap());
    json::lost(name, &content(saved), Some(&again), &|_| false)
}

fn open(text: &str) -> Result<Snapshot, String> {
    Snapshot::read(text.as_bytes()).map_err(|error| error.to_string())
}

#[test]
fn every_snapshot_opens_whole() {
    assert_kept(|release, _| {
        let mut paths = entries(release);
        paths.retain(|path| path.extension().is_some_and(|end| end == "snap"));
        assert!(!paths.is_empty(), "{} has no snapshot", release.display());
        let judge = |path: std::path::PathBuf| {
            broken(&path.display().to_string(), &fs::read_to_string(path).unwrap(), open)
        };
        paths.into_iter().flat_map(judge).collect()
    });
}

#[test]
fn a_part_that_is_passed_over_is_noticed() {
    let forgetful = |text: &str| {
        let mut snapshot = open(text)?;
        snapshot.managers.clear();
        Ok(snapshot)
    };
    assert_eq!(broken("lab", &record(), forgetful), ["lab.manager is gone"]);
}
