//! The boundary to libibverbs and librdmacm: every call of the bindings, and all `unsafe` code.
//!
//! Safety rests on three rules:
//! 1. Every object holds its parents, so nothing is destroyed while something uses it.
//! 2. A posted buffer is owned by a slot (`slots`). It leaves only when its completion is polled,
//!    or when its queue is known to be stopped. If that cannot be known, it is leaked.
//! 3. A completion is believed only if its `wr_id` is that of the request now in the slot.

mod adopt;
pub(crate) mod ah;
mod ah_ring;
mod backing;
pub(crate) mod buffer;
mod cells;
pub(crate) mod channel;
mod channel_pool;
pub(crate) mod cm;
pub(crate) mod cq;
pub(crate) mod device;
mod event;
pub mod ffi;
mod fork;
pub(crate) mod gpu;
pub(crate) mod halves;
pub(crate) mod list;
mod mlx5;
mod modify;
mod node;
pub(crate) mod pd;
mod post;
pub(crate) mod qp;
pub(crate) mod qp_builder;
mod query;
mod raw_cq;
pub(crate) mod raw_region;
pub(crate) mod read_only;
mod region;
pub(crate) mod registered;
mod retired;
pub(crate) mod shared;
mod siw;
pub(crate) mod slots;
mod sockaddr;
pub(crate) mod srq;
mod sync;
#[cfg(test)]
mod tests;
pub(crate) mod thread_domain;
mod wait;
pub(crate) mod window;
mod work_queue;
mod wr;
mod wr_api;

use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fmt, io};

pub(crate) use backing::page_size;
pub(crate) use modify::Change;
pub(crate) use wait::{Flag, block_signals, deadline, is_transient, read_until, sleep_on};

use crate::{Error, Result};

/// A pointer to a libibverbs object.
struct Handle<T>(NonNull<T>);

// SAFETY: libibverbs objects belong to no thread, and its calls lock what they share.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: libibverbs locks what its calls share, so several threads may hold the pointer.
unsafe impl<T> Sync for Handle<T> {}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T> Handle<T> {
    /// Takes the result of a verb that returns null and sets `errno` on failure.
    fn new(verb: &'static str, pointer: *mut T) -> Result<Self> {
        NonNull::new(pointer).map(Self).ok_or_else(|| last_error(verb))
    }

    #[inline]
    fn ptr(&self) -> *mut T {
        self.0.as_ptr()
    }
}

/// Takes a lock, ignoring poisoning. No panic can leave the data behind these locks half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn last_error(verb: &'static str) -> Error {
    let errno = io::Error::last_os_error().raw_os_error().filter(|&errno| errno != 0);
    Error::Os { verb, errno: errno.unwrap_or(libc::EIO) }
}

/// Takes the result of a verb that returns zero on success. Verbs and providers differ on
/// failure: an error number, its negative, or -1 with `errno` set.
fn check(verb: &'static str, status: libc::c_int) -> Result<()> {
    match status {
        0 => Ok(()),
        -1 => Err(last_error(verb)),
        _ => Err(Error::Os { verb, errno: status.saturating_abs() }),
    }
}

/// The error for a verb that the provider lacks.
fn unsupported(verb: &'static str) -> Error {
    Error::Os { verb, errno: libc::EOPNOTSUPP }
}

/// The text of a C character array, up to its first NUL.
fn text(chars: &[libc::c_char]) -> String {
    let bytes = chars.iter().map(|c| c.to_ne_bytes()[0]).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
}

/// The provider's function for an extended verb, if it has one. It must be used in an `unsafe`
/// block, on the pointer to an open context.
///
/// A context that is marked as extended is the last field of a `verbs_context`, of which the last
/// `sz` bytes exist.
macro_rules! extended_verb {
    ($context:expr, $verb:ident) => {{
        use std::mem::offset_of;
        use $crate::ffi::verbs_context;
        let context: *mut $crate::ffi::ibv_context = $context;
        let needed = size_of::<verbs_context>() - offset_of!(verbs_context, $verb);
        let outer =
            context.wrapping_byte_sub(offset_of!(verbs_context, context)).cast::<verbs_context>();
        if (*context).abi_compat.addr() == usize::MAX && (*outer).sz >= needed {
            (*outer).$verb
        } else {
            None
        }
    }};
}
use extended_verb;
