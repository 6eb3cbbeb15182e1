//! Completion channels.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::wait::{deadline, read_until, set_nonblocking};
use super::{Handle, check, ffi};
use crate::{Context, CqId, Result};

#[derive(Debug)]
struct Channel {
    raw: Handle<ffi::ibv_comp_channel>,
    context: Context,
}

impl Drop for Channel {
    fn drop(&mut self) {
        // SAFETY: its completion queues hold the channel, so none is left.
        unsafe { ffi::ibv_destroy_comp_channel(self.raw.ptr()) };
    }
}

/// A descriptor that becomes readable when an armed completion queue gets a completion.
///
/// It does not block, so it suits `poll`, `epoll` and tokio's `AsyncFd`. Clones share it, and any
/// thread may use one.
#[derive(Clone, Debug)]
#[doc(alias = "ibv_comp_channel", alias = "ibv_destroy_comp_channel")]
pub struct CompletionChannel(Arc<Channel>);

impl Context {
    /// Makes a channel that several completion queues can share.
    #[doc(alias = "ibv_create_comp_channel")]
    pub fn create_channel(&self) -> Result<CompletionChannel> {
        // SAFETY: the context is open.
        let raw = Handle::new("ibv_create_comp_channel", unsafe {
            ffi::ibv_create_comp_channel(self.as_raw())
        })?;
        let channel = CompletionChannel(Arc::new(Channel { raw, context: self.clone() }));
        set_nonblocking(channel.as_fd())?;
        Ok(channel)
    }
}

impl CompletionChannel {
    /// Takes the next notification, waiting up to `timeout`, or for ever with `None`.
    ///
    /// Returns the queue that gave it, or `None` if the time passes first. Arm that queue again,
    /// and then poll it until it is empty; it may be empty already.
    #[doc(alias = "ibv_get_cq_event", alias = "ibv_ack_cq_events")]
    pub fn next_event(&self, timeout: Option<Duration>) -> Result<Option<CqId>> {
        self.next_event_until(deadline(timeout))
    }

    pub(super) fn next_event_until(&self, deadline: Option<Instant>) -> Result<Option<CqId>> {
        read_until(self.as_fd(), deadline, || {
            let (mut cq, mut id) = (ptr::null_mut(), ptr::null_mut());
            // SAFETY: the channel is alive. Until the event is acknowledged, libibverbs holds up
            // the destruction of its queue.
            unsafe {
                check("ibv_get_cq_event", ffi::ibv_get_cq_event(self.as_raw(), &mut cq, &mut id))?;
                ffi::ibv_ack_cq_events(cq, 1);
            }
            Ok(CqId(id.addr()))
        })
    }

    pub(super) fn context(&self) -> &Context {
        &self.0.context
    }

    /// The C object; see [`ffi`].
    pub fn as_raw(&self) -> *mut ffi::ibv_comp_channel {
        self.0.raw.ptr()
    }
}

impl AsFd for CompletionChannel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the descriptor is open for as long as the channel.
        unsafe { BorrowedFd::borrow_raw((*self.as_raw()).fd) }
    }
}

impl AsRawFd for CompletionChannel {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}
