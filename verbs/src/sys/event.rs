//! Reading asynchronous events.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use libc::c_void;

use super::{check, deadline, ffi, read_until};
use crate::{Context, CqId, Event, EventKind, EventSource, Result, SrqId};

/// Returns a unique ID to store in an object's C context pointer, so that events can identify the
/// object.
pub(super) fn new_id() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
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
