//! The task that moves packets between the transport and the engine.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use tokio::sync::{Notify, mpsc, oneshot};

use ib_umad::Guid;

use super::Transport;
use crate::requests::client::{LocalPort, SendError};
use crate::requests::engine::{Config, Engine, MAX_PACKETS_BEFORE_TIMERS, Packet, first_tid};
use crate::requests::error::{Error, Failure};
use crate::requests::reply::Reply;
use crate::requests::serve::{Incoming, Response, Service};

/// A request's way back to the future that made it.
#[derive(Debug)]
pub(super) struct Ticket {
    pub(super) number: u64,
    pub(super) events: mpsc::UnboundedSender<Event>,
}

pub(super) enum Event {
    Overdue(u64),
    Done(u64, Result<Reply, Failure>),
}

#[derive(Debug)]
pub(super) struct Shared {
    /// `None` once the task has ended, which drops every ticket.
    engine: Mutex<Option<Engine<Ticket>>>,
    /// Wakes the task: there are new requests.
    work: Notify,
    /// Wakes jobs: the engine wants requests.
    pub(super) room: Notify,
    error: OnceLock<Arc<Error>>,
}

impl Shared {
    pub(super) fn new(config: Config, local: Guid) -> Self {
        let engine = Mutex::new(Some(Engine::new(config, first_tid()).with_local_port(local)));
        Self { engine, work: Notify::new(), room: Notify::new(), error: OnceLock::new() }
    }

    /// Lets a future submit requests.
    pub(super) fn with_engine<T>(
        &self,
        submit: impl FnOnce(&mut Engine<Ticket>) -> T,
    ) -> Result<T, Error> {
        let result = self.lock().as_mut().map(submit).ok_or_else(|| self.stop_reason());
        self.work.notify_one();
        result
    }

    pub(super) fn stop_reason(&self) -> Error {
        match self.error.get() {
            Some(error) => Error::Stopped(error.clone()),
            None => io::Error::other("the runtime of the client has shut down").into(),
        }
    }

    /// A job may panic while it is asked for a request. That leaves the engine intact.
    fn lock(&self) -> MutexGuard<'_, Option<Engine<Ticket>>> {
        self.engine.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Makes every waiting request fail when the task ends, however it ends.
pub(super) struct Running(pub(super) Arc<Shared>);

impl Drop for Running {
    fn drop(&mut self) {
        *self.0.lock() = None;
    }
}

/// Work that a client asks of the task, because only the task has the transport.
#[derive(Debug)]
pub(super) enum Command {
    Local(oneshot::Sender<Result<LocalPort, Error>>),
    Listen(Claim, oneshot::Sender<Result<(), Error>>),
    /// A listener is gone.
    Release,
    Respond(Box<Response>, oneshot::Sender<Result<(), SendError>>),
}

/// A listener's services, and where their requests go.
#[derive(Debug)]
pub(super) struct Claim {
    pub(super) services: Vec<Service>,
    pub(super) inbox: mpsc::Sender<Incoming>,
}

type Commands = mpsc::UnboundedReceiver<Command>;

pub(super) async fn drive(mut transport: impl Transport, running: Running, mut commands: Commands) {
    if let Err(error) = serve(&mut transport, &running.0, &mut commands).await {
        let _ = running.0.error.set(Arc::new(error));
    }
}

pub(super) fn now() -> Instant {
    tokio::time::Instant::now().into_std()
}

async fn serve(
    transport: &mut impl Transport,
    shared: &Shared,
    commands: &mut Commands,
) -> Result<(), Error> {
    let (mut packet, mut packets, mut claims) = (None, 0, Vec::new());
    loop {
        let due = {
            let mut engine = shared.lock();
            let Some(engine) = engine.as_mut() else {
                return Ok(());
            };
            packets = if packet.is_some() { (packets + 1) % MAX_PACKETS_BEFORE_TIMERS } else { 0 };
            if let Some(packet) = packet.take() {
                deliver(&claims, &packet);
                engine.handle_packet(now(), packet);
            }
            if packets == 0 {
                engine.handle_timeout(now());
            }
            step(engine, transport, shared)?;
            engine.poll_timeout()
        };
        tokio::select! {
            biased;
            command = commands.recv() => match command {
                Some(command) => run_command(command, transport, &mut claims),
                None => return Ok(()),
            },
            received = transport.recv() => packet = Some(received?),
            () = shared.work.notified() => {}
            () = tokio::time::sleep_until(due.unwrap_or_else(now).into()), if due.is_some() => {}
        }
        // A flood of packets must not keep other tasks from running.
        tokio::task::coop::consume_budget().await;
    }
}

fn run_command(command: Command, transport: &mut impl Transport, claims: &mut Vec<Claim>) {
    match command {
        Command::Local(answer) => drop(answer.send(transport.local())),
        Command::Respond(response, answer) => drop(answer.send(transport.respond(&response))),
        Command::Release => {
            claims.retain(|claim| !claim.inbox.is_closed());
            drop(transport.listen(&services(claims)));
        }
        Command::Listen(claim, answer) => {
            claims.retain(|claim| !claim.inbox.is_closed());
            let mut claimed = claims.iter().flat_map(|claim| &claim.services);
            if claimed.any(|service| claim.services.iter().any(|new| new.overlaps(service))) {
                let taken =
                    io::Error::new(io::ErrorKind::AddrInUse, "another listener has that service");
                return drop(answer.send(Err(taken.into())));
            }
            claims.push(claim);
            let result = transport.listen(&services(claims));
            if result.is_err() {
                // Otherwise the next listener would fail with this listener's error.
                claims.pop();
            }
            drop(answer.send(result));
        }
    }
}

fn services(claims: &[Claim]) -> Vec<Service> {
    claims.iter().flat_map(|claim| claim.services.clone()).collect()
}

/// Gives a request to its listener, unless that has too many waiting.
fn deliver(claims: &[Claim], packet: &Packet) {
    let Some(request) = Incoming::of_packet(packet) else {
        return;
    };
    let wants = |claim: &&Claim| claim.services.iter().any(|service| service.matches(&request));
    if let Some(claim) = claims.iter().find(wants) {
        let _ = claim.inbox.try_send(request);
    }
}

/// Sends what can be sent, and gives each future its events. Those of a dropped one are discarded.
fn step(
    engine: &mut Engine<Ticket>,
    transport: &mut impl Transport,
    shared: &Shared,
) -> Result<(), Error> {
    while let Some(transmit) =
        engine.poll_wanted_transmit(now(), |ticket| !ticket.events.is_closed())
    {
        engine.handle_send_result(&transmit, transport.send(&transmit))?;
    }
    while let Some(ticket) = engine.poll_overdue() {
        let _ = ticket.events.send(Event::Overdue(ticket.number));
    }
    while let Some((ticket, result)) = engine.poll_completion() {
        let _ = ticket.events.send(Event::Done(ticket.number, result));
    }
    if engine.wants_requests() {
        shared.room.notify_waiters();
    }
    Ok(())
}
