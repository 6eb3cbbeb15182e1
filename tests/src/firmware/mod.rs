//! Made-up NVIDIA firmware, which answers the vendor class on a fake fabric or on ibsim.
//!
//! This module does not use the library's layouts, but its offsets come from the same reading of
//! NVIDIA's tables. The independent check of the layouts is
//! `tests/tests/library/attributes/registers.rs`.

mod memory;
mod registers;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use ib_mad::fabric::Fabric as Graph;
use ib_mad::snapshot::Snapshot;

use self::memory::Memory;
use crate::fake::{Answer, End, Fake, Network, Request};
use crate::{Fabric, Hooked, Verdict};

/// A bit error rate as firmware writes it: `(7, 11)` is 7e-11.
pub type Rate = (u8, u8);

/// The rate by which firmware reports that there were no errors.
pub const NO_ERRORS: Rate = (15, 255);

/// The values in a port's registers.
#[derive(Clone, Debug)]
pub struct Port {
    /// Whether the link is up.
    pub is_up: bool,
    /// The code of the link's FEC mode.
    pub fec: u16,
    /// The raw, effective and symbol bit error rates.
    pub rates: [Rate; 3],
    /// The counts of effective errors and of symbol errors.
    pub errors: [u64; 2],
    /// The time since the port's counters were cleared. The port receives 200 Gb in each second.
    pub seconds: u64,
    /// 1 for an active cable, 2 for an optical module, 3 for copper.
    pub cable_type: u8,
    /// The module's serial number.
    pub serial: String,
    /// The module's temperature.
    pub celsius: i16,
    /// The light that each lane of the module receives.
    pub rx_microwatts: Vec<u16>,
    /// The lanes of the module that this port uses, counted from 0.
    pub lanes: Vec<u8>,
    /// The module's firmware version, encoded as in its register.
    pub module_firmware: u32,
    /// The code and the message on the port's troubleshooting page.
    pub trouble: (u16, String),
    /// The code of the reason why the link last went down.
    pub down_reason: u8,
}

/// The values in a node's registers.
#[derive(Clone, Debug)]
pub struct Node {
    is_switch: bool,
    /// The firmware version.
    pub version: [u32; 3],
    /// The PSID, which identifies the board.
    pub psid: String,
    /// The chip's manufacturing process: 2 is 28 nm, 3 is 16 nm, and 4 is 7 nm.
    pub process: u8,
    /// The chip's temperature.
    pub celsius: i16,
    /// The speed of each fan, starting with fan 1.
    pub rpm: Vec<u16>,
    /// The state of each power supply of a switch: its first byte, fourth byte and eighth byte.
    pub supplies: [[u8; 3]; 2],
    /// The lanes and generation of an adapter's PCIe link. The card can do 16 and 4.
    pub pcie: (u8, u8),
    /// The highest PCIe generation of the adapter's slot, or 0 if that is not known.
    pub slot_generation: u8,
    /// The number of requests that the node answers before it falls silent.
    pub answers: usize,
    /// The IDs of the registers that the node does not have.
    pub lacks: Vec<u16>,
    /// Whether GeneralInfo offers registers.
    pub has_registers: bool,
    /// Whether a request can select a port by its InfiniBand number. If not, the chip uses its own
    /// port numbers, which are 1, 3, 5 and so on.
    pub knows_numbering: bool,
    /// Whether the node reports light in microwatts when a request asks for that unit.
    pub knows_microwatts: bool,
    /// A register's ID, and the bytes with which the node answers every request for that register.
    pub planted: Option<(u16, [u8; 220])>,
    /// The last request for the first block of the `planted` register.
    pub last_request: Vec<u8>,
    memory: Memory,
    /// The node's ports, by their numbers.
    pub ports: BTreeMap<u8, Port>,
}

/// The firmware of every node of a fabric. It reports healthy values until a test changes them. A
/// node is named by the first word of its description. All clones share the same state.
#[derive(Clone, Debug)]
pub struct Firmware(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    nodes: BTreeMap<String, Node>,
    by_lid: BTreeMap<u16, String>,
}

impl Firmware {
    /// Installs firmware on a fake fabric, for the nodes and cables that the fabric has now.
    pub fn on(fake: &Fake) -> Self {
        let firmware = Self::of(&fake.client().discover().expect("discovering the fake"));
        let hook = firmware.clone();
        fake.hook(move |request, network| hook.answer(request, network));
        fake.take_requests();
        firmware
    }

    /// Installs firmware on ibsim. Only programs that run in the returned shell can reach it.
    pub fn on_simulator(fabric: &Fabric) -> (Self, Hooked) {
        let (firmware, hook) = Self::with_hook(fabric);
        (firmware, fabric.hooked(hook))
    }

    /// The firmware of a simulated fabric's nodes, and a hook that answers for it.
    pub fn with_hook(
        fabric: &Fabric,
    ) -> (Self, impl FnMut(u16, &mut [u8; 256]) -> Verdict + Send + use<>) {
        fabric.unlogged().ours("ibfabric snapshot firmware.snap").assert_ok();
        let snapshot = Snapshot::open(fabric.path("firmware.snap")).expect("a snapshot");
        let firmware = Self::of(&snapshot.fabric);
        let shared = firmware.clone();
        let hook = move |lid, mad: &mut [u8; 256]| match mad[1] == 0x0a {
            true if shared.fill(lid, mad) => Verdict::Answer,
            true => Verdict::Drop,
            false => Verdict::Pass,
        };
        (firmware, hook)
    }

