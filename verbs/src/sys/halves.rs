//! The sending and the receiving half of a queue pair.
//!
//! A half takes its work queue out of the pair, and puts it back when it is dropped. Both halves
//! keep the pair alive, so the pair is dropped only once it has both queues back. If a half is
//! forgotten, the pair is never dropped.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, mem};

use super::ah_ring::AhRing;
use super::lock;
use super::post;
use super::work_queue::WorkQueue;
use crate::*;

/// The send queue of a [`QueuePair`], from [`split`](QueuePair::split).
pub struct SendHalf<T: Transport> {
    queue: WorkQueue<ffi::ibv_qp, ffi::ibv_send_wr>,
    handles: AhRing,
    pair: Arc<Mutex<QueuePair<T>>>,
}

/// The receive queue of a [`QueuePair`], from [`split`](QueuePair::split).
pub struct RecvHalf<T: Transport> {
    queue: WorkQueue<ffi::ibv_qp, ffi::ibv_recv_wr>,
    pair: Arc<Mutex<QueuePair<T>>>,
}

impl<T: Transport> QueuePair<T> {
    /// Splits a pair that is set up, so that one thread can send while another posts receives.
    /// Posting takes no more locks than before. The pair lives until both halves are dropped.
    pub fn split(self) -> (SendHalf<T>, RecvHalf<T>) {
        let (send, recv) = (self.send.placeholder(), self.recv.placeholder());
        let pair = Arc::new(Mutex::new(self));
        let mut halves = (
            SendHalf { queue: send, handles: AhRing::new(0), pair: pair.clone() },
            RecvHalf { queue: recv, pair },
        );
        halves.0.exchange();
        halves.1.exchange();
        halves
    }
}

impl<T: Transport> SendHalf<T> {
    fn exchange(&mut self) {
        let mut pair = lock(&self.pair);
        mem::swap(&mut self.queue, &mut pair.send);
        mem::swap(&mut self.handles, &mut pair.handles);
    }

    /// As [`QueuePair::post_send`].
    #[inline(always)]
    pub fn post_send(&mut self, request: SendRequest<'_, T>) -> Result<(), PostError> {
        post::one(&mut self.queue, &mut self.handles, request)
    }

    /// As [`QueuePair::post_send_batch`].
    #[inline(always)]
    pub fn post_send_batch<'a>(
        &mut self,
        requests: impl IntoIterator<Item = SendRequest<'a, T>>,
    ) -> Result<(), PostError> {
        post::batch(&mut self.queue, &mut self.handles, requests)
    }

    /// Makes the queue pair whole again. Halves of different pairs come back as they are.
    #[allow(clippy::result_large_err)]
    pub fn reunite(self, other: RecvHalf<T>) -> Result<QueuePair<T>, Refused<(Self, RecvHalf<T>)>> {
        if !Arc::ptr_eq(&self.pair, &other.pair) {
            let error = Error::Invalid("the halves belong to different queue pairs");
            return Err(Refused { error, value: (self, other) });
        }
        let pair = self.pair.clone();
        drop((self, other));
        let pair = Arc::into_inner(pair).expect("only its two halves hold a pair");
        Ok(pair.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<T: Connected> SendHalf<T> {
    /// As [`QueuePair::bind_window`].
    pub fn bind_window(
        &mut self,
        id: u32,
        window: &mut MemoryWindow,
        range: Range<usize>,
        access: Access,
    ) -> Result<RemoteAddr> {
        window.bind(&mut self.queue, &lock(&self.pair).shared, id, range, access)
    }
}

impl<T: Transport> RecvHalf<T> {
    fn exchange(&mut self) {
        mem::swap(&mut self.queue, &mut lock(&self.pair).recv);
    }

    /// As [`QueuePair::post_recv`].
    #[inline(always)]
    pub fn post_recv<'a>(&mut self, id: u32, into: impl Sink<'a>) -> Result<(), PostError> {
        post::one(&mut self.queue, &mut (), (id, into))
    }

    /// As [`QueuePair::post_recv_batch`].
    #[inline(always)]
    pub fn post_recv_batch<'a>(
        &mut self,
        receives: impl IntoIterator<Item = (u32, impl Sink<'a>)>,
    ) -> Result<(), PostError> {
        post::batch(&mut self.queue, &mut (), receives)
    }
}

/// Defines the methods that both halves have.
macro_rules! half {
    ($half:ident) => {
        impl<T: Transport> $half<T> {
            /// As [`QueuePair::qp_num`].
            pub fn qp_num(&self) -> u32 {
                lock(&self.pair).qp_num()
            }

            /// As [`QueuePair::pd`].
            pub fn pd(&self) -> &ProtectionDomain {
                &self.queue.pd
            }

            /// As [`QueuePair::state`].
            pub fn state(&self) -> Result<QpState> {
                lock(&self.pair).state()
            }

            /// As [`QueuePair::set_error`]. It flushes the other half too.
            pub fn set_error(&self) -> Result<()> {
                lock(&self.pair).set_error()
            }

            /// The C queue pair; see [`ffi`].
            pub fn as_raw(&self) -> *mut ffi::ibv_qp {
                self.queue.queue
            }
        }

        impl<T: Transport> Drop for $half<T> {
            fn drop(&mut self) {
                self.exchange();
            }
        }

        impl<T: Transport> fmt::Debug for $half<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($half)).field("qp_num", &self.qp_num()).finish()
            }
        }
    };
}
half!(SendHalf);
half!(RecvHalf);
