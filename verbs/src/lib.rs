//! Safe RDMA verbs. The crate is empty unless the feature `rdma-sys` or `mummy` is on.
//!
#![cfg_attr(any(feature = "rdma-sys", feature = "mummy"), doc = include_str!("../README.md"))]
#![cfg(any(feature = "rdma-sys", feature = "mummy"))]

#[macro_use]
mod macros;

mod completion;
mod connect;
mod device;
mod error;
mod event;
mod memory;
mod port;
mod qp;
mod request;
#[allow(unsafe_code)]
mod sys;

pub use completion::{Completion, Opcode, Status};
pub use connect::{Endpoint, QpConfig};
pub use device::*;
pub use error::{Error, PostError, Result};
pub use event::{CqId, Event, EventKind, EventSource, SrqId};
pub use memory::{Access, Paging, RemoteAddr, Sge, WindowType};
pub use port::*;
pub use qp::{
    Address, Connected, Datagram, GlobalRoute, QpCaps, QpState, Reliable, Transport, Unreliable,
};
pub use request::{Destination, Inline, SendRequest, Sink, Source};
pub use sys::buffer::Buffer;
pub use sys::channel::CompletionChannel;
pub use sys::cq::{CompletionQueue, CqBuilder, CqHandle};
pub use sys::device::{Context, Device, devices};
pub use sys::list::{Buffers, RawList, SgList};
pub use sys::pd::{AddressHandle, ProtectionDomain};
pub use sys::qp::{QpBuilder, QueuePair};
pub use sys::region::RawRegion;
pub use sys::shared::SharedMemory;
pub use sys::srq::SharedReceiveQueue;
pub use sys::window::MemoryWindow;
