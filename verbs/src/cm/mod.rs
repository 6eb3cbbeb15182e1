//! Reliable connections by IP address, over InfiniBand (with IPoIB), RoCE and iWARP: `rdma_cm`.
//!
//! The address decides the device, so each end learns that first, from a [`Route`] or an
//! [`Incoming`] request. It then makes a queue pair on that device, posts its first receives, and
//! connects or accepts.
//!
//! ```no_run
//! use ib_verbs::cm::{Config, Route};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let patience = Some(std::time::Duration::from_secs(5));
//! let mut route = Route::resolve("192.0.2.1:7471".parse()?, &Config::default(), patience)?;
//! let (pd, cq) = (route.context().create_pd()?, route.context().create_cq(128)?);
//! let mut qp = route.create_qp(&pd.qp_builder(&cq, &cq))?;
//! qp.post_recv(0, pd.buffer(4096)?)?;
//! let connection = route.connect(&mut qp, b"hello", patience)?;
//! # Ok(()) }
//! ```
//!
//! A timeout gives the error `ETIMEDOUT`. With the timeout `None`, a call waits for as long as the
//! kernel keeps trying. With the feature `tokio`, each call that waits also has an `async` form.
//!
//! On iWARP the client must send first, and a message that finds no receive ends the connection.

mod client;
mod connection;
mod server;
mod watcher;

use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::time::Duration;

pub use client::Route;
pub use connection::{Connection, Disconnector};
pub use server::{Incoming, Listener};

use crate::error::at_most;
use crate::sys::cm::{Depths, Event, Events, Id, Kind};
use crate::sys::{deadline, read_until};
use crate::*;

/// The local choices for a connection. Start from `default()` and change fields.
#[doc(alias = "rdma_conn_param")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// A client's own address, where port 0 is any. By default the routing table chooses.
    pub source: Option<SocketAddr>,
    /// The IP type of service, by which RoCE networks pick a priority; by default the host's.
    #[doc(alias = "RDMA_OPTION_ID_TOS")]
    pub type_of_service: Option<u8>,
    /// As [`QpConfig::access`]. iWARP leaves the decision to each registration.
    pub access: Access,
    /// As [`QpConfig::timeout`], for this end's sends. By default the route decides: on RoCE the
    /// kernel's choice is 0.5 to 2 s, so a silent peer is given up after 4 to 17 s. iWARP has the
    /// timeouts of TCP instead.
    #[doc(alias = "RDMA_OPTION_ID_ACK_TIMEOUT")]
    pub timeout: Option<u8>,
    /// As [`QpConfig::retry_count`]. The client's value applies to both ends.
    pub retry_count: u8,
    /// As [`QpConfig::rnr_retry`], for the peer's sends to this end.
    pub rnr_retry: u8,
    /// As [`QpConfig::min_rnr_timer`].
    pub min_rnr_timer: u8,
    /// As [`QpConfig::max_rd_atomic`].
    pub max_rd_atomic: u8,
}

impl Default for Config {
    fn default() -> Self {
        let QpConfig { access, retry_count, rnr_retry, min_rnr_timer, max_rd_atomic, .. } =
            QpConfig::default();
        Self {
            source: None,
            type_of_service: None,
            access,
            timeout: None,
            retry_count,
            rnr_retry,
            min_rnr_timer,
            max_rd_atomic,
        }
    }
}

impl Config {
    /// Creates an `rdma_cm_id` with these settings.
    fn new_id(&self) -> Result<Id> {
        let Self { retry_count, rnr_retry, min_rnr_timer, .. } = *self;
        let timeout = self.timeout.unwrap_or(0);
        QpConfig { timeout, retry_count, rnr_retry, min_rnr_timer, ..QpConfig::default() }
            .check()?;
        let mut id = Id::new()?;
        self.type_of_service.map_or(Ok(()), |value| id.set_type_of_service(value))?;
        Ok(id)
    }
}

/// An end that knows its device and its peer, and is not yet connected.
#[derive(Debug)]
struct End {
    id: Id,
    context: Context,
    config: Config,
    depths: Depths,
    local: SocketAddr,
    peer: SocketAddr,
}

