//! A connection, from the handshake to its end.

use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use super::watcher::Watch;
use super::{End, failure, wait};
use crate::sys::cm::{Kind, Offer, QpLink};
use crate::sys::{Flag, deadline, lock, read_until};
use crate::*;

/// The most bytes of private data in a request, after the kernel's IP header, and in a reply.
const REQUEST_DATA: usize = 56;
const REPLY_DATA: usize = 196;

/// Which end of a handshake this is.
pub(super) enum Role {
    Client,
    Server { request_data: Vec<u8> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Connecting,
    Established,
    /// This end has disconnected.
    Closing,
    Closed,
}

#[derive(Debug)]
struct State {
    end: End,
    qp: QpLink,
    phase: Phase,
}

impl State {
    fn disconnect(&mut self) -> Result<()> {
        if self.phase != Phase::Established {
            return Ok(());
        }
        self.phase = Phase::Closing;
        // iWARP flushes by itself once its stream has closed. A flush now would cut off what was
        // sent and is still on its way.
        let flushed = if self.end.is_iwarp() { Ok(()) } else { self.qp.flush() };
        self.end.id.disconnect().and(flushed)
    }
}

/// The part of a connection that the watcher closes.
#[derive(Debug)]
pub(super) struct Link {
    state: Mutex<State>,
    closed: Flag,
}

impl Link {
    /// Ends the connection, after an event that says that it is over.
    pub(super) fn close(&self) {
        let mut state = lock(&self.state);
        if state.phase != Phase::Closed {
            // This answers the peer's disconnection. It fails if the peer or the device is gone,
            // and flushing fails on a removed device too. The connection is over either way, so the
            // errors are ignored.
            let _ = state.disconnect();
            state.phase = Phase::Closed;
            let _ = state.qp.flush();
            self.closed.raise();
        }
    }

    /// `EAGAIN` until the connection is over.
    fn check_closed(&self) -> Result<()> {
        let open = Error::Os { verb: "rdma_get_cm_event", errno: libc::EAGAIN };
        if self.closed.is_raised() { Ok(()) } else { Err(open) }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        let _ = if self.phase == Phase::Connecting { self.qp.flush() } else { self.disconnect() };
    }
}

/// A connection that is being established. Dropping it abandons the attempt.
pub(super) struct Handshake<'a> {
    verb: &'static str,
    state: State,
    qp: &'a mut QueuePair<Reliable>,
    /// The peer's private data, once it is known.
    peer_data: Option<Vec<u8>>,
}

impl<'a> Handshake<'a> {
    /// Sends a client's request or a server's reply. Bad arguments leave `qp` as it was.
    pub(super) fn start(
        role: Role,
        mut end: End,
        qp: &'a mut QueuePair<Reliable>,
        private_data: &[u8],
    ) -> Result<Self> {
        let (verb, room) = match role {
            Role::Client => ("rdma_connect", REQUEST_DATA),
            Role::Server { .. } => ("rdma_accept", REPLY_DATA),
        };
        end.check_private_data(private_data, room)?;
        end.init(qp)?;
        let mut state = State { end, qp: QpLink::new(qp), phase: Phase::Connecting };
        let End { id, context, config, depths, .. } = &mut state.end;
        let offer = Offer { config, depths: *depths, private_data };
        let peer_data = match role {
            Role::Client => id.connect(qp, &offer).map(|()| None)?,
            Role::Server { request_data } => {
                id.modify(qp, QpState::ReadyToReceive, config, *depths)?;
                id.modify(qp, QpState::ReadyToSend, config, *depths)?;
                id.accept(qp, &offer)?;
                Some(request_data)
            }
        };
        id.destroy_blocks = context.is_iwarp();
        Ok(Self { verb, state, qp, peer_data })
    }

    pub(super) fn finish(mut self, timeout: Option<Duration>) -> Result<Connection> {
        let events = self.state.end.id.events().clone();
        wait(self.verb, &events, timeout, || self.step())?;
        self.into_connection()
    }

    #[cfg(feature = "tokio")]
    pub(super) async fn finish_async(mut self) -> Result<Connection> {
        let events = self.state.end.id.events().clone();
        futures::wait(&events, || self.step()).await?;
        self.into_connection()
    }

