//! The output of `ibfabric check --json` that a release wrote, as users keep it for `--known`. The
//! baseline has a line for each file: its name, and the options of the check that wrote it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ib_tests::Run;
use ib_tests::fake::Fake;
use serde_json::Value;

use super::{assert_kept, baseline};

/// Runs a check whose options name files of a release's folder.
fn check(release: &Path, options: &str) -> Run {
    let word = |word: &str| match word.starts_with('-') {
        true => word.to_owned(),
        false => format!("'{}'", release.join(word).display()),
    };
    let options = Vec::from_iter(options.split(' ').map(word)).join(" ");
    Fake::lab().ours(&format!("ibfabric check --json {options}"))
}

fn lines(baseline: &str) -> impl Iterator<Item = (&str, &str)> {
    baseline.lines().map(|line| line.split_once(' ').unwrap())
}

/// Writes the files that the folder's baseline lists.
pub(super) fn record(release: &Path) {
    for (file, options) in lines(&baseline(release, "known")) {
        fs::write(release.join(file), &check(release, options).assert_status(1).out).unwrap();
    }
}

/// Each pair of a finding's kind and one of its ports. A finding without a place gets an empty port
/// name.
fn faults(findings: &Value) -> BTreeSet<(&str, String)> {
    let mut faults = BTreeSet::new();
    for finding in findings.as_array().unwrap() {
        let (kind, places) = (finding["kind"].as_str().unwrap(), finding["places"].as_array());
        let ends = places.unwrap().iter().flat_map(|place| [&place["end"], &place["peer"]]);
        let ends = ends.filter(|end| !end.is_null());
        let mut ends = Vec::from_iter(ends.map(|end| format!("{} {}", end["name"], end["port"])));
        ends.resize(ends.len().max(1), String::new());
        faults.extend(ends.into_iter().map(|end| (kind, end)));
    }
    faults
}

/// Lists the stored findings that `--known` no longer sets apart. A later version may find
/// additional faults, which is allowed.
fn broken(release: &Path, file: &str, options: &str) -> Vec<String> {
    let stored: Value = serde_json::from_str(&baseline(release, file)).unwrap();
    let stored = faults(&stored["findings"]);
    let run = check(release, &format!("{options} --known {file}"));
    let result = run.json();
    if result["known_findings"].as_array().is_none_or(Vec::is_empty) {
        return vec![format!("{file} sets nothing apart: {run}")];
    }
    let left = faults(&result["findings"]);
    let kinds = BTreeSet::from_iter(left.intersection(&stored).map(|(kind, _)| kind));
    let again = kinds.into_iter().map(|kind| format!("{file} no longer covers {kind}"));
    let fails = left.is_empty() && run.status != 0 && result["unchecked"] == Value::Array(vec![]);
    again.chain(fails.then(|| format!("{file} leaves nothing, but fails: {run}"))).collect()
}

#[test]
fn every_known_file_still_sets_its_findings_apart() {
    assert_kept(|release, _| {
        let list = baseline(release, "known");
        lines(&list).flat_map(|(file, options)| broken(release, file, options)).collect()
    });
}

#[test]
fn a_finding_that_is_no_longer_covered_is_noticed() {
    let (release, folder) =
        (Path::new(super::RELEASES).join("0.1.1"), tempfile::tempdir().unwrap());
    let mut stored: Value = serde_json::from_str(&baseline(&release, "lab.json")).unwrap();
    let findings = stored["findings"].as_array_mut().unwrap();
    let errors = findings.iter_mut().find(|finding| finding["kind"] == "errors").unwrap();
    errors["found"] = "".into();
    errors["places"][0]["values"] = serde_json::json!({});
    fs::write(folder.path().join("edited.json"), stored.to_string()).unwrap();
    fs::copy(release.join("lab.snap"), folder.path().join("lab.snap")).unwrap();
    let broken = broken(folder.path(), "edited.json", "--from lab.snap");
    assert_eq!(broken, ["edited.json no longer covers errors"]);
}
