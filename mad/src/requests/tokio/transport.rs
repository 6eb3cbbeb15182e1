//! What the async client needs from the layer below it, and umad as such.

use ib_umad::Selection;

use crate::requests::client::umad::packet;
use crate::requests::client::{LocalPort, SendError, Transport as _};
use crate::requests::engine::{Packet, Transmit};
use crate::requests::error::Error;
use crate::requests::serve::{Response, Service};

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

/// [`crate::UmadTransport`] for tokio. It does not work under ibsim's preload library, whose
/// descriptors the kernel does not know.
#[derive(Debug)]
pub struct UmadTransport(crate::requests::client::UmadTransport);

impl UmadTransport {
    /// A transport on the ports that [`Host::select`](ib_umad::Host::select) chose.
    pub fn new(selection: Selection) -> Self {
        Self(crate::requests::client::UmadTransport::new(selection))
    }

    /// The next packet from one of the open ports. If that port is not open, none ever comes.
    async fn recv_from(&self, index: usize) -> Result<Packet, Error> {
        let port = self.0.ports().nth(index);
        match port {
            Some(port) => Ok(packet(port.recv_async().await?)),
            None => std::future::pending().await,
        }
    }
}

impl Transport for UmadTransport {
    fn send(&mut self, transmit: &Transmit) -> Result<(), SendError> {
        self.0.send(transmit)
    }

    fn listen(&mut self, services: &[Service]) -> Result<(), Error> {
        self.0.listen(services)
    }

    fn respond(&mut self, response: &Response) -> Result<(), SendError> {
        self.0.respond(response)
    }

    async fn recv(&mut self) -> Result<Packet, Error> {
        // There is one port, or on an XDR host two.
        tokio::select! {
            packet = self.recv_from(0) => packet,
            packet = self.recv_from(1) => packet,
        }
    }

    fn local(&self) -> Result<LocalPort, Error> {
        self.0.local()
    }
}
