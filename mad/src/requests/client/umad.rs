//! The transport over the kernel's umad interface.

use std::time::Duration;

use ib_umad::{AgentId, DevicePort, Message, Port, Registration, Rmpp, Selection};

use super::{LocalPort, SendError, Transport};
use crate::engine::{Packet, Transmit};
use crate::header::{MadHeader, VendorHeader};
use crate::{Class, Error, Layout};

/// Sends through a local port. It opens a device node and registers an agent when a request first
/// needs them. On an XDR host, SMPs and the other classes go through different devices.
#[derive(Debug)]
pub struct UmadTransport {
    selection: Selection,
    open: Vec<(DevicePort, Port)>,
    agents: Vec<Agent>,
}

#[derive(Clone, Copy, Debug)]
struct Agent {
    class: Class,
    oui: Option<u32>,
    /// An index into the open ports.
    port: usize,
    id: AgentId,
}

impl UmadTransport {
    /// A transport on the ports that [`Sysfs::select`](ib_umad::Sysfs::select) chose.
    pub fn new(selection: Selection) -> Self {
        Self { selection, open: Vec::new(), agents: Vec::new() }
    }

    /// The open ports, in the order in which they were opened.
    pub(crate) fn ports(&self) -> impl Iterator<Item = &Port> {
        self.open.iter().map(|(_, port)| port)
    }

    /// A packet that already waits at one of the [`ports`](Self::ports).
    pub(crate) fn try_recv(&self, index: usize) -> Result<Option<Packet>, Error> {
        Ok(self.open[index].1.try_recv()?.map(packet))
    }

    fn agent(&mut self, transmit: &Transmit) -> Result<Agent, Error> {
        let class = transmit.header().class();
        let vendor = VendorHeader::from_bytes(&transmit.mad).ok().filter(|_| class.has_oui());
        let oui = vendor.map(|header| header.oui());
        if let Some(agent) = self.agents.iter().find(|a| (a.class, a.oui) == (class, oui)) {
            return Ok(*agent);
        }
        let mut registration = Registration::new(class.0, class.version());
        if class == Class::SUBN_ADM {
            registration = registration.rmpp(Rmpp::Kernel);
        }
        if let Some(oui) = oui {
            registration = registration.oui(oui);
        }
        let port = self.port(class)?;
        let agent = Agent { class, oui, port, id: self.open[port].1.register(&registration)? };
        self.agents.push(agent);
        Ok(agent)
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
        let Agent { port, id, .. } = self.agent(transmit)?;
        let Transmit { address, mad, timeout, retries, .. } = transmit;
        self.open[port].1.send(id, address, mad, *timeout, *retries).map_err(|error| {
            match error.is_removed() {
                true => SendError::Fatal(error.into()),
                false => SendError::Refused { errno: error.errno(), message: error.to_string() },
            }
        })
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
