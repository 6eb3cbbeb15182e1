//! Completion queues.

use std::mem::{offset_of, zeroed};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, ptr};

use libc::c_int;

use super::event::{deadline, new_id};
use super::retired::Retirement;
use super::{Handle, check, extended_verb, ffi, slots, unsupported};
use crate::completion::Wc;
use crate::error::at_most;
use crate::{Completion, CompletionChannel, Context, CqId, Error, Result};

/// The most completions that are fetched from the provider at once.
const BATCH: usize = 32;

const _: () = {
    assert!(size_of::<Wc>() == size_of::<ffi::ibv_wc>());
    assert!(offset_of!(Wc, qp_num) == offset_of!(ffi::ibv_wc, qp_num));
    assert!(offset_of!(Wc, dlid_path_bits) == offset_of!(ffi::ibv_wc, dlid_path_bits));
};

#[derive(Debug)]
struct Queue {
    raw: Handle<ffi::ibv_cq>,
    id: CqId,
    retirement: Retirement,
    channel: CompletionChannel,
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: its queue pairs hold the queue, so none is left. Every event was acknowledged.
        unsafe { ffi::ibv_destroy_cq(self.raw.ptr()) };
    }
}

/// A reference to a [`CompletionQueue`], with which to make queue pairs while another thread
/// polls it.
#[derive(Clone, Debug)]
pub struct CqHandle(Arc<Queue>);

impl CqHandle {
    pub(super) fn ptr(&self) -> *mut ffi::ibv_cq {
        self.0.raw.ptr()
    }

    pub(super) fn context(&self) -> &Context {
        self.0.channel.context()
    }

    pub(super) fn retirement(&self) -> &Retirement {
        &self.0.retirement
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
    /// Give it room for every request of every work queue that uses it. A queue that overruns
    /// fails for good with [`EventKind::CqError`](crate::EventKind::CqError).
    #[doc(alias = "ibv_create_cq")]
    pub fn create_cq(&self, entries: u32) -> Result<CompletionQueue> {
        self.cq_builder(entries).build()
    }

    /// The same, with more choices.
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
        let channel = self.channel.cloned().map_or_else(|| self.context.create_channel(), Ok)?;
        if channel.context().ptr() != self.context.ptr() {
            return Err(Error::Invalid("the completion channel belongs to another context"));
        }
        // SAFETY: the context is open, and its operations are constant.
        let poll =
            unsafe { (*self.context.ptr()).ops.poll_cq }.ok_or(unsupported("ibv_poll_cq"))?;
        let id = CqId(new_id());
        let raw = self.create(&channel, id)?;
        Ok(CompletionQueue {
            next: ptr::null(),
            end: ptr::null(),
            raw: raw.ptr(),
            poll,
            entries: vec![Wc::default(); BATCH],
            stamped: self.timestamps,
            timestamp: None,
            shares_channel: self.channel.is_some(),
            handle: CqHandle(Arc::new(Queue { raw, id, retirement: Retirement::new(), channel })),
        })
    }

    fn create(&self, channel: &CompletionChannel, id: CqId) -> Result<Handle<ffi::ibv_cq>> {
        /// `IBV_WC_STANDARD_FLAGS` and `IBV_WC_EX_WITH_COMPLETION_TIMESTAMP`.
        const WITH_TIMESTAMP: u64 = 0xff;
        let (context, channel, cq_context) =
            (self.context.ptr(), channel.ptr(), ptr::without_provenance_mut(id.0));
        if !self.timestamps {
            let (entries, vector) = (self.entries.cast_signed(), self.vector.cast_signed());
            // SAFETY: the context is open, and the channel is one of its own.
            return Handle::new("ibv_create_cq", unsafe {
                ffi::ibv_create_cq(context, entries, cq_context, channel, vector)
            });
        }
        let create =
            extended_verb!(self.context, create_cq_ex).ok_or(unsupported("ibv_create_cq_ex"))?;
        // SAFETY: as above. Zeros are valid attributes, and an extended queue begins as a plain one.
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
            Handle::new("ibv_create_cq_ex", create(context, &mut attr).cast())
        }
    }
}

/// Where work requests end, and their buffers come back.
///
/// Any number of queue pairs may share one, from any threads; one thread at a time polls it. If
/// it is dropped first, they go on working, and their buffers are freed with them.
#[doc(alias = "ibv_cq")]
pub struct CompletionQueue {
    /// `next..end` are the fetched entries that have not been handed out.
    next: *const Wc,
    end: *const Wc,
    raw: *mut ffi::ibv_cq,
    poll: unsafe extern "C" fn(*mut ffi::ibv_cq, c_int, *mut ffi::ibv_wc) -> c_int,
    entries: Vec<Wc>,
    stamped: bool,
    timestamp: Option<u64>,
    shares_channel: bool,
    handle: CqHandle,
}

// SAFETY: the pointers lead into `entries` and to the queue in `handle`, and polling needs
// `&mut self`.
unsafe impl Send for CompletionQueue {}
// SAFETY: as above.
unsafe impl Sync for CompletionQueue {}

