//! OpenSM's cache files. Each entry is a line of two or three words, and then an empty line
//! (`osm_db_files.c`, `osm_db_pack.c`).

use std::collections::HashMap;
use std::fs::File;
use std::hash::Hash;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ib_umad::{Guid, Lid, parse_number};

use super::places::{End, Places};
use crate::wire::header::Class;

/// The classes that have a key for each port, and the names that their file goes by.
const KEY_FILES: [(Class, &[&str]); 3] = [
    (Class::SUBN, &["guid2mkey"]),
    (Class(0x0a), &["guid2vskey", "guid2vs_key"]),
    (Class::CONGESTION, &["guid2cckey"]),
];
const LIDS: &str = "guid2lid";
const NEIGHBORS: &str = "neighbors";

/// Room for the neighbours of a million ports.
const MAX_BYTES: u64 = 64 << 20;
/// The most LIDs that one port can have.
const MAX_LIDS: u16 = 128;

/// Why a folder of keys could not be read. The message never quotes a file's content.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeysError {
    /// The folder, or a file that is needed, cannot be read.
    #[error("cannot read {}: {error}", path.display())]
    #[non_exhaustive]
    Read {
        /// The folder or file.
        path: PathBuf,
        /// The error from the operating system.
        error: io::Error,
    },
    /// The folder has no key file.
    #[error("{} has no key file, such as guid2mkey or guid2vskey", .0.display())]
    NoKeys(PathBuf),
    /// A line is not as OpenSM writes it, or contradicts another.
    #[error("{}, line {line}: {reason}", path.display())]
    #[non_exhaustive]
    Line {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
        /// What is wrong with it.
        reason: &'static str,
    },
}

/// When each file was written, and its length.
pub(super) type Stamps = Vec<Option<(SystemTime, u64)>>;

pub(super) fn stamps(folder: &Path) -> Stamps {
    let stamp = |path: PathBuf| {
        let metadata = path.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len()))
    };
    paths(folder).map(stamp).collect()
}

pub(super) fn paths(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let names = KEY_FILES.iter().flat_map(|(_, names)| *names).chain(&[LIDS, NEIGHBORS]);
    names.map(|name| folder.join(name))
}

pub(super) fn is_key_file(path: &Path, start: &[u8]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_entry = |words: &[&str]| {
        key_entry(words).is_some() || lid_entry(words).is_some() || cable_entry(words).is_some()
    };
    // As in opensm.conf and ibdiag.conf.
    let sets_key = |words: &[&str]| {
        let setting = words[0].split('=').next().unwrap_or_default().to_ascii_lowercase();
        ["m_key", "sm_key", "sa_key"].contains(&setting.as_str())
    };
    (name.starts_with("guid2") && name.ends_with("key"))
        || lines(&String::from_utf8_lossy(start))
            .any(|(_, words)| is_entry(&words) || sets_key(&words))
}

/// The number and the words of each line that has any outside a comment.
fn lines(text: &str) -> impl Iterator<Item = (usize, Vec<&str>)> {
    let lines = crate::wire::text::lines(text).map(|(number, line)| {
        (number, Vec::from_iter(line.split_whitespace().take_while(|word| !word.starts_with('#'))))
    });
    lines.filter(|(_, words)| !words.is_empty())
}

pub(super) struct Files {
    keys: HashMap<Class, HashMap<Guid, u64>>,
    pub(super) common_m_key: Option<u64>,
    pub(super) stamps: Stamps,
}

