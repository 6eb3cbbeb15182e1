//! The manual. These tests generate the reference pages that are made from the code, and check the
//! examples and links of all pages.
//!
//! They fail if a generated page is out of date. To write the pages again, run
//! `IB_TESTS_WRITE_MANUAL=1 cargo test -p ib-tests --test manual`.

mod cluster;
mod commands;
mod console;
mod json;
mod links;
mod metrics;
mod page;
mod rules;
mod rust;
mod scenarios;
mod snippets;
mod terminal;

use page::Page;

const GUIDE_WORDS: usize = 12_000;

/// Fails with every fault at once, so that one run shows all that must be corrected.
#[track_caller]
fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults = Vec::from_iter(faults);
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

#[test]
fn the_guide_is_short_enough_to_be_read() {
    let guide = Page::all().into_iter().filter(|page| page.path.starts_with("docs/guide/"));
    let words: usize = guide.map(|page| page.text.split_whitespace().count()).sum();
    assert!(
        (1..GUIDE_WORDS).contains(&words),
        "docs/guide has {words} words, and must stay under {GUIDE_WORDS}: move details to docs/reference"
    );
}
