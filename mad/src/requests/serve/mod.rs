//! Answering requests, and receiving traps.
//!
//! A [`Listener`] registers for some [`Service`]s on a client's port. Each request arrives as an
//! [`Incoming`], whose methods build the [`Response`]. A [`Subscription`] is a listener for the
//! traps that the SA forwards.
//!
//! ```no_run
//! use ib_mad::serve::{Listener, Service};
//! use ib_mad::{Client, Method, Status};
//!
//! ib_mad::attribute! {
//!     /// How busy a host is.
//!     pub struct Load[4] = 0x31, 0x0020, oui = 0x123456 {
//!         jobs, set_jobs: u32 = 0, 32, "Jobs", Dec;
//!     }
//! }
//!
//! let service = Service::of::<Load>([Method::GET]);
//! let mut listener = Listener::new(Client::open(None, None)?, &[service])?;
//! while let Some(request) = listener.recv(None)? {
//!     let response = match request.attribute::<Load>() {
//!         Ok(mut load) => {
//!             load.set_jobs(3);
//!             request.reply(&load)
//!         }
//!         Err(_) => request.refuse(Status::UNSUPPORTED_ATTRIBUTE),
//!     };
//!     listener.respond(&response)?;
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Long responses
//!
//! In the SA's class and in the classes 0x30 to 0x4f, the kernel sends a response that is longer
//! than one MAD by RMPP. It does so after `respond` has returned, and stops when the listener is
//! dropped. In any other class, `respond` refuses such a response and sends nothing.
//!
//! ```no_run
//! use ib_mad::sa::NodeRecord;
//! use ib_mad::serve::{Listener, Service};
//! use ib_mad::{Client, Method, Status};
//!
//! # let nodes: Vec<NodeRecord> = Vec::new();
//! let service = Service::of::<NodeRecord>([Method::GET, Method::GET_TABLE]);
//! let mut listener = Listener::new(Client::open(None, None)?, &[service])?;
//! while let Some(request) = listener.recv(None)? {
//!     listener.respond(&match request.attribute::<NodeRecord>() {
//!         Ok(_) => request.reply_with_records(&nodes),
//!         Err(_) => request.refuse(Status::UNSUPPORTED_ATTRIBUTE),
//!     })?;
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Requests that the adapter answers
//!
//! Linux offers each request to the adapter's driver first. NVIDIA's adapters (the drivers mlx4 and
//! mlx5) answer these themselves, so that no program receives them:
//!
//! - Gets and Sets of the classes 0x04 (performance), 0x09 and 0x0a (vendor) and 0x21 (congestion);
//! - Gets and Sets of SMPs, except those of [`SmInfo`](crate::smp::SmInfo).
//!
//! On an InfiniBand port of such an adapter, a listener for them fails with
//! [`Error::AnsweredByAdapter`](crate::Error::AnsweredByAdapter). A [`Service::new`] for SMPs names
//! no attribute, so it is allowed, and receives only the Gets and Sets of SMInfo. Other drivers
//! also answer some requests, which is not checked. For a protocol of your own, use a class from
//! 0x30 to 0x4f with your OUI.

pub(crate) mod adapter;
mod incoming;
mod listener;
pub(crate) mod reports;
mod response;
mod service;
mod subscription;

pub use self::incoming::Incoming;
pub use self::listener::Listener;
pub use self::response::Response;
pub use self::service::Service;
pub use self::subscription::Subscription;

/// How many requests wait for a listener. More are dropped, and their senders try again.
pub(crate) const MAX_WAITING: usize = 4096;
