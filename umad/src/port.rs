//! An open umad descriptor.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::sys::abi::{self, Header};
use crate::sys::{self, Fd};
use crate::{Address, AgentId, DevicePort, Error, Message, Operation, Registration, Rmpp};

const MAD_SIZE: usize = 256;
/// The common and RMPP headers, which the kernel reads from every MAD.
const SHORTEST_MAD: usize = 36;
/// The kernel refuses a buffer that is too small for one segment, and Omni-Path's are this long.
const LONGEST_SEGMENT: usize = 2048;
/// Longer waits take several polls, since ibsim counts microseconds in an `int`.
const LONGEST_POLL: Duration = Duration::from_secs(1800);

/// A port that is open for sending and receiving MADs. Dropping it unregisters its agents.
///
/// Register agents first; then any number of threads may send and receive through `&Port`.
/// The descriptor is non-blocking: an event loop can watch it and call [`try_recv`](Self::try_recv).
#[derive(Debug)]
pub struct Port {
    fd: Fd,
    node: PathBuf,
    device_port: DevicePort,
    /// The size of the header before each MAD, which the first registration settles.
    header_size: Option<usize>,
}

impl Port {
    /// Opens the port's `/dev/infiniband/umadN`, whatever the port's state.
    #[doc(alias = "umad_open_port")]
    pub fn open(port: &DevicePort) -> Result<Self, Error> {
        let node = port.umad_node()?;
        if let Ok(version) = port.device().sysfs().umad_abi_version()
            && version != abi::VERSION
        {
            return Err(Error::Abi(version));
        }
        let fd = Fd::open(&node, libc::O_RDWR | libc::O_NONBLOCK)
            .map_err(|error| Error::os(Operation::Open, &node, &error))?;
        Ok(Self { fd, node, device_port: port.clone(), header_size: None })
    }

    /// The port that this was opened on.
    pub fn device_port(&self) -> &DevicePort {
        &self.device_port
    }

    /// The device node.
    pub fn node(&self) -> &Path {
        &self.node
    }

    /// Registers an agent. A descriptor holds up to 32.
    #[doc(alias = "umad_register", alias = "umad_register2")]
    pub fn register(&mut self, agent: &Registration) -> Result<AgentId, Error> {
        agent.check()?;
        let (id, header_size) = self
            .register_either_way(agent)
            .map_err(|error| self.error(Operation::Register, &error))?;
        self.header_size = Some(header_size);
        Ok(AgentId(id))
    }

    /// Prefers REGISTER_AGENT2, which brings the long header. ibsim and kernels before 3.17 lack
    /// it, and ibsim only pretends to honour ENABLE_PKEY, so there the header stays short.
    fn register_either_way(&self, agent: &Registration) -> io::Result<(u32, usize)> {
        let new = || Ok((self.fd.register_agent2(agent.into())?, Header::SIZE));
        let old = || match agent.rmpp {
            Rmpp::User => Err(io::Error::from_raw_os_error(libc::EOPNOTSUPP)),
            _ => Ok((self.fd.register_agent(agent.into())?, Header::OLD_SIZE)),
        };
        match self.header_size {
            Some(Header::OLD_SIZE) => old(),
            Some(_) => new(),
            None => new().or_else(|error: io::Error| match error.raw_os_error() {
                Some(libc::EINVAL | libc::ENOTTY) if agent.rmpp != Rmpp::User => old(),
                _ => Err(error),
            }),
        }
    }

    /// Unregisters an agent, and cancels its requests.
    #[doc(alias = "umad_unregister")]
    pub fn unregister(&mut self, agent: AgentId) -> Result<(), Error> {
        self.fd.unregister_agent(agent.0).map_err(|error| self.error(Operation::Unregister, &error))
    }

