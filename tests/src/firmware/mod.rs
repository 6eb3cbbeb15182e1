//! Made-up NVIDIA firmware, which answers the vendor class on a fake fabric or on ibsim.
//!
//! It spells out its own offsets, but from the same reading as the library's. What the layouts are
//! held against is in `tests/tests/library/attributes/registers.rs`.

mod memory;
mod registers;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use ib_mad::fabric::Fabric as Graph;
use ib_mad::snapshot::Snapshot;

use self::memory::Memory;
use crate::fake::{Answer, End, Fake, Network, Request};
use crate::{Fabric, Hooked, Verdict};

/// A rate as firmware writes it: `(7, 11)` is 7e-11.
pub type Rate = (u8, u8);

/// The rate of no errors.
pub const NO_ERRORS: Rate = (15, 255);

/// What a port's registers say.
#[derive(Clone, Debug)]
pub struct Port {
    /// The link's state.
    pub is_up: bool,
    /// The code of its FEC.
    pub fec: u16,
    /// Raw, effective and symbol.
    pub rates: [Rate; 3],
    /// Effective and symbol.
    pub errors: [u64; 2],
    /// Since its counters were cleared. It receives 200 Gb in each.
    pub seconds: u64,
    /// 1 for an active cable, 2 for an optical module, 3 for copper.
    pub cable_type: u8,
    /// The module's.
    pub serial: String,
    /// The module's.
    pub celsius: i16,
    /// By lane.
    pub rx_microwatts: Vec<u16>,
    /// The module's lanes that are this port's, counted from 0.
    pub lanes: Vec<u8>,
    /// The module's, as its register has it.
    pub module_firmware: u32,
    /// The code and sentence of what is amiss.
    pub trouble: (u16, String),
    /// The code of why it last went down.
    pub down_reason: u8,
}

/// What a node's registers say.
#[derive(Clone, Debug)]
pub struct Node {
    is_switch: bool,
    /// Of its firmware.
    pub version: [u32; 3],
    /// Its board.
    pub psid: String,
    /// 2 is 28 nm, 3 is 16 nm, and 4 is 7 nm.
    pub process: u8,
    /// Its chip's.
    pub celsius: i16,
    /// Of its fans, from number 1.
    pub rpm: Vec<u16>,
    /// The state of each power supply of a switch: its first byte, fourth byte and eighth byte.
    pub supplies: [[u8; 3]; 2],
    /// The lanes and generation of an adapter's PCIe link. The card can do 16 and 4.
    pub pcie: (u8, u8),
    /// The generation that its slot can do, or 0 if that is not known.
    pub slot_generation: u8,
    /// How many more requests it answers.
    pub answers: usize,
    /// The registers that it does not have.
    pub lacks: Vec<u16>,
    /// Whether GeneralInfo offers registers.
    pub has_registers: bool,
    /// Whether it takes a port's InfiniBand number when told to. The chip's are 1, 3, 5 and so on.
    pub knows_numbering: bool,
    /// Whether it gives microwatts when asked to.
    pub knows_microwatts: bool,
    /// The bytes with which it answers one register, whatever is asked.
    pub planted: Option<(u16, [u8; 220])>,
    /// The last request for the first block of that register.
    pub last_request: Vec<u8>,
    memory: Memory,
    /// By number.
    pub ports: BTreeMap<u8, Port>,
}

/// The firmware of every node of a fabric, healthy until it is changed. Nodes go by the first
/// word of their description. Clones share everything.
#[derive(Clone, Debug)]
pub struct Firmware(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    nodes: BTreeMap<String, Node>,
    by_lid: BTreeMap<u16, String>,
}

impl Firmware {
    /// Has it answer on a fake fabric, as that is cabled now.
    pub fn on(fake: &Fake) -> Self {
        let firmware = Self::of(&fake.client().discover().expect("discovering the fake"));
        let hook = firmware.clone();
        fake.hook(move |request, network| hook.answer(request, network));
        fake.take_requests();
        firmware
    }

    /// Has it answer on ibsim, to the programs of the shell that it returns.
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

    /// What the fake fabric's hook answers, for a hook that wraps it.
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

    /// Makes a request its answer, unless there is none.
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
