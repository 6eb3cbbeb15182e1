//! Completion queues.

use std::mem::zeroed;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{fmt, ptr};

use libc::c_int;

use super::channel_pool::{ChannelPool, Notifier};
use super::event::new_id;
use super::raw_cq::{Fetched, Poll, RawCq, count};
use super::retired::Retirement;
use super::slots::Table;
use super::{Handle, check, deadline, ffi, unsupported};
use crate::completion::{Note, Wc};
use crate::error::at_most;
use crate::{Completion, CompletionChannel, Context, CqId, Error, Result, SgList};

/// The most completions that are fetched from the provider at once.
const BATCH: usize = 32;

#[derive(Debug)]
struct Queue {
    raw: RawCq,
    id: CqId,
    retirement: Retirement,
    channel: CompletionChannel,
}

/// A reference to a [`CompletionQueue`], with which to make queue pairs while another thread
/// polls it.
#[derive(Clone, Debug)]
pub struct CqHandle(Arc<Queue>);

impl CqHandle {
    /// The C object; see [`ffi`].
    pub fn as_raw(&self) -> *mut ffi::ibv_cq {
        self.0.raw.handle.ptr()
    }

    /// See [`Retirement::rescue`].
    pub(super) fn rescue(&self) {
        self.0.retirement.rescue(&self.0.raw);
    }

    pub(super) fn downgrade(&self) -> WeakCq {
        WeakCq(Arc::downgrade(&self.0))
    }

    pub(super) fn context(&self) -> &Context {
        self.0.channel.context()
    }

    pub(super) fn retirement(&self) -> &Retirement {
        &self.0.retirement
    }
}

/// A reference to a completion queue, or to none, that does not keep it alive.
#[derive(Clone, Default)]
pub(super) struct WeakCq(Weak<Queue>);

impl WeakCq {
    pub(super) fn upgrade(&self) -> Option<CqHandle> {
        self.0.upgrade().map(CqHandle)
    }

    /// Makes this refer to the queue of `other`. If it already does, this costs one comparison.
    #[inline]
    pub(super) fn follow(&mut self, other: &Self) {
        if !self.0.ptr_eq(&other.0) {
            *self = other.clone();
        }
    }
}

impl AsRef<CqHandle> for CqHandle {
    fn as_ref(&self) -> &CqHandle {
        self
    }
}

/// The choices for a new [`CompletionQueue`], from [`Context::cq_builder`].
#[doc(alias = "ibv_cq_init_attr_ex")]
#[derive(Debug)]
#[must_use]
pub struct CqBuilder<'a> {
    context: &'a Context,
    entries: u32,
    channel: Option<&'a CompletionChannel>,
    vector: u32,
    timestamps: bool,
}

impl Context {
    /// Makes a completion queue of at least `entries`, with a channel of its own.
    ///
    /// A channel takes a descriptor. When the process is within 64 of its limit for those, new
    /// queues share one channel instead: [`wait`](CompletionQueue::wait) works on each as before,
    /// but the events of its [`channel`](CompletionQueue::channel) are then those of them all.
    ///
    /// Give it room for every request of every work queue that uses it. A queue that overruns
    /// fails for good with [`EventKind::CqError`](crate::EventKind::CqError).
    #[doc(alias = "ibv_create_cq")]
    pub fn create_cq(&self, entries: u32) -> Result<CompletionQueue> {
        self.cq_builder(entries).build()
    }

    /// As [`create_cq`](Self::create_cq), with options.
    pub fn cq_builder(&self, entries: u32) -> CqBuilder<'_> {
        CqBuilder { context: self, entries, channel: None, vector: 0, timestamps: false }
    }
}

impl<'a> CqBuilder<'a> {
    /// Notifies through `channel`, which must be of the same context, and which others may share.
    pub fn channel(self, channel: &'a CompletionChannel) -> Self {
        Self { channel: Some(channel), ..self }
    }

    /// Notifies through this interrupt vector, below [`Context::num_comp_vectors`].
    pub fn vector(self, vector: u32) -> Self {
        Self { vector, ..self }
    }

    /// Has the device record the time of each completion, for [`CompletionQueue::timestamp`].
    /// Needs a [`completion_timestamp_mask`](crate::DeviceAttrEx::completion_timestamp_mask).
    pub fn timestamps(self, timestamps: bool) -> Self {
        Self { timestamps, ..self }
    }

    /// Makes the queue.
    #[doc(alias = "ibv_create_cq_ex")]
    pub fn build(self) -> Result<CompletionQueue> {
        at_most("the size of the completion queue", self.entries as usize, c_int::MAX as usize)?;
        let (channel, notifier) = match self.channel {
            Some(channel) => (channel.clone(), Notifier::Shared),
            None => ChannelPool::own_or_pooled(self.context)?,
        };
        if channel.context().as_raw() != self.context.as_raw() {
            return Err(Error::Invalid("the completion channel belongs to another context"));
        }
        // SAFETY: the context is open, and its operations are constant.
        let poll =
            unsafe { (*self.context.as_raw()).ops.poll_cq }.ok_or(unsupported("ibv_poll_cq"))?;
        let id = CqId(new_id());
        let raw = self
            .create(&channel, id)
            .map_err(|error| self.context.cq_refusal(error, self.entries, self.vector))?;
        Ok(CompletionQueue {
            next: ptr::null(),
            end: ptr::null(),
            raw: raw.ptr(),
            poll,
            entries: vec![Wc::default(); BATCH],
            stamped: self.timestamps,
            timestamp: None,
            table: Table::default(),
            notifier,
            handle: CqHandle(Arc::new(Queue {
                raw: RawCq { handle: raw, poll, stamped: self.timestamps },
                id,
                retirement: Retirement::default(),
                channel,
            })),
        })
    }

