//! An open umad descriptor.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::sys::abi::{self, Header};
use super::sys::{self, Fd};
use crate::backend::{Channel, Tries, whole_milliseconds};
use crate::{Address, AgentId, DevicePort, Error, Message, Operation, Port, Registration, Rmpp};

const MAD_SIZE: usize = 256;
/// The longest segment, which is Omni-Path's. The kernel refuses a read into a buffer that is too
/// small for one segment.
const LONGEST_SEGMENT: usize = 2048;
/// Longer waits take several polls, since ibsim counts microseconds in an `int`.
const LONGEST_POLL: Duration = Duration::from_secs(1800);

#[derive(Debug)]
pub(crate) struct Node {
    /// A copy of the descriptor on tokio's reactor, once a task has waited for it.
    #[cfg(feature = "tokio")]
    watched: tokio::sync::OnceCell<tokio::io::unix::AsyncFd<std::os::fd::OwnedFd>>,
    fd: Fd,
    path: PathBuf,
    /// The size of the header before each MAD. It is known once the first agent is registered.
    header_size: Option<usize>,
}

impl Channel for Node {
    fn open(port: &DevicePort) -> Result<Self, Error> {
        let path = port.umad_node()?;
        if let Ok(version) = port.device().backend().umad_abi_version()
            && version != abi::VERSION
        {
            return Err(Error::Abi(version));
        }
        let fd = Fd::open(&path, libc::O_RDWR | libc::O_NONBLOCK)
            .map_err(|error| Error::os(Operation::Open, &path, &error))?;
        Ok(Self {
            #[cfg(feature = "tokio")]
            watched: Default::default(),
            fd,
            path,
            header_size: None,
        })
    }

    fn register(&mut self, agent: &Registration) -> Result<AgentId, Error> {
        let (id, header_size) = self
            .register_either_way(agent)
            .map_err(|error| self.error(Operation::Register, &error))?;
        self.header_size = Some(header_size);
        Ok(AgentId(id))
    }

    fn unregister(&mut self, agent: AgentId) -> Result<(), Error> {
        self.fd.unregister_agent(agent.0).map_err(|error| self.error(Operation::Unregister, &error))
    }

    fn send(&self, agent: AgentId, to: &Address, mad: &[u8], tries: Tries) -> Result<(), Error> {
        let header_size = self.header_size();
        if to.pkey_index != 0 && header_size == Header::OLD_SIZE {
            return Err(Error::Invalid(
                "this kernel or simulator has the old umad header, which supports only P_Key index 0",
            ));
        }
        let mut header = Header::new(to);
        header.id = agent.0;
        header.timeout_ms = tries.timeout_ms as u32;
        header.retries = tries.retries as u32;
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

    fn recv(&self, timeout: Option<Duration>) -> Result<Option<Message>, Error> {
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

    fn try_recv(&self) -> Result<Option<Message>, Error> {
        match self.read_message() {
            Ok(message) => Ok(Some(message)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(self.error(Operation::Receive, &error)),
        }
    }

    fn wait(nodes: &[&Self], timeout: Option<Duration>) -> Result<Option<usize>, Error> {
        let mut fds: Vec<_> = nodes.iter().map(|node| node.pollfd()).collect();
        let ready = Wait::new(timeout)
            .poll(&mut fds)
            .map_err(|error| nodes[0].error(Operation::Receive, &error))?;
        Ok(ready.then(|| fds.iter().position(|fd| fd.revents != 0).unwrap_or(0)))
    }

    #[cfg(feature = "tokio")]
    async fn recv_async(&self) -> Result<Message, Error> {
        use tokio::io::Interest;
        use tokio::io::unix::AsyncFd;

        // A removed device reports only an error, not that it is readable.
        const INTEREST: Interest = Interest::READABLE.add(Interest::ERROR);
        // tokio's replacement for this call is unsafe, because the descriptor must stay open and
        // unchanged. An owned descriptor meets that requirement.
        #[allow(deprecated)]
        let watch =
            async || AsyncFd::with_interest(self.fd.as_fd().try_clone_to_owned()?, INTEREST);
        let failed = |error| self.error(Operation::Receive, &error);
        let watched = self.watched.get_or_try_init(watch).await.map_err(failed)?;
        loop {
            let mut readiness = watched.ready(INTEREST).await.map_err(failed)?;
            match self.try_recv()? {
                Some(message) => return Ok(message),
                None => readiness.clear_ready(),
            }
        }
    }
}

impl Node {
    /// Registers with REGISTER_AGENT2 if possible, which switches to the long header with a P_Key
    /// index. ibsim and kernels before 3.17 lack that ioctl, and ibsim accepts ENABLE_PKEY without
    /// acting on it, so the fallback keeps the short header.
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
        Error::os(operation, &self.path, error)
    }
}

/// This method exists only on Linux.
impl Port {
    /// The device node.
    pub fn node(&self) -> &Path {
        &self.channel.path
    }
}

impl AsRawFd for Port {
    #[doc(alias = "umad_get_fd")]
    fn as_raw_fd(&self) -> RawFd {
        self.channel.fd.raw()
    }
}

/// On Linux, an event loop can watch this non-blocking descriptor and call [`Port::try_recv`].
impl AsFd for Port {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.channel.fd.as_fd()
    }
}

fn message(header: &Header, mad: Vec<u8>) -> Message {
    Message { agent: AgentId(header.id), address: header.address(), status: header.status, mad }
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

    /// Subtracts the time that has passed, and returns whether any time is left.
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
