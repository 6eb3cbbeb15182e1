//! Work requests for the send queue, and the memory that requests use.

use std::marker::PhantomData;

use crate::*;

mod sealed {
    #![allow(unreachable_pub)]

    /// The local memory of a request.
    #[derive(Debug)]
    pub enum Data<'a> {
        Owned(crate::SgList),
        Inline(&'a [u8]),
        Raw(crate::RawList<'a>),
    }

    pub trait IntoData<'a> {
        fn into_data(self) -> Data<'a>;
    }
}
pub(crate) use sealed::{Data, IntoData};

impl Data<'_> {
    #[inline]
    pub(crate) fn into_buffers(self) -> SgList {
        match self {
            Self::Owned(list) => list,
            Self::Inline(_) | Self::Raw(_) => SgList::new(),
        }
    }
}

/// Memory that a request can read: any [`Sink`], or [`Inline`] bytes.
pub trait Source<'a>: IntoData<'a> {}

/// Memory that a request can fill: a [`Buffer`], an array of them, an [`SgList`] or a [`RawList`].
pub trait Sink<'a>: Source<'a> {}

/// Bytes that are copied into the request as it is posted, so they need no registration and are
/// free again at once. At most [`QpCaps::max_inline_data`] fit.
///
/// A device cannot write to them:
/// ```compile_fail,E0277
/// # use ib_verbs::*;
/// fn read(from: RemoteAddr) -> SendRequest<'static, Reliable> {
///     SendRequest::read(1, Inline(b"constant"), from)
/// }
/// ```
#[derive(Clone, Copy, Debug)]
#[doc(alias = "IBV_SEND_INLINE", alias = "ibv_wr_set_inline_data")]
pub struct Inline<'a>(pub &'a [u8]);

impl<'a> IntoData<'a> for Inline<'a> {
    #[inline]
    fn into_data(self) -> Data<'a> {
        Data::Inline(self.0)
    }
}
impl<'a> Source<'a> for Inline<'a> {}

impl<'a> IntoData<'a> for RawList<'a> {
    #[inline]
    fn into_data(self) -> Data<'a> {
        Data::Raw(self)
    }
}
impl<'a> Source<'a> for RawList<'a> {}
impl<'a> Sink<'a> for RawList<'a> {}

impl<'a, L: Into<SgList>> IntoData<'a> for L {
    #[inline]
    fn into_data(self) -> Data<'a> {
        Data::Owned(self.into())
    }
}
impl<L: Into<SgList>> Source<'_> for L {}
impl<L: Into<SgList>> Sink<'_> for L {}

/// Where a datagram goes.
#[derive(Clone, Copy, Debug)]
#[doc(alias = "ibv_wr_set_ud_addr")]
pub struct Destination<'a> {
    /// The way to the peer's port, made in the sender's protection domain.
    pub handle: &'a AddressHandle,
    /// The peer's queue pair number.
    pub qp_num: u32,
    /// The peer's [`QpConfig::qkey`].
    pub qkey: u32,
}

/// `ibv_wr_opcode`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operation {
    Write = 0,
    WriteWithImmediate = 1,
    Send = 2,
    SendWithImmediate = 3,
    Read = 4,
    CompareSwap = 5,
    FetchAdd = 6,
    Invalidate = 7,
    BindWindow = 8,
    SendWithInvalidate = 9,
}

impl Operation {
    /// Its bit among `ibv_qp_create_send_ops_flags`.
    pub(crate) const fn flag(self) -> u32 {
        1 << self as u32
    }

    /// Whether it writes to its local memory.
    #[inline(always)]
    pub(crate) const fn fills(self) -> bool {
        matches!(self, Self::Read | Self::CompareSwap | Self::FetchAdd)
    }
}

/// The far end of a request.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target<'a> {
    Peer,
    Memory(RemoteAddr),
    Atomic { at: RemoteAddr, compare_add: u64, swap: u64 },
    Datagram(Destination<'a>),
    MemoryOf(Destination<'a>, RemoteAddr),
}

impl<'a> Target<'a> {
    #[inline(always)]
    pub(crate) fn destination(self) -> Option<Destination<'a>> {
        match self {
            Self::Datagram(to) | Self::MemoryOf(to, _) => Some(to),
            _ => None,
        }
    }
}

// `ibv_send_flags`.
pub(crate) const FENCE: u32 = 1 << 0;
pub(crate) const SIGNALED: u32 = 1 << 1;
const SOLICITED: u32 = 1 << 2;
pub(crate) const INLINE: u32 = 1 << 3;

