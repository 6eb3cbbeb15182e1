//! Waiting on non-blocking descriptors.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

use libc::c_int;

use super::check;
use super::sync::AtomicBool;
use crate::{Error, Result};

pub(super) fn set_nonblocking(fd: BorrowedFd<'_>) -> Result<()> {
    // SAFETY: the descriptor is open.
    unsafe {
        let flags = libc::fcntl(fd.as_raw_fd(), libc::F_GETFL);
        check("fcntl", flags.min(0))?;
        check("fcntl", libc::fcntl(fd.as_raw_fd(), libc::F_SETFL, flags | libc::O_NONBLOCK))
    }
}

/// The time at which a wait of `timeout` ends, or `None` if it never does.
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
        let left = deadline.map(|end| end.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) {
            return Ok(None);
        }
        sleep_on([fd], left)?;
    }
}

/// Sleeps until one of the descriptors is readable, the time has passed, or a signal comes.
pub(crate) fn sleep_on<const N: usize>(
    fds: [BorrowedFd<'_>; N],
    time: Option<Duration>,
) -> Result<()> {
    let milliseconds = time
        .map_or(-1, |time| time.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(c_int::MAX));
    let mut entries =
        fds.map(|fd| libc::pollfd { fd: fd.as_raw_fd(), events: libc::POLLIN, revents: 0 });
    // SAFETY: there are this many entries.
    let ready = unsafe { libc::poll(entries.as_mut_ptr(), N as libc::nfds_t, milliseconds) };
    check("poll", ready.min(0))
        .or_else(|error| if is_transient(&error) { Ok(()) } else { Err(error) })
}

/// Keeps the program's signals away from this thread.
pub(crate) fn block_signals() {
    // SAFETY: the set is filled before it is used.
    unsafe {
        let mut all = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, std::ptr::null_mut());
    }
}

/// A flag with a descriptor, which is readable from the moment that the flag is raised.
#[derive(Debug)]
pub(crate) struct Flag {
    is_raised: AtomicBool,
    descriptor: OwnedFd,
}

impl Flag {
    pub(crate) fn new() -> Result<Self> {
        // SAFETY: the call takes only numbers, and the descriptor that it returns is new.
        let descriptor = unsafe {
            let descriptor = libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK);
            check("eventfd", descriptor.min(0))?;
            OwnedFd::from_raw_fd(descriptor)
        };
        Ok(Self { is_raised: AtomicBool::new(false), descriptor })
    }

    pub(crate) fn raise(&self) {
        self.is_raised.store(true, Release);
        // SAFETY: the descriptor is open. The call fails only if its count is about to overflow.
        unsafe { libc::eventfd_write(self.descriptor.as_raw_fd(), 1) };
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.is_raised.load(Acquire)
    }
}

impl AsFd for Flag {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}
