//! Safe RDMA verbs. The crate is empty unless the feature `rdma-sys` or `mummy` is on.
//!
#![cfg_attr(any(feature = "rdma-sys", feature = "mummy"), doc = include_str!("../README.md"))]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![cfg(any(feature = "rdma-sys", feature = "mummy"))]

#[macro_use]
mod macros;

pub mod cm;
mod completion;
mod connect;
mod device;
mod error;
mod event;
#[cfg(feature = "tokio")]
mod futures;
mod gid;
mod limits;
mod memory;
mod port;
mod qp;
mod remote;
mod request;
#[allow(unsafe_code)]
mod sys;

pub use completion::{Completion, Opcode, Status};
pub use connect::{Endpoint, QpConfig};
pub use device::*;
pub use error::{Error, PostError, Refused, Result};
pub use event::{CqId, Event, EventKind, EventSource, SrqId};
#[cfg(feature = "tokio")]
pub use futures::AsyncCompletionQueue;
pub use gid::{Location, locate};
pub use memory::{Access, MemoryBuilder, PageSize, Paging, RemoteAddr, Sge, WindowType};
pub use port::*;
pub use qp::{
    Address, Connected, Datagram, GlobalRoute, QpCaps, QpState, Reliable, ReliableDatagram,
    Transport, Unreliable,
};
pub use remote::RemoteRegion;
pub use request::{Destination, Inline, SendRequest, Sink, Source};
pub use sys::ah::AddressHandle;
pub use sys::buffer::Buffer;
pub use sys::channel::CompletionChannel;
pub use sys::cq::{CompletionQueue, CqBuilder, CqHandle};
pub use sys::device::{Context, Device, devices};
pub use sys::ffi;
pub use sys::gpu::{DmaBuf, GpuMemory};
pub use sys::halves::{RecvHalf, SendHalf};
pub use sys::list::{Buffers, RawList, SgList};
pub use sys::pd::ProtectionDomain;
pub use sys::qp::QueuePair;
pub use sys::qp_builder::QpBuilder;
pub use sys::raw_region::RawRegion;
pub use sys::read_only::ReadOnlyMemory;
pub use sys::registered::Registered;
pub use sys::shared::SharedMemory;
pub use sys::slots::raw_wr_id;
pub use sys::srq::SharedReceiveQueue;
pub use sys::thread_domain::ThreadDomain;
pub use sys::window::MemoryWindow;
