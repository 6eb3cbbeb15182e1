//! What a client needs from the layer below it.

use std::time::{Duration, Instant};

use ib_umad::{Address, Gid, Lid};

use crate::requests::engine::{Config, Packet, Transmit};
use crate::requests::error::Error;
use crate::requests::serve::{Response, Service};

/// Carries MADs for a [`Client`](super::Client). Besides [`UmadTransport`](super::UmadTransport)
/// it can be a simulation, or a wrapper that records or disturbs another.
#[doc(alias = "madrpc_save_mad")]
pub trait Transport: Send {
    /// Sends a request.
    #[doc(alias = "mad_send", alias = "mad_send_via")]
    fn send(&mut self, transmit: &Transmit) -> Result<(), SendError>;

    /// Waits for the next packet; `None` when the time has passed. An error is the end of the
    /// transport.
    fn recv(&mut self, timeout: Duration) -> Result<Option<Packet>, Error>;

    /// The local port as it is now.
    fn local(&self) -> Result<LocalPort, Error>;

    /// The clock that [`recv`](Self::recv) waits by.
    fn now(&self) -> Instant {
        Instant::now()
    }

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

impl<T: Transport + ?Sized> Transport for Box<T> {
    fn send(&mut self, transmit: &Transmit) -> Result<(), SendError> {
        (**self).send(transmit)
    }

    fn recv(&mut self, timeout: Duration) -> Result<Option<Packet>, Error> {
        (**self).recv(timeout)
    }

    fn local(&self) -> Result<LocalPort, Error> {
        (**self).local()
    }

    fn now(&self) -> Instant {
        (**self).now()
    }

    fn listen(&mut self, services: &[Service]) -> Result<(), Error> {
        (**self).listen(services)
    }

    fn respond(&mut self, response: &Response) -> Result<(), SendError> {
        (**self).respond(response)
    }
}

/// Why a transport did not send.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// This one MAD was refused, for its address, route or length. Others may go.
    #[error("{message}")]
    Refused {
        /// The errno, if there was one.
        errno: Option<i32>,
        /// What to tell the user.
        message: String,
    },
    /// This port sends a request of a general service only with a GRH. The engine finds one, and
    /// sends the request again.
    #[error("the local port requires a GRH")]
    NeedsGrh(LocalPort),
    /// Nothing can be sent.
    #[error(transparent)]
    Fatal(#[from] Error),
}

/// The port that requests leave by. Start from the default to make one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "resolve_self")]
pub struct LocalPort {
    /// Its number; 0 on a switch.
    pub number: u8,
    /// Its base LID; 0 until a subnet manager gives it one.
    pub lid: Lid,
    /// Its first GID: the subnet prefix and the port's GUID.
    pub gid: Gid,
    /// The master subnet manager's LID; 0 if none has been heard from.
    pub sm_lid: Lid,
    /// The service level towards the subnet manager.
    pub sm_sl: u8,
}

impl LocalPort {
    pub(crate) fn sa_address(&self, config: &Config) -> Result<Address, Error> {
        match config.sm_lid.unwrap_or(self.sm_lid) {
            lid if lid.is_unicast() => Ok(Address::gsi(lid, self.sm_sl)),
            _ => Err(Error::NoSubnetManager),
        }
    }
}