    fn create(&self, channel: &CompletionChannel, id: CqId) -> Result<Handle<ffi::ibv_cq>> {
        /// `IBV_WC_STANDARD_FLAGS` and `IBV_WC_EX_WITH_COMPLETION_TIMESTAMP`.
        const WITH_TIMESTAMP: u64 = 0xff;
        let (context, channel, cq_context) =
            (self.context.as_raw(), channel.as_raw(), ptr::without_provenance_mut(id.0));
        if !self.timestamps {
            let (entries, vector) = (self.entries.cast_signed(), self.vector.cast_signed());
            // SAFETY: the context is open, and the channel is one of its own.
            return Handle::new("ibv_create_cq", unsafe {
                ffi::ibv_create_cq(context, entries, cq_context, channel, vector)
            });
        }
        // SAFETY: the context is open, and the channel is one of its own. Zeros are valid
        // attributes, and an extended queue begins as a plain one.
        unsafe {
            let (cqe, comp_vector, wc_flags) = (self.entries, self.vector, WITH_TIMESTAMP);
            let mut attr = ffi::ibv_cq_init_attr_ex {
                cqe,
                cq_context,
                channel,
                comp_vector,
                wc_flags,
                ..zeroed()
            };
            Handle::new("ibv_create_cq_ex", ffi::ibv_create_cq_ex(context, &mut attr).cast())
        }
    }
}

/// A completion queue, which reports finished work requests and hands back their buffers.
///
/// Any number of queue pairs may share one, from any threads; one thread at a time polls it. If
/// it is dropped first, they go on working, and their buffers are freed with them.
#[doc(alias = "ibv_cq", alias = "ibv_destroy_cq")]
pub struct CompletionQueue {
    /// `next..end` are the fetched entries that have not been handed out.
    next: *const Wc,
    end: *const Wc,
    raw: *mut ffi::ibv_cq,
    poll: Poll,
    entries: Vec<Wc>,
    stamped: bool,
    timestamp: Option<u64>,
    table: Table,
    notifier: Notifier,
    handle: CqHandle,
}

// SAFETY: the pointers lead into `entries` and to the queue in `handle`, and polling needs
// `&mut self`.
unsafe impl Send for CompletionQueue {}
// SAFETY: `entries` is reached only through `&mut self`, and the calls on the C queue that take
// `&self` are safe from any thread.
unsafe impl Sync for CompletionQueue {}

impl CompletionQueue {
    /// Takes the next completion, if there is one. It never waits and allocates nothing.
    ///
    /// Completions are fetched in batches, so poll until `None` before sleeping on the channel.
    /// When a queue pair is reset or dropped, its unfinished requests come out here as
    /// [`Flushed`](crate::Status::Flushed) once the device's queue has run empty. They wake no
    /// channel. An entry for a request that has already ended is skipped.
    ///
    /// Fetching a batch takes a lock while such flushed requests are waiting. It always takes one
    /// if receives of a shared receive queue complete on this queue.
    ///
    /// # Errors
    /// [`Error::Unclaimed`] hands back buffers that [`Completion::into_buffer`] left behind.
    #[inline(always)]
    #[doc(alias = "ibv_poll_cq", alias = "ibv_start_poll", alias = "ibv_next_poll")]
    #[doc(alias = "ibv_end_poll")]
    pub fn poll(&mut self) -> Result<Option<Completion>> {
        loop {
            let mut next = self.next;
            if next == self.end {
                let count = self.fetch()?;
                if count == 0 {
                    return Ok(None);
                }
                next = self.entries.as_ptr();
                self.end = next.wrapping_add(count);
            }
            // SAFETY: the entry was fetched, so the device is done with the request that it names.
            // While this queue is open, nothing else ends the private requests that complete on it.
            unsafe {
                self.next = next.add(1);
                let wr_id = (*next).wr_id;
                if let Some((note, buffers)) = self.table.finish(wr_id).or_else(|| self.take(wr_id))
                {
                    return Ok(Some(Completion { note, wc: *next, buffers }));
                }
            }
        }
    }

    /// # Safety
    /// As [`Table::take`].
    #[cold]
    #[inline(never)]
    unsafe fn take(&mut self, wr_id: u64) -> Option<(Note, SgList)> {
        // SAFETY: the caller meets the requirements of `Table::take`, which are this function's
        // too.
        unsafe { self.table.take(wr_id) }
    }

