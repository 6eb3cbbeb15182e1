//! Text that comes from users' files or from the fabric.

use std::borrow::Cow;
use std::ffi::CStr;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
pub(crate) use ib_mad::names::is_unsafe;
pub(crate) use ib_mad::text::{decode, without_comment};
use unicode_width::UnicodeWidthStr;

/// Reads a file of at most `limit` bytes, decompressing gzip. `what` names the kind of file in
/// errors.
pub(crate) fn read_bytes(path: &Path, what: &str, limit: u64) -> Result<Vec<u8>> {
    let read = || {
        let (file, mut bytes) = (File::open(path)?, Vec::new());
        let too_large = || format!("it is larger than the limit of {} MiB", limit >> 20);
        let size = file.metadata()?.len();
        ensure!(size <= limit, too_large());
        bytes.reserve_exact(size as usize);
        ib_mad::import::unpacked(file)?.take(limit + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= limit, too_large());
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read the {what} {}", path.display()))
}

/// Reads a text file of at most `limit` bytes. `what` names its kind in errors.
pub(crate) fn read(path: &Path, what: &str, limit: u64) -> Result<String> {
    Ok(decode(&read_bytes(path, what, limit)?).into_owned())
}

/// The lines that are neither blank nor `#` comments, trimmed, each with its number.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = ib_mad::text::lines(text).map(|(number, line)| (number, line.trim()));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

/// The text up to the first NUL, or all of it if there is none.
pub(crate) fn until_nul(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes))
}

/// The text with a space for each character that [`is_unsafe`].
pub(crate) fn plain(text: &str) -> String {
    text.replace(is_unsafe, " ")
}

/// How many cells of a terminal the text takes.
pub(crate) fn width(text: &str) -> usize {
    text.width()
}

/// The text, followed by enough spaces to take at least this many cells of a terminal.
pub(crate) fn padded(text: &str, cells: usize) -> String {
    format!("{text}{}", " ".repeat(cells.saturating_sub(width(text))))
}
