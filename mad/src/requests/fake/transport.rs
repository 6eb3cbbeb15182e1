//! The kernel's part in a fake fabric: retries, timeouts and the order of arrival.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::time::{Duration, Instant};

use ib_umad::{Address, Gid, Guid, Lid};

use super::packet::get;
use super::port_info::GID_PREFIX;
use super::{Answer, Fake, Network, Request};
use crate::requests::client::{LocalPort, SendError, Transport};
use crate::requests::engine::{Config, Packet, Transmit};
use crate::requests::error::Error;
use crate::requests::serve::{Incoming, Response, Service};

type Hook = Box<dyn FnMut(&Request, &mut Network) -> Answer + Send>;
/// When an event is due, and a serial number that orders those due together.
type Slot = (Duration, u64);

/// How long a node takes for one SMP, and how many it has room for.
const SMP_SERVICE: Duration = Duration::from_micros(150);
const SMP_BUFFERS: u32 = 4;

/// Figures of a client's traffic. Each try counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Requests of any class.
    pub mads: u64,
    /// Subnet management requests.
    pub smps: u64,
    /// Set requests.
    pub sets: u64,
    /// The most SMPs that were in the fabric at once.
    pub peak_smps: u64,
    /// SMPs that were dropped because too many waited at one node. The hook does not see them.
    pub overruns: u64,
    /// Requests whose last try got no answer.
    pub timeouts: u64,
}

pub(super) struct Kernel {
    pub(super) network: Network,
    pub(super) hook: Hook,
    pub(super) log: Vec<Request>,
    /// The traffic since the last [`reopen`](Self::reopen).
    pub(super) traffic: Traffic,
    pub(super) responses: Vec<Response>,
    services: Vec<Service>,
    /// When each node, by its index, will have served the SMPs that wait in it.
    idle_at: HashMap<usize, Duration>,
    events: BTreeMap<Slot, Event>,
    /// The timeout of each request in flight, by class and transaction ID.
    timeouts: HashMap<(u8, u64), Slot>,
    serial: u64,
    start: Instant,
    is_removed: bool,
}

enum Event {
    Reply(Address, Vec<u8>),
    Request(Address, Vec<u8>),
    Timeout(Box<Transmit>),
}

fn transaction(mad: &[u8]) -> Option<(u8, u64)> {
    (mad.len() >= 16).then(|| (mad[1], get(mad, (96, 32))))
}

impl Kernel {
    pub(super) fn new(network: Network) -> Self {
        Self {
            network,
            hook: Box::new(|request, network| network.answer(request)),
            log: Vec::new(),
            traffic: Traffic::default(),
            responses: Vec::new(),
            services: Vec::new(),
            idle_at: HashMap::new(),
            events: BTreeMap::new(),
            timeouts: HashMap::new(),
            serial: 0,
            start: Instant::now(),
            is_removed: false,
        }
    }

    /// Forgets all that is in flight, as closing a descriptor does.
    pub(super) fn reopen(&mut self) {
        self.traffic = Traffic::default();
        self.services.clear();
        self.idle_at.clear();
        self.events.clear();
        self.timeouts.clear();
    }

    fn check_present(&self) -> Result<(), Error> {
        match self.is_removed {
            true => Err(io::Error::other("the device was removed").into()),
            false => Ok(()),
        }
    }

    fn schedule(&mut self, delay: Duration, event: Event) -> Slot {
        self.serial += 1;
        let slot = (self.network.now() + delay, self.serial);
        self.events.insert(slot, event);
        slot
    }

    fn try_once(&mut self, transmit: Box<Transmit>) {
        let mut request = Request {
            time: self.network.now(),
            lid: transmit.address.lid.0,
            node: None,
            mad: transmit.mad.into(),
        };
        let destination = self.network.destination(&request);
        request.node = destination.map(|(index, _)| self.network.nodes[index].name.clone());
        let queued = match destination {
            Some((node, _)) if request.is_smp() => self.queue_smp(node),
            _ => Some(Duration::ZERO),
        };
        let answer = queued
            .map_or_else(Answer::none, |wait| (self.hook)(&request, &mut self.network).delay(wait));
        self.is_removed |= answer.removes_device;
        for (delay, mad) in answer.replies {
            self.schedule(delay, Event::Reply(transmit.address, mad));
        }
        let slot = self.schedule(transmit.timeout, Event::Timeout(transmit));
        self.timeouts.extend(transaction(&request.mad).zip(Some(slot)));
        self.count(&request);
        self.log.push(request);
    }

