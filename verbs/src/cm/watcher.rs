//! The thread that notices the end of any connection.
//!
//! On InfiniBand and RoCE, the kernel only reports a disconnection; the program must flush the
//! queue pair. A program that is asleep on its completion queue would never do that. So every
//! established connection moves to one event channel, which a thread reads for as long as there
//! is a connection.

use std::collections::HashMap;
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use super::connection::Link;
use crate::sys::cm::{Events, Kind};
use crate::sys::{Flag, block_signals, is_transient, lock, sleep_on};
use crate::{Error, Result};

/// The pause after a failure to read the channel, such as a lack of memory.
const PAUSE: Duration = Duration::from_millis(100);

/// What the thread shares with the connections.
#[derive(Debug)]
struct Watcher {
    events: Events,
    /// The connections, by the address of their identifier.
    links: Mutex<HashMap<usize, Weak<Link>>>,
    stop: Flag,
}

impl Watcher {
    fn run(&self) {
        block_signals();
        while !self.stop.is_raised() {
            let descriptors = [self.events.as_fd(), self.stop.as_fd()];
            if self.handle_events().and_then(|()| sleep_on(descriptors, None)).is_err() {
                std::thread::sleep(PAUSE);
            }
        }
    }

    /// Closes the connection of each event that waits.
    fn handle_events(&self) -> Result<()> {
        loop {
            // Take the lock before reading the event. Otherwise the event's `rdma_cm_id` could be
            // freed, and a new connection could get the same address.
            let links = lock(&self.links);
            let link = match self.events.next_of_any() {
                Ok((Kind::AddressChange | Kind::Established, _)) => None,
                Ok((_, id)) => links.get(&id).and_then(Weak::upgrade),
                Err(error) if is_transient(&error) => return Ok(()),
                Err(error) => return Err(error),
            };
            drop(links);
            link.inspect(|link| link.close());
        }
    }
}

/// The running thread, which ends when this is dropped.
#[derive(Debug)]
struct Thread {
    watcher: Arc<Watcher>,
    /// The process that started the thread. The child of a `fork` does not inherit the thread, and
    /// must start its own.
    process: u32,
}

impl Thread {
    fn current() -> Result<Arc<Self>> {
        static CURRENT: Mutex<Weak<Thread>> = Mutex::new(Weak::new());
        let (mut current, process) = (lock(&CURRENT), std::process::id());
        if let Some(thread) = current.upgrade().filter(|thread| thread.process == process) {
            return Ok(thread);
        }
        let watcher = Arc::new(Watcher {
            events: Events::new()?,
            links: Mutex::default(),
            stop: Flag::new()?,
        });
        let thread = Arc::new(Self { watcher: watcher.clone(), process });
        std::thread::Builder::new()
            .name("ib-verbs-cm".into())
            .spawn(move || watcher.run())
            .map_err(|error| Error::Os {
                verb: "pthread_create",
                errno: error.raw_os_error().unwrap_or(libc::EAGAIN),
            })?;
        *current = Arc::downgrade(&thread);
        Ok(thread)
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.watcher.stop.raise();
    }
}

/// Keeps one connection watched until this is dropped.
#[derive(Debug)]
pub(super) struct Watch {
    thread: Arc<Thread>,
    id: usize,
}

impl Watch {
    /// `id` is the address of the link's identifier, which `move_to` must move to the channel.
    pub(super) fn start(
        id: usize,
        link: &Arc<Link>,
        move_to: impl FnOnce(Events) -> Result<()>,
    ) -> Result<Self> {
        let watch = Self { thread: Thread::current()?, id };
        let watcher = &watch.thread.watcher;
        lock(&watcher.links).insert(id, Arc::downgrade(link));
        move_to(watcher.events.clone())?;
        // An event that moved to the channel together with the `rdma_cm_id` does not wake the
        // thread, so handle it here.
        watcher.handle_events()?;
        Ok(watch)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        lock(&self.thread.watcher.links).remove(&self.id);
    }
}
