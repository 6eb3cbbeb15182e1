//! The crate's errors.

use std::net::IpAddr;
use std::ops::Range;
use std::{fmt, io};

use crate::{QpState, SgList, Status};

/// The result of a verb.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a verb failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// libibverbs, the provider or the kernel refused a call.
    #[error("{verb}: {}", io::Error::from_raw_os_error(*errno))]
    #[non_exhaustive]
    Os {
        /// The C function.
        verb: &'static str,
        /// Its error number.
        errno: i32,
    },
    /// As [`Error::Os`], with an explanation where the error number alone would not reveal the
    /// cause.
    #[error("{verb}: {}: {cause}", io::Error::from_raw_os_error(*errno))]
    #[non_exhaustive]
    Explained {
        /// The C function.
        verb: &'static str,
        /// Its error number.
        errno: i32,
        /// What is wrong.
        cause: &'static str,
    },
    /// No device has this name.
    #[error("no RDMA device is named {0:?}")]
    NoSuchDevice(String),
    /// No RoCE v2 port has this IP address.
    #[error("no RoCE v2 port has the address {0}")]
    NoSuchAddress(IpAddr),
    /// The peer's connection manager turned the connection down.
    #[error("the peer rejected the connection (reason {reason})")]
    #[non_exhaustive]
    Rejected {
        /// The reason in InfiniBand's REJ message, where 28 is the peer's program; on iWARP, a
        /// negative error number.
        reason: i32,
        /// What the peer's program sent along. InfiniBand and RoCE pad it with zeros.
        private_data: Vec<u8>,
    },
    /// An argument is invalid. The text says why.
    #[error("{0}")]
    Invalid(&'static str),
    /// A number is past a limit of the device, the queue, the memory or the protocol.
    #[error("{what} is {value}, and the limit is {limit}")]
    #[non_exhaustive]
    Limit {
        /// What was counted.
        what: &'static str,
        /// The number asked for.
        value: usize,
        /// The most that is allowed.
        limit: usize,
        /// The system's error number, if it was the system that refused.
        errno: Option<i32>,
    },
    /// A queue pair cannot make this change of state. It stays as it was.
    #[error("a queue pair cannot go from {from:?} to {to:?}")]
    #[non_exhaustive]
    Transition {
        /// Its state.
        from: QpState,
        /// The state asked for.
        to: QpState,
    },
    /// A receive was posted before `init`, or a send before the queue pair was ready to send.
    #[error("the queue pair is not yet in a state that takes this request")]
    NotReady,
    /// The work queue has no room until more completions are polled.
    #[error("the work queue is full")]
    QueueFull,
    /// [`Completion::into_buffer`](crate::Completion::into_buffer) was called on a completion that
    /// also held the buffers of earlier, unsignalled requests. Here they are, so that a pool is not
    /// drained. No request has failed, and polling can go on.
    #[error(
        "into_buffer left {} buffers of unsignalled requests behind; take them with into_parts or into_buffers",
        buffers.iter().count()
    )]
    #[non_exhaustive]
    Unclaimed {
        /// The buffers.
        buffers: SgList,
    },
    /// A work request failed.
    #[error("work request {id} failed: {status:?} ({}), vendor error {vendor_error:#x}", status.raw())]
    #[non_exhaustive]
    Completion {
        /// The request's identifier.
        id: u32,
        /// How it ended.
        status: Status,
        /// The provider's own code.
        vendor_error: u32,
    },
}

impl Error {
    /// The system's error number, if the system gave one.
    pub fn errno(&self) -> Option<i32> {
        match self {
            Self::Os { errno, .. } | Self::Explained { errno, .. } => Some(*errno),
            Self::Limit { errno, .. } => *errno,
            _ => None,
        }
    }

    /// Replaces a system error with the [`Error::Limit`] that `check` returns, if it returns one.
    #[cold]
    pub(crate) fn or_limit(self, check: impl FnOnce() -> Result<()>) -> Self {
        match self {
            Self::Os { errno, .. } if errno != libc::EOPNOTSUPP => match check() {
                Err(Self::Limit { what, value, limit, .. }) => {
                    Self::Limit { what, value, limit, errno: Some(errno) }
                }
                _ => self,
            },
            other => other,
        }
    }

    /// Adds `cause` to a system error whose error number is `number`.
    #[cold]
    pub(crate) fn explain(self, number: i32, cause: &'static str) -> Self {
        match self {
            Self::Os { verb, errno } if errno == number => Self::Explained { verb, errno, cause },
            other => other,
        }
    }
}

/// Checks that `value` is at most `limit`.
#[inline]
pub(crate) fn at_most(what: &'static str, value: usize, limit: usize) -> Result<()> {
    if value <= limit { Ok(()) } else { Err(Error::Limit { what, value, limit, errno: None }) }
}

/// Checks that `range` lies in `len` bytes.
#[inline]
pub(crate) fn check_range(range: &Range<usize>, len: usize) -> Result<()> {
    if range.start > range.end {
        return Err(Error::Invalid("the range ends before it starts"));
    }
    at_most("the end of the range", range.end, len)
}

/// A refused post, with the buffers that were not posted.
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct PostError {
    /// Why it was refused.
    pub error: Error,
    /// How many requests, from the start of the batch, were posted before the error. They complete
    /// as usual. If the provider reports an error without naming a request, all are assumed to be
    /// posted.
    pub posted: usize,
    /// The buffers of all later requests, in the order in which they were given.
    /// [`SgList::pop_piece`] takes spans out too.
    pub buffers: SgList,
}

/// Keeps the reason and frees the buffers.
impl From<PostError> for Error {
    fn from(refused: PostError) -> Self {
        refused.error
    }
}

/// An error that hands back the value that the call took.
#[derive(thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct Refused<T> {
    /// Why it was refused.
    pub error: Error,
    /// What was given, unchanged.
    pub value: T,
}

/// Shows only the reason, since the value may be gigabytes.
impl<T> fmt::Debug for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Refused").field("error", &self.error).finish_non_exhaustive()
    }
}

/// Keeps the reason and drops the value.
impl<T> From<Refused<T>> for Error {
    fn from(refused: Refused<T>) -> Self {
        refused.error
    }
}
