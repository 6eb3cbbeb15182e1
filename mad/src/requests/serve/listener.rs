//! The blocking listener.

use std::time::Duration;

use super::{Incoming, Response, Service};
use crate::requests::client::{Client, SendError};
use crate::requests::error::Error;

/// A client that also receives requests. Up to 4,096 requests are queued while the client waits for
/// an answer of its own.
#[derive(Debug)]
pub struct Listener {
    client: Client,
}

impl Listener {
    /// Claims these services on the client's port, until the listener is dropped. It fails for
    /// [requests that the adapter answers itself](super#requests-that-the-adapter-answers).
    pub fn new(mut client: Client, services: &[Service]) -> Result<Self, Error> {
        client.listen(services)?;
        Ok(Self { client })
    }

    /// The client, for requests of its own.
    pub fn client(&mut self) -> &mut Client {
        &mut self.client
    }

    /// Waits for the next request, for ever if `timeout` is `None`. Returns `None` when time is up.
    #[doc(alias = "mad_receive_via", alias = "mad_receive")]
    pub fn recv(&mut self, timeout: Option<Duration>) -> Result<Option<Incoming>, Error> {
        self.client.next_request(timeout)
    }

    /// Sends a response. [`SendError::Refused`] affects only this response, so a server can
    /// continue. A response that is [too long](super#long-responses) also gives that error.
    #[doc(alias = "mad_respond")]
    pub fn respond(&mut self, response: &Response) -> Result<(), SendError> {
        self.client.respond(response)
    }
}
