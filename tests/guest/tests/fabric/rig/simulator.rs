//! A client of ibsim, which speaks the protocol of its `include/ibsim.h`.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::os::fd::{AsRawFd, RawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use super::PATIENCE;

pub(super) const PERMISSIVE_LID: u16 = 0xffff;
const MAGIC: u32 = 0xdead_beef;
/// The bytes before the MAD in a `struct sim_request`.
const HEAD: usize = 32;

#[derive(Clone, Copy)]
pub(super) enum Control {
    Connect = 1,
    NodeInfo = 7,
    PortInfo = 8,
    SetIsSm = 9,
    PKeys = 10,
}

/// A packet that a client receives from ibsim.
pub(super) struct Arrival {
    pub(super) source_lid: u16,
    /// Whether this is the client's own packet, which ibsim could not deliver.
    pub(super) is_lost: bool,
    pub(super) mad: [u8; 256],
}

pub(super) struct Client {
    id: u32,
    control: UnixDatagram,
    packets: UnixDatagram,
    unsent: VecDeque<Vec<u8>>,
}

impl Client {
    /// Attaches at the first port of `node`. Each client needs a `number` of its own, above 0.
    pub(super) fn attach(socket_name: &str, node: &str, number: u32) -> Self {
        let address =
            |end: &str| SocketAddr::from_abstract_name(format!("{socket_name}:{end}\0")).unwrap();
        let bind = |end| UnixDatagram::bind_addr(&address(&format!("{end}{number}"))).unwrap();
        let mut client =
            Self { id: 0, control: bind("ctl"), packets: bind("in"), unsent: VecDeque::new() };
        client.control.connect_addr(&address("ctl")).unwrap();
        client.control.set_read_timeout(Some(PATIENCE)).unwrap();
        let wish = [&number.to_ne_bytes()[..], &[0; 8], node.as_bytes()].concat();
        client.id =
            u32::from_ne_bytes(client.ask(Control::Connect, &wish)[..4].try_into().unwrap());
        client.packets.connect_addr(&address(&format!("out{}", client.id))).unwrap();
        client.packets.set_nonblocking(true).unwrap();
        client
    }

    pub(super) fn ask(&self, control: Control, data: &[u8]) -> [u8; 64] {
        let mut message = [MAGIC, self.id, control as u32, 64].map(u32::to_ne_bytes).concat();
        message.extend(data);
        message.resize(16 + 64, 0);
        self.control.send(&message).unwrap();
        // A socket with a timeout is interrupted even by a signal that has no handler.
        while let Err(error) = self.control.recv(&mut message) {
            assert_eq!(error.kind(), ErrorKind::Interrupted, "ibsim does not answer");
        }
        assert_eq!(message[8..12], (control as u32).to_ne_bytes(), "ibsim refused");
        message[16..].try_into().unwrap()
    }

    /// Queues a packet for [`flush`](Self::flush). For a source of 0, ibsim puts the port's LID.
    pub(super) fn send(&mut self, (source, destination): (u16, u16), qp: u8, mad: &[u8; 256]) {
        let lids = [destination, source].map(|lid| u32::from(lid) << 16);
        let words: [u32; HEAD / 4] = [lids[0], lids[1], qp.into(), qp.into(), 0, 0, 0, 256];
        self.unsent.push_back([words.map(u32::to_be_bytes).as_flattened(), mad].concat());
    }

    /// Sends as much as ibsim has room for.
    pub(super) fn flush(&mut self) {
        while self.unsent.front().is_some_and(|packet| self.packets.send(packet).is_ok()) {
            self.unsent.pop_front();
        }
    }

    pub(super) fn try_recv(&self) -> Option<Arrival> {
        let mut packet = [0; HEAD + 256];
        self.packets.recv(&mut packet).ok()?;
        Some(Arrival {
            source_lid: u16::from_be_bytes([packet[4], packet[5]]),
            is_lost: packet[16..20] != [0; 4],
            mad: packet[HEAD..].try_into().unwrap(),
        })
    }

    /// The descriptor and the events to wait for.
    pub(super) fn interest(&self) -> (RawFd, i16) {
        let room = if self.unsent.is_empty() { 0 } else { libc::POLLOUT };
        (self.packets.as_raw_fd(), libc::POLLIN | room)
    }
}