/// A request for the send queue of a [`QueuePair<T>`]. It owns its buffers.
///
/// `id` is any number, and comes back in the [`Completion`]. A request uses the present length
/// of each buffer. It is signalled unless made [`unsignalled`](Self::unsignalled).
///
/// A transport takes only the requests that it can carry out:
/// ```compile_fail,E0308
/// # use ib_verbs::*;
/// fn read(qp: &mut QueuePair<Unreliable>, buffer: Buffer, from: RemoteAddr) {
///     let _ = qp.post_send(SendRequest::read(1, buffer, from));
/// }
/// ```
/// ```compile_fail,E0277
/// # use ib_verbs::*;
/// fn send_nowhere(qp: &mut QueuePair<Datagram>, buffer: Buffer) {
///     let _ = qp.post_send(SendRequest::send(1, buffer));
/// }
/// ```
#[doc(alias = "ibv_send_wr")]
#[derive(Debug)]
#[must_use = "a request does nothing until it is posted"]
pub struct SendRequest<'a, T> {
    pub(crate) id: u32,
    pub(crate) operation: Operation,
    pub(crate) flags: u32,
    /// The immediate data in network byte order, or the key to invalidate.
    pub(crate) extra: Option<u32>,
    pub(crate) target: Target<'a>,
    pub(crate) data: Data<'a>,
    transport: PhantomData<T>,
}

impl<'a, T: Transport> SendRequest<'a, T> {
    #[inline]
    fn new(id: u32, operation: Operation, data: impl Source<'a>, target: Target<'a>) -> Self {
        let data = data.into_data();
        Self { id, operation, flags: SIGNALED, extra: None, target, data, transport: PhantomData }
    }

    #[inline]
    fn with(mut self, operation: Operation, extra: u32) -> Self {
        (self.operation, self.extra) = (operation, Some(extra));
        self
    }

    /// Asks for no completion, unless the request fails.
    ///
    /// Its buffers come back in the completion of the next signalled request on this queue
    /// ([`Completion::into_parts`]), never in one of its own. Its place in the queue is not free
    /// before then either, so signal at least one request in every [`QpCaps::max_send_wr`]. The
    /// queue refuses the unsignalled request that would take its last place, with [`Error::Limit`].
    #[doc(alias = "IBV_SEND_SIGNALED")]
    #[inline]
    pub fn unsignalled(mut self) -> Self {
        self.flags &= !SIGNALED;
        self
    }

    /// Wakes a peer that waits with [`CompletionQueue::arm_solicited`].
    #[doc(alias = "IBV_SEND_SOLICITED")]
    #[inline]
    pub fn solicited(mut self) -> Self {
        self.flags |= SOLICITED;
        self
    }
}

impl<'a, T: Connected> SendRequest<'a, T> {
    /// Sends a message into the peer's next receive.
    #[doc(alias = "IBV_WR_SEND")]
    #[inline]
    pub fn send(id: u32, data: impl Source<'a>) -> Self {
        Self::new(id, Operation::Send, data, Target::Peer)
    }

    /// As [`send`](Self::send), with a number for the peer's [`Completion::immediate`].
    #[inline]
    #[doc(alias = "IBV_WR_SEND_WITH_IMM", alias = "ibv_wr_send_imm")]
    pub fn send_with_immediate(id: u32, data: impl Source<'a>, immediate: u32) -> Self {
        Self::send(id, data).with(Operation::SendWithImmediate, immediate.to_be())
    }

    /// Writes to the peer's memory, without telling it.
    #[doc(alias = "IBV_WR_RDMA_WRITE")]
    #[inline]
    pub fn write(id: u32, data: impl Source<'a>, to: RemoteAddr) -> Self {
        Self::new(id, Operation::Write, data, Target::Memory(to))
    }

    /// As [`write`](Self::write), and then completes the peer's next receive with a number.
    #[inline]
    #[doc(alias = "IBV_WR_RDMA_WRITE_WITH_IMM", alias = "ibv_wr_rdma_write_imm")]
    pub fn write_with_immediate(
        id: u32,
        data: impl Source<'a>,
        to: RemoteAddr,
        immediate: u32,
    ) -> Self {
        Self::write(id, data, to).with(Operation::WriteWithImmediate, immediate.to_be())
    }

    /// Closes a local window of type 2, given by its present key.
    #[inline]
    #[doc(alias = "IBV_WR_LOCAL_INV", alias = "ibv_wr_local_inv")]
    pub fn invalidate(id: u32, rkey: u32) -> Self {
        Self::send(id, SgList::new()).with(Operation::Invalidate, rkey)
    }
}

impl<'a> SendRequest<'a, Reliable> {
    /// Sends a message, and closes the peer's window of type 2 that has this key.
    #[inline]
    #[doc(alias = "IBV_WR_SEND_WITH_INV", alias = "ibv_wr_send_inv")]
    pub fn send_with_invalidate(id: u32, data: impl Source<'a>, rkey: u32) -> Self {
        Self::send(id, data).with(Operation::SendWithInvalidate, rkey)
    }

