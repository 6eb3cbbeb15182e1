//! What can go wrong.

use std::io;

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