impl CompletionQueue {
    /// Takes the next completion, if there is one. It never waits and allocates nothing.
    ///
    /// Completions are fetched in batches, so poll until `None` before sleeping on the channel.
    /// When a queue pair is reset or dropped, its unfinished requests come out here as
    /// [`Flushed`](crate::Status::Flushed) once the device's queue has run empty. They wake no
    /// channel, and only while they wait does this call take a lock.
    #[doc(alias = "ibv_poll_cq")]
    #[inline(always)]
    pub fn poll(&mut self) -> Result<Option<Completion>> {
        let mut next = self.next;
        if next == self.end {
            let count = self.fetch()?;
            if count == 0 {
                return Ok(None);
            }
            next = self.entries.as_ptr();
            self.end = next.wrapping_add(count);
        }
        // SAFETY: the entry was fetched and is handed out once. Every `wr_id` on this queue is
        // ours, and its slots are held by a queue pair or by the retirement.
        unsafe {
            self.next = next.add(1);
            let (id, buffers) = slots::finish((*next).wr_id);
            Ok(Some(Completion { id, wc: *next, buffers }))
        }
    }

    /// Fills `entries` from the start, and returns with how many.
    #[inline(always)]
    fn fetch(&mut self) -> Result<usize> {
        if self.stamped || self.handle.retirement().is_waiting() {
            return self.fetch_slowly();
        }
        // SAFETY: the queue is alive, and `entries` has room for a batch.
        count(unsafe { (self.poll)(self.raw, BATCH as c_int, self.entries.as_mut_ptr().cast()) })
    }

    #[cold]
    fn fetch_slowly(&mut self) -> Result<usize> {
        let Self { raw, poll, stamped, ref mut timestamp, .. } = *self;
        *timestamp = None;
        let entries = &mut self.entries[..if stamped { 1 } else { BATCH }];
        // SAFETY: the queue is alive, and extended if `stamped`.
        let mut fetch = |entries: &mut [Wc]| unsafe {
            if !stamped {
                return count(poll(raw, entries.len() as c_int, entries.as_mut_ptr().cast()));
            }
            *timestamp = fetch_stamped(raw.cast(), &mut entries[0])?;
            Ok(timestamp.is_some().into())
        };
        match self.handle.retirement() {
            retirement if retirement.is_waiting() => retirement.poll(entries, fetch),
            _ => fetch(entries),
        }
    }

    /// Takes the next completion, sleeping up to `timeout` for one, or for ever with `None`.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a queue on a shared channel, whose events are not all its own.
    pub fn wait(&mut self, timeout: Option<Duration>) -> Result<Option<Completion>> {
        if self.shares_channel {
            return Err(Error::Invalid("a queue on a shared channel cannot wait by itself"));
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
            } else if self.channel().next_event_until(deadline)?.is_none() {
                return self.poll();
            }
            armed = !armed;
        }
    }

    /// Asks for one notification on the channel, at the next new completion. Poll once more
    /// after this, for one that came just before.
    #[doc(alias = "ibv_req_notify_cq")]
    pub fn arm(&self) -> Result<()> {
        self.request_notification(false)
    }

    /// The same, but only for a failure or a [`solicited`](crate::SendRequest::solicited) receive.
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

    /// How events name this queue.
    pub fn id(&self) -> CqId {
        self.handle.0.id
    }

    /// The number of entries that the device granted.
    #[doc(alias = "cqe")]
    pub fn capacity(&self) -> u32 {
        // SAFETY: the queue is alive, and never resized.
        unsafe { (*self.raw).cqe }.cast_unsigned()
    }

    /// A reference to this queue that can be cloned and kept.
    pub fn handle(&self) -> CqHandle {
        self.handle.clone()
    }
}

#[inline(always)]
fn count(polled: c_int) -> Result<usize> {
    // Providers return their own negative codes here, not error numbers.
    usize::try_from(polled).map_err(|_| Error::Os { verb: "ibv_poll_cq", errno: libc::EIO })
}

/// Reads one completion into `entry`, and returns its time.
///
/// # Safety
/// `cq` must be a live extended queue with the standard fields and timestamps.
unsafe fn fetch_stamped(cq: *mut ffi::ibv_cq_ex, entry: &mut Wc) -> Result<Option<u64>> {
    // SAFETY: by the caller's word. The fields are read between the start and the end of a poll.
    unsafe {
        match ffi::ibv_start_poll(cq, &mut zeroed()) {
            libc::ENOENT => return Ok(None),
            status => check("ibv_start_poll", status)?,
        }
        *entry = Wc { wr_id: (*cq).wr_id, status: (*cq).status, ..Wc::default() };
        entry.vendor_err = ffi::ibv_wc_read_vendor_err(cq);
        entry.qp_num = ffi::ibv_wc_read_qp_num(cq);
        if entry.status == 0 {
            entry.opcode = ffi::ibv_wc_read_opcode(cq);
            entry.byte_len = ffi::ibv_wc_read_byte_len(cq);
            entry.imm_data = ffi::ibv_wc_read_imm_data(cq);
            entry.src_qp = ffi::ibv_wc_read_src_qp(cq);
            entry.wc_flags = ffi::ibv_wc_read_wc_flags(cq);
            entry.slid = ffi::ibv_wc_read_slid(cq) as u16;
            entry.sl = ffi::ibv_wc_read_sl(cq);
            entry.dlid_path_bits = ffi::ibv_wc_read_dlid_path_bits(cq);
        }
        let timestamp = ffi::ibv_wc_read_completion_ts(cq);
        ffi::ibv_end_poll(cq);
        Ok(Some(timestamp))
    }
}

impl AsRef<CqHandle> for CompletionQueue {
    fn as_ref(&self) -> &CqHandle {
        &self.handle
    }
}

impl Drop for CompletionQueue {
    fn drop(&mut self) {
        self.handle.retirement().close();
    }
}

impl fmt::Debug for CompletionQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CompletionQueue").field(&self.id()).finish()
    }
}
