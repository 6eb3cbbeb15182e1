//! The widths and speeds in the cells of a table of cables.

use crate::analysis::plan::Least;
use crate::wire::link::{Speed, Width};

/// Parses a rate that is recognisable without a heading: `4x`, `HDR`, `4xHDR`, `4X HDR`, `HDR100`,
/// `400G`, `NDR 400 Gb/s`.
pub(super) fn plain(cell: &str) -> Option<Least> {
    // This is called for every note, so reject most cells before allocating.
    if cell.len() > 40 || starts_with_other_word(cell) {
        return None;
    }
    let text = cell.trim_end_matches('.').to_ascii_uppercase().replace(['(', ')', '-'], "");
    let text = without_spaces(&text);
    let width = Width::all().find(|width| text.starts_with(width.label()));
    let text = &text[width.map_or(0, |width| width.label().len())..];
    // `FDR10` is a speed of its own.
    let speeds = Speed::all().filter(|speed| text.starts_with(speed.name()));
    let speed = speeds.max_by_key(|speed| speed.name().len());
    let text = &text[speed.map_or(0, |speed| speed.name().len())..];
    if let Some(after) = Width::all().find(|after| text == after.label() && width.is_none()) {
        return Some(Least { width: Some(after), speed, mbps: None });
    }
    let (digits, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let gbps = |per_unit: f64| link_mbps(digits.replace(',', ".").parse::<f64>().ok()? * per_unit);
    let mbps = match unit {
        "" if digits.is_empty() => None,
        "" if speed.is_some() => Some(gbps(1.0)?),
        "G" | "GB" | "GB/S" | "GB/SEC" | "GBPS" | "GBIT" | "GBIT/S" => Some(gbps(1.0)?),
        "MB/S" | "MBPS" | "MBIT/S" => Some(gbps(0.001)?),
        _ => return None,
    };
    Some(Least { width, speed, mbps }).filter(|least| *least != Least::default())
}

/// Parses a cell of a rate column. Besides the forms of [`plain`], it may be a bare number of
/// lanes, Gb/s or Mb/s. Only a few low rates in Gb/s could be mistaken for lanes, and no plan asks
/// for those.
pub(super) fn headed(cell: &str) -> Option<Least> {
    let bare = || {
        let number: f64 =
            without_spaces(cell).trim_end_matches('.').replace(',', ".").parse().ok()?;
        let width = Width::all().find(|width| f64::from(width.lanes()) == number);
        let mbps = link_mbps(number).or(link_mbps(number / 1000.0)).filter(|_| width.is_none());
        (width.is_some() || mbps.is_some()).then_some(Least { width, speed: None, mbps })
    };
    plain(cell).or_else(bare)
}

fn starts_with_other_word(cell: &str) -> bool {
    let is_named = |speed: Speed| {
        cell.get(..speed.name().len()).is_some_and(|start| start.eq_ignore_ascii_case(speed.name()))
    };
    cell.starts_with(char::is_alphabetic) && !Speed::all().any(is_named)
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Converts Gb/s to Mb/s, if some combination of width and speed has that rate.
fn link_mbps(gbps: f64) -> Option<u32> {
    let mut rates =
        Speed::all().flat_map(|speed| Width::all().map(move |width| speed.rate_gbps(width)));
    rates.find(|rate| (rate - gbps).abs() < 1e-6).map(|rate| (rate * 1000.0) as u32)
}
