//! The values in the cells of a table of cables.

use ib_umad::Guid;

use crate::health::{Label, Least, Socket};
use crate::link::{Speed, Width};
use crate::names::Parts;

/// What people write where there is nothing.
const NOTHING: [&str; 17] = [
    "",
    "n/a",
    "na",
    "n.c.",
    "nc",
    "none",
    "unused",
    "not used",
    "not connected",
    "unconnected",
    "disconnected",
    "empty",
    "free",
    "spare",
    "reserved",
    "open",
    "null",
];

pub(super) fn is_nothing(cell: &str) -> bool {
    let word = cell.trim_matches(['-', '–', '—', '(', ')', ' ']);
    NOTHING.iter().any(|nothing| word.eq_ignore_ascii_case(nothing))
}

/// What a spreadsheet shows for a formula that failed, such as `#N/A` or `#REF!`.
pub(super) fn is_error(cell: &str) -> bool {
    cell.strip_prefix('#').is_some_and(|code| {
        let is_word = !code.contains(|letter: char| letter.is_lowercase() || letter == ' ');
        let is_known = ["N/A", "NV", "N/D", "N/B"].contains(&code) || code.starts_with("##");
        is_word && (is_known || code.ends_with(['!', '?']))
    })
}

/// One end of a cable. `adapter` is empty, or the name of one.
pub(super) fn socket(device: &str, adapter: &str, port: &str) -> Result<Socket, String> {
    // A spreadsheet keeps a cell as text if it starts with an apostrophe.
    let [device, port] = [device, port].map(|cell| cell.trim_start_matches('\''));
    if device.is_empty() {
        return Err("a device is missing".into());
    } else if let Some(error) = [device, port].into_iter().find(|cell| is_error(cell)) {
        return Err(format!("the spreadsheet has {error:.20} in place of a value"));
    } else if [device, port].iter().any(|cell| cell.contains(char::REPLACEMENT_CHARACTER)) {
        return Err("a device or port has bytes that are no UTF-8; save the file as UTF-8".into());
    } else if is_rounded(device) {
        return Err(format!(
            "the spreadsheet has rounded a GUID to {device:.40}; write GUIDs with 0x before them"
        ));
    }
    let name = with_adapter(device, adapter);
    let socket = match (number(port), label(port)) {
        (Some(number), _) => Some(Socket::new(name, Some(number))),
        _ if port.is_empty() => Some(Socket::new(name, None)),
        (_, Some((number, label))) => Some(Socket::new(name, number).with_label(label)),
        _ => of_host(&name, port),
    };
    let socket = socket.ok_or_else(|| {
        format!("\"{port:.40}\" is no port of {device:.80}; give its number from 1 to 255, as iblinkinfo shows it")
    })?;
    Ok(socket.with_guid(guid(device)))
}

fn with_adapter(device: &str, adapter: &str) -> String {
    let has_it = Parts::of(device).adapter.is_some_and(|own| own.eq_ignore_ascii_case(adapter));
    if adapter.is_empty() || has_it { device.into() } else { format!("{device} {adapter}") }
}

/// `mlx5_2`, `mlx5_2/1`, an interface such as `ib0`, or the adapter's whole description.
fn of_host(host: &str, port: &str) -> Option<Socket> {
    let short = |name: &str| name.split('.').next().map(str::to_lowercase);
    let (host, port) = match port.split_once(char::is_whitespace) {
        Some((first, rest)) if short(first) == short(host) => (first, rest.trim_start()),
        _ => (host, port),
    };
    let (word, number) = match port.split_once(['/', ':']) {
        Some((word, digits)) => (word, Some(number(digits)?)),
        None => (port, None),
    };
    if Parts::is_adapter(word) {
        return Some(Socket::new(with_adapter(host, word), number));
    }
    let is_name = word.starts_with(char::is_alphabetic) && word.ends_with(char::is_numeric);
    let is_name = is_name && !word.contains(' ') && !after_port(word).starts_with(char::is_numeric);
    is_name.then(|| Socket::new(host, number).with_label(Label::Interface(word.into())))
}

