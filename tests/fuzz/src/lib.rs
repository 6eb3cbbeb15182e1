//! What the fuzz targets share.

#[path = "../../tests/all_programs/lying_nodes/conduct.rs"]
mod conduct;
pub mod invariants;
pub mod lab;
pub mod lies;
pub mod tools;

/// Selects one in `n` inputs for a step that is too slow to take for all of them. The choice
/// depends only on the input, so a failure can be reproduced.
pub fn is_one_in(n: u32, input: &[u8]) -> bool {
    (crc32fast::hash(input) >> 16).is_multiple_of(n)
}

/// What comes before an input's first zero byte, and what comes after it.
pub fn halves(input: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

/// Adds a byte-order mark and CRLF line ends to a text. Returns `None` if the content is not UTF-8,
/// or already has either.
pub fn from_windows(content: &[u8]) -> Option<String> {
    let text = str::from_utf8(content).ok().filter(|text| !text.contains(['\r', '\u{feff}']))?;
    Some(format!("\u{feff}{}", text.replace('\n', "\r\n")))
}
