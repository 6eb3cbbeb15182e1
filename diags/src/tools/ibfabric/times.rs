//! Times and periods on the command line.

use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result, ensure};
use chrono::{DateTime, NaiveDate, NaiveDateTime};

const UNITS: [(&str, u64); 6] =
    [("s", 1), ("m", 60), ("min", 60), ("h", 3600), ("d", 86_400), ("w", 604_800)];

/// A clap value parser for a period such as `90d` or `12h`.
pub(super) fn period(text: &str) -> Result<Duration> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(|own: char| !own.is_ascii_digit()).unwrap_or(0));
    let unit = UNITS.iter().find(|(name, _)| *name == unit.trim());
    let both = number.parse::<u32>().ok().zip(unit);
    let (number, (_, seconds)) =
        both.context("give a whole number and one of the units s, m, h, d and w, such as 30d")?;
    Ok(Duration::from_secs(u64::from(number) * seconds))
}

/// A clap value parser for `--keep`. The minimum is one day, which is what the checks need.
pub(super) fn keep(text: &str) -> Result<Duration> {
    let keep = period(text)?;
    ensure!(keep.as_secs() >= 86_400, "a history must be kept for at least 1d");
    Ok(keep)
}

/// A clap value parser for a time, or a period before now. Times are printed in UTC, so one
/// without a zone is read as UTC.
pub(super) fn start(text: &str) -> Result<SystemTime> {
    let text = text.trim();
    if let Some(ago) = period(text).ok().or((text == "now").then_some(Duration::ZERO)) {
        let time = SystemTime::now().checked_sub(ago).unwrap_or(SystemTime::UNIX_EPOCH);
        return Ok(time.max(SystemTime::UNIX_EPOCH));
    }
    let text = text.to_uppercase();
    let plain = text.trim_end_matches("UTC").trim_end_matches('Z').trim().replace('T', " ");
    let zoned = |format| Some(DateTime::parse_from_str(&plain, format).ok()?.to_utc());
    let naive = |format| Some(NaiveDateTime::parse_from_str(&plain, format).ok()?.and_utc());
    let day = || Some(plain.parse::<NaiveDate>().ok()?.and_hms_opt(0, 0, 0)?.and_utc());
    let time = (naive("%F %T%.f").or_else(|| naive("%F %R")))
        .or_else(|| zoned("%F %T%.f%#z").or_else(|| zoned("%F %R%#z")))
        .or_else(day)
        .context(
            "give a time in UTC such as '2026-01-05 03:00', one with its zone such as \
             2026-01-05T04:00+01:00, or how long ago it was, such as 12h",
        )?;
    Ok(time.into())
}

/// Like [`start`], for the end of a range. Times are printed in whole seconds, so the range
/// includes the whole of that second.
pub(super) fn end(text: &str) -> Result<SystemTime> {
    Ok(start(text)? + Duration::from_millis(999))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_write_them() {
        let expected = SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_582_000);
        for text in [
            "2026-01-05 03:00",
            "2026-01-05T03:00:00Z",
            "2026-01-05 03:00:00 UTC",
            " 2026-01-05t03:00z",
            "2026-01-05T04:00+01:00",
            "2026-01-04 22:00:00 -0500",
        ] {
            assert_eq!(start(text).unwrap(), expected, "{text}");
        }
        assert_eq!(start("2026-01-05").unwrap(), expected - Duration::from_secs(3 * 3600));
        for text in
            ["", "30", "d", "1.5d", "-3d", "3M", "05/01/2026", "2026-02-30", "2026-01-05 03:00 CET"]
        {
            assert!(start(text).is_err(), "{text}");
        }
        assert!(keep("23h").is_err() && keep("1w").is_ok());
    }
}
