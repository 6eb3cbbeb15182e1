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
mod transport;

use std::collections::HashMap;
use std::sync::Arc;

use ::tokio::sync::{mpsc, oneshot};
use ib_umad::{Address, Sysfs};

use self::driver::{Event, Shared, Ticket};
pub use self::transport::{Transport, UmadTransport};
use crate::engine::{Batch, Job};
use crate::fabric::{Discovery, Fabric, Scan};
use crate::wire::sa::{Query, Table};
use crate::{Attribute, Config, Destination, Error, Failure, LocalPort, Reply, Request, Route};

/// A handle to one task that drives the engine. Clones share its windows, so the limits on SMPs
/// hold however many tasks ask at once. The task ends with the last handle.
///
/// Dropping a future is safe: its requests that are not yet sent never will be, and the answers to
/// the others are discarded. A Set that was sent may of course have taken effect.
#[derive(Clone, Debug)]
pub struct Client {
    shared: Arc<Shared>,
    config: Config,
    ask_local: mpsc::UnboundedSender<oneshot::Sender<Result<LocalPort, Error>>>,
}

impl Client {
    /// A client on this device and port, or on the default ones.
    ///
    /// # Panics
    /// Outside a tokio runtime that has I/O and time enabled.
    pub fn open(device: Option<&str>, port: Option<u8>, config: Config) -> Result<Self, Error> {
        Ok(Self::new(UmadTransport::new(Sysfs::new().select(device, port)?), config))
    }

    /// A client on any transport.
    ///
    /// # Panics
    /// Outside a tokio runtime that has time enabled.
    pub fn new(transport: impl Transport, config: Config) -> Self {
        let shared = Arc::new(Shared::new(config.clone()));
        let (ask_local, asked) = mpsc::unbounded_channel();
        ::tokio::spawn(driver::drive(transport, driver::Running(shared.clone()), asked));
        Self { shared, config, ask_local }
    }

    /// Its settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The local port as it is now.
    pub async fn local(&self) -> Result<LocalPort, Error> {
        let (answer, answered) = oneshot::channel();
        self.ask_local.send(answer).map_err(|_| self.shared.stop_reason())?;
        answered.await.map_err(|_| self.shared.stop_reason())?
    }

    /// Reads one attribute.
    pub async fn get<A: Attribute>(
        &self,
        to: impl Into<Destination>,
        modifier: u32,
    ) -> Result<A, Error> {
        Ok(self.request(Request::get::<A>(to, modifier)).await?.attribute())
    }

    /// Sends one request.
    pub async fn request(&self, request: Request) -> Result<Reply, Error> {
        let (events, mut inbox) = mpsc::unbounded_channel();
        self.shared.with_engine(|engine| engine.submit(Ticket { number: 0, events }, request))?;
        loop {
            match inbox.recv().await.ok_or_else(|| self.shared.stop_reason())? {
                Event::Done(_, result) => return Ok(result?),
                Event::Overdue(_) => {}
            }
        }
    }

    /// Sends many requests at once, and returns their results in the same order.
    pub async fn request_all(
        &self,
        requests: impl IntoIterator<Item = Request>,
    ) -> Result<Vec<Result<Reply, Failure>>, Error> {
        self.run(Batch::new(requests)).await
    }

    /// Runs a job to its end, within the calling task. It fails only if the transport does.
    pub async fn run<J: Job>(&self, mut job: J) -> Result<J::Output, Error> {
        let (events, mut inbox) = mpsc::unbounded_channel();
        let (mut tags, mut submitted) = (HashMap::new(), 0);
        loop {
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
                () = self.ask_local.closed() => return Err(self.shared.stop_reason()),
            };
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

    /// Asks the SA for all records that match.
    pub async fn sa_table<R: Attribute + Sync>(&self, query: &Query<R>) -> Result<Table<R>, Error> {
        Ok(self.request(Request::table(self.sa_address().await?, query)).await?.table())
    }

    /// Finds the whole subnet.
    pub async fn discover(&self) -> Result<Fabric, Error> {
        self.scan(Scan::default()).await
    }

    /// Finds a part of the subnet.
    pub async fn scan(&self, mut scan: Scan) -> Result<Fabric, Error> {
        if matches!(scan.from, Route::Lid(_)) {
            scan.source = self.local().await?.lid;
        }
        Ok(self.run(Discovery::new(scan)).await??)
    }
}
