//! The transport over the kernel's umad interface.

use std::time::Duration;

use ib_umad::{Address, AgentId, DevicePort, Message, Port, Registration, Rmpp, Selection};

use super::addressing::Addressing;
use super::{LocalPort, SendError, Transport};
use crate::engine::{Packet, Transmit};
use crate::field::Wire;
use crate::header::MadHeader;
use crate::serve::{Response, Service};
use crate::wire::payload;
use crate::{Class, Error, Layout};

/// Sends through a local port. It opens a device node and registers an agent when a request first
/// needs them. On an XDR host, SMPs and the other classes go through different devices.
#[derive(Debug)]
pub struct UmadTransport {
    selection: Selection,
    open: Vec<(DevicePort, Port)>,
    agents: Vec<Agent>,
    addressing: Addressing,
}

#[derive(Debug)]
struct Agent {
    /// One that only sends has no methods.
    service: Service,
    /// An index into the open ports.
    port: usize,
    id: AgentId,
}

impl UmadTransport {
    /// A transport on the ports that [`Sysfs::select`](ib_umad::Sysfs::select) chose.
    pub fn new(selection: Selection) -> Self {
        Self { selection, open: Vec::new(), agents: Vec::new(), addressing: Addressing::default() }
    }

    /// The open ports, in the order in which they were opened.
    pub(crate) fn ports(&self) -> impl Iterator<Item = &Port> {
        self.open.iter().map(|(_, port)| port)
    }

    /// A packet that already waits at one of the [`ports`](Self::ports).
    pub(crate) fn try_recv(&self, index: usize) -> Result<Option<Packet>, Error> {
        Ok(self.open[index].1.try_recv()?.map(packet))
    }

    /// Sends a MAD through an agent of its class, version and OUI.
    fn write(
        &mut self,
        to: &Address,
        mad: &[u8],
        timeout: Duration,
        retries: u32,
    ) -> Result<(), SendError> {
        let header = MadHeader::get(mad, 0, MadHeader::BITS);
        let kind = (header.class(), header.class_version(), payload::oui(mad).unwrap_or(0));
        // The kernel cancels the requests of an agent that is unregistered, so one that listens
        // sends only responses.
        let fits = |Agent { service, .. }: &Agent| {
            (service.class, service.version, service.oui) == kind
                && (service.methods.is_empty() || header.method().is_response())
        };
        let index = match self.agents.iter().position(fits) {
            Some(index) => index,
            None => {
                let (class, version, oui) = kind;
                self.register(Service { class, version, oui, methods: Vec::new() })?
            }
        };
        let Agent { port, id, .. } = self.agents[index];
        self.open[port].1.send(id, to, mad, timeout, retries).map_err(|error| {
            match error.is_removed() {
                true => SendError::Fatal(error.into()),
                false => SendError::Refused { errno: error.errno(), message: error.to_string() },
            }
        })
    }

    /// Registers an agent, and returns its index.
    fn register(&mut self, service: Service) -> Result<usize, Error> {
        let Service { class, version, oui, ref methods } = service;
        let has_rmpp = class == Class::SUBN_ADM || class.has_oui();
        let rmpp = if has_rmpp { Rmpp::Kernel } else { Rmpp::None };
        let registration = Registration::new(class.0, version).rmpp(rmpp).oui(oui);
        let registration = registration.methods(methods.iter().map(|method| method.0));
        let port = self.port(class)?;
        let id = self.open[port].1.register(&registration)?;
        self.agents.push(Agent { service, port, id });
        Ok(self.agents.len() - 1)
    }

    fn port(&mut self, class: Class) -> Result<usize, Error> {
        let wanted = if class.is_smp() { self.selection.smi() } else { self.selection.gsi() };
        if let Some(index) = self.open.iter().position(|(device, _)| device == wanted) {
            return Ok(index);
        }
        self.open.push((wanted.clone(), Port::open(wanted)?));
        Ok(self.open.len() - 1)
    }
}

/// A message with a bad status is the kernel's word that it awaits no answer any more.
fn packet(message: Message) -> Packet {
    match MadHeader::from_bytes(message.mad()) {
        Ok(header) if message.status() != 0 => Packet::Expired(header),
        _ => Packet::Mad { from: message.address(), mad: message.into_mad().into() },
    }
}

impl Transport for UmadTransport {
    fn send(&mut self, transmit: &Transmit) -> Result<(), SendError> {
        let (port, mut addressing) = (self.selection.gsi().clone(), self.addressing);
        let result = addressing.send(&port, transmit, self.now(), |to| {
            self.write(to, &transmit.mad, transmit.timeout, transmit.retries)
        });
        self.addressing = addressing;
        result
    }

    fn listen(&mut self, services: &[Service]) -> Result<(), Error> {
        let is_unwanted = |Agent { service, .. }: &Agent| {
            !service.methods.is_empty() && !services.contains(service)
        };
        while let Some(index) = self.agents.iter().position(is_unwanted) {
            let Agent { port, id, .. } = self.agents.remove(index);
            self.open[port].1.unregister(id)?;
        }
        for service in services {
            if self.agents.iter().all(|agent| agent.service != *service) {
                self.register(service.clone())?;
            }
        }
        Ok(())
    }

    fn respond(&mut self, response: &Response) -> Result<(), SendError> {
        self.write(response.to(), response.mad(), Duration::ZERO, 0)
    }

    fn recv(&mut self, timeout: Duration) -> Result<Option<Packet>, Error> {
        match self.open.as_slice() {
            [] => {
                std::thread::sleep(timeout);
                Ok(None)
            }
            [(_, port)] => Ok(port.recv(Some(timeout))?.map(packet)),
            _ => match Port::wait(&self.ports().collect::<Vec<_>>(), Some(timeout))? {
                Some(ready) => self.try_recv(ready),
                None => Ok(None),
            },
        }
    }

    fn local(&self) -> Result<LocalPort, Error> {
        let port = self.selection.gsi();
        Ok(LocalPort {
            number: port.number(),
            lid: port.lid()?,
            gid: port.gid(0).unwrap_or_default(),
            sm_lid: port.sm_lid()?,
            sm_sl: port.sm_sl().unwrap_or_default(),
        })
    }
}
