//! The snapshots that a release wrote. Each must open, and hold all that it held when saved again.

use std::collections::BTreeMap;
use std::fs;

use ib_mad::snapshot::Snapshot;
use serde_json::{Map, Value, json};

use super::{assert_kept, entries, json, sick_lab};

pub(super) fn record() -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lab.snap");
    sick_lab().ours(&format!("ibfabric snapshot --routes {}", path.display())).assert_ok();
    fs::read_to_string(path).unwrap()
}

/// Groups the lines of a snapshot by their first key, without the version and the checksum, which
/// may change. Keys that only version 1 has are converted to their form in version 2, and the gaps
/// are sorted.
fn content(text: &str) -> Value {
    let mut content = BTreeMap::<String, Vec<Value>>::new();
    let mut gaps = Vec::new();
    for line in text.lines() {
        let mut line: Map<_, _> = serde_json::from_str(line).unwrap();
        line.shift_remove("version");
        let lines = content.entry(line.keys().next().unwrap().clone()).or_default();
        if let Some(node) = line.get_mut("node") {
            take_gaps(node, lines.len(), &mut gaps);
        }
        if let Some(fault) = line.get_mut("fault")
            && take(fault, "unstable").is_some()
        {
            fault["kind"] = "unstable".into();
        }
        lines.push(line.into());
    }
    content.remove("end");
    let all_gaps = content.entry("gap".into()).or_default();
    all_gaps.extend(gaps);
    all_gaps.sort_by_key(Value::to_string);
    json!(content)
}

fn take(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.shift_remove(key)
}

fn take_gaps(node: &mut Value, index: usize, gaps: &mut Vec<Value>) {
    let mut add = |port: &Value, part: &str, detail: Option<Value>| {
        let record =
            |detail| json!({ "node": index, "port": port, "part": part, "detail": detail });
        gaps.extend(detail.map(|detail| json!({ "gap": record(detail) })));
    };
    add(&Value::Null, "phy", node.get_mut("phy").and_then(|phy| take(phy, "gap")));
    for port in node["ports"].as_array_mut().unwrap() {
        let number = port["number"].clone();
        add(&number, "phy", port.get_mut("phy").and_then(|phy| take(phy, "gap")));
        add(&number, "partitions", take(port, "p_keys_error"));
    }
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
