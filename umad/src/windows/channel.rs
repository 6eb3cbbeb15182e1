//! An open port of the library.
//!
//! The library has no handle to wait on, and only one thread at a time may receive on a port. So
//! each port has a thread that does all its receiving, and puts the messages into an [`Inbox`].

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::inbox::{self, Inbox};
use super::sys::{self, Failure, PortId};
use crate::backend::{Channel, Tries};
use crate::{Address, AgentId, DevicePort, Error, Message, Operation, Registration, Rmpp};

/// How soon the receiving thread notices that its port is being closed.
const RECEIVE_TIMEOUT_MS: i32 = 50;

#[derive(Debug)]
pub(crate) struct OpenPort {
    shared: Arc<Shared>,
    receiver: Option<JoinHandle<()>>,
}

#[derive(Debug)]
struct Shared {
    id: PortId,
    port: DevicePort,
    inbox: Inbox,
    must_stop: AtomicBool,
}

impl Shared {
    fn receive_until_stopped(&self) {
        while !self.must_stop.load(Ordering::Relaxed) {
            match self.id.receive(RECEIVE_TIMEOUT_MS) {
                Ok(None) => {}
                Ok(Some(message)) => self.inbox.put(Ok(message)),
                Err(failure) => {
                    return self.inbox.put(Err(failure.at(Operation::Receive, &self.port)));
                }
            }
        }
    }
}

impl OpenPort {
    fn start_receiving(&mut self) -> Result<(), Error> {
        self.shared.must_stop.store(false, Ordering::Relaxed);
        let shared = self.shared.clone();
        let receiver = thread::Builder::new().spawn(move || shared.receive_until_stopped());
        self.receiver = Some(receiver.map_err(|error| {
            let reason = format!("needs a thread, which could not be started: {error}");
            Failure { function: "umad_recv", reason }.at(Operation::Receive, &self.shared.port)
        })?);
        Ok(())
    }

    fn stop_receiving(&mut self) {
        self.shared.must_stop.store(true, Ordering::Relaxed);
        if let Some(receiver) = self.receiver.take() {
            let _ = receiver.join();
        }
    }
}

impl Channel for OpenPort {
    fn open(port: &DevicePort) -> Result<Self, Error> {
        let failed = |failure: Failure| failure.at(Operation::Open, port);
        let id = sys::api()?.open(port.device_name(), port.number()).map_err(failed)?;
        let (inbox, must_stop) = Default::default();
        let shared = Arc::new(Shared { id, port: port.clone(), inbox, must_stop });
        let mut open = Self { shared, receiver: None };
        open.start_receiving()?;
        Ok(open)
    }

    fn register(&mut self, agent: &Registration) -> Result<AgentId, Error> {
        if agent.rmpp == Rmpp::User {
            return Err(Error::Invalid("on Windows, the driver always runs RMPP itself"));
        }
        if agent.oui != 0 && agent.class_version != 1 {
            return Err(Error::Invalid("on Windows, a class with an OUI can only have version 1"));
        }
        let Shared { id, port, .. } = &*self.shared;
        id.register(agent).map_err(|failure| failure.at(Operation::Register, port))
    }

    fn unregister(&mut self, agent: AgentId) -> Result<(), Error> {
        // A message that the thread is just receiving must be in the inbox before that is cleared.
        self.stop_receiving();
        let Shared { id, port, inbox, .. } = &*self.shared;
        let result =
            id.unregister(agent).map_err(|failure| failure.at(Operation::Unregister, port));
        inbox.forget(agent);
        self.start_receiving().and(result)
    }

    fn send(&self, agent: AgentId, to: &Address, mad: &[u8], tries: Tries) -> Result<(), Error> {
        if to.grh.is_some_and(|grh| grh.gid_index != 0) {
            return Err(Error::Invalid("on Windows, a MAD can only be sent from GID 0"));
        }
        let Shared { id, port, .. } = &*self.shared;
        id.send(agent, to, mad, tries).map_err(|failure| failure.at(Operation::Send, port))
    }

    fn recv(&self, timeout: Option<Duration>) -> Result<Option<Message>, Error> {
        let deadline = deadline(timeout);
        while inbox::wait(&[&self.shared.inbox], deadline).is_some() {
            // Another thread may have taken the message.
            if let Some(message) = self.try_recv()? {
                return Ok(Some(message));
            }
        }
        Ok(None)
    }

    fn try_recv(&self) -> Result<Option<Message>, Error> {
        self.shared.inbox.take()
    }

    fn wait(ports: &[&Self], timeout: Option<Duration>) -> Result<Option<usize>, Error> {
        let inboxes = Vec::from_iter(ports.iter().map(|port| &port.shared.inbox));
        Ok(inbox::wait(&inboxes, deadline(timeout)))
    }

    #[cfg(feature = "tokio")]
    async fn recv_async(&self) -> Result<Message, Error> {
        std::future::poll_fn(|task| {
            while self.shared.inbox.is_ready(task.waker()) {
                if let Some(received) = self.try_recv().transpose() {
                    return received.into();
                }
            }
            std::task::Poll::Pending
        })
        .await
    }
}

fn deadline(timeout: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(timeout?)
}

/// Waits for the receiving thread, so that the port's agents are gone when this returns.
impl Drop for OpenPort {
    fn drop(&mut self) {
        self.stop_receiving();
    }
}