    fn step(&mut self) -> Result<()> {
        let End { id, config, depths, .. } = &mut self.state.end;
        let event = loop {
            match id.next_event()? {
                event if event.kind == Kind::AddressChange => {}
                event => break event,
            }
        };
        id.destroy_blocks = false;
        match event.kind {
            // Only a client on InfiniBand or RoCE gets this.
            Kind::ConnectResponse if event.status == 0 => {
                for state in [QpState::Init, QpState::ReadyToReceive, QpState::ReadyToSend] {
                    id.modify(self.qp, state, config, *depths)?;
                }
                id.establish()?;
            }
            Kind::Established if event.status == 0 => {}
            _ => return Err(failure(self.verb, event)),
        }
        self.peer_data.get_or_insert(event.private_data);
        self.state.phase = Phase::Established;
        self.qp.mark_ready_to_send();
        Ok(())
    }

    fn into_connection(self) -> Result<Connection> {
        let End { local, peer, .. } = self.state.end;
        let id = self.state.end.id.as_raw().addr();
        let link = Arc::new(Link { state: Mutex::new(self.state), closed: Flag::new()? });
        let _watch = Watch::start(id, &link, |events| lock(&link.state).end.id.move_to(events))?;
        Ok(Connection {
            _watch,
            link,
            local,
            peer,
            private_data: self.peer_data.unwrap_or_default(),
        })
    }
}

/// An established connection. Data goes through its queue pair, which is yours to keep.
///
/// Dropping it disconnects. When the peer disconnects or its process dies, the queue pair is flushed
/// without any call of yours, so every unfinished request ends with an error. The descriptor is
/// readable from then on. A peer that loses power or its cable is noticed when a send fails.
///
/// While there is any connection, the process has one thread that waits for such events.
#[derive(Debug)]
#[must_use = "dropping a connection disconnects it"]
pub struct Connection {
    /// This field is dropped first, because the watcher finds the link by the address of its
    /// `rdma_cm_id`, which must not be reused before then.
    _watch: Watch,
    link: Arc<Link>,
    local: SocketAddr,
    peer: SocketAddr,
    private_data: Vec<u8>,
}

impl Connection {
    /// This end's address.
    pub fn local_addr(&self) -> SocketAddr {
        self.local
    }

    /// The peer's address.
    pub fn peer_addr(&self) -> SocketAddr {
        self.peer
    }

    /// What the peer sent with its request or reply. InfiniBand and RoCE pad it with zeros.
    pub fn private_data(&self) -> &[u8] {
        &self.private_data
    }

    /// Tells the peer, without waiting for it, and flushes the queue pair's unfinished requests.
    /// Doing so again does nothing.
    #[doc(alias = "rdma_disconnect")]
    pub fn disconnect(&self) -> Result<()> {
        lock(&self.link.state).disconnect()
    }

    /// A way to disconnect while another thread waits on the connection.
    pub fn disconnector(&self) -> Disconnector {
        Disconnector(Arc::downgrade(&self.link))
    }

    /// Waits up to `timeout`, or for ever with `None`, until the peer has disconnected, has
    /// answered this end's disconnection, or the device is removed. The queue pair is flushed by then.
    /// Returns false if the time passes first.
    #[doc(alias = "RDMA_CM_EVENT_DISCONNECTED")]
    pub fn wait_closed(&mut self, timeout: Option<Duration>) -> Result<bool> {
        let step = || self.link.check_closed();
        Ok(read_until(self.as_fd(), deadline(timeout), step)?.is_some())
    }

    /// As [`wait_closed`](Self::wait_closed). Dropping the future changes nothing.
    #[cfg(feature = "tokio")]
    pub async fn closed(&mut self) -> Result<()> {
        futures::wait(&self.link.closed, || self.link.check_closed()).await
    }

    /// The C object; see [`ffi`]. Do not read from its event channel, which is shared and which the
    /// crate reads.
    pub fn as_raw(&self) -> *mut ffi::rdma_cm_id {
        lock(&self.link.state).end.id.as_raw()
    }
}

impl AsFd for Connection {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.link.closed.as_fd()
    }
}

impl AsRawFd for Connection {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

/// Disconnects a [`Connection`] from any thread. It does not keep the connection alive.
#[derive(Clone, Debug)]
pub struct Disconnector(Weak<Link>);

impl Disconnector {
    /// As [`Connection::disconnect`].
    pub fn disconnect(&self) -> Result<()> {
        self.0.upgrade().map_or(Ok(()), |link| lock(&link.state).disconnect())
    }
}