    /// Fills `into` from the peer's memory. iWARP takes one piece only, and its adapters demand
    /// that it be a span of memory with [`Access::REMOTE_WRITE`]; siw does not.
    #[inline]
    #[doc(alias = "IBV_WR_RDMA_READ", alias = "ibv_wr_rdma_read")]
    pub fn read(id: u32, into: impl Sink<'a>, from: RemoteAddr) -> Self {
        Self::new(id, Operation::Read, into, Target::Memory(from))
    }

    /// Sets the peer's 64-bit word to `new` if it holds `expected`. The word must be aligned to
    /// 8 bytes; `old`, of 8 bytes, gets the value that it had. A shorter one is refused.
    #[inline]
    #[doc(alias = "IBV_WR_ATOMIC_CMP_AND_SWP", alias = "ibv_wr_atomic_cmp_swp")]
    pub fn compare_swap(
        id: u32,
        old: impl Sink<'a>,
        at: RemoteAddr,
        expected: u64,
        new: u64,
    ) -> Self {
        Self::new(
            id,
            Operation::CompareSwap,
            old,
            Target::Atomic { at, compare_add: expected, swap: new },
        )
    }

    /// Adds to the peer's 64-bit word. The word must be aligned to 8 bytes; `old`, of 8 bytes,
    /// gets the value that it had. A shorter one is refused.
    #[inline]
    #[doc(alias = "IBV_WR_ATOMIC_FETCH_AND_ADD", alias = "ibv_wr_atomic_fetch_add")]
    pub fn fetch_add(id: u32, old: impl Sink<'a>, at: RemoteAddr, add: u64) -> Self {
        Self::new(id, Operation::FetchAdd, old, Target::Atomic { at, compare_add: add, swap: 0 })
    }

    /// Holds the request back until earlier reads and atomics are done.
    #[doc(alias = "IBV_SEND_FENCE")]
    #[inline]
    pub fn fenced(mut self) -> Self {
        self.flags |= FENCE;
        self
    }
}

impl<'a> SendRequest<'a, Datagram> {
    /// Sends a datagram of at most one MTU. The queue pair keeps the address handle alive for as
    /// long as the device may need it.
    #[inline]
    pub fn send_to(id: u32, data: impl Source<'a>, to: Destination<'a>) -> Self {
        Self::new(id, Operation::Send, data, Target::Datagram(to))
    }

    /// As [`send_to`](Self::send_to), with a number for the peer's [`Completion::immediate`].
    #[inline]
    pub fn send_to_with_immediate(
        id: u32,
        data: impl Source<'a>,
        to: Destination<'a>,
        immediate: u32,
    ) -> Self {
        Self::send_to(id, data, to).with(Operation::SendWithImmediate, immediate.to_be())
    }
}

impl<'a> SendRequest<'a, ReliableDatagram> {
    /// Sends a message of at most one MTU into the next receive of `peer`.
    #[inline]
    pub fn send_srd(id: u32, data: impl Source<'a>, peer: Destination<'a>) -> Self {
        Self::new(id, Operation::Send, data, Target::Datagram(peer))
    }

    /// As [`send_srd`](Self::send_srd), with a number for the peer's [`Completion::immediate`].
    #[inline]
    pub fn send_srd_with_immediate(
        id: u32,
        data: impl Source<'a>,
        peer: Destination<'a>,
        immediate: u32,
    ) -> Self {
        Self::send_srd(id, data, peer).with(Operation::SendWithImmediate, immediate.to_be())
    }

    /// Writes to the memory of `peer`, without telling it.
    #[inline]
    pub fn write_srd(
        id: u32,
        data: impl Source<'a>,
        peer: Destination<'a>,
        to: RemoteAddr,
    ) -> Self {
        Self::new(id, Operation::Write, data, Target::MemoryOf(peer, to))
    }

    /// As [`write_srd`](Self::write_srd), and then completes the peer's next receive with a number.
    #[inline]
    pub fn write_srd_with_immediate(
        id: u32,
        data: impl Source<'a>,
        peer: Destination<'a>,
        to: RemoteAddr,
        immediate: u32,
    ) -> Self {
        Self::write_srd(id, data, peer, to).with(Operation::WriteWithImmediate, immediate.to_be())
    }

    /// Fills `into` from the memory of `peer`.
    #[inline]
    pub fn read_srd(id: u32, into: impl Sink<'a>, peer: Destination<'a>, from: RemoteAddr) -> Self {
        Self::new(id, Operation::Read, into, Target::MemoryOf(peer, from))
    }
}
