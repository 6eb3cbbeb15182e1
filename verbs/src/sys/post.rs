//! Posting one request, or a batch.

use std::{mem, ptr};

use super::ah_ring::AhRing;
use super::ffi;
use super::node::Node;
use super::work_queue::{Queue, Staged, WorkQueue, refuse, unlikely};
use super::wr::{self, Head};
use crate::request::{Data, INLINE, SIGNALED, Target};
use crate::{Error, PostError, SendRequest, SgList, Sink, Transport};

/// A request that a [`WorkQueue<Q, W>`] takes. `S` is the [`AhRing`] of a send queue, or `()`.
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

    /// Whether staging it changes `S`, so that [`submitted`](Self::submitted) must follow.
    #[inline(always)]
    fn changes_state(&self, _state: &S) -> bool {
        false
    }

    /// Tells `state` which of the requests staged since the last call were posted: those before
    /// `unposted`.
    #[inline(always)]
    fn submitted(_state: &mut S, _unposted: *mut Staged<W>) {}
}

/// A receive: its identifier and its memory.
impl<'a, Q: Queue, D: Sink<'a>> Request<Q, ffi::ibv_recv_wr, ()> for (u32, D) {
    #[inline(always)]
    unsafe fn stage(
        self,
        queue: &mut WorkQueue<Q, ffi::ibv_recv_wr>,
        (): &mut (),
        entry: *mut Staged<ffi::ibv_recv_wr>,
    ) -> Result<(), PostError> {
        // SAFETY: the caller meets the requirements of `WorkQueue::stage`, which are this method's
        // too.
        unsafe { queue.stage::<false>(entry, self.0, (true, true), self.1.into_data(), |_| ()) }
    }

    fn into_buffers(self) -> SgList {
        self.1.into_data().into_buffers()
    }
}

impl<T: Transport> Request<ffi::ibv_qp, ffi::ibv_send_wr, AhRing> for SendRequest<'_, T> {
    #[inline(always)]
    unsafe fn stage(
        self,
        queue: &mut WorkQueue<ffi::ibv_qp, ffi::ibv_send_wr>,
        handles: &mut AhRing,
        entry: *mut Staged<ffi::ibv_send_wr>,
    ) -> Result<(), PostError> {
        let Self { id, operation, mut flags, extra, target, data, .. } = self;
        if !T::IN_ORDER && flags & SIGNALED == 0 {
            let error = Error::Invalid(
                "requests of this transport end in any order, so each must be signalled",
            );
            return Err(refuse(error, data.into_buffers()));
        }
        if let Some(to) = target.destination()
            && to.handle.as_raw() != handles.newest()
        {
            // A provider assumes that every handle is its own, and would read past the end of
            // another provider's handle.
            if *to.handle.pd() != queue.pd {
                let error =
                    Error::Invalid("the address handle belongs to another protection domain");
                return Err(refuse(error, data.into_buffers()));
            }
            handles.keep(to.handle, entry.addr());
        }
        // A device writes the whole word at the first entry, and some do so whatever its length.
        if matches!(target, Target::Atomic { .. }) && first_len(&data) < size_of::<u64>() {
            let error = Error::Invalid("an atomic needs a first buffer of 8 bytes");
            return Err(refuse(error, data.into_buffers()));
        }
        if let Data::Inline(_) = data {
            flags |= INLINE;
        }
        let describe = |wr: &mut _| wr::describe(wr, operation, flags, extra, target);
        // SAFETY: the caller meets the requirements of `WorkQueue::stage`, which are this method's
        // too.
        unsafe {
            queue.stage::<true>(
                entry,
                id,
                (flags & SIGNALED != 0, operation.fills()),
                data,
                describe,
            )
        }
    }

    fn into_buffers(self) -> SgList {
        self.data.into_buffers()
    }

    #[inline(always)]
    fn changes_state(&self, handles: &AhRing) -> bool {
        self.target.destination().is_some_and(|to| to.handle.as_raw() != handles.newest())
    }

    #[inline(always)]
    fn submitted(handles: &mut AhRing, unposted: *mut Staged<ffi::ibv_send_wr>) {
        if T::ADDRESSED {
            handles.submitted(unposted.addr());
        }
    }
}

/// The length of the first entry that the device would see, of memory that it can fill.
#[inline]
fn first_len(data: &Data<'_>) -> usize {
    match data {
        Data::Owned(list) => list.nodes().map(Node::len).find(|&len| len != 0).unwrap_or(0),
        Data::Raw(raw) => raw.0.first().map_or(0, |entry| entry.length as usize),
        Data::Inline(_) => 0,
    }
}

/// Every post error passes through this function. The compiler can then tell the success path from
/// the error path, so the caller need not test the result again.
#[cold]
#[inline(never)]
fn refusal(error: PostError) -> PostError {
    error
}

