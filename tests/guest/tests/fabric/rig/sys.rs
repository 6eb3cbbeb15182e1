//! The one system call that the standard library lacks.
#![allow(unsafe_code)]

use std::os::fd::RawFd;

/// Waits until one of these descriptors has one of its events, or a signal arrives. Returns
/// whether each is ready.
pub(super) fn wait(events: &[(RawFd, i16)]) -> Vec<bool> {
    let entry = |&(fd, events): &(RawFd, i16)| libc::pollfd { fd, events, revents: 0 };
    let mut entries = Vec::from_iter(events.iter().map(entry));
    // SAFETY: The pointer and the length are those of one live vector.
    unsafe { libc::poll(entries.as_mut_ptr(), entries.len() as libc::nfds_t, -1) };
    entries.iter().map(|entry| entry.revents != 0).collect()
}
