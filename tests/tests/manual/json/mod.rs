//! Generates the marked parts of docs/reference/json.md, and checks the parts written by hand.

mod runs;
mod shape;

use std::collections::BTreeSet;

use ib_mad::health::{Check, Rule};
use regex::Regex;
use serde_json::Value;

use self::runs::RUNS;
use self::shape::Shapes;
use crate::page::{Page, assert_current, files, read};
use crate::{assert_none, commands};

const PAGE: &str = "docs/reference/json.md";

/// The commands that no run covers. `export` prints no JSON, and the others need a real kernel.
const NOT_RUN: [&str; 3] = ["ibfabric export", "ibv_devices", "ibv_devinfo"];

/// Replaces what stands between the two markers of a generated part.
fn fill(page: &str, name: &str, part: &str) -> String {
    let (start, end) = (format!("<!-- Generated: {name} -->\n"), "<!-- End of generated text -->");
    let (before, rest) = page.split_once(&start).unwrap_or_else(|| panic!("{PAGE} lacks {start}"));
    format!("{before}{start}{part}\n{}", &rest[rest.find(end).expect("an end marker")..])
}

/// The name of each program, and of each subcommand after that of its program.
fn command_names() -> Vec<String> {
    let mut names = Vec::new();
    for program in commands::programs() {
        match program.has_subcommands() {
            true => names.extend(program.get_subcommands().map(|own| format!("{program} {own}"))),
            false => names.push(program.to_string()),
        }
    }
    names
}

#[test]
fn the_page_is_current() {
    let mut checks = "\n| Value | What was checked |\n|---|---|\n".to_owned();
    checks
        .extend(Check::ALL.iter().map(|own| format!("| `\"{}\"` | {} |\n", own.name, own.subject)));

    let (mut shapes, mut keys) = (Shapes::default(), String::new());
    for run in RUNS.iter() {
        keys += &format!("\n### {}\n\n{}", run.heading, shapes.describe(&run.outputs));
    }
    let page = fill(&read(PAGE), "checks", &checks);
    let page = fill(&fill(&page, "commands", &keys), "shared objects", &shapes.describe_shared());
    assert_current(PAGE, &page);
}

#[test]
fn every_command_is_run() {
    let lines = Vec::from_iter(RUNS.iter().flat_map(|run| &run.lines));
    let is_run = |name: &String| {
        lines.iter().any(|line| format!("{line} ").starts_with(&format!("{name} ")))
    };
    let missing =
        command_names().into_iter().filter(|name| !is_run(name) && !NOT_RUN.contains(&&**name));
    assert_none(missing.map(|name| format!("add a run of {name} to runs.rs")));
}

fn collect_words<'a>(
    value: &'a Value,
    keys: &mut BTreeSet<&'a str>,
    strings: &mut BTreeSet<&'a str>,
) {
    match value {
        Value::Object(object) => {
            keys.extend(object.keys().map(String::as_str));
            object.values().for_each(|value| collect_words(value, keys, strings));
        }
        Value::Array(items) => items.iter().for_each(|item| collect_words(item, keys, strings)),
        Value::String(text) => strings.extend([text.as_str()]),
        _ => {}
    }
}

/// The keys and values that the page explains but no run prints, each with what the source must
/// have in their place.
const NOT_PRINTED: [(&str, &str); 12] = [
    ("verbs", "\"verbs\""),
    ("gids", "\"gids\""),
    ("index", "\"index\""),
    ("service_data", "\"service_data\""),
    ("data8", "\"data8\""),
    ("data16", "\"data16\""),
    ("data32", "\"data32\""),
    ("data64", "\"data64\""),
    ("group_masks", "\"group_masks\""),
    ("shown", "shown: u64"),
    ("\"withheld\"", "SaPath::Withheld"),
    ("\"no-answer\"", "SaPath::NoAnswer"),
];

/// In the explanations, a plain word in backticks is a key or a command, and a word that also has
/// double quotes is a value. A value that no run printed must at least be a string in the source.
#[test]
fn every_key_and_value_that_is_explained_exists() {
    let (mut keys, mut strings) = (BTreeSet::from(["null", "true", "false"]), BTreeSet::new());
    for output in RUNS.iter().flat_map(|run| &run.outputs) {
        collect_words(output, &mut keys, &mut strings);
    }
    let names = command_names();
    keys.extend(names.iter().flat_map(|name| name.split(' ')).chain(NOT_RUN));
    keys.extend(Rule::ALL.iter().flat_map(|rule| rule.numbers).map(|(name, _)| *name));
    let sources = [files("diags/src/", ".rs"), files("mad/src/", ".rs")].concat();
    let source = String::from_iter(sources.iter().map(|path| read(path)));

    let key_path = Regex::new(r"^[a-z][a-z0-9_.\[\]]*$").unwrap();
    let exists = |word: &str| match NOT_PRINTED.iter().find(|(own, _)| *own == word) {
        Some((_, code)) => source.contains(code),
        None if word.starts_with('"') => {
            strings.contains(word.trim_matches('"')) || source.contains(word)
        }
        None if key_path.is_match(word) => {
            word.replace("[]", "").split('.').all(|key| keys.contains(key))
        }
        None => true,
    };
    let parts = ["checks", "commands", "shared objects"];
    let text = parts.iter().fold(read(PAGE), |page, name| fill(&page, name, ""));
    let page = Page { path: PAGE.into(), text };
    let words = page.split().0.into_iter().flat_map(|(_, line)| line.split('`').skip(1).step_by(2));
    let unknown = words.filter(|word| !exists(word));
    assert_none(unknown.map(|word| format!("{PAGE}: no command prints {word}")));
}