    /// How long an SMP waits for those before it in a node, or `None` if there is no room.
    fn queue_smp(&mut self, node: usize) -> Option<Duration> {
        let (now, idle_at) = (self.network.now(), self.idle_at.entry(node).or_default());
        let wait = idle_at.saturating_sub(now);
        if wait > SMP_SERVICE * (SMP_BUFFERS - 1) {
            self.traffic.overruns += 1;
            return None;
        }
        *idle_at = now + wait + SMP_SERVICE;
        Some(wait)
    }

    pub(super) fn deliver(&mut self, from: Lid, request: &crate::requests::request::Request) {
        let from =
            if request.class().is_smp() { Address::smi(from) } else { Address::gsi(from, 0) };
        let mad = request
            .encode(Guid(0), self.serial as u32, &Config::default())
            .expect("a request that fits a MAD");
        let request = Incoming::new(from, mad.to_vec()).expect("a request, not a response");
        if self.services.iter().any(|service| service.matches(&request)) {
            self.schedule(Duration::ZERO, Event::Request(from, mad.into()));
        }
    }

    fn count(&mut self, request: &Request) {
        self.traffic.mads += 1;
        self.traffic.sets += u64::from(request.is_set());
        if request.is_smp() {
            // An SMP is in the fabric until its reply comes. A lost one is not.
            let is_smp = |event: &&Event| matches!(event, Event::Reply(from, _) if from.qpn == 0);
            let in_fabric = self.events.values().filter(is_smp).count() as u64;
            self.traffic.peak_smps = self.traffic.peak_smps.max(in_fabric);
            self.traffic.smps += 1;
        }
    }

    fn handle(&mut self, event: Event) -> Option<Packet> {
        match event {
            Event::Reply(from, mad) => {
                if let Some(slot) = self.take_timeout(&mad) {
                    self.events.remove(&slot);
                }
                let mad = mad.into();
                Some(Packet::Mad { from, mad })
            }
            Event::Request(from, mad) => Some(Packet::Mad { from, mad: mad.into() }),
            Event::Timeout(transmit) if transmit.retries == 0 => {
                self.traffic.timeouts += 1;
                self.take_timeout(&transmit.mad);
                Some(Packet::Expired(transmit.header()))
            }
            Event::Timeout(mut transmit) => {
                transmit.retries -= 1;
                self.try_once(transmit);
                None
            }
        }
    }

    fn take_timeout(&mut self, mad: &[u8]) -> Option<Slot> {
        self.timeouts.remove(&transaction(mad)?)
    }
}

impl Transport for Fake {
    fn send(&mut self, transmit: &Transmit) -> Result<(), SendError> {
        let mut kernel = self.kernel();
        kernel.check_present()?;
        kernel.try_once(Box::new(transmit.clone()));
        Ok(kernel.check_present()?)
    }

    fn recv(&mut self, timeout: Duration) -> Result<Option<Packet>, Error> {
        let kernel = &mut *self.kernel();
        let deadline = kernel.network.now() + timeout;
        loop {
            kernel.check_present()?;
            let next = kernel.events.first_entry();
            let Some(next) = next.filter(|next| next.key().0 <= deadline) else {
                kernel.network.advance_to(deadline);
                return Ok(None);
            };
            kernel.network.advance_to(next.key().0);
            let event = next.remove();
            if let Some(packet) = kernel.handle(event) {
                return Ok(Some(packet));
            }
        }
    }

    fn local(&self) -> Result<LocalPort, Error> {
        let kernel = self.kernel();
        kernel.check_present()?;
        let (network, origin) = (&kernel.network, kernel.network.origin());
        let guid = network.nodes[0].port_guid(origin.1);
        Ok(LocalPort {
            number: origin.1,
            lid: Lid(network[origin].lid),
            gid: Gid::new(GID_PREFIX, Guid(guid)),
            sm_lid: Lid(network[origin].sm_lid),
            ..LocalPort::default()
        })
    }

    fn listen(&mut self, services: &[Service]) -> Result<(), Error> {
        self.kernel().services = services.into();
        self.kernel().check_present()
    }

    fn respond(&mut self, response: &Response) -> Result<(), SendError> {
        self.kernel().check_present()?;
        self.kernel().responses.push(response.clone());
        Ok(())
    }

    fn now(&self) -> Instant {
        let kernel = self.kernel();
        kernel.start + kernel.network.now()
    }
}
