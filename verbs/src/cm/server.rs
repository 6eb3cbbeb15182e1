//! The end that listens.

use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::time::Duration;

use super::connection::{Handshake, Role};
use super::{Config, Connection, End, end, failure};
use crate::sys::cm::{Id, Kind};
use crate::sys::{deadline, read_until};
use crate::*;

/// The most bytes of private data in a rejection.
const REJECT_DATA: usize = 148;
/// The requests that may wait to be taken. It is the kernel's default limit.
const BACKLOG: i32 = 1024;

/// Takes connection requests at an address. Its descriptor is readable when one waits.
#[doc(alias = "rdma_listen")]
#[derive(Debug)]
pub struct Listener {
    id: Id,
    config: Config,
    local: SocketAddr,
    context: Option<Context>,
}

impl Listener {
    /// Listens at `address`. An unspecified address stands for every device, and port 0 for any
    /// free one. Connections get the choices in `config`.
    #[doc(alias = "rdma_bind_addr")]
    pub fn bind(address: SocketAddr, config: &Config) -> Result<Self> {
        let mut id = config.new_id()?;
        id.listen(address, BACKLOG)?;
        let local = id.addresses()[0].unwrap_or(address);
        let context = id.device().ok().map(Context::shared).transpose()?;
        Ok(Self { id, config: *config, local, context })
    }

    /// The device of the address, so that memory can be registered before the first client comes.
    /// Every request has this same context. `None` if the address stands for every device.
    pub fn context(&self) -> Option<&Context> {
        self.context.as_ref()
    }

    /// The port of that device, from 1.
    pub fn port(&self) -> Option<u8> {
        self.context.as_ref().map(|_| self.id.port())
    }

    /// The address, with the port that it got.
    pub fn local_addr(&self) -> SocketAddr {
        self.local
    }

    /// Takes the next request, waiting up to `timeout`, or for ever with `None`.
    ///
    /// # Errors
    /// `ENODEV` once its device is removed. After any other error, such as a lack of descriptors,
    /// that one request was rejected and the listener goes on.
    #[doc(alias = "rdma_get_request")]
    pub fn next_request(&mut self, timeout: Option<Duration>) -> Result<Option<Incoming>> {
        let events = self.id.events().clone();
        read_until(events.as_fd(), deadline(timeout), || self.step())
    }

    /// As [`next_request`](Self::next_request). Dropping the future loses no request.
    #[cfg(feature = "tokio")]
    pub async fn next_request_async(&mut self) -> Result<Incoming> {
        let events = self.id.events().clone();
        futures::wait(&events, || self.step()).await
    }

    /// The C object; see [`ffi`].
    pub fn as_raw(&self) -> *mut ffi::rdma_cm_id {
        self.id.as_raw()
    }

    fn step(&mut self) -> Result<Incoming> {
        loop {
            let mut event = self.id.next_event()?;
            if let Some(id) = event.request.take() {
                let mut end = End::new(id, self.config)?;
                end.depths.responder = end.depths.responder.min(event.depths.responder);
                end.depths.initiator = end.depths.initiator.min(event.depths.initiator);
                return Ok(Incoming { end, private_data: event.private_data });
            }
            if event.kind == Kind::DeviceRemoval {
                return Err(failure("rdma_listen", event));
            }
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.id.as_fd()
    }
}

impl AsRawFd for Listener {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

/// A client's request to connect. It may go to any thread, and outlive its listener. Dropping it
/// rejects it.
#[derive(Debug)]
pub struct Incoming {
    end: End,
    private_data: Vec<u8>,
}

end!(Incoming);

impl Incoming {
    /// What the client sent along. InfiniBand and RoCE pad it with zeros.
    pub fn private_data(&self) -> &[u8] {
        &self.private_data
    }

    /// Connects `qp`, as [`Route::connect`](super::Route::connect) does. The client sees
    /// `private_data`, of up to 196 bytes, or 255 on iWARP.
    #[doc(alias = "rdma_accept")]
    pub fn accept(
        self,
        qp: &mut QueuePair<Reliable>,
        private_data: &[u8],
        timeout: Option<Duration>,
    ) -> Result<Connection> {
        let role = Role::Server { request_data: self.private_data };
        Handshake::start(role, self.end, qp, private_data)?.finish(timeout)
    }

    /// As [`accept`](Self::accept). Dropping the future gives up, as a timeout does.
    #[cfg(feature = "tokio")]
    pub async fn accept_async(
        self,
        qp: &mut QueuePair<Reliable>,
        private_data: &[u8],
    ) -> Result<Connection> {
        let role = Role::Server { request_data: self.private_data };
        Handshake::start(role, self.end, qp, private_data)?.finish_async().await
    }

    /// Rejects the request. The client gets [`Error::Rejected`] with `private_data`, which may have
    /// up to 148 bytes, or 255 on iWARP. If it is longer, this returns an error, and the client is
    /// rejected without the data.
    #[doc(alias = "rdma_reject")]
    pub fn reject(mut self, private_data: &[u8]) -> Result<()> {
        self.end.check_private_data(private_data, REJECT_DATA)?;
        self.end.id.reject(private_data)
    }
}
