//! Reading the lines of users' files, and wording counts and lists. `ib-diags` shares these with
//! this crate, but they are not part of its API.

use std::fmt::Display;

/// Turns a file's bytes into text, heeding a byte-order mark. Invalid bytes become U+FFFD.
#[cfg(feature = "import")]
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Each line with its number. A line may end in LF, CRLF or CR. A byte-order mark is dropped from
/// the start of every line, since files that were joined have one in the middle.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    (1..).zip(lines.map(|line| line.trim_start_matches('\u{feff}')))
}

/// A line up to its first `#`.
pub fn without_comment(line: &str) -> &str {
    line.split_once('#').map_or(line, |(content, _)| content)
}

/// `1 link`, `2 links`, `2 switches`, `2 other leaves`.
pub fn count(number: usize, noun: &str) -> String {
    if number == 1 { format!("1 {noun}") } else { format!("{number} {}", plural(noun)) }
}

/// The plural of one of the nouns that messages use.
pub fn plural(noun: &str) -> String {
    match noun.strip_suffix("leaf") {
        Some(start) => format!("{start}leaves"),
        None if noun.ends_with("ch") => format!("{noun}es"),
        None => format!("{noun}s"),
    }
}

/// The first `limit` items, and the number of the others: `a, b, c and 7 more`.
pub fn list(items: impl IntoIterator<Item: Display>, limit: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(limit).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}
