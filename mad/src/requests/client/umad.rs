//! The transport over the kernel's umad interface.

use std::io;
use std::time::Duration;

use ib_umad::{
    Address, AgentId, DevicePort, LinkLayer, Message, Port, Registration, Rmpp, Selection,
};

use super::partition::ManagementPartition;
use super::{LocalPort, SendError, Transport};
use crate::requests::engine::{Packet, Transmit};
use crate::requests::error::Error;
use crate::requests::serve::{Response, Service, adapter};
use crate::wire::field::{Layout, Wire};
use crate::wire::header::{Class, MadHeader, Method};
use crate::wire::payload;

/// How often the kernel repeats segments of a response that are not acknowledged within 2 s.
const RMPP_RETRIES: u32 = 3;

/// A transport that sends through a local port. It opens a device node and registers an agent when
/// a request first needs them. On an XDR host, SMPs and the other classes use different devices.
///
/// It does not expose its file descriptors or agents. To manage those yourself, use
/// [`ib_umad::Port`].
#[derive(Debug)]
#[doc(alias = "mad_register_client", alias = "mad_register_client_via")]
#[doc(alias = "mad_class_agent", alias = "mad_rpc_class_agent", alias = "mad_rpc_portid")]
#[doc(alias = "madrpc_portid")]
pub struct UmadTransport {
    selection: Selection,
    open: Vec<(DevicePort, Port)>,
    agents: Vec<Agent>,
    partition: ManagementPartition,
}

#[derive(Debug)]
struct Agent {
    /// An agent that only sends has no methods.
    service: Service,
    /// An index into the open ports.
    port: usize,
    id: AgentId,
}

impl UmadTransport {
    /// A transport on the ports that [`Host::select`](ib_umad::Host::select) chose.
    pub fn new(selection: Selection) -> Self {
        Self { selection, open: Vec::new(), agents: Vec::new(), partition: Default::default() }
    }

    /// The open ports, in the order in which they were opened.
    pub(crate) fn ports(&self) -> impl Iterator<Item = &Port> {
        self.open.iter().map(|(_, port)| port)
    }

    fn address(&mut self, transmit: &Transmit) -> Address {
        let mut to = transmit.address;
        if transmit.finds_pkey {
            let now = self.now();
            to.pkey_index = self.partition.index(self.selection.gsi(), now);
        }
        to
    }

    /// Sysfs does not say whether a port requires a GRH. The kernel refuses a MAD without one with
    /// EINVAL, before anything is sent (`rdma_check_ah_attr`), so that is the sign. RoCE requires
    /// one too, but has no SA to ask for it.
    fn lacks_grh(&self, transmit: &Transmit, error: &SendError) -> bool {
        let is_einval =
            |errno| io::Error::from_raw_os_error(errno).kind() == io::ErrorKind::InvalidInput;
        matches!(*error, SendError::Refused { errno: Some(errno), .. } if is_einval(errno))
            && transmit.address.grh.is_none()
            && !transmit.header().class().is_smp()
            && self.selection.gsi().link_layer() == Ok(LinkLayer::InfiniBand)
    }

    /// The index of an agent that has the class, version and OUI of a MAD, and that `fits`.
    fn find_agent(&self, mad: &[u8], fits: impl Fn(&Service) -> bool) -> Option<usize> {
        let kind = sender(mad).kind();
        self.agents.iter().position(|Agent { service, .. }| service.kind() == kind && fits(service))
    }

    /// The index of an agent for a single MAD. One is registered if need be.
    fn agent(&mut self, mad: &[u8]) -> Result<usize, Error> {
        // The kernel cancels the requests of an agent that is unregistered, so one that listens
        // sends only responses.
        let is_response = MadHeader::get(mad, 0, MadHeader::BITS).method().is_response();
        match self.find_agent(mad, |service| service.methods.is_empty() || is_response) {
            Some(index) => Ok(index),
            None => self.register(sender(mad)),
        }
    }

    /// The index of the agent for a response that goes by RMPP. The receiver acknowledges segments
    /// with the response bit of their method inverted, so the kernel gives those MADs to the agent
    /// that has claimed that method. A transfer of any other agent stalls after its first segment.
    fn rmpp_agent(&self, response: &Response) -> Result<usize, SendError> {
        let method = Method(response.header().method().0 ^ 0x80);
        let agent = self.find_agent(response.mad(), |service| service.methods.contains(&method));
        agent.ok_or_else(|| SendError::Refused {
            errno: None,
            message: format!(
                "the response needs RMPP, whose acknowledgements arrive as {method}, but no \
                 listener of this client has claimed that method"
            ),
        })
    }

    /// Sends a MAD through the agent with this index.
    fn write(
        &self,
        index: usize,
        to: &Address,
        mad: &[u8],
        timeout: Duration,
        retries: u32,
    ) -> Result<(), SendError> {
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
        let Service { class, version, oui, ref methods, .. } = service;
        let rmpp = if class.has_rmpp() { Rmpp::Kernel } else { Rmpp::None };
        let registration = Registration::new(class.0, version).rmpp(rmpp).oui(oui);
        let registration = registration.methods(methods.iter().map(|method| method.0));
        let port = self.port(class)?;
        let id = self.open[port].1.register(&registration)?;
        self.agents.push(Agent { service, port, id });
        Ok(self.agents.len() - 1)
    }