/// Posts one request.
#[inline(always)]
pub(super) fn one<Q: Queue, W, S, R: Request<Q, W, S>>(
    queue: &mut WorkQueue<Q, W>,
    state: &mut S,
    request: R,
) -> Result<(), PostError> {
    #[inline(always)]
    fn post<Q: Queue, W, S, R: Request<Q, W, S>>(
        queue: &mut WorkQueue<Q, W>,
        state: &mut S,
        request: R,
    ) -> Result<(), PostError> {
        let entry = queue.last;
        // SAFETY: nothing is staged between posts, and what the request borrows outlives this call.
        let refused = unsafe {
            match request.stage(queue, state, entry) {
                Ok(()) => match queue.submit(entry, entry) {
                    Ok(()) => return Ok(()),
                    Err(refused) => refused,
                },
                Err(refused) => refused,
            }
        };
        Err(refusal(refused))
    }
    if !request.changes_state(state) {
        return post(queue, state, request);
    }
    if let Err(refused) = post(queue, state, request) {
        R::submitted(state, queue.last.wrapping_add(refused.posted));
        return Err(refused);
    }
    R::submitted(state, queue.last.wrapping_add(1));
    Ok(())
}

/// The staged part of a batch. If the caller's iterator panics, dropping this undoes it.
struct Chunk<'q, Q: Queue, W, S> {
    state: &'q mut S,
    submitted: fn(&mut S, *mut Staged<W>),
    queue: &'q mut WorkQueue<Q, W>,
    first: *mut Staged<W>,
    next: *mut Staged<W>,
}

impl<Q: Queue, W, S> Chunk<'_, Q, W, S> {
    #[inline(always)]
    fn len(&self) -> usize {
        // SAFETY: both lie in the staging area.
        unsafe { self.next.offset_from_unsigned(self.first) }
    }

    /// Submits what is staged.
    #[inline(always)]
    fn submit(&mut self) -> Result<(), PostError> {
        let end = mem::replace(&mut self.next, self.first);
        if end != self.first {
            // SAFETY: `first..end` are staged and linked, and end in a null during the call.
            unsafe {
                let last = end.sub(1);
                let link = &raw mut (*last.cast::<Head>()).next;
                let next = link.replace(ptr::null_mut());
                if let Err(refused) = self.queue.submit(self.first, last) {
                    *link = next;
                    (self.submitted)(self.state, self.first.add(refused.posted));
                    return Err(refused);
                }
                *link = next;
            }
        }
        (self.submitted)(self.state, end);
        Ok(())
    }
}

impl<Q: Queue, W, S> Drop for Chunk<'_, Q, W, S> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.next != self.first {
            // SAFETY: `first..next` are staged, and were not submitted.
            drop(unsafe { self.queue.unstage(self.first, self.next) });
            (self.submitted)(self.state, self.first);
        }
    }
}

/// Posts requests in order until one is refused.
#[inline(always)]
pub(super) fn batch<Q: Queue, W, S, R: Request<Q, W, S>>(
    queue: &mut WorkQueue<Q, W>,
    state: &mut S,
    requests: impl IntoIterator<Item = R>,
) -> Result<(), PostError> {
    let mut requests = requests.into_iter();
    let (first, last) = (queue.first(), queue.last);
    let mut chunk = Chunk { state, submitted: R::submitted, queue, first, next: first };
    // The requests of earlier chunks.
    let mut posted = 0;
    let (refused, later) = loop {
        let Some(request) = requests.next() else {
            match chunk.submit() {
                Ok(()) => return Ok(()),
                Err(refused) => return Err(give_up(refused, None, posted, std::iter::empty())),
            }
        };
        let entry = chunk.next;
        // SAFETY: `entry` is the first unused place, and what the requests borrow outlives this
        // call.
        if let Err(unstaged) = unsafe { request.stage(chunk.queue, chunk.state, entry) } {
            let count = chunk.len();
            break match chunk.submit() {
                Ok(()) => (PostError { posted: count, ..unstaged }, None),
                Err(refused) => (refused, Some(unstaged)),
            };
        }
        chunk.next = entry.wrapping_add(1);
        if entry == last {
            unlikely();
            let count = chunk.len();
            if let Err(refused) = chunk.submit() {
                break (refused, None);
            }
            posted += count;
        }
    };
    Err(give_up(refused, later, posted, requests.map(R::into_buffers)))
}

/// Joins the buffers of everything that was not posted.
#[inline(always)]
fn give_up(
    first: PostError,
    later: Option<PostError>,
    posted: usize,
    rest: impl Iterator<Item = SgList>,
) -> PostError {
    let lists = [first.buffers].into_iter().chain(later.map(|later| later.buffers)).chain(rest);
    PostError { error: first.error, posted: posted + first.posted, buffers: lists.collect() }
}