impl Files {
    pub(super) fn read(folder: &Path) -> Result<(Self, Places), KeysError> {
        let stamps = stamps(folder);
        folder.read_dir().map_err(|error| KeysError::Read { path: folder.into(), error })?;
        let mut keys: HashMap<Class, HashMap<Guid, u64>> = HashMap::new();
        for (class, names) in KEY_FILES {
            let paths = names.iter().map(|name| folder.join(name));
            for path in paths.filter(|path| !matches!(path.try_exists(), Ok(false))) {
                let expected = "expected a port GUID and a key, both in 0x hex";
                read_into(keys.entry(class).or_default(), &path, expected, key_entry)?;
            }
        }
        if keys.is_empty() {
            return Err(KeysError::NoKeys(folder.into()));
        }

        let (mut ranges, mut neighbors) = (HashMap::new(), HashMap::new());
        let expected = "expected a port GUID, its first LID and its last, all in 0x hex";
        read_into(&mut ranges, &folder.join(LIDS), expected, lid_entry)?;
        let m_keys = keys.get(&Class::SUBN);
        if m_keys.is_some() {
            let expected = "expected the two ends of a cable, each as 0xGUID:PORT";
            read_into(&mut neighbors, &folder.join(NEIGHBORS), expected, cable_entry)?;
        }
        let common_m_key = m_keys.and_then(|m_keys| common_key(m_keys, &neighbors));
        Ok((Self { keys, common_m_key, stamps }, Places::new(owners(&ranges), &neighbors)))
    }

    pub(super) fn keys_of(&self, class: Class) -> Option<&HashMap<Guid, u64>> {
        self.keys.get(&class.of_attributes())
    }
}

/// OpenSM keeps the keys of ports that are gone, so only cabled ones count.
fn common_key(keys: &HashMap<Guid, u64>, neighbors: &HashMap<End, End>) -> Option<u64> {
    let mut cabled = neighbors.iter().flat_map(|(near, far)| [near.0, far.0]);
    let first = keys.get(&cabled.next()?)?;
    cabled.all(|guid| keys.get(&guid) == Some(first)).then_some(*first)
}

/// The port of each LID that only one port has.
fn owners(ranges: &HashMap<Guid, (u16, u16)>) -> HashMap<Lid, Guid> {
    let mut owners = HashMap::new();
    for (&guid, &(first, last)) in ranges {
        for lid in first..=last {
            owners.entry(Lid(lid)).and_modify(|owner| *owner = None).or_insert(Some(guid));
        }
    }
    owners.into_iter().filter_map(|(lid, owner)| Some((lid, owner?))).collect()
}

fn read_into<K: Eq + Hash, V: Copy + PartialEq>(
    table: &mut HashMap<K, V>,
    path: &Path,
    expected: &'static str,
    entry: fn(&[&str]) -> Option<(K, V)>,
) -> Result<(), KeysError> {
    let bytes = read_bytes(path).map_err(|error| KeysError::Read { path: path.into(), error })?;
    for (line, words) in lines(&String::from_utf8_lossy(&bytes)) {
        let error = |reason| KeysError::Line { path: path.into(), line, reason };
        let (key, value) = entry(&words).ok_or_else(|| error(expected))?;
        if table.insert(key, value).is_some_and(|earlier| earlier != value) {
            return Err(error("this port was listed before, with another value"));
        }
    }
    Ok(())
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 {
        ..=MAX_BYTES => Ok(bytes),
        _ => Err(io::Error::other(format!("it is over the limit of {} MiB", MAX_BYTES >> 20))),
    }
}

/// Parses a hex number. The prefix is required, because a key of only decimal digits is ambiguous.
fn hex<T: TryFrom<u64>>(word: &str) -> Option<T> {
    matches!(word.get(..2), Some("0x" | "0X")).then(|| parse_number(word).ok())?
}

fn key_entry(words: &[&str]) -> Option<(Guid, u64)> {
    let [guid, key] = words else { return None };
    Some((Guid(hex(guid)?), hex(key)?))
}

fn lid_entry(words: &[&str]) -> Option<(Guid, (u16, u16))> {
    let [guid, first, last] = words else { return None };
    let (first, last): (u16, u16) = (hex(first)?, hex(last)?);
    (last.checked_sub(first)? < MAX_LIDS).then_some((Guid(hex(guid)?), (first, last)))
}

fn cable_entry(words: &[&str]) -> Option<(End, End)> {
    let end = |word: &str| {
        let (guid, number) = word.split_once(':')?;
        Some((Guid(hex(guid)?), parse_number(number).ok()?))
    };
    let [near, far] = words else { return None };
    Some((end(near)?, end(far)?))
}