    fn device_port(&self, class: Class) -> &DevicePort {
        if class.is_smp() { self.selection.smi() } else { self.selection.gsi() }
    }

    fn port(&mut self, class: Class) -> Result<usize, Error> {
        let wanted = self.device_port(class);
        if let Some(index) = self.open.iter().position(|(device, _)| device == wanted) {
            return Ok(index);
        }
        self.open.push((wanted.clone(), Port::open(wanted)?));
        Ok(self.open.len() - 1)
    }
}

/// The service of an agent that only sends MADs of this class, version and OUI.
fn sender(mad: &[u8]) -> Service {
    let header = MadHeader::get(mad, 0, MadHeader::BITS);
    let mut service = Service::new(header.class(), []).with_oui(payload::oui(mad).unwrap_or(0));
    service.version = header.class_version();
    service
}

/// Converts a umad message. A nonzero status means that the kernel has stopped waiting for an
/// answer.
pub(crate) fn packet(message: Message) -> Packet {
    match MadHeader::from_bytes(message.mad()) {
        Ok(header) if message.status() != 0 => Packet::Expired(header),
        _ => Packet::Mad { from: message.address(), mad: message.into_mad().into() },
    }
}

impl Transport for UmadTransport {
    fn send(&mut self, transmit: &Transmit) -> Result<(), SendError> {
        let (to, agent) = (self.address(transmit), self.agent(&transmit.mad)?);
        match self.write(agent, &to, &transmit.mad, transmit.timeout, transmit.retries) {
            Err(error) if self.lacks_grh(transmit, &error) => {
                Err(SendError::NeedsGrh(self.local()?))
            }
            result => result,
        }
    }

    fn listen(&mut self, services: &[Service]) -> Result<(), Error> {
        for service in services {
            adapter::check_arrives(service, self.device_port(service.class))?;
        }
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
        let (agent, retries) = match response.is_rmpp() {
            true => (self.rmpp_agent(response)?, RMPP_RETRIES),
            false => (self.agent(response.mad())?, 0),
        };
        // With a timeout, the kernel would wait for an answer to the response.
        self.write(agent, response.to(), response.mad(), Duration::ZERO, retries)
    }

    fn recv(&mut self, timeout: Duration) -> Result<Option<Packet>, Error> {
        match self.open.as_slice() {
            [] => {
                std::thread::sleep(timeout);
                Ok(None)
            }
            [(_, port)] => Ok(port.recv(Some(timeout))?.map(packet)),
            _ => match Port::wait(&self.ports().collect::<Vec<_>>(), Some(timeout))? {
                Some(ready) => Ok(self.open[ready].1.try_recv()?.map(packet)),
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

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use ib_umad::{Grh, Lid, Sysfs};

    use super::*;
    use crate::requests::engine::{Config, Engine};
    use crate::requests::request::Request;

    const EINVAL: i32 = 22;
    const ENOMEM: i32 = 12;

    fn transport(root: &tempfile::TempDir, link_layer: &str) -> UmadTransport {
        let port = root.path().join("class/infiniband/mlx5_0/ports/1");
        std::fs::create_dir_all(port.join("pkeys")).unwrap();
        let pkeys = [("pkeys/0", "0x8001"), ("pkeys/1", "0x7fff"), ("pkeys/2", "0xffff")];
        for (name, text) in pkeys.into_iter().chain([("link_layer", link_layer)]) {
            std::fs::write(port.join(name), text).unwrap();
        }
        let port = Sysfs::at(root.path()).device("mlx5_0").unwrap().port(1).unwrap();
        UmadTransport::new(port.into())
    }

    fn transmit(class: Class, config: Config) -> Transmit {
        let mut engine = Engine::new(config, 1);
        engine.submit((), Request::class_port_info(class, Lid(1)));
        engine.poll_transmit(Instant::now()).unwrap()
    }

    #[test]
    fn the_management_partition_is_used_unless_one_is_chosen() {
        let (root, usual) = (tempfile::tempdir().unwrap(), Config::default);
        let mut transport = transport(&root, "InfiniBand");
        let mut index = |class, config| transport.address(&transmit(class, config)).pkey_index;
        assert_eq!(index(Class::SUBN_ADM, usual()), 2);
        assert_eq!(index(Class::PERF, usual()), 2);
        assert_eq!(index(Class::SUBN, usual()), 0);
        assert_eq!(index(Class::PERF, Config { pkey_index: Some(1), ..usual() }), 1);
        assert_eq!(index(Class::PERF, Config { pkey_index: Some(0), ..usual() }), 0);
    }

    #[test]
    fn only_einval_for_a_general_service_on_infiniband_asks_for_a_grh() {
        let root = tempfile::tempdir().unwrap();
        let lacks_grh = |link_layer, transmit: &Transmit, errno| {
            let refusal = SendError::Refused { errno: Some(errno), message: String::new() };
            transport(&root, link_layer).lacks_grh(transmit, &refusal)
        };
        let mut counters = transmit(Class::PERF, Config::default());
        assert!(lacks_grh("InfiniBand", &counters, EINVAL));
        assert!(!lacks_grh("InfiniBand", &counters, ENOMEM));
        assert!(!lacks_grh("Ethernet", &counters, EINVAL));
        assert!(!lacks_grh("InfiniBand", &transmit(Class::SUBN, Config::default()), EINVAL));
        counters.address.grh = Some(Grh::default());
        assert!(!lacks_grh("InfiniBand", &counters, EINVAL));
    }
}
