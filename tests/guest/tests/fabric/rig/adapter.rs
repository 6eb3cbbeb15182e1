//! One node of ibsim, as an InfiniBand device of the kernel.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, RawFd};

use super::frame::{self, Frame, Grh, Kind};
use super::port::Port;
use super::simulator::{Arrival, Client, Control, PERMISSIVE_LID};

const LID_ROUTED: u8 = 0x01;
const DIRECTED: u8 = 0x81;
const SET: u8 = 2;
// Offsets in a MAD.
pub(super) const CLASS: usize = 1;
pub(super) const METHOD: usize = 3;
const HOP_POINTER: usize = 6;
const HOP_COUNT: usize = 7;
/// ibsim overwrites the two bytes before these with its client's number.
const TRANSACTION: std::ops::Range<usize> = 10..16;

pub(super) struct Adapter {
    node: String,
    requires_grh: bool,
    simulator: Client,
    /// `None` while the kernel has no such device.
    device: Option<File>,
    /// The port state that was last sent to the kernel.
    state: [u8; 256],
    pub(super) port: Port,
    /// The requests that ibsim has not yet answered, by their transaction IDs.
    awaited: HashMap<Vec<u8>, Frame>,
}

impl Adapter {
    pub(super) fn new(socket_name: &str, node: &str, number: u32, requires_grh: bool) -> Self {
        let mut adapter = Self {
            node: node.into(),
            requires_grh,
            simulator: Client::attach(socket_name, node, number),
            device: None,
            state: [0; 256],
            port: Port::default(),
            awaited: HashMap::new(),
        };
        adapter.add_device();
        adapter
    }

    pub(super) fn add_device(&mut self) {
        let device = File::options().read(true).write(true).open("/dev/simadapter");
        (self.device, self.state) = (Some(device.unwrap()), [0; 256]);
        self.refresh();
    }

    pub(super) fn take_device(&mut self) -> Option<File> {
        self.device.take()
    }

    /// Reads the port's state from ibsim, and tells the kernel of any change.
    pub(super) fn refresh(&mut self) {
        let [mut node, port, pkeys] = [Control::NodeInfo, Control::PortInfo, Control::PKeys]
            .map(|control| self.simulator.ask(control, &[]));
        // ibsim gives port 1 the GUID after its node's.
        let guid = u64::from_be_bytes(node[12..20].try_into().unwrap()) + 1;
        node[20..28].copy_from_slice(&guid.to_be_bytes());
        self.port = Port::new(guid, &port, &pkeys, self.requires_grh);

        let mut state = [&node[..40], &port, self.node.as_bytes()].concat();
        state.resize(40 + 64 + 64, 0);
        state.extend(pkeys.into_iter().chain([self.requires_grh.into()]));
        state.resize(256, 0);
        if state != self.state {
            self.state.copy_from_slice(&state);
            self.write(Frame::new(Kind::State, self.state));
        }
    }

    pub(super) fn set_is_sm(&mut self, is_sm: bool) {
        self.simulator.ask(Control::SetIsSm, &u32::from(is_sm).to_ne_bytes());
        self.refresh();
    }

    /// The next frame that the kernel has sent.
    pub(super) fn read(&self) -> Option<Frame> {
        let mut bytes = [0; frame::LEN];
        self.device.as_ref()?.read_exact(&mut bytes).ok().map(|()| Frame::parse(&bytes))
    }

    pub(super) fn write(&self, frame: Frame) {
        if let Some(mut device) = self.device.as_ref() {
            device.write_all(&frame.to_bytes()).unwrap();
        }
    }

    /// Gives ibsim a packet, or a request to this adapter's own firmware.
    pub(super) fn send(&mut self, frame: Frame) {
        let mut mad = frame.data;
        if !is_response(&mad) {
            self.awaited.insert(mad[TRANSACTION].into(), frame);
        }
        let lids = match (mad[CLASS], frame.kind) {
            (DIRECTED, kind) => {
                // ibsim takes a route as a program writes it, before the kernel's first step.
                mad[HOP_POINTER] = 0;
                (PERMISSIVE_LID, if kind == Kind::Firmware { PERMISSIVE_LID } else { frame.lid })
            }
            (_, Kind::Firmware) => (0, self.port.lid),
            _ => (0, frame.lid),
        };
        self.simulator.send(lids, qp(&mad), &mad);
    }

    /// Gives the kernel the response to its request, addressed as if it had come back by the same
    /// path.
    pub(super) fn answer(&self, request: Frame, mut mad: [u8; 256]) {
        let id = 8..TRANSACTION.end;
        mad[id.clone()].copy_from_slice(&request.data[id]);
        if mad[CLASS] == DIRECTED {
            mad[HOP_POINTER] = 1;
        }
        let back = |grh: Grh| Grh { source: grh.destination, destination: grh.source };
        self.write(Frame { data: mad, grh: request.grh.map(back), ..request });
    }

    /// Exchanges packets with ibsim. Returns the answers to Sets, with their requests, and leaves
    /// them undelivered. A packet that ibsim drops is simply lost, so that the kernel's timers run.
    pub(super) fn exchange(&mut self) -> Vec<(Frame, Option<[u8; 256]>)> {
        self.simulator.flush();
        let mut sets = Vec::new();
        while let Some(Arrival { source_lid, is_lost, mut mad }) = self.simulator.try_recv() {
            if !is_lost && !is_response(&mad) {
                if mad[CLASS] == DIRECTED {
                    mad[HOP_POINTER] = mad[HOP_COUNT];
                }
                let frame = Frame::new(Kind::Packet, mad);
                self.write(Frame { qp: qp(&mad), lid: source_lid, ..frame });
            } else if let Some(request) = self.awaited.remove(&mad[TRANSACTION]) {
                if request.data[METHOD] == SET {
                    sets.push((request, (!is_lost).then_some(mad)));
                } else if !is_lost {
                    self.answer(request, mad);
                }
            }
        }
        sets
    }

    /// The descriptors and the events to wait for.
    pub(super) fn interests(&self) -> impl Iterator<Item = (RawFd, i16)> {
        let device = self.device.iter().map(|device| (device.as_raw_fd(), libc::POLLIN));
        device.chain([self.simulator.interest()])
    }
}

pub(super) fn is_response(mad: &[u8; 256]) -> bool {
    const TRAP_REPRESS: u8 = 7;
    mad[METHOD] & 0x80 != 0 || mad[METHOD] == TRAP_REPRESS
}

fn qp(mad: &[u8; 256]) -> u8 {
    (!matches!(mad[CLASS], LID_ROUTED | DIRECTED)).into()
}
