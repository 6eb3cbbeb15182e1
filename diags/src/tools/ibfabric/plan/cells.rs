//! The values in the cells of a table of cables.

use anyhow::{Context, Result, ensure};
use ib_mad::Guid;
use ib_mad::health::Socket;
use ib_mad::link::{Speed, Width};

/// One end of a cable. In place of a number, a host's port may name its adapter, as `mlx5_2` or
/// `mlx5_2/1` do, or be empty.
pub(super) fn socket(device: &str, port: &str) -> Result<Socket> {
    // A spreadsheet keeps a cell as text if it starts with an apostrophe.
    let device = device.trim_start_matches('\'');
    ensure!(!device.is_empty(), "a device is missing");
    ensure!(
        !is_rounded(device),
        "the spreadsheet has rounded a GUID to {device}; write GUIDs with 0x before them"
    );
    let (adapter, digits) = port.split_once(['/', ':']).unwrap_or((port, ""));
    let socket = match (number(port), number(digits)) {
        (None, None) if port.is_empty() => Some(Socket::new(device, None)),
        (None, None) if !digits.is_empty() => None,
        (None, number) => Socket::of_adapter(device, adapter, number),
        (number, _) => Some(Socket::new(device, number)),
    };
    let socket = socket.with_context(|| {
        format!(
            "\"{port:.40}\" is no port of {device:.80}; give its number from 1 to 255, as \
             iblinkinfo shows it"
        )
    })?;
    Ok(socket.with_guid(guid(device)))
}

/// `7`, `P7` or `Port 7`, in any number format that a spreadsheet gives a whole number.
pub(super) fn number(cell: &str) -> Option<u8> {
    let cell = cell.trim_start_matches('\'').to_ascii_lowercase();
    let digits = ["port", "p"].iter().find_map(|it| cell.strip_prefix(it));
    let number: f64 = digits.unwrap_or(&cell).trim().replace(',', ".").parse().ok()?;
    Some(number as u8).filter(|&whole| whole > 0 && f64::from(whole) == number)
}

/// `0x2c9030000d000`, `0002c9030000d000`, `0002:c903:0000:d000`, or as ibnetdiscover has it,
/// `H-0002c9030000d000`.
fn guid(cell: &str) -> Option<Guid> {
    let cell = cell.to_ascii_lowercase().replace(':', "");
    let bare = ["s-", "h-", "r-"].iter().find_map(|it| cell.strip_prefix(it));
    let bare = Some(bare.unwrap_or(&cell)).filter(|digits| digits.len() == 16);
    u64::from_str_radix(cell.strip_prefix("0x").or(bare)?, 16).ok().map(Guid)
}

/// `2.48E+15`.
fn is_rounded(cell: &str) -> bool {
    cell.contains("E+") && cell.replace(',', ".").parse::<f64>().is_ok()
}

/// `4x`, `HDR`, `4xHDR`, `4X HDR`, a number of lanes, or nothing.
pub(super) fn rate(cell: &str) -> Result<(Option<Width>, Option<Speed>)> {
    let cell = cell.trim_end_matches('.');
    let (lanes, name) =
        cell.split_at(cell.find(|it: char| !it.is_ascii_digit()).unwrap_or(cell.len()));
    let name = match lanes {
        "" => name,
        _ => name.strip_prefix(['x', 'X']).unwrap_or(name).trim(),
    };
    let (width, speed) = (lanes.parse().ok().and_then(Width::from_lanes), Speed::from_name(name));
    ensure!(
        width.is_some() != lanes.is_empty() && speed.is_some() != name.is_empty(),
        "\"{cell:.40}\" is no width or speed; write them as 4x, HDR or 4xHDR"
    );
    Ok((width, speed))
}