    fn of(fabric: &Graph) -> Self {
        let mut state = State::default();
        for node in fabric.nodes() {
            let name = node.to_string().split(' ').next().unwrap_or_default().to_owned();
            let lids = node.end_ports().filter_map(|port| port.lid());
            state.by_lid.extend(lids.map(|lid| (lid.0, name.clone())));
            let ports = node.ports().map(|port| {
                let first = port.peer().map(|peer| peer.id().min(port.id()));
                let serial = first.map(|end| format!("SN{:05}{:03}", end.node.0, end.number));
                (port.number(), Port::new(serial))
            });
            state.nodes.insert(name, Node::new(node.is_switch(), ports.collect()));
        }
        Self(Arc::new(Mutex::new(state)))
    }

    /// Reads or changes a node.
    pub fn node<T>(&self, name: &str, change: impl FnOnce(&mut Node) -> T) -> T {
        change(self.0.lock().unwrap().nodes.get_mut(name).expect("a node of this name"))
    }

    /// The LID of a node.
    pub fn lid(&self, name: &str) -> u16 {
        let by_lid = &self.0.lock().unwrap().by_lid;
        *by_lid.iter().find(|(_, own)| *own == name).expect("a node of this name").0
    }

    /// Reads or changes a port.
    pub fn port<T>(&self, (name, number): End, change: impl FnOnce(&mut Port) -> T) -> T {
        self.node(name, |node| change(node.ports.get_mut(&number).expect("a port of this number")))
    }

    /// Answers a request as the hook of [`Firmware::on`] does. A test calls this from its own hook.
    pub fn answer(&self, request: &Request, network: &mut Network) -> Answer {
        let mut mad = request.mad.clone();
        match request.class() {
            0x0a if request.node.is_some() && self.fill(request.lid, &mut mad) => {
                request.reply(&[]).edit_mad(|reply| reply.clone_from(&mad))
            }
            0x0a => Answer::none(),
            _ => network.answer(request),
        }
    }

    /// Changes a request into its response, and returns whether the node answers.
    fn fill(&self, lid: u16, mad: &mut [u8]) -> bool {
        let State { nodes, by_lid } = &mut *self.0.lock().unwrap();
        let node = by_lid.get(&lid).and_then(|name| nodes.get_mut(name));
        let Some(node) = node.filter(|node| node.answers > 0) else {
            return false;
        };
        node.answers -= 1;
        let id = u16::from_be_bytes([mad[22], mad[23]]);
        let planted = node.planted.filter(|planted| planted.0 == id);
        mad[5] = match (mad[16], mad[17], planted) {
            (0, 0x01, _) => 0,
            (0, 0x17, _) => node.general_info(&mut mad[32..]),
            (0, 0x50, _) => {
                node.memory.access(mad);
                0
            }
            (0, 0x51, _) if node.lacks.contains(&id) => 0x14,
            (0, 0x51, _) if mad[33] > 0 => {
                mad[36..].fill(0);
                0
            }
            (0, 0x51, Some((_, bytes))) => {
                node.last_request = mad.into();
                mad[36..].copy_from_slice(&bytes);
                0
            }
            (0, 0x51, None) => node.register(id, &mut mad[36..]),
            _ => 0x0c,
        };
        mad[3] = 0x81;
        true
    }
}

impl Node {
    fn new(is_switch: bool, ports: BTreeMap<u8, Port>) -> Self {
        Self {
            is_switch,
            version: if is_switch { [27, 2010, 6102] } else { [20, 39, 1002] },
            psid: if is_switch { "MT_0000000063" } else { "MT_0000000223" }.into(),
            process: 3,
            celsius: 53,
            rpm: vec![6123; 2],
            supplies: [[0x50, 0x10, 2]; 2],
            pcie: (16, 4),
            slot_generation: 4,
            answers: usize::MAX,
            lacks: Vec::new(),
            has_registers: true,
            knows_numbering: true,
            knows_microwatts: true,
            planted: None,
            last_request: Vec::new(),
            memory: Memory::default(),
            ports,
        }
    }
}

impl Port {
    /// A sound link on a cable with this serial number, or an empty cage.
    fn new(serial: Option<String>) -> Self {
        let trouble = if serial.is_some() { (0, "No issue") } else { (1024, "Cable is unplugged") };
        Self {
            is_up: serial.is_some(),
            fec: 13,
            rates: [(4, 9), NO_ERRORS, NO_ERRORS],
            errors: [0; 2],
            seconds: 600,
            cable_type: if serial.is_some() { 1 } else { 4 },
            serial: serial.unwrap_or_default(),
            celsius: 41,
            rx_microwatts: vec![794, 795, 796, 797],
            lanes: vec![0, 1, 2, 3],
            module_firmware: 0x2664_0079,
            trouble: (trouble.0, trouble.1.into()),
            down_reason: 0,
        }
    }
}
