//! The output in every `console` block comes from a real run.
//!
//! A line that starts with `$ ` is a command, and the lines after it are all that the command
//! prints. A line `...` stands for any lines that were cut, and `...` in a line for a part of that
//! line. Dates and times of day may differ.

use ib_tests::Host;
use regex::Regex;

use crate::assert_none;
use crate::page::Block;
use crate::scenarios::SCENARIOS;
use crate::terminal::Terminal;

/// Each command of a block, with the output that is shown for it.
fn commands(block: &Block) -> Vec<(&str, &str)> {
    let text = block.text.strip_prefix("$ ");
    let text = text.unwrap_or_else(|| panic!("{}: a command must come first", block.place()));
    text.split("\n$ ").map(|part| part.split_once('\n').unwrap_or((part, ""))).collect()
}

fn is_shown_by(printed: &str, shown: &str) -> bool {
    let time = Regex::new(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?").unwrap();
    let [printed, shown] = [printed, shown].map(|text| time.replace_all(text, "TIME"));
    let pattern = String::from_iter(shown.lines().map(|line| match line.trim() {
        "..." => "(?:.*\n)+".into(),
        _ => Vec::from_iter(line.trim_end().split("...").map(regex::escape)).join(".+") + " *\n",
    }));
    Regex::new(&format!("^{pattern}$")).unwrap().is_match(&printed)
}

fn faults(block: &Block) -> Vec<String> {
    let (place, commands) = (block.place(), commands(block));
    let terminal = match SCENARIOS.iter().find(|(first, _)| *first == commands[0].0) {
        Some((_, set_up)) => set_up(),
        None if commands[0].0.contains(" examples/") => Terminal::at(Host::new([])),
        None => return vec![format!("{place}: scenarios.rs has no scenario for this block")],
    };
    let fault = |(line, shown)| {
        let printed = terminal.screen(line);
        let is_true = is_shown_by(&printed, shown);
        (!is_true).then(|| format!("{place}: the output is not as shown:\n$ {line}\n{printed}"))
    };
    commands.into_iter().filter_map(fault).collect()
}

#[test]
fn every_block_shows_what_its_commands_print() {
    assert_none(Block::all("console").iter().flat_map(faults));
}

#[test]
fn every_scenario_has_a_block() {
    let blocks = Block::all("console");
    let is_used = |first: &str| blocks.iter().any(|block| commands(block)[0].0 == first);
    let unused = SCENARIOS.iter().filter(|(first, _)| !is_used(first));
    assert_none(unused.map(|(first, _)| format!("no block starts with `{first}`")));
}

#[test]
fn only_marked_cuts_and_times_may_differ() {
    let printed = "at 2026-01-05T03:00:08Z\n2 links\nno faults\n";
    for shown in ["at 2020-02-02T20:20:20Z\n...\n", "...\n2 ...\nno faults\n"] {
        assert!(is_shown_by(printed, shown), "{shown}");
    }
    for shown in
        ["", "2 links\n...\n", "...\n2 links\n", "...\n3 links\n...\n", "...\nno faults\n2 links\n"]
    {
        assert!(!is_shown_by(printed, shown), "{shown}");
    }
}
