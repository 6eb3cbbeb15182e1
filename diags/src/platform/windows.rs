//! The Windows versions of the items that `linux.rs` documents: signals, terminal and file owners.

use std::ffi::c_int;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsHandle;
use std::path::{Component, Path, Prefix};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use ib_mad::Control;
use ratatui::crossterm::ansi_support::supports_ansi;
use signal_hook::consts::{SIGBREAK, SIGINT, SIGTERM};
use signal_hook::flag;
use tempfile::NamedTempFile;

const ERROR_SHARING_VIOLATION: i32 = 32;
const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;

pub(crate) const ENDING_SIGNALS: &[c_int] = &[SIGINT, SIGTERM, SIGBREAK];

/// Windows cannot hold a signal back, so Ctrl-C may leave a temporary file behind.
pub(crate) fn uninterrupted<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    work()
}

/// Closed output is noticed only when the program next writes.
pub(crate) fn stop_on_signal_or_closed_output(control: &Control) -> io::Result<()> {
    let (was_signalled, control) = (Arc::new(AtomicBool::new(false)), control.clone());
    for &signal in ENDING_SIGNALS {
        flag::register_conditional_default(signal, was_signalled.clone())?;
        flag::register(signal, was_signalled.clone())?;
    }
    let watch = move || {
        while !was_signalled.load(Ordering::Relaxed) {
            thread::sleep(Duration::from_millis(100));
        }
        control.stop();
    };
    thread::Builder::new().spawn(watch).map(drop)
}

/// A console takes UTF-16, and only [`io::Stdout`] converts to that.
pub(crate) fn standard_output() -> io::Result<(Arc<File>, impl Write + Send)> {
    Ok((Arc::new(io::stdout().as_handle().try_clone_to_owned()?.into()), io::stdout()))
}

/// Asking whether a console understands escape sequences also switches them on.
pub(crate) fn standard_error_is_terminal() -> bool {
    io::stderr().is_terminal() && supports_ansi()
}

pub(crate) fn private_permissions() -> io::Result<Permissions> {
    Err(io::Error::other(
        "it would hold keys, and on Windows this program cannot keep other users from reading it",
    ))
}

/// A new file would get its folder's access list, not that of `old`.
pub(crate) fn temporary_like(
    folder: &Path,
    old: Option<&Metadata>,
) -> io::Result<Option<NamedTempFile>> {
    old.is_none().then(|| NamedTempFile::new_in(folder)).transpose()
}

pub(crate) type Claim = File;

/// A lock on the file itself would keep SQLite out too. So the claim is a second file beside it,
/// which nobody else can open, and which Windows deletes however the process ends.
pub(crate) fn claim(_file: File, path: &Path) -> io::Result<Option<Claim>> {
    let mut beside = fs::canonicalize(path)?.into_os_string();
    beside.push("-recording");
    let mut options = File::options();
    options.write(true).create(true).truncate(false);
    options.share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    match options.open(beside) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Ok(None),
        claim => claim.map(Some),
    }
}

pub(crate) fn version_of(file: &Metadata) -> [u64; 4] {
    [file.creation_time(), file.len(), file.last_write_time(), file.file_attributes().into()]
}

/// A disk is a device with nothing after its name, such as `\\.\PhysicalDrive0` or `\\?\C:`.
pub(crate) fn is_disk(path: &Path) -> bool {
    let mut parts = path.components().filter(|part| *part != Component::RootDir);
    let (Some(Component::Prefix(prefix)), None) = (parts.next(), parts.next()) else {
        return false;
    };
    matches!(prefix.kind(), Prefix::DeviceNS(_) | Prefix::Verbatim(_) | Prefix::VerbatimDisk(_))
}