    /// Sends a MAD, or with kernel RMPP a message of any length.
    ///
    /// The kernel sends a request up to `retries + 1` times, waiting `timeout` after each, and then
    /// delivers a [`Message`] that has [`timed_out`](Message::timed_out). With a zero timeout, as
    /// for responses, it awaits nothing and discards any answer. It replaces the upper 32 bits of a
    /// request's TID, and refuses a TID that is still in flight.
    #[doc(alias = "umad_send")]
    pub fn send(
        &self,
        agent: AgentId,
        to: &Address,
        mad: &[u8],
        timeout: Duration,
        retries: u32,
    ) -> Result<(), Error> {
        let header_size = self.header_size();
        check_outgoing(to, mad, header_size)?;
        let mut header = Header::new(to);
        header.id = agent.0;
        header.timeout_ms = whole_milliseconds(timeout) as u32;
        header.retries = retries.min(i32::MAX as u32);
        let header = &header.to_bytes()[..header_size];

        // The kernel takes each write as one whole message.
        let mut packet = [0; Header::SIZE + MAD_SIZE];
        let written = match packet.get_mut(..header_size + mad.len()) {
            Some(packet) => {
                packet[..header_size].copy_from_slice(header);
                packet[header_size..].copy_from_slice(mad);
                self.fd.write(packet)
            }
            None => self.fd.write(&[header, mad].concat()),
        };
        written.map(drop).map_err(|error| self.error(Operation::Send, &error))
    }

    /// Waits for the next message, for ever if `timeout` is `None`. Returns `None` when time is up.
    ///
    /// The timeout is rounded up to whole milliseconds, and signals do not cut it short.
    #[doc(alias = "umad_recv")]
    pub fn recv(&self, timeout: Option<Duration>) -> Result<Option<Message>, Error> {
        let mut wait = Wait::new(timeout);
        let mut fds = [self.pollfd()];
        while wait.poll(&mut fds).map_err(|error| self.error(Operation::Receive, &error))? {
            if let Some(message) = self.try_recv()? {
                return Ok(Some(message));
            }
            if fds[0].revents & !libc::POLLIN != 0 {
                return Err(
                    self.error(Operation::Receive, &io::Error::from_raw_os_error(libc::EIO))
                );
            }
            // Another thread took the message.
            if !wait.resume() {
                break;
            }
        }
        Ok(None)
    }

    /// Takes the next message if there is one, without waiting.
    pub fn try_recv(&self) -> Result<Option<Message>, Error> {
        match self.read_message() {
            Ok(message) => Ok(Some(message)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(self.error(Operation::Receive, &error)),
        }
    }

    /// Waits until one of `ports` has a message or has lost its device, and returns its index.
    ///
    /// The timeout is as for [`recv`](Self::recv). ibsim watches only the first port.
    #[doc(alias = "umad_poll")]
    pub fn wait(ports: &[&Port], timeout: Option<Duration>) -> Result<Option<usize>, Error> {
        let first = ports.first().ok_or(Error::Invalid("there is no port to wait on"))?;
        let mut fds: Vec<_> = ports.iter().map(|port| port.pollfd()).collect();
        let ready = Wait::new(timeout)
            .poll(&mut fds)
            .map_err(|error| first.error(Operation::Receive, &error))?;
        Ok(ready.then(|| fds.iter().position(|fd| fd.revents != 0).unwrap_or(0)))
    }

    fn read_message(&self) -> io::Result<Message> {
        let mut segment = [0; Header::SIZE + LONGEST_SEGMENT];
        match self.fd.read(&mut segment) {
            Ok(size) => {
                let (header, mad) = self.split(&segment[..size])?;
                Ok(message(&header, mad.to_vec()))
            }
            Err(error) if error.raw_os_error() == Some(libc::ENOSPC) => {
                self.read_long_message(segment.to_vec(), error)
            }
            Err(error) => Err(error),
        }
    }

    /// A message that does not fit stays queued, and the header in `packet` says how long it is.
    /// Another thread may take it meanwhile and leave a longer one, hence the loop.
    fn read_long_message(&self, mut packet: Vec<u8>, mut error: io::Error) -> io::Result<Message> {
        loop {
            let needed = self.split(&packet)?.0.length as usize;
            if error.raw_os_error() != Some(libc::ENOSPC) || needed <= packet.len() {
                return Err(error);
            }
            packet.resize(needed, 0);
            match self.fd.read(&mut packet) {
                Ok(size) => break packet.truncate(size),
                Err(next) => error = next,
            }
        }
        let header = self.split(&packet)?.0;
        packet.drain(..self.header_size());
        Ok(message(&header, packet))
    }

    fn split<'a>(&self, packet: &'a [u8]) -> io::Result<(Header, &'a [u8])> {
        let (head, mad) = packet
            .split_at_checked(self.header_size())
            .ok_or_else(|| io::Error::from_raw_os_error(libc::EBADMSG))?;
        let mut bytes = [0; Header::SIZE];
        bytes[..head.len()].copy_from_slice(head);
        Ok((Header::from_bytes(bytes), mad))
    }