/// In lower case, and without `P` or `Port` at its start.
fn after_port(cell: &str) -> String {
    let cell = cell.trim_start_matches('\'').to_ascii_lowercase();
    let rest = ["port", "p"].iter().find_map(|word| cell.strip_prefix(word));
    rest.unwrap_or(&cell).trim().into()
}

/// `7`, `P7` or `Port 7`, in any number format that a spreadsheet gives a whole number.
pub(super) fn number(cell: &str) -> Option<u8> {
    let number: f64 = after_port(cell).replace(',', ".").parse().ok()?;
    Some(number as u8).filter(|&whole| whole > 0 && f64::from(whole) == number)
}

/// `1/17/2`, `IB1/17`, or UFM's `Blade 16_Port 2/20`, which gives the port's number too.
fn label(cell: &str) -> Option<(Option<u8>, Label)> {
    let numbers = |text: &str| {
        text.split('/').map(|part| part.trim().parse().ok()).collect::<Option<Vec<u8>>>()
    };
    let cell = after_port(cell);
    if let Some(rest) = cell.strip_prefix("blade") {
        let [blade, chip, port @ 1..=255] =
            numbers(&rest.replace('_', " ").replace("port", "/"))?[..]
        else {
            return None;
        };
        return Some((Some(port), Label::Chip { blade, chip }));
    }
    let parts = numbers(cell.strip_prefix("ib").unwrap_or(&cell))?;
    // No label has a 0, so `ib0/1` is a host's interface and port.
    ((2..=4).contains(&parts.len()) && !parts.contains(&0))
        .then(|| (None, Label::Cage(parts.into())))
}

/// `0x2c9030000d000`, `0002c9030000d000`, `0002:c903:0000:d000`, or as ibnetdiscover has it,
/// `H-0002c9030000d000`.
fn guid(cell: &str) -> Option<Guid> {
    let cell = cell.to_ascii_lowercase().replace(':', "");
    let bare = ["s-", "h-", "r-"].iter().find_map(|kind| cell.strip_prefix(kind));
    let bare = Some(bare.unwrap_or(&cell)).filter(|digits| digits.len() == 16);
    u64::from_str_radix(cell.strip_prefix("0x").or(bare)?, 16).ok().map(Guid)
}

/// `2.48E+15`.
fn is_rounded(cell: &str) -> bool {
    cell.contains("E+") && cell.replace(',', ".").parse::<f64>().is_ok()
}

/// A rate that says what it is: `4x`, `HDR`, `4xHDR`, `4X HDR`, `HDR100`, `400G`, `NDR 400 Gb/s`.
pub(super) fn rate(cell: &str) -> Option<Least> {
    if cell.len() > 40 {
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

/// The same, or under a heading that announces a rate, a bare number: of lanes, Gb/s or Mb/s. No
/// number can be two of these, but for a few Gb/s, which no plan asks for.
pub(super) fn headed_rate(cell: &str) -> Option<Least> {
    let bare = || {
        let number: f64 =
            without_spaces(cell).trim_end_matches('.').replace(',', ".").parse().ok()?;
        let width = Width::all().find(|width| f64::from(width.lanes()) == number);
        let mbps = link_mbps(number).or(link_mbps(number / 1000.0)).filter(|_| width.is_none());
        (width.is_some() || mbps.is_some()).then_some(Least { width, speed: None, mbps })
    };
    rate(cell).or_else(bare)
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// In Mb/s, if some width and speed give a link this many Gb/s.
fn link_mbps(gbps: f64) -> Option<u32> {
    let mut rates =
        Speed::all().flat_map(|speed| Width::all().map(move |width| speed.rate_gbps(width)));
    rates.find(|rate| (rate - gbps).abs() < 1e-6).map(|rate| (rate * 1000.0) as u32)
}
