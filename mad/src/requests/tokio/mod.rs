//! Requests and jobs as futures, from the same engine as the blocking client.
//!
//! ```no_run
//! use ib_mad::smp::NodeDescription;
//! use ib_mad::{Config, Lid};
//!
//! # async fn example() -> Result<(), ib_mad::Error> {
//! let client = ib_mad::tokio::Client::open(None, None, Config::default())?;
//! let (fabric, name) = tokio::try_join!(client.discover(), client.get::<NodeDescription>(Lid(1), 0))?;
//! println!("LID 1 is {name}, one of {} nodes", fabric.nodes().len());
//! # Ok(()) }
//! ```

mod driver;
mod serve;
mod transport;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ::tokio::sync::{mpsc, oneshot};
use ib_umad::{Address, Host};

use self::driver::{Command, Event, Shared, Ticket};
pub use self::serve::{Listener, Subscription};
pub use self::transport::{Transport, UmadTransport};
use super::control::{CHECK_INTERVAL, Counted};
use crate::requests::calendar::Calendar;
use crate::requests::client::{LocalPort, SendError};
use crate::requests::control::Control;
use crate::requests::engine::{Config, Job};
use crate::requests::error::Error;
use crate::requests::serve::Response;

/// A handle to one task that drives the engine. Clones share its windows, so the limits on SMPs
/// hold however many tasks ask at once. The task ends with the last handle.
///
/// Dropping a future is safe: its requests that are not yet sent never will be, and the answers to
/// the others are discarded. A Set that was sent may of course have taken effect.
#[derive(Clone, Debug)]
pub struct Client {
    shared: Arc<Shared>,
    config: Config,
    control: Option<Control>,
    commands: mpsc::UnboundedSender<Command>,
}

impl Client {
    /// A client on this device and port, or on the default ones.
    ///
    /// # Panics
    /// Outside a tokio runtime that has I/O and time enabled.
    pub fn open(device: Option<&str>, port: Option<u8>, config: Config) -> Result<Self, Error> {
        Ok(Self::new(UmadTransport::new(Host::new().select(device, port)?), config))
    }

    /// A client on any transport.
    ///
    /// # Panics
    /// Outside a tokio runtime that has time enabled.
    pub fn new(transport: impl Transport, config: Config) -> Self {
        let local = if config.keys.is_empty() { None } else { transport.local().ok() };
        let shared = Arc::new(Shared::new(config.clone(), local.unwrap_or_default().gid.guid()));
        let (commands, received) = mpsc::unbounded_channel();
        ::tokio::spawn(driver::drive(transport, driver::Running(shared.clone()), received));
        Self { shared, config, control: None, commands }
    }

    /// The same handle, whose work `control` follows and can stop. Other handles are not affected.
    pub fn with_control(self, control: Control) -> Self {
        Self { control: Some(control), ..self }
    }

    /// Its settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The local port as it is now.
    pub async fn local(&self) -> Result<LocalPort, Error> {
        self.command(Command::Local).await?
    }

    pub(crate) async fn respond(&self, response: Response) -> Result<(), SendError> {
        response.check()?;
        self.command(|answer| Command::Respond(response.into(), answer)).await?
    }

    async fn command<T>(
        &self,
        make: impl FnOnce(oneshot::Sender<T>) -> Command,
    ) -> Result<T, Error> {
        let (answer, answered) = oneshot::channel();
        self.commands.send(make(answer)).map_err(|_| self.shared.stop_reason())?;
        answered.await.map_err(|_| self.shared.stop_reason())
    }

    /// The time by the runtime's clock.
    pub fn now(&self) -> Instant {
        driver::now()
    }

    /// Waits, and fails if the device goes away meanwhile.
    pub async fn pause(&self, duration: Duration) -> Result<(), Error> {
        ::tokio::select! {
            biased;
            error = self.ended() => Err(error),
            () = ::tokio::time::sleep(duration) => Ok(()),
        }
    }

    /// Waits until no more work can be done, and tells why.
    async fn ended(&self) -> Error {
        let stopped = async {
            let Some(control) = &self.control else {
                return std::future::pending().await;
            };
            while control.check().is_ok() {
                ::tokio::time::sleep(CHECK_INTERVAL).await;
            }
        };
        ::tokio::select! {
            () = self.commands.closed() => self.shared.stop_reason(),
            () = stopped => Error::Interrupted,
        }
    }

    /// Runs a job to its end, within the calling task. It fails only if the transport does,
    /// or a [`Control`] stops it.
    pub async fn run<J: Job>(&self, job: J) -> Result<J::Output, Error> {
        let mut job = Counted(job, self.control.clone());
        let mut ended = pin!(self.ended());
        let (events, mut inbox) = mpsc::unbounded_channel();
        let (mut tags, mut submitted) = (HashMap::new(), 0);
        let calendar = Calendar::new();
        job.handle_time(calendar.at(self.now()));
        loop {
            self.control.as_ref().map_or(Ok(()), Control::check)?;
            let room = self.shared.room.notified();
            let has_more = self.shared.with_engine(|engine| {
                // Each job may always have one request, so that none starves the others.
                while tags.is_empty() || engine.wants_requests() {
                    let Some((tag, request)) = job.poll_request() else {
                        return false;
                    };
                    submitted += 1;
                    tags.insert(submitted, tag);
                    engine.submit(Ticket { number: submitted, events: events.clone() }, request);
                }
                true
            })?;
            if tags.is_empty() {
                return Ok(job.finish());
            }
            let first = ::tokio::select! {
                biased;
                event = inbox.recv() => event,
                () = room, if has_more => None,
                error = &mut ended => return Err(error),
            };
            job.handle_time(calendar.at(self.now()));
            for event in first.into_iter().chain(std::iter::from_fn(|| inbox.try_recv().ok())) {
                match event {
                    Event::Overdue(number) => tags.get(&number).map(|tag| job.handle_overdue(tag)),
                    Event::Done(number, result) => {
                        tags.remove(&number).map(|tag| job.handle_reply(tag, result))
                    }
                };
            }
        }
    }

    /// Where the SA is.
    pub async fn sa_address(&self) -> Result<Address, Error> {
        self.local().await?.sa_address(&self.config)
    }
}
