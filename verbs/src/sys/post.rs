//! Posting one request, or a batch.

use std::collections::VecDeque;
use std::{mem, ptr};

use super::ffi;
use super::work_queue::{CHUNK, Staged, WorkQueue, refuse};
use super::wr::{self, Head};
use crate::qp::Sealed;
use crate::request::{Data, INLINE, SIGNALED, Target};
use crate::{AddressHandle, Datagram, Error, PostError, SendRequest, SgList, Sink, Transport};

/// A request that a [`WorkQueue<Q, W>`] takes. `S` is what else the queue's owner keeps.
pub(super) trait Request<Q, W, S> {
    /// # Safety
    /// As [`WorkQueue::stage`].
    unsafe fn stage(
        self,
        queue: &mut WorkQueue<Q, W>,
        state: &mut S,
        entry: *mut Staged<W>,
    ) -> Result<(), PostError>;

    fn into_buffers(self) -> SgList;

    /// Hears that of the requests staged since the last call, the first `posted` were taken.
    #[inline(always)]
    fn submitted(_state: &mut S, _posted: usize) {}
}

/// A receive: its identifier and its memory.
impl<'a, Q, D: Sink<'a>> Request<Q, ffi::ibv_recv_wr, ()> for (u32, D) {
    #[inline(always)]
    unsafe fn stage(
        self,
        queue: &mut WorkQueue<Q, ffi::ibv_recv_wr>,
        (): &mut (),
        entry: *mut Staged<ffi::ibv_recv_wr>,
    ) -> Result<(), PostError> {
        // SAFETY: by the caller's word.
        unsafe { queue.stage::<false>(entry, self.0, true, self.1.into_data()) }
    }

    fn into_buffers(self) -> SgList {
        self.1.into_data().into_buffers()
    }
}

impl<T: Transport> Request<ffi::ibv_qp, ffi::ibv_send_wr, Handles> for SendRequest<'_, T> {
    #[inline(always)]
    unsafe fn stage(
        self,
        queue: &mut WorkQueue<ffi::ibv_qp, ffi::ibv_send_wr>,
        handles: &mut Handles,
        entry: *mut Staged<ffi::ibv_send_wr>,
    ) -> Result<(), PostError> {
        let Self {
            id,
            operation,
            mut flags,
            extra,
            target,
            data,
            ..
        } = self;
        if let Target::Datagram(to) = target
            && to.handle.ptr() != handles.newest
        {
            // A provider takes any handle for one of its own, and would read past a foreign one.
            if *to.handle.pd() != queue.pd {
                let error =
                    Error::Invalid("the address handle belongs to another protection domain");
                return Err(refuse(error, data.into_buffers()));
            }
            // SAFETY: both point into the staging area.
            handles.keep(to.handle, unsafe {
                entry.offset_from_unsigned(queue.first())
            });
        }
        if let Data::Inline(_) = data {
            flags |= INLINE;
        }
        // SAFETY: by the caller's word.
        unsafe {
            wr::describe(&mut (*entry).wr, operation, flags, extra, target);
            queue.stage::<true>(entry, id, flags & SIGNALED != 0, data)
        }
    }

    fn into_buffers(self) -> SgList {
        self.data.into_buffers()
    }

    #[inline(always)]
    fn submitted(handles: &mut Handles, posted: usize) {
        if T::TYPE == Datagram::TYPE && !handles.staged.is_empty() {
            handles.commit(posted);
        }
    }
}

/// The address handles of a datagram queue pair's latest sends, which the device may still need.
pub(super) struct Handles {
    /// The handle of the latest request, which is in `staged` or `posted`; or null.
    newest: *mut ffi::ibv_ah,
    /// Each change of handle among the staged requests, with the index of its request.
    staged: Vec<(usize, AddressHandle)>,
    /// Each change among the posted ones. It holds more than the queue holds requests.
    posted: VecDeque<AddressHandle>,
}

// SAFETY: `newest` is only compared.
unsafe impl Send for Handles {}
// SAFETY: as above.
unsafe impl Sync for Handles {}

impl Handles {
    /// Room for a send queue of `depth` requests; zero for a connected queue pair.
    pub(super) fn new(depth: usize) -> Self {
        Self {
            newest: ptr::null_mut(),
            staged: Vec::with_capacity(depth.min(CHUNK)),
            // Providers round their queues up to a power of two without always saying so.
            posted: VecDeque::with_capacity(2 * depth),
        }
    }

