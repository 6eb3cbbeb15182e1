//! The end that connects.

use std::net::SocketAddr;
use std::time::Duration;

use super::connection::{Handshake, Role};
use super::{Config, Connection, End, end, failure, wait};
use crate::sys::cm::{Id, Kind};
use crate::*;

/// How long the kernel tries each step of a resolution that has no timeout.
const RESOLVE_TIMEOUT: Duration = Duration::from_secs(10);
/// The timeout of the first try at resolving an address. If a neighbour answers at once, the kernel
/// misses the answer and looks again only at the timeout, so the first tries are short.
const FIRST_TRY: Duration = Duration::from_millis(20);

/// A resolved route to a server: the local device to use, and the path from it.
#[derive(Debug)]
pub struct Route {
    end: End,
}

end!(Route);

impl Route {
    /// Resolves the route to `peer`. This does not check that anything listens there.
    ///
    /// # Errors
    /// `ENODEV` if the route leaves by an interface that has no RDMA device, and `ETIMEDOUT` if
    /// the address does not answer.
    #[doc(alias = "rdma_resolve_addr", alias = "rdma_resolve_route")]
    pub fn resolve(peer: SocketAddr, config: &Config, timeout: Option<Duration>) -> Result<Self> {
        let mut resolution = Resolution::start(peer, config, timeout)?;
        let events = resolution.id.events().clone();
        wait("rdma_resolve_addr", &events, timeout, || resolution.step())?;
        Ok(Self { end: End::new(resolution.id, *config)? })
    }

    /// As [`resolve`](Self::resolve), with no timeout of its own.
    #[cfg(feature = "tokio")]
    pub async fn resolve_async(peer: SocketAddr, config: &Config) -> Result<Self> {
        let mut resolution = Resolution::start(peer, config, None)?;
        let events = resolution.id.events().clone();
        futures::wait(&events, || resolution.step()).await?;
        Ok(Self { end: End::new(resolution.id, *config)? })
    }

    /// Connects `qp`, which must be from [`create_qp`](Self::create_qp), new or reset. The server
    /// sees `private_data`, of up to 56 bytes, or 255 on iWARP.
    ///
    /// # Errors
    /// `ECONNREFUSED` if nothing listens, and [`Error::Rejected`] if the server refuses. Invalid
    /// arguments leave `qp` unchanged. Any later failure leaves it in `Error`, so its receives come
    /// back as flushed.
    #[doc(alias = "rdma_connect")]
    pub fn connect(
        self,
        qp: &mut QueuePair<Reliable>,
        private_data: &[u8],
        timeout: Option<Duration>,
    ) -> Result<Connection> {
        Handshake::start(Role::Client, self.end, qp, private_data)?.finish(timeout)
    }

    /// As [`connect`](Self::connect). Dropping the future abandons the attempt, as a timeout does.
    /// siw blocks the thread until its TCP connection is established.
    #[cfg(feature = "tokio")]
    pub async fn connect_async(
        self,
        qp: &mut QueuePair<Reliable>,
        private_data: &[u8],
    ) -> Result<Connection> {
        Handshake::start(Role::Client, self.end, qp, private_data)?.finish_async().await
    }
}

/// A resolution in progress. It resolves the address first, and then the route.
struct Resolution {
    id: Id,
    source: Option<SocketAddr>,
    peer: SocketAddr,
    /// The timeout of the next try at resolving the address, and the time left for all tries.
    next_try: Duration,
    left: Duration,
    route_timeout: Duration,
}

impl Resolution {
    fn start(peer: SocketAddr, config: &Config, timeout: Option<Duration>) -> Result<Self> {
        let (id, left) = (config.new_id()?, timeout.unwrap_or(RESOLVE_TIMEOUT));
        let mut resolution = Self {
            id,
            source: config.source,
            peer,
            next_try: FIRST_TRY,
            left,
            route_timeout: left,
        };
        resolution.try_address().map(|()| resolution)
    }

    fn try_address(&mut self) -> Result<()> {
        let length = self.next_try.min(self.left);
        (self.left, self.next_try) = (self.left - length, length.saturating_mul(2));
        self.id.resolve_address(self.source, self.peer, milliseconds(length))
    }

    fn step(&mut self) -> Result<()> {
        loop {
            let event = self.id.next_event()?;
            match event.kind {
                Kind::AddressResolved => self.id.resolve_route(milliseconds(self.route_timeout))?,
                Kind::RouteResolved => return Ok(()),
                Kind::AddressError if event.status == -libc::ETIMEDOUT && !self.left.is_zero() => {
                    self.try_address()?;
                }
                Kind::AddressChange => {}
                Kind::RouteError => return Err(failure("rdma_resolve_route", event)),
                _ => return Err(failure("rdma_resolve_addr", event)),
            }
        }
    }
}

fn milliseconds(time: Duration) -> i32 {
    time.as_millis().clamp(1, i32::MAX as u128) as i32
}
