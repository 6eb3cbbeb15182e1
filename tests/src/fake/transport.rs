//! The kernel's part in a fake fabric: retries, timeouts and the order of arrival.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::time::{Duration, Instant};

use ib_mad::engine::{Packet, Transmit};
use ib_mad::{Address, Error, Gid, Guid, Lid, LocalPort, SendError, Transport};

use super::packet::get;
use super::port_info::GID_PREFIX;
use super::{Answer, Fake, Network, Request};
use crate::Wire;

type Hook = Box<dyn FnMut(&Request, &mut Network) -> Answer + Send>;
/// When an event is due, and a serial number that orders those due together.
type Slot = (Duration, u64);

pub(super) struct Kernel {
    pub(super) network: Network,
    pub(super) hook: Hook,
    pub(super) log: Vec<Request>,
    /// The traffic since the last [`reopen`](Self::reopen).
    pub(super) wire: Wire,
    events: BTreeMap<Slot, Event>,
    /// The timeout of each request in flight, by class and transaction ID.
    timeouts: HashMap<(u8, u64), Slot>,
    serial: u64,
    start: Instant,
    is_removed: bool,
}

enum Event {
    Reply(Address, Vec<u8>),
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
            wire: Wire::default(),
            events: BTreeMap::new(),
            timeouts: HashMap::new(),
            serial: 0,
            start: Instant::now(),
            is_removed: false,
        }
    }

    /// Forgets all that is in flight, as closing a descriptor does.
    pub(super) fn reopen(&mut self) {
        self.wire = Wire::default();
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
        let answer = (self.hook)(&request, &mut self.network);
        self.is_removed |= answer.removes_device;
        for (delay, mad) in answer.replies {
            self.schedule(delay, Event::Reply(transmit.address, mad));
        }
        let slot = self.schedule(transmit.timeout, Event::Timeout(transmit));
        self.timeouts.extend(transaction(&request.mad).zip(Some(slot)));
        self.count(&request);
        self.log.push(request);
    }

    fn count(&mut self, request: &Request) {
        self.wire.mads += 1;
        self.wire.sets += u64::from(request.is_set());
        if request.is_smp() {
            // An SMP is in the fabric until its reply comes. A lost one is not.
            let is_smp = |event: &&Event| matches!(event, Event::Reply(from, _) if from.qpn == 0);
            let in_fabric = self.events.values().filter(is_smp).count() as u64;
            self.wire.peak_smps = self.wire.peak_smps.max(in_fabric);
            self.wire.smps += 1;
        }
    }

    fn handle(&mut self, event: Event) -> Option<Packet> {
        match event {
            Event::Reply(from, mad) => {
                if let Some(slot) = self.land(&mad) {
                    self.events.remove(&slot);
                }
                let mad = mad.into();
                Some(Packet::Mad { from, mad })
            }
            Event::Timeout(transmit) if transmit.retries == 0 => {
                self.wire.timeouts += 1;
                self.land(&transmit.mad);
                Some(Packet::Expired(transmit.header()))
            }
            Event::Timeout(mut transmit) => {
                transmit.retries -= 1;
                self.try_once(transmit);
                None
            }
        }
    }

    fn land(&mut self, mad: &[u8]) -> Option<Slot> {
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
        let mut local = LocalPort::default();
        local.number = origin.1;
        local.lid = Lid(network[origin].lid);
        local.sm_lid = Lid(network[origin].sm_lid);
        local.gid = Gid::new(GID_PREFIX, Guid(guid));
        Ok(local)
    }

    fn now(&self) -> Instant {
        let kernel = self.kernel();
        kernel.start + kernel.network.now()
    }
}