    #[inline(never)]
    fn keep(&mut self, handle: &AddressHandle, index: usize) {
        self.newest = handle.ptr();
        self.staged.push((index, handle.clone()));
    }

    #[inline(never)]
    fn commit(&mut self, posted: usize) {
        for (index, handle) in self.staged.drain(..) {
            if index >= posted {
                self.newest = ptr::null_mut();
                break;
            }
            if self.posted.len() == self.posted.capacity() {
                self.posted.pop_front();
            }
            self.posted.push_back(handle);
        }
    }
}

/// Posts one request.
#[inline(always)]
pub(super) fn one<Q, W, S, R: Request<Q, W, S>>(
    queue: &mut WorkQueue<Q, W>,
    state: &mut S,
    request: R,
) -> Result<(), PostError> {
    let entry = queue.first();
    // SAFETY: nothing is staged between posts, and what the request borrows outlives this call.
    let result = unsafe {
        request
            .stage(queue, state, entry)
            .and_then(|()| queue.submit(entry, entry))
    };
    R::submitted(
        state,
        result
            .as_ref()
            .map_or_else(|refused| refused.posted, |()| 1),
    );
    result
}

/// The staged part of a batch. If the caller's iterator panics, dropping this undoes it.
struct Chunk<'q, Q, W, S> {
    state: &'q mut S,
    submitted: fn(&mut S, usize),
    queue: &'q mut WorkQueue<Q, W>,
    first: *mut Staged<W>,
    next: *mut Staged<W>,
}

impl<Q, W, S> Chunk<'_, Q, W, S> {
    /// Submits what is staged, and returns how many requests that was.
    #[inline(always)]
    fn submit(&mut self) -> Result<usize, PostError> {
        let end = mem::replace(&mut self.next, self.first);
        // SAFETY: `first..end` are staged and linked.
        unsafe {
            if end != self.first {
                self.queue.submit(self.first, end.sub(1))?;
            }
            Ok(end.offset_from_unsigned(self.first))
        }
    }
}

impl<Q, W, S> Drop for Chunk<'_, Q, W, S> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.next != self.first {
            // SAFETY: `first..next` are staged, and were not submitted.
            drop(unsafe { self.queue.unstage(self.first, self.next) });
            (self.submitted)(self.state, 0);
        }
    }
}

/// Posts requests in order until one is refused.
#[inline(always)]
pub(super) fn batch<Q, W, S, R: Request<Q, W, S>>(
    queue: &mut WorkQueue<Q, W>,
    state: &mut S,
    requests: impl IntoIterator<Item = R>,
) -> Result<(), PostError> {
    let mut requests = requests.into_iter();
    let (first, end) = (queue.first(), queue.end());
    let mut chunk = Chunk {
        state,
        submitted: R::submitted,
        queue,
        first,
        next: first,
    };
    let mut posted = 0;
    loop {
        // Stage until the area is full, the requests end, or one is refused.
        let outcome = loop {
            let Some(request) = requests.next() else {
                break Ok(false);
            };
            let entry = chunk.next;
            // SAFETY: `entry` is the first unused place, and what the requests borrow outlives
            // this call.
            unsafe {
                if let Err(refused) = request.stage(chunk.queue, chunk.state, entry) {
                    break Err(refused);
                }
                chunk.next = entry.add(1);
                (*entry.cast::<Head>()).next = chunk.next.cast();
            }
            if chunk.next == end {
                break Ok(true);
            }
        };
        let submitted = chunk.submit();
        let count = submitted
            .as_ref()
            .map_or_else(|refused| refused.posted, |&count| count);
        R::submitted(chunk.state, count);
        posted += count;
        match (submitted, outcome) {
            (Ok(_), Ok(true)) => {}
            (Ok(_), Ok(false)) => return Ok(()),
            (Ok(_), Err(refused)) => {
                return Err(give_up(
                    refused,
                    None,
                    posted,
                    requests.map(R::into_buffers),
                ));
            }
            (Err(refused), later) => {
                return Err(give_up(
                    refused,
                    later.err(),
                    posted,
                    requests.map(R::into_buffers),
                ));
            }
        }
    }
}

/// Joins the buffers of everything that was not posted.
#[inline(always)]
fn give_up(
    first: PostError,
    later: Option<PostError>,
    posted: usize,
    rest: impl Iterator<Item = SgList>,
) -> PostError {
    let lists = [first.buffers]
        .into_iter()
        .chain(later.map(|later| later.buffers))
        .chain(rest);
    PostError {
        error: first.error,
        posted,
        buffers: lists.collect(),
    }
}
