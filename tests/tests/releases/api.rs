//! The public items of the libraries, as the pages of `cargo doc` show them. The baseline has a line
//! for each, with its fields, variants, constants and methods: `ib_mad::Reply: data status`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use regex::Regex;

use super::changelog::Removed;
use super::{assert_kept, baseline, entries};

const CRATES: [&str; 3] = ["ib_umad", "ib_mad", "ib_verbs"];

/// What this module holds is generated from the C headers of the machine that builds it.
const GENERATED: &str = "ib_verbs::ffi";

type Api = BTreeMap<String, BTreeSet<String>>;

/// Reads the pages that `.ci/release` has built.
fn documented() -> Api {
    let docs = PathBuf::from(env::var_os("IB_DOCS").expect("run this through .ci/release"));
    let anchor = r#"id="(method|tymethod|variant|structfield|associated\w+|reexport)\.(\w+)"#;
    let (anchor, mut api) = (Regex::new(anchor).unwrap(), Api::new());
    for name in CRATES {
        add_module(name, &docs.join(name), &anchor, &mut api);
    }
    api
}

fn add_module(module: &str, folder: &Path, anchor: &Regex, api: &mut Api) {
    for path in entries(folder) {
        let file = path.file_name().unwrap().to_str().unwrap();
        let item = match Vec::from_iter(file.split('.'))[..] {
            [name] if path.is_dir() => {
                add_module(&format!("{module}::{name}"), &path, anchor, api);
                continue;
            }
            ["index", "html"] => module.to_owned(),
            [_kind, name, "html"] if module != GENERATED => format!("{module}::{name}"),
            _ => continue,
        };
        let page = fs::read_to_string(&path).unwrap();
        // A private path has a page too, which only leads to the public one.
        if page.contains(r#"http-equiv="refresh""#) {
            continue;
        }
        let mut members = BTreeSet::new();
        for found in anchor.captures_iter(own_part(&page)) {
            match &found[1] {
                "reexport" => drop(api.entry(format!("{item}::{}", &found[2])).or_default()),
                _ => drop(members.insert(found[2].to_owned())),
            }
        }
        api.entry(item).or_default().extend(members);
    }
}

/// A page without what its item gets from traits or `Deref`, which varies with the version of Rust.
fn own_part(page: &str) -> &str {
    let rest = ["deref-methods", "trait-impl", "synthetic-impl", "foreign-impls", "implementors"];
    let ends = rest.iter().filter_map(|heading| page.find(&format!("<h2 id=\"{heading}")));
    &page[..ends.min().unwrap_or(page.len())]
}

pub(super) fn record() -> String {
    let line = |(item, members): (String, BTreeSet<String>)| {
        members.iter().fold(item + ":", |line, member| line + " " + member) + "\n"
    };
    documented().into_iter().map(line).collect()
}

fn broken(baseline: &str, api: &Api, removed: &Removed) -> Vec<String> {
    let mut broken = Vec::new();
    for (item, members) in baseline.lines().map(|line| line.rsplit_once(':').unwrap()) {
        let lost = match api.get(item) {
            None => vec![None],
            Some(kept) => {
                members.split_whitespace().filter(|own| !kept.contains(*own)).map(Some).collect()
            }
        };
        for member in lost.into_iter().filter(|&member| !removed.has_item(item, member)) {
            let member = member.map(|member| format!("::{member}")).unwrap_or_default();
            broken.push(format!("{item}{member} is gone"));
        }
    }
    broken
}

#[test]
#[ignore = "needs the pages of cargo doc; .ci/release runs it"]
fn every_public_item_stays_or_is_named_in_the_changelog() {
    let api = documented();
    assert_kept(|release, removed| broken(&baseline(release, "api"), &api, removed));
}

#[test]
fn a_lost_item_or_member_is_noticed() {
    let api = Api::from([("ib::a::Kept".into(), BTreeSet::from(["new".into()]))]);
    let judge = |names: &str| {
        let removed = Removed::parse(&format!("\n### Removed\n{names}\n## 1.0\n"), "1.0");
        broken("ib::a::Kept: new old\nib::a::Lost: new\n", &api, &removed)
    };
    assert_eq!(judge(""), ["ib::a::Kept::old is gone", "ib::a::Lost is gone"]);
    assert_eq!(judge("`Kept::old`"), ["ib::a::Lost is gone"]);
    assert_eq!(judge("`a`"), [""; 0]);
}
