//! What the async client needs from the layer below it, and umad as such.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use ib_umad::{Port, Selection};
use tokio::io::Interest;
use tokio::io::unix::{AsyncFd, AsyncFdReadyGuard};

use crate::requests::client::{LocalPort, SendError, Transport as _};
use crate::requests::engine::{Packet, Transmit};
use crate::requests::error::Error;
use crate::requests::serve::{Response, Service};

/// A removed device reports only an error, not that it is readable.
const INTEREST: Interest = Interest::READABLE.add(Interest::ERROR);

/// Carries MADs for an async [`Client`](super::Client).
pub trait Transport: Send + 'static {
    /// Sends a request, without waiting.
    fn send(&mut self, transmit: &Transmit) -> Result<(), SendError>;

    /// The next packet. The future is often dropped before it is ready, and must lose nothing
    /// then. An error is the end of the transport.
    fn recv(&mut self) -> impl Future<Output = Result<Packet, Error>> + Send;

    /// The local port as it is now.
    fn local(&self) -> Result<LocalPort, Error>;

    /// From now on also receives the requests of these services, and of no others. By default a
    /// transport cannot.
    fn listen(&mut self, _services: &[Service]) -> Result<(), Error> {
        Err(Error::CannotListen)
    }

    /// Sends the response to a request that it received.
    fn respond(&mut self, _response: &Response) -> Result<(), SendError> {
        Err(Error::CannotListen.into())
    }
}

/// [`crate::UmadTransport`] on tokio's reactor. That needs real descriptors, so it does not work
/// under ibsim's preload library.
#[derive(Debug)]
pub struct UmadTransport {
    /// A copy of each open port's descriptor.
    watched: Vec<AsyncFd<OwnedFd>>,
    inner: crate::requests::client::UmadTransport,
}

impl UmadTransport {
    /// A transport on the ports that [`Sysfs::select`](ib_umad::Sysfs::select) chose.
    pub fn new(selection: Selection) -> Self {
        Self { watched: Vec::new(), inner: crate::requests::client::UmadTransport::new(selection) }
    }

    fn watch_new_ports(&mut self) -> Result<(), Error> {
        for port in self.inner.ports().skip(self.watched.len()) {
            self.watched.push(watch(port)?);
        }
        Ok(())
    }

    async fn ready(&self, index: usize) -> io::Result<(usize, AsyncFdReadyGuard<'_, OwnedFd>)> {
        match self.watched.get(index) {
            Some(watched) => Ok((index, watched.ready(INTEREST).await?)),
            None => std::future::pending().await,
        }
    }
}

fn watch(port: &Port) -> io::Result<AsyncFd<OwnedFd>> {
    // Its unsafe successor wants a descriptor that stays open and the same, as an owned one does.
    #[allow(deprecated)]
    AsyncFd::with_interest(port.as_fd().try_clone_to_owned()?, INTEREST)
}

impl Transport for UmadTransport {
    fn send(&mut self, transmit: &Transmit) -> Result<(), SendError> {
        let result = self.inner.send(transmit);
        self.watch_new_ports()?;
        result
    }

    fn listen(&mut self, services: &[Service]) -> Result<(), Error> {
        let result = self.inner.listen(services);
        self.watch_new_ports()?;
        result
    }

    fn respond(&mut self, response: &Response) -> Result<(), SendError> {
        self.inner.respond(response)
    }

    async fn recv(&mut self) -> Result<Packet, Error> {
        loop {
            // There is one port, or on an XDR host two.
            let (index, mut guard) = tokio::select! {
                ready = self.ready(0) => ready?,
                ready = self.ready(1) => ready?,
            };
            match self.inner.try_recv(index)? {
                Some(packet) => return Ok(packet),
                None => guard.clear_ready(),
            }
        }
    }

    fn local(&self) -> Result<LocalPort, Error> {
        self.inner.local()
    }
}
