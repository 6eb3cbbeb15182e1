//! A port that is open for MADs.

use std::time::Duration;

use crate::backend::{Channel as _, Tries, whole_milliseconds};
use crate::{Address, AgentId, DevicePort, Error, Message, Registration, os};

/// The common and RMPP headers, which the kernel reads from every MAD.
const SHORTEST_MAD: usize = 36;

/// A port that is open for sending and receiving MADs. Dropping it unregisters its agents.
///
/// Register agents first; then any number of threads may send and receive through `&Port`.
#[doc(alias = "umad_close_port")]
#[derive(Debug)]
pub struct Port {
    pub(crate) channel: os::Channel,
    device_port: DevicePort,
}

impl Port {
    /// Opens the port, whatever its state. On Linux that is its `/dev/infiniband/umadN`.
    #[doc(alias = "umad_open_port")]
    pub fn open(port: &DevicePort) -> Result<Self, Error> {
        Ok(Self { channel: os::Channel::open(port)?, device_port: port.clone() })
    }

    /// The port that this was opened on.
    pub fn device_port(&self) -> &DevicePort {
        &self.device_port
    }

    /// Registers an agent. On Linux, a `Port` holds up to 32.
    #[doc(alias = "umad_register", alias = "umad_register2")]
    pub fn register(&mut self, agent: &Registration) -> Result<AgentId, Error> {
        agent.check()?;
        self.channel.register(agent)
    }

    /// Unregisters an agent, and cancels its requests.
    #[doc(alias = "umad_unregister")]
    pub fn unregister(&mut self, agent: AgentId) -> Result<(), Error> {
        self.channel.unregister(agent)
    }

    /// Sends a MAD, or with kernel RMPP a message of any length.
    ///
    /// The kernel sends a request up to `retries + 1` times, waiting `timeout` after each, and then
    /// delivers a [`Message`] that has [`timed_out`](Message::timed_out). With a zero timeout, as
    /// for responses, it awaits nothing and discards any answer. It replaces the upper 32 bits of a
    /// request's TID. Linux refuses a TID that is still in flight.
    #[doc(alias = "umad_send")]
    pub fn send(
        &self,
        agent: AgentId,
        to: &Address,
        mad: &[u8],
        timeout: Duration,
        retries: u32,
    ) -> Result<(), Error> {
        check_outgoing(to, mad)?;
        let retries = retries.try_into().unwrap_or(i32::MAX);
        let tries = Tries { timeout_ms: whole_milliseconds(timeout), retries };
        self.channel.send(agent, to, mad, tries)
    }

    /// Waits for the next message, for ever if `timeout` is `None`. Returns `None` when time is up.
    ///
    /// The timeout is rounded up to whole milliseconds, and signals do not cut it short.
    #[doc(alias = "umad_recv")]
    pub fn recv(&self, timeout: Option<Duration>) -> Result<Option<Message>, Error> {
        self.channel.recv(timeout)
    }

    /// Takes the next message if there is one, without waiting.
    pub fn try_recv(&self) -> Result<Option<Message>, Error> {
        self.channel.try_recv()
    }

    /// Waits for the next message in a tokio task. It needs the feature `tokio`.
    ///
    /// Dropping the future loses no message. On Linux, the port belongs to the first runtime that
    /// waits on it, and that runtime must have I/O enabled. This method does not work under ibsim's
    /// preload library.
    #[cfg(feature = "tokio")]
    pub async fn recv_async(&self) -> Result<Message, Error> {
        self.channel.recv_async().await
    }

    /// Waits until one of `ports` has a message or has lost its device, and returns its index.
    ///
    /// The timeout is as for [`recv`](Self::recv). ibsim watches only the first port.
    #[doc(alias = "umad_poll")]
    pub fn wait(ports: &[&Port], timeout: Option<Duration>) -> Result<Option<usize>, Error> {
        if ports.is_empty() {
            return Err(Error::Invalid("there is no port to wait on"));
        }
        os::Channel::wait(&Vec::from_iter(ports.iter().map(|port| &port.channel)), timeout)
    }
}

/// Refuses a MAD that is too short, and address fields that the kernel would silently truncate.
fn check_outgoing(to: &Address, mad: &[u8]) -> Result<(), Error> {
    let fault = if mad.len() < SHORTEST_MAD {
        "a MAD has at least 36 bytes"
    } else if to.sl > 15 {
        "a service level is at most 15"
    } else if to.qpn >> 24 != 0 {
        "a queue pair number has at most 24 bits"
    } else if to.grh.is_some_and(|grh| grh.flow_label >> 20 != 0) {
        "a flow label has at most 20 bits"
    } else {
        return Ok(());
    };
    Err(Error::Invalid(fault))
}
