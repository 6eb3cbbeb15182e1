//! Opening a history: whose file it is, which version it has, and who may write to it.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};

use crate::platform::{self, Claim};

/// SQLite's `application_id` of a history: the letters `IBFH`.
const APPLICATION: i32 = 0x4942_4648;
/// Its `user_version`.
const VERSION: i32 = 1;
const NOT_OURS: &str =
    "it is not a history of ibfabric; `ibfabric record --history FILE` makes one";

/// Opens a history that exists. Nothing is written unless the caller does so.
pub(super) fn open(path: &Path) -> Result<Connection> {
    ensure!(fs::metadata(path)?.is_file(), NOT_OURS);
    let mut db = connect(path)?;
    // A reader needs SQLite's -wal and -shm files, which it cannot create in another user's folder.
    // They exist while a recorder runs, so without them the file is opened as immutable.
    let probe = db.query_row("PRAGMA user_version", [], |_| Ok(()));
    let code = probe.err().and_then(|error| error.sqlite_error_code());
    let has_log = fs::exists(path.with_file_name(name_with(path, "-wal")))?;
    if matches!(code, Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)) && !has_log {
        let bytes = std::path::absolute(path)?.into_os_string().into_encoded_bytes();
        let escaped: String = bytes.iter().map(|byte| format!("%{byte:02x}")).collect();
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        db = Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags)?;
    }
    ensure!(!is_blank(&db)?, "it is empty, since no sweep has been recorded in it");
    Ok(db)
}

/// Opens or makes a history, as its only recorder for as long as the lock is kept.
pub(super) fn open_to_record(path: &Path) -> Result<(Connection, Claim)> {
    ensure!(fs::metadata(path).map_or(true, |old| old.is_file()), NOT_OURS);
    let file = crate::output::file::open_or_make(path)?;
    let lock = platform::claim(file, path)?.context("another ibfabric is recording to it")?;
    let db = connect(path)?;
    let is_blank = is_blank(&db)?;
    // With a write-ahead log, readers and the recorder never wait for each other.
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4194304",
    )?;
    if is_blank {
        create(&db)?;
    }
    Ok((db, lock))
}

/// A history that ends with the program.
pub(super) fn in_memory() -> Result<Connection> {
    let db = Connection::open_in_memory()?;
    create(&db)?;
    Ok(db)
}

fn connect(path: &Path) -> Result<Connection> {
    // An absolute path cannot be taken for one of SQLite's special names, such as `:memory:`.
    let path = std::path::absolute(path)?;
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    db.busy_timeout(Duration::from_secs(30))?;
    Ok(db)
}

fn name_with(path: &Path, ending: &str) -> std::ffi::OsString {
    let mut name = path.file_name().unwrap_or_default().to_owned();
    name.push(ending);
    name
}

/// Whether the database is empty. Fails if it is neither empty nor a history of this version.
fn is_blank(db: &Connection) -> Result<bool> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
        FROM pragma_application_id, pragma_user_version";
    let found = db.query_row(query, [], |row| <(i32, i32, i64)>::try_from(row));
    match found {
        Ok((APPLICATION, VERSION, _)) => Ok(false),
        Ok((APPLICATION, version, _)) => bail!(
            "it has format version {version}, and this release reads version {VERSION}; \
             use a newer release"
        ),
        // SQLite takes a file of one byte for an empty one.
        Ok((0, 0, 0))
            if db.path().and_then(|at| fs::metadata(at).ok()).is_none_or(|at| at.len() != 1) =>
        {
            Ok(true)
        }
        // SQLite says only "disk I/O error" when it cannot extend the index beside the history.
        Err(error) if error.sqlite_extended_error_code() == Some(ffi::SQLITE_IOERR_SHMSIZE) => {
            bail!("there is no room for SQLite's index beside it; see whether the disk is full")
        }
        Err(error) if error.sqlite_error_code() != Some(ErrorCode::NotADatabase) => {
            Err(error.into())
        }
        _ => bail!(NOT_OURS),
    }
}

fn create(db: &Connection) -> Result<()> {
    let schema = include_str!("schema.sql");
    Ok(db.execute_batch(&format!(
        "BEGIN; {schema} PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {VERSION}; COMMIT"
    ))?)
}
