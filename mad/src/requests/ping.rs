//! The ping class of the OpenFabrics Alliance, which `ibping` uses.
//!
//! A ping is a Get with no attribute. Its answer holds the name of the server's host.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use ib_umad::{Address, DevicePort};

use crate::requests::client::{Client, SendError, UmadTransport};
use crate::requests::error::Error;
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::requests::serve::{Incoming, Listener, Response, Service};
use crate::wire::field::{get_bytes, until_nul};
use crate::wire::header::{Class, MAD_LEN, Method};
use crate::wire::route::Destination;

/// The management class.
#[doc(alias = "IB_VENDOR_OPENIB_PING_CLASS")]
pub const CLASS: Class = Class(0x32);

/// The OUI that clients and servers use unless they agree on another.
#[doc(alias = "IB_OPENIB_OUI")]
pub const OUI: u32 = 0x001405;

/// A ping. Only a port with a running [`Server`], or `ibping -S`, answers it.
pub fn request(to: impl Into<Destination>, oui: u32) -> Request {
    Request::new(CLASS, Method::GET, 0, to).with_oui(oui)
}

/// The host name in the answer to a ping. A server can put any bytes there.
pub fn host_name(reply: &Reply) -> &[u8] {
    until_nul(reply.data())
}

/// A ping that was answered.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Served {
    /// Who sent it.
    pub client: Address,
    /// The MAD that came.
    pub request: Vec<u8>,
    /// The MAD that went back.
    pub answer: [u8; MAD_LEN],
}

/// Answers the pings that reach one local port.
///
/// ```no_run
/// use ib_mad::vendor::ping::{OUI, Server};
///
/// let selection = ib_umad::Host::new().select(None, None)?;
/// let server = Server::open(selection.gsi(), OUI, b"node7")?;
/// while let Some(served) = server.serve(None)? {
///     println!("ping from LID {}", served.client.lid);
/// }
/// # Ok::<(), ib_mad::Error>(())
/// ```
#[derive(Debug)]
pub struct Server {
    listener: Mutex<Listener>,
    name: Vec<u8>,
}

impl Server {
    /// Registers for the ping class with this OUI on a port. Only one process at a time can do
    /// that. Fails if `name` is longer than the 215 bytes that fit in an answer.
    #[doc(alias = "mad_register_server_via")]
    pub fn open(port: &DevicePort, oui: u32, name: &[u8]) -> Result<Self, Error> {
        Self::new(Client::new(UmadTransport::new(port.clone().into())), oui, name)
    }

    /// As [`open`](Self::open), on a client's port.
    pub fn new(client: Client, oui: u32, name: &[u8]) -> Result<Self, Error> {
        // The C client prints up to a NUL, so the last byte must stay zero.
        if name.len() >= CLASS.data_range().len() {
            return Err(
                ib_umad::Error::Invalid("a ping server's name has at most 215 bytes").into()
            );
        }
        let service = Service::new(CLASS, [Method::GET]).with_oui(oui);
        Ok(Self { listener: Listener::new(client, &[service])?.into(), name: name.into() })
    }

    /// Waits for the next ping, answers it, and returns the ping and its answer. Returns `None` if
    /// no MAD arrives within `timeout`. This fails only if the port does; a ping that cannot be
    /// answered is skipped.
    #[doc(alias = "mad_respond_via")]
    pub fn serve(&self, timeout: Option<Duration>) -> Result<Option<Served>, Error> {
        let mut listener = self.listener.lock().unwrap_or_else(PoisonError::into_inner);
        while let Some(request) = listener.recv(timeout)? {
            let Some(response) = answer(&request, &self.name) else {
                continue;
            };
            match listener.respond(&response) {
                Ok(()) => {
                    let (client, answer) = (*response.to(), get_bytes(response.mad(), 0));
                    return Ok(Some(Served { client, request: request.mad().into(), answer }));
                }
                Err(SendError::Fatal(error)) => return Err(error),
                Err(_) => {}
            }
        }
        Ok(None)
    }
}

/// The answer to a request, if that is a ping.
fn answer(request: &Incoming, name: &[u8]) -> Option<Response> {
    let is_ping = (request.header().class(), request.header().method()) == (CLASS, Method::GET);
    is_ping.then(|| request.reply_with_data(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rustfmt::skip]
    const PING: [u8; 44] = [
        1, 0x32, 1, 1,  0, 0, 0, 0,  1, 2, 3, 4,  5, 6, 7, 8,  0, 0, 0, 0,  0, 0, 0, 0,
        0, 0, 0, 0,  0, 0, 0, 0,  0, 0, 0, 0,  0, 0, 0x14, 0x05,  9, 9, 9, 9,
    ];

    fn answer(mad: &[u8], name: &[u8]) -> Option<Vec<u8>> {
        let request = Incoming::new(Address::default(), mad.to_vec())?;
        Some(super::answer(&request, name)?.mad().into())
    }

    #[test]
    fn an_answer_keeps_the_transaction_and_the_oui() {
        let mad = answer(&PING, b"n7").unwrap();
        assert_eq!(mad[..4], [1, 0x32, 1, 0x81]);
        assert_eq!(mad[4..40], PING[4..40]);
        assert_eq!(mad[40..44], *b"n7\0\0");
        assert_eq!(answer(&PING, &[b'x'; 215]).unwrap()[254..], [b'x', 0]);
    }

    #[test]
    fn only_a_whole_get_is_answered() {
        assert_eq!(answer(&PING[..39], b""), None);
        assert_eq!(answer(&answer(&PING, b"").unwrap(), b""), None);
    }
}
