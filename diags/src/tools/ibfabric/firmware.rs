//! The firmware that a site wants, as it is typed in an option or saved in a file.

use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use ib_mad::phy::Version;

use crate::text;

const MAX_BYTES: u64 = 1 << 20;
/// A PSID has 13 characters as a rule, and its field has room for 16.
const PSID_LENGTHS: std::ops::RangeInclusive<usize> = 13..=16;

/// A clap value parser for `PSID=VERSION`.
pub(super) fn argument(text: &str) -> Result<(String, Version)> {
    let (psid, wanted) = text.split_once('=').map(|(a, b)| (a.trim(), b.trim())).context(
        "give it as PSID=VERSION, such as MT_0000000223=20.43.1014, or a file with --firmware-file",
    )?;
    ensure!(is_word(psid), "{psid:?} is not a PSID; `ibfabric inventory --summary` lists them");
    let version = version(wanted).context("a version has three numbers, such as 20.43.1014")?;
    Ok((psid.into(), version))
}

/// The entries of a file. It must have some, so that an empty file does not pass every device.
pub(super) fn read(path: &Path) -> Result<Vec<(String, Version)>> {
    let text = text::read(path, "firmware file", MAX_BYTES)?;
    entries(&text).with_context(|| format!("firmware file {}", path.display()))
}

fn entries(text: &str) -> Result<Vec<(String, Version)>> {
    let mut entries = Vec::new();
    for (number, line) in text::lines(text) {
        let content = text::without_comment(line);
        let words = content.split(|c: char| c.is_whitespace() || "=:,;|\"'\u{feff}".contains(c));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let versions: Vec<_> = words.iter().filter_map(|word| version(word)).collect();
        let psids: Vec<_> = words.iter().filter(|word| looks_like_psid(word)).collect();
        match (&psids[..], &versions[..]) {
            ([psid], [version]) => entries.push((psid.to_string(), *version)),
            ([], []) if words.is_empty() || entries.is_empty() || is_heading(&words) => {}
            _ => bail!(
                "line {number}: {line:?} is not one PSID and one version, such as \
                 MT_0000000223=20.43.1014"
            ),
        }
    }
    ensure!(!entries.is_empty(), "it has no line such as MT_0000000223=20.43.1014");
    Ok(entries)
}

fn is_heading(words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case("psid"))
}

fn is_word(text: &str) -> bool {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    is_plain && (1..=*PSID_LENGTHS.end()).contains(&text.len())
}

/// Tells a PSID, such as `MT_0000000223` or `DEL0000000010`, from the name of a model beside it.
fn looks_like_psid(word: &str) -> bool {
    is_word(word)
        && PSID_LENGTHS.contains(&word.len())
        && word.starts_with(|first: char| first.is_ascii_alphabetic())
        && word.bytes().rev().take(4).all(|byte| byte.is_ascii_digit())
}

/// NVIDIA pads the last number with zeros, so here a leading zero is not ambiguous.
fn version(text: &str) -> Option<Version> {
    let number = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
    let numbers = text.split('.').map(number).collect::<Option<Vec<u32>>>()?;
    Some(Version(numbers.try_into().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_may_be_saved_in_many_ways() {
        for text in [
            "MT_0000000223=20.43.0014",
            "# wanted\r\n\r\nMT_0000000223 = 20.43.14 # since May\r\n",
            "Firmware for 2027\nPSID;Version\n;\n\"MT_0000000223\";\"20.43.0014\"\n;;",
            "model,psid,firmware,count\nConnectX-6,MT_0000000223,20.43.0014,128",
            "20.43.0014\tMT_0000000223",
        ] {
            assert_eq!(entries(text).unwrap(), [("MT_0000000223".into(), Version([20, 43, 14]))]);
        }
    }

    #[test]
    fn a_line_that_is_not_understood_is_refused() {
        let good = "MT_0000000063=27.2010.6102";
        for bad in ["MT_0000000223=20.43", "MT_223=20.43.1014", "MT_0000000223 1.2.3 1.2.4"] {
            assert!(entries(&format!("{bad}\n{good}")).is_err(), "{bad}");
        }
        assert!(entries(&format!("{good}\nall others: latest")).is_err());
        assert!(entries("PSID,Version\n").is_err());
    }
}
