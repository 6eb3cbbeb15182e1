//! Answering requests, and hearing of traps.
//!
//! A [`Listener`] claims some [`Service`]s on a client's port. Each request comes as an
//! [`Incoming`], which makes its own [`Response`]. A [`Subscription`] is a listener for the SA's
//! reports of traps.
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

mod incoming;
mod listener;
pub(crate) mod reports;
mod service;
mod subscription;

pub use self::incoming::{Incoming, Response};
pub use self::listener::Listener;
pub use self::service::Service;
pub use self::subscription::Subscription;

/// How many requests wait for a listener. More are dropped, and their senders try again.
pub(crate) const MAX_WAITING: usize = 4096;