    /// Fills `entries` from the start, and returns how many it filled.
    #[inline(always)]
    fn fetch(&mut self) -> Result<usize> {
        if self.stamped || self.handle.retirement().needs_lock() {
            return self.fetch_slowly();
        }
        // SAFETY: the queue is alive, and `entries` has room for a batch.
        count(unsafe { (self.poll)(self.raw, BATCH as c_int, self.entries.as_mut_ptr().cast()) })
    }

    #[cold]
    fn fetch_slowly(&mut self) -> Result<usize> {
        self.timestamp = None;
        let Queue { raw: source, retirement, .. } = &*self.handle.0;
        let entries = &mut self.entries[..if self.stamped { 1 } else { BATCH }];
        let Fetched { count, time } = if retirement.needs_lock() {
            retirement.poll(entries, source)?
        } else {
            source.fetch(entries)?
        };
        self.timestamp = time;
        Ok(count)
    }

    /// Takes the next completion, sleeping up to `timeout` for one, or for ever with `None`.
    ///
    /// To wake the sleeper from another thread, call [`set_error`](crate::QueuePair::set_error) on
    /// a queue pair that has a request posted. Resetting or dropping the pair does not wake it.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a queue on a shared channel, whose events are not all its own.
    pub fn wait(&mut self, timeout: Option<Duration>) -> Result<Option<Completion>> {
        if let Notifier::Shared = self.notifier {
            return Err(Error::Invalid(
                "wait cannot be used on a queue whose channel you supplied; read that channel instead",
            ));
        }
        let deadline = deadline(timeout);
        let mut armed = false;
        loop {
            // The poll after arming catches a completion that came just before it.
            if let Some(completion) = self.poll()? {
                return Ok(Some(completion));
            }
            if !armed {
                self.arm()?;
            } else if !self.sleep(deadline)? {
                return self.poll();
            }
            armed = !armed;
        }
    }

    /// Whether a notification came in time.
    fn sleep(&self, deadline: Option<Instant>) -> Result<bool> {
        match &self.notifier {
            Notifier::Pooled(pool) => pool.wait(self.id(), deadline),
            _ => Ok(self.channel().next_event_until(deadline)?.is_some()),
        }
    }

    /// Asks for one notification on the channel, at the next new completion. Poll once more
    /// after this, for one that came just before.
    #[doc(alias = "ibv_req_notify_cq")]
    pub fn arm(&self) -> Result<()> {
        self.request_notification(false)
    }

    /// As [`arm`](Self::arm), but notifies only for a failure or a
    /// [`solicited`](crate::SendRequest::solicited) receive.
    pub fn arm_solicited(&self) -> Result<()> {
        self.request_notification(true)
    }

    fn request_notification(&self, solicited: bool) -> Result<()> {
        // SAFETY: the queue is alive, and providers take this call from any thread.
        check("ibv_req_notify_cq", unsafe { ffi::ibv_req_notify_cq(self.raw, solicited.into()) })
    }

    /// The device's clock at the completion that the last poll gave, on a queue made with
    /// [`timestamps`](CqBuilder::timestamps).
    #[doc(alias = "ibv_wc_read_completion_ts")]
    pub fn timestamp(&self) -> Option<u64> {
        self.timestamp
    }

    /// The channel that notifications go to.
    pub fn channel(&self) -> &CompletionChannel {
        &self.handle.0.channel
    }

    /// Whether no other queue notifies through its channel, unless you give it to one.
    pub fn has_own_channel(&self) -> bool {
        matches!(self.notifier, Notifier::Own)
    }

    /// See [`Retirement::wake_on_add`].
    #[cfg(feature = "tokio")]
    pub(crate) fn wake_on_retirement(&self, waker: &std::task::Waker) {
        self.handle.retirement().wake_on_add(waker);
    }

    /// How events name this queue.
    pub fn id(&self) -> CqId {
        self.handle.0.id
    }

    /// The number of entries that the device granted.
    #[doc(alias = "cqe")]
    pub fn capacity(&self) -> u32 {
        self.handle.0.raw.capacity()
    }

    /// The C object; see [`ffi`].
    pub fn as_raw(&self) -> *mut ffi::ibv_cq {
        self.raw
    }

    /// A reference to this queue that can be cloned and kept.
    pub fn handle(&self) -> CqHandle {
        self.handle.clone()
    }
}

impl AsRef<CqHandle> for CompletionQueue {
    fn as_ref(&self) -> &CqHandle {
        &self.handle
    }
}

impl Drop for CompletionQueue {
    fn drop(&mut self) {
        while self.next != self.end {
            // SAFETY: the entry was fetched and not handed out, and this is the queue's poller.
            unsafe {
                let wr_id = (*self.next).wr_id;
                self.next = self.next.add(1);
                drop(self.table.take(wr_id));
            }
        }
        if let Notifier::Pooled(pool) = &self.notifier {
            pool.forget(self.id());
        }
        self.handle.retirement().close(&self.handle.0.raw);
    }
}

impl fmt::Debug for CompletionQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CompletionQueue").field(&self.id()).finish()
    }
}
