//! Waiting on non-blocking descriptors.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::{Duration, Instant};

use libc::c_int;

use super::check;
use crate::{Error, Result};

pub(super) fn set_nonblocking(fd: BorrowedFd<'_>) -> Result<()> {
    // SAFETY: the descriptor is open.
    unsafe {
        let flags = libc::fcntl(fd.as_raw_fd(), libc::F_GETFL);
        check("fcntl", flags.min(0))?;
        check("fcntl", libc::fcntl(fd.as_raw_fd(), libc::F_SETFL, flags | libc::O_NONBLOCK))
    }
}

/// When a wait ends. `None` is never.
pub(crate) fn deadline(timeout: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(timeout?)
}

/// Whether a call found nothing yet or was interrupted, and so is to be made again.
pub(crate) fn is_transient(error: &Error) -> bool {
    matches!(error.errno(), Some(libc::EAGAIN | libc::EINTR))
}

/// Calls `read` until it no longer would block, sleeping on `fd` in between.
pub(crate) fn read_until<T>(
    fd: BorrowedFd<'_>,
    deadline: Option<Instant>,
    mut read: impl FnMut() -> Result<T>,
) -> Result<Option<T>> {
    loop {
        match read() {
            Err(error) if is_transient(&error) => {}
            other => return other.map(Some),
        }
        let milliseconds = match deadline.map(|end| end.saturating_duration_since(Instant::now())) {
            None => -1,
            Some(Duration::ZERO) => return Ok(None),
            Some(left) => left.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(c_int::MAX),
        };
        let mut entry = libc::pollfd { fd: fd.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: there is one entry.
        let ready = unsafe { libc::poll(&mut entry, 1, milliseconds) };
        match check("poll", ready.min(0)) {
            Err(error) if !is_transient(&error) => return Err(error),
            _ => {}
        }
    }
}
