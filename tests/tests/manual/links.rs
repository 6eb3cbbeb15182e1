//! Every relative link leads to a file that exists, and to a heading that the file has.

use std::collections::HashMap;

use regex::Regex;

use crate::assert_none;
use crate::page::{Page, in_checkout};

/// The anchors that GitHub gives to the headings of a page. A repeated heading gets a number.
fn anchors(page: &Page) -> Vec<String> {
    let heading = Regex::new("^#+ +(.*)").unwrap();
    let dropped = Regex::new(r"\]\([^)]*\)|[^\w -]").unwrap();
    let mut counts = HashMap::new();
    let anchor = |(_, line)| {
        let name = dropped.replace_all(&heading.captures(line)?[1], "").to_lowercase();
        let name = name.replace(' ', "-");
        let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(0);
        Some(if count == 0 { name } else { format!("{name}-{count}") })
    };
    page.split().0.into_iter().filter_map(anchor).collect()
}

fn broken_links(page: &Page) -> Vec<String> {
    // Code comes first, so that what looks like a link inside it is passed over.
    let link = Regex::new(r"`[^`]*`|\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: +(\S+)").unwrap();
    let folder = page.path.rsplit_once('/').map_or(".", |(folder, _)| folder);
    let resolves = |target: &str| {
        let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
        let path = format!("{folder}/{file}");
        let has_anchor = |page: &Page| anchors(page).iter().any(|own| own == anchor);
        match file {
            "" => has_anchor(page),
            _ => {
                in_checkout(&path).exists() && (anchor.is_empty() || has_anchor(&Page::open(&path)))
            }
        }
    };
    let mut broken = Vec::new();
    for (number, line) in page.split().0 {
        let targets = link.captures_iter(line).filter_map(|found| found.get(1).or(found.get(2)));
        for target in targets.map(|target| target.as_str()) {
            // A web address and a path of rustdoc both have a colon.
            if !target.contains(':') && !resolves(target) {
                broken.push(format!("{}:{number}: the link to {target} is broken", page.path));
            }
        }
    }
    broken
}

#[test]
fn every_link_resolves() {
    assert_none(Page::all().iter().flat_map(broken_links));
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    let text = "# A `b`, c\n# A b c\n```sh\n# In code\n```\n\
        [1](#a-b-c) [`2`](#a-b-c-1) [3](../README.md) `[4](code)` [5](https://example.com)\n\
        [6](#in-code) [`7`](nothing.md) [8](../README.md#nothing)\n";
    let broken = broken_links(&Page { path: "docs/new.md".into(), text: text.into() });
    let expected = ["#in-code", "nothing.md", "../README.md#nothing"];
    assert_eq!(broken, expected.map(|to| format!("docs/new.md:7: the link to {to} is broken")));
}
