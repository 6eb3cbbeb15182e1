//! The blocking driver of the engine.

mod partition;
mod transport;
pub(super) mod umad;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use ib_umad::{Guid, Host};

pub use self::transport::{LocalPort, SendError, Transport};
pub use self::umad::UmadTransport;
use super::calendar::Calendar;
use super::control::{CHECK_INTERVAL, Counted};
use crate::requests::control::Control;
use crate::requests::engine::{
    Config, Engine, GrhCache, Job, MAX_PACKETS_BEFORE_TIMERS, Packet, first_tid,
};
use crate::requests::error::Error;
use crate::requests::serve::{Incoming, MAX_WAITING, Response, Service};

const SHORTEST_WAIT: Duration = Duration::from_millis(1);
/// A wait without end is made of waits of this length.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// Sends requests and waits for their answers. Dropping it closes its port.
///
/// ```no_run
/// use ib_mad::smp::NodeDescription;
/// use ib_mad::{Client, Lid};
///
/// let mut client = Client::open(None, None)?;
/// println!("{}", client.get::<NodeDescription>(Lid(1), 0)?);
/// # Ok::<(), ib_mad::Error>(())
/// ```
#[doc(alias = "ibmad_port", alias = "mad_rpc_close_port")]
pub struct Client {
    transport: Box<dyn Transport>,
    config: Config,
    control: Option<Control>,
    next_tid: u32,
    /// The local port's GUID, once keys have needed it.
    guid: Option<Guid>,
    grhs: GrhCache,
    /// The requests that have arrived, if it listens.
    inbox: Option<VecDeque<Incoming>>,
}

impl Client {
    /// A client on this device and port, or on the default ones. The device node is opened by
    /// the first request.
    #[doc(alias = "mad_rpc_open_port", alias = "madrpc_init")]
    pub fn open(device: Option<&str>, port: Option<u8>) -> Result<Self, Error> {
        Ok(Self::new(UmadTransport::new(Host::new().select(device, port)?)))
    }

    /// A client on any transport.
    pub fn new(transport: impl Transport + 'static) -> Self {
        Self {
            transport: Box::new(transport),
            config: Config::default(),
            control: None,
            next_tid: first_tid(),
            guid: None,
            grhs: GrhCache::default(),
            inbox: None,
        }
    }

    /// The same client, whose work `control` follows and can stop.
    pub fn with_control(self, control: Control) -> Self {
        Self { control: Some(control), ..self }
    }

    /// Its settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Its settings, to change them for later requests.
    #[doc(alias = "mad_rpc_set_timeout", alias = "mad_rpc_set_retries", alias = "smp_mkey_set")]
    pub fn config_mut(&mut self) -> &mut Config {
        &mut self.config
    }

    /// The local port as it is now.
    #[doc(alias = "ib_resolve_self", alias = "ib_resolve_self_via")]
    pub fn local(&self) -> Result<LocalPort, Error> {
        self.transport.local()
    }

    /// The time by the transport's clock.
    pub fn now(&self) -> Instant {
        self.transport.now()
    }

    /// Waits by the transport's clock, and fails if the device goes away meanwhile.
    pub fn pause(&mut self, duration: Duration) -> Result<(), Error> {
        let start = self.now();
        while let Some(left) = duration.checked_sub(self.now() - start).filter(|d| !d.is_zero()) {
            self.recv(left)?;
        }
        Ok(())
    }

    /// Runs a job to its end. It fails only if the transport does, or a [`Control`] stops it.
    pub fn run<J: Job>(&mut self, job: J) -> Result<J::Output, Error> {
        let mut job = Counted(job, self.control.clone());
        if self.guid.is_none() && !self.config.keys.is_empty() {
            self.guid = Some(self.local()?.gid.guid());
        }
        let engine = Engine::new(self.config.clone(), self.next_tid);
        let mut engine = engine.with_local_port(self.guid.unwrap_or_default());
        engine.grhs = std::mem::take(&mut self.grhs);
        let result = self.drive(&mut engine, &mut job);
        self.next_tid = engine.next_tid();
        self.grhs = engine.grhs;
        result.map(|()| job.finish())
    }

    fn drive<J: Job>(&mut self, engine: &mut Engine<J::Tag>, job: &mut J) -> Result<(), Error> {
        let (mut late_packets, calendar) = (0, Calendar::new());
        loop {
            self.control.as_ref().map_or(Ok(()), Control::check)?;
            job.handle_time(calendar.at(self.now()));
            engine.serve(job);
            let sent = self.transmit(engine)?;
            if engine.has_completions() || (sent && engine.wants_requests()) {
                continue;
            }
            let Some(due) = engine.poll_timeout() else {
                return Ok(());
            };
            // A timer that is due may only mean that this process did not run for a while, so the
            // fabric gets a moment to answer before anything counts as overdue.
            let wait = due.saturating_duration_since(self.now());
            let packet = self.recv(wait.max(SHORTEST_WAIT))?;
            late_packets = if wait.is_zero() { late_packets + 1 } else { 0 };
            let is_quiet = packet.is_none();
            if let Some(packet) = packet {
                engine.handle_packet(self.now(), packet);
            }
            if is_quiet || late_packets >= MAX_PACKETS_BEFORE_TIMERS {
                engine.handle_timeout(self.now());
                late_packets = 0;
            }
        }
    }

    /// Waits for a packet, and if that is a request also puts it in the inbox. It may return `None`
    /// early: with a control, in time for the next look at that.
    fn recv(&mut self, wait: Duration) -> Result<Option<Packet>, Error> {
        let mut wait = wait.min(LONGEST_WAIT);
        if let Some(control) = &self.control {
            control.check()?;
            wait = wait.min(CHECK_INTERVAL);
        }
        let packet = self.transport.recv(wait)?;
        if let Some(inbox) = self.inbox.as_mut().filter(|inbox| inbox.len() < MAX_WAITING) {
            inbox.extend(packet.as_ref().and_then(Incoming::of_packet));
        }
        Ok(packet)
    }

    pub(crate) fn drop_control(&mut self) {
        self.control = None;
    }

    pub(crate) fn listen(&mut self, services: &[Service]) -> Result<(), Error> {
        self.inbox = Some(VecDeque::new());
        self.transport.listen(services)
    }

    pub(crate) fn next_request(
        &mut self,
        timeout: Option<Duration>,
    ) -> Result<Option<Incoming>, Error> {
        let (start, mut is_time_up) = (self.now(), false);
        loop {
            let request = self.inbox.as_mut().and_then(VecDeque::pop_front);
            if request.is_some() || is_time_up {
                return Ok(request);
            }
            let left =
                timeout.map_or(LONGEST_WAIT, |timeout| timeout.saturating_sub(self.now() - start));
            self.recv(left)?;
            is_time_up = left.is_zero();
        }
    }

    pub(crate) fn respond(&mut self, response: &Response) -> Result<(), SendError> {
        response.check()?;
        self.transport.respond(response)
    }

    /// Sends all that the engine has, and tells whether that was anything.
    fn transmit<T>(&mut self, engine: &mut Engine<T>) -> Result<bool, Error> {
        let mut sent = false;
        while let Some(transmit) = engine.poll_transmit(self.now()) {
            sent = true;
            engine.handle_send_result(&transmit, self.transport.send(&transmit))?;
        }
        Ok(sent)
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").field("config", &self.config).finish_non_exhaustive()
    }
}
