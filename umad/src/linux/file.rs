//! Reading sysfs files and folders.

use std::io::{self, Read};
use std::path::Path;
use std::str::FromStr;

use super::sys::Fd;
use crate::{Error, Guid, Operation, parse_number};

/// A sysfs attribute fills at most one page, and pages are at most 64 KiB.
const LONGEST: u64 = 65536;

/// The text of a file, without its final newline.
pub(super) fn text(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::with_capacity(128);
    Fd::open(path, libc::O_RDONLY)
        .and_then(|fd| (&fd).take(LONGEST).read_to_end(&mut bytes))
        .map_err(|error| Error::os(Operation::Read, path, &error))?;
    Ok(String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(&bytes)).into_owned())
}

pub(super) fn parsed<T>(path: &Path, parse: impl FnOnce(&str) -> Option<T>) -> Result<T, Error> {
    let text = text(path)?;
    parse(text.trim()).ok_or_else(|| Error::Malformed { path: path.into(), text })
}

pub(super) fn number<T: TryFrom<u64>>(path: &Path) -> Result<T, Error> {
    parsed(path, |text| parse_number(text).ok())
}

/// The number in a file like `4: ACTIVE`.
pub(super) fn code<T: From<u8>>(path: &Path) -> Result<T, Error> {
    parsed(path, |text| parse_number::<u8>(text.split(':').next()?).ok().map(T::from))
}

/// A file like `0002:c903:0000:1000`.
pub(super) fn guid(path: &Path) -> Result<Guid, Error> {
    parsed(path, |text| {
        let groups: Vec<_> = text.split(':').collect();
        let well_formed = groups.len() == 4 && groups.iter().all(|group| group.len() == 4);
        well_formed.then(|| format!("0x{}", groups.concat()).parse().ok())?
    })
}

/// The names in a folder, in no order.
fn list(folder: &Path) -> Result<Vec<String>, Error> {
    let names = || -> io::Result<_> {
        std::fs::read_dir(folder)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    };
    names().map_err(|error| Error::os(Operation::Read, folder, &error))
}

/// The names in a folder, in byte order. A folder that does not exist counts as empty.
pub(super) fn names(folder: &Path) -> Result<Vec<String>, Error> {
    let mut names = or_empty(list(folder))?;
    names.sort_unstable();
    Ok(names)
}

/// The names in a folder that are numbers, in ascending order.
pub(super) fn numbered<T: FromStr + Ord>(folder: &Path) -> Result<Vec<T>, Error> {
    let mut numbers: Vec<T> = list(folder)?.iter().filter_map(|name| name.parse().ok()).collect();
    numbers.sort_unstable();
    Ok(numbers)
}

/// Takes a folder that does not exist as an empty one.
pub(super) fn or_empty<T>(listing: Result<Vec<T>, Error>) -> Result<Vec<T>, Error> {
    match listing {
        Err(error) if error.is_not_found() => Ok(Vec::new()),
        listing => listing,
    }
}