impl End {
    fn new(id: Id, config: Config) -> Result<Self> {
        let context = Context::shared(id.device()?)?;
        let device = context.query()?;
        // To librdmacm, 255 means the device's limit.
        let depth = |limit: i32| config.max_rd_atomic.min(limit.clamp(0, 254) as u8);
        let depths = Depths {
            responder: depth(device.max_qp_rd_atom),
            initiator: depth(device.max_qp_init_rd_atom),
        };
        let [Some(local), Some(peer)] = id.addresses() else {
            return Err(Error::Os { verb: "rdma_get_cm_event", errno: libc::EAFNOSUPPORT });
        };
        Ok(Self { id, context, config, depths, local, peer })
    }

    fn is_iwarp(&self) -> bool {
        self.context.is_iwarp()
    }

    /// Checks that the private data fits: in `room` bytes, or in iWARP's limit on an iWARP device.
    fn check_private_data(&self, data: &[u8], room: usize) -> Result<()> {
        at_most(
            "the length of the private data",
            data.len(),
            if self.is_iwarp() { 255 } else { room },
        )
    }

    /// Takes a queue pair that is not in use to `Init`.
    fn init(&mut self, qp: &mut QueuePair<Reliable>) -> Result<()> {
        match qp.last_state() {
            QpState::Reset | QpState::Init => {
                self.id.modify(qp, QpState::Init, &self.config, self.depths)
            }
            from => Err(Error::Transition { from, to: QpState::Init }),
        }
    }
}

/// Defines the methods that [`Route`] and [`Incoming`] have in common.
macro_rules! end {
    ($name:ident) => {
        impl $name {
            /// The device on which to create the queue pair. All connections on a device get the
            /// same context, so they can share memory and queues. A context that you opened on the
            /// same device also works.
            pub fn context(&self) -> &Context {
                &self.end.context
            }

            /// The device's port, from 1.
            pub fn port(&self) -> u8 {
                self.end.id.port()
            }

            /// This end's address.
            pub fn local_addr(&self) -> SocketAddr {
                self.end.local
            }

            /// The peer's address.
            pub fn peer_addr(&self) -> SocketAddr {
                self.end.peer
            }

            /// Makes a queue pair for this connection, on which receives can be posted at once.
            #[doc(alias = "rdma_create_qp")]
            pub fn create_qp(&mut self, builder: &QpBuilder) -> Result<QueuePair<Reliable>> {
                let mut qp = builder.build()?;
                self.end.init(&mut qp)?;
                Ok(qp)
            }

            /// The C object; see [`ffi`].
            pub fn as_raw(&self) -> *mut ffi::rdma_cm_id {
                self.end.id.as_raw()
            }
        }
    };
}
use end;

/// Calls `step` until it is not `EAGAIN` any more, sleeping in between.
fn wait<T>(
    verb: &'static str,
    events: &Events,
    timeout: Option<Duration>,
    step: impl FnMut() -> Result<T>,
) -> Result<T> {
    read_until(events.as_fd(), deadline(timeout), step)?
        .ok_or(Error::Os { verb, errno: libc::ETIMEDOUT })
}

/// Converts the event that reports the failure of `verb` into an error.
fn failure(verb: &'static str, event: Event) -> Error {
    /// The reason in a REJ when nothing listens on the port.
    const INVALID_SERVICE_ID: i32 = 8;
    let Event { kind, status, private_data, .. } = event;
    let errno = match kind {
        Kind::Rejected if status == INVALID_SERVICE_ID => libc::ECONNREFUSED,
        Kind::Rejected if status == -libc::ECONNREFUSED && private_data.is_empty() => -status,
        Kind::Rejected => return Error::Rejected { reason: status, private_data },
        Kind::DeviceRemoval => libc::ENODEV,
        Kind::Disconnected => libc::ECONNRESET,
        _ if status < 0 => status.saturating_neg(),
        _ => libc::EPROTO,
    };
    Error::Os { verb, errno }
}
