//! Safe RDMA verbs.
#![cfg(any(feature = "rdma-sys", feature = "mummy"))]

#[macro_use]
mod macros;

mod device;
mod error;
mod port;
#[allow(unsafe_code)]
mod sys;

pub use device::*;
pub use error::{Error, Result};
pub use port::*;
pub use sys::device::{Context, Device, devices};
