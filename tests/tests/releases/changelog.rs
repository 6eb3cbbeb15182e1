//! Reads what the changelog lists as removed. Nothing that was released may go unless it is listed
//! there.

use std::fs;

use regex::Regex;

const CHANGELOG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../CHANGELOG.md");

/// The names in backticks under each heading that starts with `### Removed`. In a table only the
/// first column counts, so that the second can say what to use instead.
pub(super) struct Removed(Vec<String>);

impl Removed {
    /// What the versions after this one have removed.
    pub(super) fn since(version: &str) -> Self {
        Self::parse(&fs::read_to_string(CHANGELOG).unwrap(), version)
    }

    pub(super) fn parse(changelog: &str, version: &str) -> Self {
        let own = Regex::new(&format!(r"(?m)^## {}(\s|$)", regex::escape(version))).unwrap();
        let own = own.find(changelog).unwrap_or_else(|| panic!("the changelog lacks {version}"));
        let sections = changelog[..own.start()].split("\n#");
        let sections = sections.filter(|section| section.starts_with("## Removed"));
        let other_columns = Regex::new(r"(?m)^(\|[^|\n]*)\|.*").unwrap();
        let text =
            sections.map(|section| other_columns.replace_all(section, "$1")).collect::<String>();
        let spans = text.split('`').skip(1).step_by(2);
        Self(spans.flat_map(expand_braces).collect())
    }

    /// Whether a command, option, JSON key, metric or label is a word of some name.
    pub(super) fn has_word(&self, word: &str) -> bool {
        let is_separator = |c: char| !(c.is_alphanumeric() || "_-*".contains(c));
        self.0.iter().flat_map(|name| name.split(is_separator)).any(|named| matches(named, word))
    }

    /// Whether an item such as `ib_mad::link::Link`, or a member of it, is named. A module or a type
    /// covers all that it holds. A member counts only after its type, as in `Link::best`.
    pub(super) fn has_item(&self, item: &str, member: Option<&str>) -> bool {
        let mut path = Vec::from_iter(item.split("::"));
        let item_length = path.len();
        path.extend(member);
        self.0.iter().any(|name| {
            let name = name.split(['(', '<', '!']).next().unwrap_or_default();
            let named = Vec::from_iter(name.trim_end_matches("::").split("::"));
            let fits = |part: &[&str]| named.iter().zip(part).all(|(a, b)| matches(a, b));
            // The crate's name alone covers nothing.
            let first = usize::from(named.len() == 1);
            path.windows(named.len()).take(item_length).skip(first).any(fits)
        })
    }
}

/// A name may end in `*`, which stands for any ending.
fn matches(named: &str, word: &str) -> bool {
    match named.strip_suffix('*') {
        Some(start) => !start.is_empty() && word.starts_with(start),
        None => named == word,
    }
}

/// `health::{Names, Need}` is two names.
fn expand_braces(span: &str) -> Vec<String> {
    match span.strip_suffix('}').and_then(|rest| rest.split_once("::{")) {
        Some((start, list)) => {
            list.split(',').map(|end| format!("{start}::{}", end.trim())).collect()
        }
        None => vec![span.into()],
    }
}

#[test]
fn only_a_later_version_can_name_a_removal() {
    let changelog = "# Changelog\n\n## 3.0\n\n### New\n\n`--new`\n\n### Removed\n\n| `tool --old` and --bare | `--new` |\n\n\
        ## 2.0\n\n### Removed, and why\n\n`ports[].lid`, `ib_port_*`\n\n## 1.0\n";
    let named = |version| {
        let removed = Removed::parse(changelog, version);
        ["--new", "--old", "--ol", "--bare", "lid", "ib_port_up"].map(|word| removed.has_word(word))
    };
    assert_eq!(named("1.0"), [false, true, false, false, true, true]);
    assert_eq!(named("2.0"), [false, true, false, false, false, false]);
    assert_eq!(named("3.0"), [false; 6]);
}

#[test]
fn a_module_or_type_covers_its_members_and_nothing_else() {
    let covers = |name: &str, member| {
        let changelog = format!("## 2.0\n### Removed\n`{name}`\n## 1.0\n");
        Removed::parse(&changelog, "1.0").has_item("ib_mad::link::Link", member)
    };
    for name in ["link", "Link", "ib_mad::link", "link::{Speed, Link}"] {
        assert!(covers(name, None) && covers(name, Some("best_width")), "{name}");
    }
    for name in ["Link::best_width()", "Link::best_*", "Link::{new,\n  best_width}"] {
        assert!(!covers(name, None) && covers(name, Some("best_width")), "{name}");
    }
    for name in ["ib_mad", "best_width", "Link::best", "Port::best_width", "smp::Link", "*", ""] {
        assert!(!covers(name, Some("best_width")), "{name}");
    }
}