    fn header_size(&self) -> usize {
        self.header_size.unwrap_or(Header::OLD_SIZE)
    }

    fn pollfd(&self) -> libc::pollfd {
        libc::pollfd { fd: self.fd.raw(), events: libc::POLLIN, revents: 0 }
    }

    fn error(&self, operation: Operation, error: &io::Error) -> Error {
        Error::os(operation, &self.node, error)
    }
}

impl AsRawFd for Port {
    #[doc(alias = "umad_get_fd")]
    fn as_raw_fd(&self) -> RawFd {
        self.fd.raw()
    }
}

impl AsFd for Port {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

fn message(header: &Header, mad: Vec<u8>) -> Message {
    Message { agent: AgentId(header.id), address: header.address(), status: header.status, mad }
}

/// Refuses what the kernel would silently cut short.
fn check_outgoing(to: &Address, mad: &[u8], header_size: usize) -> Result<(), Error> {
    let fault = if mad.len() < SHORTEST_MAD {
        "a MAD has at least 36 bytes"
    } else if to.sl > 15 {
        "a service level is at most 15"
    } else if to.qpn >> 24 != 0 {
        "a queue pair number has at most 24 bits"
    } else if to.grh.is_some_and(|grh| grh.flow_label >> 20 != 0) {
        "a flow label has at most 20 bits"
    } else if to.pkey_index != 0 && header_size == Header::OLD_SIZE {
        "this kernel or simulator has the old umad header, which can carry no P_Key index but 0"
    } else {
        return Ok(());
    };
    Err(Error::Invalid(fault))
}

fn whole_milliseconds(time: Duration) -> i32 {
    let rounded = time.saturating_add(Duration::from_nanos(999_999));
    rounded.as_millis().try_into().unwrap_or(i32::MAX)
}

/// A timeout that can span several polls.
struct Wait {
    left: Option<Duration>,
    deadline: Option<Instant>,
}

impl Wait {
    fn new(timeout: Option<Duration>) -> Self {
        Self { left: timeout, deadline: timeout.and_then(|time| Instant::now().checked_add(time)) }
    }

    /// Takes off the time that has passed, and says whether any is left.
    fn resume(&mut self) -> bool {
        self.left =
            self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        self.left != Some(Duration::ZERO)
    }

    /// Says whether a descriptor became ready in time.
    fn poll(&mut self, fds: &mut [libc::pollfd]) -> io::Result<bool> {
        loop {
            let timeout = self.left.map_or(-1, |left| whole_milliseconds(left.min(LONGEST_POLL)));
            match sys::poll(fds, timeout) {
                Ok(1..) => return Ok(true),
                Ok(0) if self.left.is_some_and(|left| left <= LONGEST_POLL) => return Ok(false),
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ if self.resume() => {}
                _ => return Ok(false),
            }
        }
    }
}
