//! Keeping registered pages with the process that registered them.
//!
//! After a `fork`, parent and child share each page until one of them writes to it. If that is the
//! parent, it gets a copy, and the device goes on using the page that is now the child's. Linux
//! 5.12 and later copy pinned pages for the child at once. On an older kernel, the pages must be
//! kept out of the child.

use std::sync::Mutex;

use libc::c_int;

use super::{ffi, lock};

// rdma-sys lacks this when it is built on older headers.
unsafe extern "C" {
    fn ibv_is_fork_initialized() -> c_int;
}

/// What keeps registered pages with this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protection {
    Kernel,
    /// libibverbs keeps each registered range out of children.
    Library,
    /// There is no protection: other code used libibverbs first, so it can no longer be turned on.
    Nothing,
}

/// Turns the protection of libibverbs on, if the kernel needs it. This must come before the first
/// device is opened, because providers pin memory of their own.
pub(super) fn protect() -> Protection {
    const ENABLED: c_int = 1;
    const UNNEEDED: c_int = 2;
    // libibverbs takes no lock of its own here.
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = lock(&ALONE);
    // SAFETY: the calls take nothing.
    unsafe {
        match ibv_is_fork_initialized() {
            UNNEEDED => Protection::Kernel,
            ENABLED => Protection::Library,
            _ if ffi::ibv_fork_init() == 0 => Protection::Library,
            _ => Protection::Nothing,
        }
    }
}
