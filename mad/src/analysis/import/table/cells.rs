//! The devices and ports in the cells of a table of cables.

use ib_umad::Guid;

use crate::analysis::plan::{Label, Socket};
use crate::subnet::names::{Parts, fold, without_domain};

/// The words that people write in a cell to mean that a port is unused.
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
pub(in crate::analysis::import) fn socket(
    device: &str,
    adapter: &str,
    port: &str,
) -> Result<Socket, String> {
    // A spreadsheet keeps a cell as text if it starts with an apostrophe.
    let [device, port] = [device, port].map(|cell| cell.trim_start_matches('\''));
    if device.is_empty() {
        return Err("a device is missing".into());
    } else if let Some(error) = [device, port].into_iter().find(|cell| is_error(cell)) {
        return Err(format!("the spreadsheet has {error:.20} in place of a value"));
    } else if [device, port].iter().any(|cell| cell.contains(char::REPLACEMENT_CHARACTER)) {
        return Err("a device or port has bytes that are not UTF-8; save the file as UTF-8".into());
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
        format!(
            "\"{port:.40}\" is not a port of {device:.80}; give its number from 1 to 255, as \
             iblinkinfo shows it"
        )
    })?;
    Ok(socket.with_guid(guid(device)))
}

/// Whether a cell holds only an adapter name, such as `mlx5_3` or `HCA-4`.
pub(super) fn names_adapter(cell: &str) -> bool {
    Parts::is_adapter(cell) && cell.ends_with(char::is_numeric) && !cell.contains(' ')
}

fn with_adapter(device: &str, adapter: &str) -> String {
    let has_it = Parts::of(device).adapter.is_some_and(|own| own.eq_ignore_ascii_case(adapter));
    if adapter.is_empty() || has_it { device.into() } else { format!("{device} {adapter}") }
}

/// Parses a host's port that is given as `mlx5_2`, `mlx5_2/1`, an interface such as `ib0`, or the
/// adapter's whole description.
fn of_host(host: &str, port: &str) -> Option<Socket> {
    let short = |name: &str| fold(without_domain(name).as_deref().unwrap_or(name));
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

/// The cell in lower case, without a leading `P` or `Port`.
fn after_port(cell: &str) -> String {
    let cell = cell.trim_start_matches('\'').to_ascii_lowercase();
    let rest = ["port", "p"].iter().find_map(|word| cell.strip_prefix(word));
    rest.unwrap_or(&cell).trim().into()
}

/// Parses a port number such as `7`, `P7` or `Port 7`, in any format that a spreadsheet uses for a
/// whole number.
pub(super) fn number(cell: &str) -> Option<u8> {
    let number: f64 = after_port(cell).replace(',', ".").parse().ok()?;
    Some(number as u8).filter(|&whole| whole > 0 && f64::from(whole) == number)
}

/// Parses a port label: `1/17/2`, `IB1/17`, `sw37p1`, or UFM's `Blade 16_Port 2/20`, which also
/// gives the port number.
fn label(cell: &str) -> Option<(Option<u8>, Label)> {
    let numbers = |text: &str| {
        text.split('/').map(|part| part.trim().parse().ok()).collect::<Option<Vec<u8>>>()
    };
    let cell = after_port(cell);
    if let Some((cage, port)) = cell.strip_prefix("sw").and_then(|rest| rest.split_once('p')) {
        return Some((None, Label::Sw { cage: cage.parse().ok()?, port: port.parse().ok()? }));
    }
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

/// Parses a GUID: `0x2c9030000d000`, `0002c9030000d000`, `0002:c903:0000:d000`, or ibnetdiscover's
/// `H-0002c9030000d000`.
fn guid(cell: &str) -> Option<Guid> {
    let cell = cell.to_ascii_lowercase().replace(':', "");
    let bare = ["s-", "h-", "r-"].iter().find_map(|kind| cell.strip_prefix(kind));
    let bare = Some(bare.unwrap_or(&cell)).filter(|digits| digits.len() == 16);
    u64::from_str_radix(cell.strip_prefix("0x").or(bare)?, 16).ok().map(Guid)
}

/// Whether a cell holds a number that a spreadsheet has rounded, such as `2.48E+15`.
fn is_rounded(cell: &str) -> bool {
    cell.contains("E+") && cell.replace(',', ".").parse::<f64>().is_ok()
}
