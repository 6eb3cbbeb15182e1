//! The system calls, and all of this back end's `unsafe`.
//!
//! ibsim's preload library wraps `open`, `read`, `write`, `ioctl`, `poll` and `close`, and hands
//! out descriptors that the kernel does not know. `std::fs::File` calls `open64` and `OwnedFd`
//! calls `fcntl`, so neither can stand in for [`Fd`].

#![allow(unsafe_code)]

pub(crate) mod abi;
#[cfg(test)]
mod tests;

use std::ffi::{CString, c_int};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use abi::{Header, RegReq, RegReq2};

/// An open descriptor.
#[derive(Debug)]
pub(crate) struct Fd(RawFd);

/// Turns a system call's result into a count or an error. ibsim returns errors as negated errnos,
/// so a result below -1 is taken as one.
fn check(result: isize) -> io::Result<usize> {
    match result {
        -1 => Err(io::Error::last_os_error()),
        ..-1 => Err(io::Error::from_raw_os_error(-result as i32)),
        count => Ok(count as usize),
    }
}

/// Repeats a system call while signals interrupt it.
fn restart(mut call: impl FnMut() -> isize) -> io::Result<usize> {
    loop {
        match check(call()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

impl Fd {
    pub(crate) fn open(path: &Path, flags: c_int) -> io::Result<Self> {
        let path = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: `path` ends in NUL, and no caller passes a flag that needs a mode.
        let fd =
            restart(|| unsafe { libc::open(path.as_ptr(), flags | libc::O_CLOEXEC) } as isize)?;
        Ok(Self(fd as RawFd))
    }

    pub(crate) fn raw(&self) -> RawFd {
        self.0
    }

    pub(crate) fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the kernel writes at most `buffer.len()` bytes, into `buffer`.
        restart(|| unsafe { libc::read(self.0, buffer.as_mut_ptr().cast(), buffer.len()) })
    }

    pub(crate) fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the kernel reads at most `bytes.len()` bytes, from `bytes`.
        restart(|| unsafe { libc::write(self.0, bytes.as_ptr().cast(), bytes.len()) })
    }

    /// # Safety
    ///
    /// `T` must be the argument type of `request`.
    unsafe fn ioctl<T>(&self, request: libc::Ioctl, argument: &mut T) -> io::Result<()> {
        let argument: *mut T = argument;
        // SAFETY: the caller guarantees that `request` takes a `T`, so the kernel stays within
        // `argument`.
        restart(|| unsafe { libc::ioctl(self.0, request, argument) } as isize).map(drop)
    }

    pub(crate) fn register_agent(&self, mut request: RegReq) -> io::Result<u32> {
        // SAFETY: this ioctl takes an `ib_user_mad_reg_req`.
        unsafe { self.ioctl(abi::REGISTER_AGENT, &mut request) }?;
        Ok(request.id)
    }

    pub(crate) fn register_agent2(&self, mut request: RegReq2) -> io::Result<u32> {
        // SAFETY: this ioctl takes an `ib_user_mad_reg_req2`.
        unsafe { self.ioctl(abi::REGISTER_AGENT2, &mut request) }?;
        Ok(request.id)
    }

    pub(crate) fn unregister_agent(&self, mut id: u32) -> io::Result<()> {
        // SAFETY: this ioctl takes a `__u32`.
        unsafe { self.ioctl(abi::UNREGISTER_AGENT, &mut id) }
    }
}

impl io::Read for &Fd {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Fd::read(self, buffer)
    }
}

impl AsFd for Fd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the descriptor stays open until `self` is dropped.
        unsafe { BorrowedFd::borrow_raw(self.0) }
    }
}

impl Drop for Fd {
    fn drop(&mut self) {
        // SAFETY: `self` owns the descriptor, and nothing uses it again.
        unsafe { libc::close(self.0) };
    }
}

/// One `poll(2)`; returns how many descriptors are ready.
pub(crate) fn poll(fds: &mut [libc::pollfd], timeout_ms: c_int) -> io::Result<usize> {
    // SAFETY: the pointer and the count describe `fds`.
    check(unsafe { libc::poll(fds.as_mut_ptr(), fds.len() as libc::nfds_t, timeout_ms) } as isize)
}

impl Header {
    pub(crate) fn to_bytes(self) -> [u8; Header::SIZE] {
        // SAFETY: the sizes are equal, and `Header` is integers with no padding.
        unsafe { std::mem::transmute(self) }
    }

    pub(crate) fn from_bytes(bytes: [u8; Header::SIZE]) -> Self {
        // SAFETY: the sizes are equal, and any bytes are valid integers.
        unsafe { std::mem::transmute(bytes) }
    }
}
