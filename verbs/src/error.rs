//! What can go wrong.

use std::io;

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
    /// No device has this name.
    #[error("no RDMA device is named {0:?}")]
    NoSuchDevice(String),
    /// An argument cannot be right; the text says why.
    #[error("{0}")]
    Invalid(&'static str),
    /// A number is past a limit of the queue, the memory or the protocol.
    #[error("{what} is {value}, and the limit is {limit}")]
    #[non_exhaustive]
    Limit {
        /// What was counted.
        what: &'static str,
        /// The number asked for.
        value: usize,
        /// The most that is allowed.
        limit: usize,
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
    /// A work request ended badly.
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
            Self::Os { errno, .. } => Some(*errno),
            _ => None,
        }
    }
}

/// Checks that `value` is at most `limit`.
#[inline]
pub(crate) fn at_most(what: &'static str, value: usize, limit: usize) -> Result<()> {
    if value <= limit { Ok(()) } else { Err(Error::Limit { what, value, limit }) }
}

/// A refused post, with the buffers that were not posted.
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct PostError {
    /// Why it was refused.
    pub error: Error,
    /// How many requests were posted nevertheless, counted from the first. They complete as
    /// usual. A provider that reports an error without naming a request is taken to have kept all.
    pub posted: usize,
    /// The buffers of all later requests, in the order in which they were given.
    pub buffers: SgList,
}

/// Keeps the reason and frees the buffers.
impl From<PostError> for Error {
    fn from(refused: PostError) -> Self {
        refused.error
    }
}
