//! The file of `--ports-file`.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::text;

const MAX_BYTES: u64 = 64 << 20;

/// A source and a destination, as the user wrote them.
pub(super) struct Pair {
    /// The line number in the ports file, if the pair came from one.
    pub(super) line: Option<usize>,
    pub(super) ends: [String; 2],
}

/// Reads a pair from each line. Commas separate its ends too, unless they are directed routes.
pub(super) fn read(path: &Path, directed: bool) -> Result<Vec<Pair>> {
    let text = text::read(path, "ports file", MAX_BYTES)?;
    let pair = |(line, text)| {
        let context = || format!("ports file {}, line {line}", path.display());
        let ends = ends(text, directed).with_context(context)?;
        let line = Some(line);
        Ok(Pair { line, ends })
    };
    // A spreadsheet saves an empty row as its separators.
    let rows = text::lines(&text).filter(|(_, row)| row.contains(char::is_alphanumeric));
    let pairs: Vec<Pair> = rows.map(pair).collect::<Result<_>>()?;
    ensure!(!pairs.is_empty(), "ports file {} holds no pair", path.display());
    Ok(pairs)
}

/// As in the C tool, what follows the second word is ignored.
fn ends(mut line: &str, directed: bool) -> Result<[String; 2]> {
    let is_separator = |c: char| c.is_whitespace() || c == ';' || (c == ',' && !directed);
    let mut word = || {
        line = line.trim_start_matches(is_separator);
        let word;
        (word, line) = match line.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').context("a closing quote is missing")?,
            None => line.split_once(is_separator).unwrap_or((line, "")),
        };
        ensure!(!word.is_empty() && !word.starts_with('#'), "expected a source and a destination");
        Ok(word.to_owned())
    };
    Ok([word()?, word()?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ends_are_separated_as_people_do_it() {
        for line in ["1 5", "1\t5 # uplink", "1,5", "1; 5", "\"1\",\"5\""] {
            assert_eq!(ends(line, false).unwrap(), ["1", "5"], "{line}");
        }
        assert_eq!(ends("\"a b\" c", false).unwrap(), ["a b", "c"]);
        assert_eq!(ends("0,1 0,1,7", true).unwrap(), ["0,1", "0,1,7"]);
        for line in ["1", "1 # 5", "\"1 5", "1,"] {
            assert!(ends(line, false).is_err(), "{line}");
        }
    }
}
