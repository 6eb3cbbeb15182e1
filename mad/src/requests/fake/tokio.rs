//! The fake fabric under the async client.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Fake;
use crate::requests::client::{LocalPort, SendError, Transport};
use crate::requests::engine::{Config, Packet, Transmit};
use crate::requests::error::Error;
use crate::requests::serve::{Response, Service};

/// The resolution of tokio's timers.
const TICK: Duration = Duration::from_millis(1);

/// Keeps the fake's clock in step with tokio's.
struct Ticking {
    fake: Fake,
    /// The same moment on both clocks.
    start: (Instant, Duration),
}

impl Fake {
    /// An async client on this fabric, whose clock then follows tokio's. Pause that, and waits
    /// take no real time.
    ///
    /// # Panics
    /// Outside a tokio runtime that has time enabled.
    pub fn tokio_client(&self, config: Config) -> crate::requests::tokio::Client {
        let start = (Instant::now(), self.elapsed());
        crate::requests::tokio::Client::new(Ticking { fake: self.reopened(), start }, config)
    }
}

impl crate::requests::tokio::Transport for Ticking {
    fn send(&mut self, transmit: &Transmit) -> Result<(), SendError> {
        self.fake.send(transmit)
    }

    async fn recv(&mut self) -> Result<Packet, Error> {
        loop {
            let now = self.start.1 + self.start.0.elapsed();
            if let Some(packet) = self.fake.recv(now.saturating_sub(self.fake.elapsed()))? {
                return Ok(packet);
            }
            sleep(TICK).await;
        }
    }

    fn local(&self) -> Result<LocalPort, Error> {
        self.fake.local()
    }

    fn listen(&mut self, services: &[Service]) -> Result<(), Error> {
        self.fake.listen(services)
    }

    fn respond(&mut self, response: &Response) -> Result<(), SendError> {
        self.fake.respond(response)
    }
}
