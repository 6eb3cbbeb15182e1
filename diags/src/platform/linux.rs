//! Signals, the terminal and the owners of files, on Linux.

use std::ffi::c_int;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, fchown};
use std::path::Path;
use std::sync::Arc;
use std::thread;

use ib_mad::Control;
use nix::errno::Errno;
use nix::fcntl::{Flock, FlockArg};
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use tempfile::NamedTempFile;

/// The signals with which a user or a terminal ends a program.
pub(crate) const ENDING_SIGNALS: &[c_int] = &[SIGINT, SIGTERM, SIGHUP, SIGQUIT];

/// Runs `work` with all signals blocked on this thread.
pub(crate) fn uninterrupted<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let signals = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let result = work();
    signals.thread_set_mask()?;
    result
}

/// Stops the client on a signal, or when nobody reads the output any more, so that the program can
/// end in order. A second signal ends it at once. Call this before any other thread starts.
pub(crate) fn stop_on_signal_or_closed_output(control: &Control) -> io::Result<()> {
    let mut signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    // Wait for SIGHUP only on a terminal. nohup ignores it, but `sigwait` would still receive it.
    if io::stdout().is_terminal() {
        signals.add(Signal::SIGHUP);
    }
    signals.thread_block()?;

    let on_signal = control.clone();
    thread::Builder::new().spawn(move || {
        if signals.wait().is_ok() {
            on_signal.stop();
        }
        // This thread stays, to take the second signal with its default action.
        let _ = signals.thread_unblock();
        loop {
            thread::park();
        }
    })?;

    // A quiet fabric may give nothing to write for days. With no event asked for, this wakes only
    // for an error or a hangup. ibsim's library takes over `poll`, but not `ppoll`.
    let on_close = control.clone();
    thread::Builder::new().spawn(move || {
        let stdout = io::stdout();
        if ppoll(&mut [PollFd::new(stdout.as_fd(), PollFlags::empty())], None, None).is_ok() {
            on_close.stop();
        }
    })?;
    Ok(())
}

/// Standard output as a file, and the writer to use for it. [`io::Stdout`] would call a write to a
/// read-only descriptor a success.
pub(crate) fn standard_output() -> io::Result<(Arc<File>, impl Write + Send)> {
    let file = Arc::new(File::from(io::stdout().as_fd().try_clone_to_owned()?));
    Ok((file.clone(), file))
}

/// Whether standard error is a terminal that understands escape sequences.
pub(crate) fn standard_error_is_terminal() -> bool {
    io::stderr().is_terminal()
}

/// The permissions of a file that only its owner can read.
pub(crate) fn private_permissions() -> io::Result<Permissions> {
    Ok(Permissions::from_mode(0o600))
}

/// A temporary file in `folder`, with the owner and permissions of `old`, or else those of any new
/// file. It is `None` if this user cannot give a file to that owner, which only root can.
pub(crate) fn temporary_like(
    folder: &Path,
    old: Option<&Metadata>,
) -> io::Result<Option<NamedTempFile>> {
    let mode = Permissions::from_mode(if old.is_some() { 0o600 } else { 0o666 });
    let new = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
    if let Some(old) = old {
        if fchown(&new, Some(old.uid()), Some(old.gid())).is_err() {
            return Ok(None);
        }
        new.as_file().set_permissions(old.permissions())?;
    }
    Ok(Some(new))
}

/// An exclusive advisory lock on a file, held until it is dropped. It does not stop other processes
/// from reading or writing.
pub(crate) type Claim = Flock<File>;

/// Claims an open file. `None` means that another process has it.
pub(crate) fn claim(file: File, _path: &Path) -> io::Result<Option<Claim>> {
    match Flock::lock(file, FlockArg::LockExclusiveNonblock) {
        Ok(lock) => Ok(Some(lock)),
        Err((_, Errno::EWOULDBLOCK)) => Ok(None),
        Err((_, errno)) => Err(errno.into()),
    }
}

/// A value that changes when a file is replaced or written, or gets another owner or mode.
pub(crate) fn version_of(file: &Metadata) -> [u64; 4] {
    [file.ino(), file.len(), file.ctime() as u64, file.ctime_nsec() as u64]
}

pub(crate) fn is_disk(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.file_type().is_block_device())
}
