//! Numbers, addresses and keys, as they are typed.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use ib_umad::{Guid, Lid};

/// A number: decimal or `0x` hex, whole, in range, and with no leading zero. A clap value parser.
pub(crate) fn number<T: TryFrom<u64>>(text: &str) -> Result<T> {
    Ok(ib_umad::parse_number(text)?)
}

/// A number within `range`.
pub(crate) fn number_in<T>(text: &str, range: RangeInclusive<T>) -> Result<T>
where
    T: TryFrom<u64> + PartialOrd + std::fmt::Display,
{
    let value = T::try_from(number::<u64>(text)?).ok().filter(|value| range.contains(value));
    value.ok_or_else(|| anyhow!("{text} is not between {} and {}", range.start(), range.end()))
}

/// A time in whole seconds, within `range`. The result is a clap value parser.
pub(crate) fn seconds(range: RangeInclusive<u32>) -> impl Fn(&str) -> Result<Duration> + Clone {
    move |text| Ok(Duration::from_secs(number_in(text, range.clone())?.into()))
}

/// A clap value parser for one of these values, by its name in any letter case.
pub(crate) fn named<T: Copy + Send + Sync>(
    values: &'static [T],
    name: fn(T) -> &'static str,
) -> impl Fn(&str) -> Result<T> + Clone + Send + Sync {
    move |text| {
        let mut values = values.iter().copied();
        let names = Vec::from_iter(values.clone().map(name)).join(", ");
        let found = values.find(|&value| name(value).eq_ignore_ascii_case(text.trim()));
        found.with_context(|| format!("it must be one of {names}"))
    }
}

/// Parses a big-endian hex number of `N` bytes, with or without `0x`, as the C tools do.
pub(crate) fn hex<const N: usize>(text: &str) -> Result<[u8; N]> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    let digits: Option<Vec<u32>> = digits.chars().rev().map(|digit| digit.to_digit(16)).collect();
    let digits = digits.filter(|digits| !digits.is_empty());
    let digits = digits.with_context(|| format!("{text:?} is not a hex number"))?;
    let mut bytes = [0; N];
    for (place, &digit) in digits.iter().enumerate().filter(|&(_, &digit)| digit != 0) {
        anyhow::ensure!(place < 2 * N, "{text} has more than {} bits", 8 * N);
        bytes[N - 1 - place / 2] |= (digit as u8) << (place % 2 * 4);
    }
    Ok(bytes)
}

/// A vendor's OUI.
pub(crate) fn oui(text: &str) -> Result<u32> {
    number_in(text, 1..=0xff_ffff)
}

/// A unicast LID.
pub(crate) fn lid(text: &str) -> Result<Lid> {
    Ok(ib_mad::parse_unicast_lid(text)?)
}

/// A GUID other than zero.
pub(crate) fn guid(text: &str) -> Result<Guid> {
    let guid = number(text).map(Guid)?;
    anyhow::ensure!(guid != Guid(0), "0 is not a GUID");
    Ok(guid)
}

/// Parses a key. If the text is a word such as `x`, it prompts for the key on the terminal, which
/// keeps the key out of the shell's history. Error messages never include the key.
pub(crate) fn key(text: &str, name: &str) -> Result<u64> {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return secret(text, name);
    }
    let typed = rpassword::prompt_password(format!("{name}: "));
    secret(
        typed
            .with_context(|| format!("the {name} is not a number, and cannot be prompted for"))?
            .trim(),
        name,
    )
}

/// Parses a key without prompting. Error messages never include the key.
pub(crate) fn secret(text: &str, name: &str) -> Result<u64> {
    number(text).map_err(|_| anyhow!("the {name} is not a decimal or 0x hex number of 64 bits"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hex_is_hex_with_or_without_its_prefix() {
        for text in ["10f", "0x10F", "0X0000010f"] {
            assert_eq!(hex(text).unwrap(), [1, 0x0f]);
        }
        for text in ["", "0x", "10000", "1g", "-1", "+1", " 1", "é"] {
            assert!(hex::<2>(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_bad_key_is_not_repeated() {
        assert!(!key("0x12g4", "M_Key").unwrap_err().to_string().contains("12g4"));
    }
}
