//! Waiting on descriptors, and reading asynchronous events.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use libc::{c_int, c_void};

use super::{check, ffi};
use crate::{Context, CqId, Error, Event, EventKind, EventSource, Result, SrqId};

/// A number for an object's C context pointer, by which events name it.
pub(super) fn new_id() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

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

/// Whether a call is only to be made again.
pub(crate) fn is_passing(error: &Error) -> bool {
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
            Err(error) if is_passing(&error) => {}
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
            Err(error) if !is_passing(&error) => return Err(error),
            _ => {}
        }
    }
}

/// `ibv_async_event`. The bindings give its type as a Rust enum, for which a value from a newer
/// libibverbs would be undefined behaviour.
#[repr(C)]
struct RawEvent {
    element: Element,
    kind: u32,
}

#[repr(C)]
union Element {
    object: *mut c_void,
    port: u32,
}

const _: () = assert!(size_of::<RawEvent>() == size_of::<ffi::ibv_async_event>());

impl Context {
    /// Takes the next asynchronous event, waiting up to `timeout`, or for ever with `None`.
    ///
    /// Returns `None` if the time passes first. Each event goes to one caller only.
    #[doc(alias = "ibv_get_async_event", alias = "ibv_ack_async_event")]
    pub fn next_event(&self, timeout: Option<Duration>) -> Result<Option<Event>> {
        read_until(self.as_fd(), deadline(timeout), || {
            let mut raw = RawEvent { element: Element { object: std::ptr::null_mut() }, kind: 0 };
            // SAFETY: the context is open, and `RawEvent` is laid out as the C structure. Until
            // the event is acknowledged, libibverbs holds up the destruction of its object.
            unsafe {
                check(
                    "ibv_get_async_event",
                    ffi::ibv_get_async_event(self.as_raw(), (&raw mut raw).cast()),
                )?;
                let kind = EventKind::from_raw(raw.kind);
                let source = source(kind, &raw.element);
                ffi::ibv_ack_async_event((&raw mut raw).cast());
                Ok(Event { kind, source })
            }
        })
    }
}

/// # Safety
/// `element` must be that of an unacknowledged event of this kind.
unsafe fn source(kind: EventKind, element: &Element) -> EventSource {
    use EventKind::*;
    // SAFETY: the kind says which field is set, and to what.
    unsafe {
        match kind {
            CqError => EventSource::CompletionQueue(CqId(
                (*element.object.cast::<ffi::ibv_cq>()).cq_context.addr(),
            )),
            SrqError | SrqLimitReached => EventSource::SharedReceiveQueue(SrqId(
                (*element.object.cast::<ffi::ibv_srq>()).srq_context.addr(),
            )),
            QpFatal
            | QpRequestError
            | QpAccessError
            | CommunicationEstablished
            | SqDrained
            | PathMigrated
            | PathMigrationError
            | QpLastWqeReached => {
                EventSource::QueuePair((*element.object.cast::<ffi::ibv_qp>()).qp_num)
            }
            PortActive | PortError | LidChange | PkeyChange | SmChange | ClientReregister
            | GidChange => EventSource::Port(element.port),
            DeviceFatal | WqFatal | Unknown(_) => EventSource::Device,
        }
    }
}

/// The descriptor of asynchronous events.
impl AsFd for Context {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the descriptor is open for as long as the context.
        unsafe { BorrowedFd::borrow_raw((*self.as_raw()).async_fd) }
    }
}

impl AsRawFd for Context {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}
