//! The nodes, ports and cables of a fake fabric. Their fields are public, so that a test can set up
//! any state. Fields hidden from the documentation are for this project's tests, and are not
//! stable.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Counter, Speed};

/// A node's name and one of its port numbers.
pub type End<'a> = (&'a str, u8);

/// A switch, adapter or router.
#[derive(Clone, Debug)]
pub struct Node {
    /// The name by which tests refer to the node.
    pub name: String,
    /// NodeInfo's NodeType: 1 for an adapter, 2 for a switch, 3 for a router.
    #[doc(hidden)]
    pub kind: u8,
    /// The NodeDescription. It defaults to the name.
    pub description: Vec<u8>,
    /// The node GUID. If 0, the node at index `n` gets `0x0002c90300000000 + 0x100 * (n + 1)`. Ports
    /// of adapters and routers add their number.
    pub guid: u64,
    /// The vendor ID, which defaults to Mellanox. Only Mellanox and Bull nodes answer
    /// ExtendedPortInfo.
    pub vendor_id: u32,
    /// The device ID, which defaults to a device that supports ExtendedPortInfo.
    pub device_id: u16,
    /// The ports by number. Only switches use port 0.
    #[doc(hidden)]
    pub ports: Vec<Port>,
    /// Whether a switch's port 0 is an enhanced one.
    #[doc(hidden)]
    pub enhanced_port_0: bool,
    /// SwitchInfo's PortStateChange.
    #[doc(hidden)]
    pub port_state_change: bool,
    /// A switch's output port for each LID; 255 is none.
    #[doc(hidden)]
    pub unicast: Vec<u8>,
    /// A switch's output ports for each multicast LID.
    #[doc(hidden)]
    pub multicast: BTreeMap<u16, Vec<u8>>,
    /// The SMState of a subnet manager that runs here: 2 is standby, 3 is master.
    pub sm_state: Option<u8>,
    /// CapabilityMask of the PerfMgt ClassPortInfo; at first AllPortSelect, 64-bit counters and
    /// PortXmitWait.
    #[doc(hidden)]
    pub pma_capabilities: u16,
    /// Its CapabilityMask2; at first 0. Bit 1 offers 64-bit error counters.
    #[doc(hidden)]
    pub pma_capabilities_2: u32,
    /// Whether it is hung: it answers nothing, and forwards nothing.
    pub silent: bool,
    /// Whether its ports are the planes of one port, and whether those have one GUID.
    pub(super) has_planes: bool,
    planes_share_guid: bool,
    /// The numbers of the traps that its SA has been asked to report.
    pub(super) subscriptions: BTreeSet<u16>,
}

/// A port. Numbers are coded as in PortInfo.
#[derive(Clone, Debug, Default)]
pub struct Port {
    /// The base LID; if 0, the subnet manager gives the lowest that is free.
    pub lid: u16,
    /// LMC.
    pub lmc: u8,
    /// MasterSMLID.
    #[doc(hidden)]
    pub sm_lid: u16,
    /// PortState: 1 Down, 2 Init, 3 Armed, 4 Active.
    #[doc(hidden)]
    pub state: u8,
    /// PortPhysicalState: 2 Polling, 3 Disabled, 5 LinkUp.
    #[doc(hidden)]
    pub physical_state: u8,
    /// Sets of [`Speed::bit`].
    #[doc(hidden)]
    pub speed: Modes,
    /// Sets of widths: 1 is 1x, 2 is 4x, 4 is 8x, 8 is 12x, 16 is 2x.
    #[doc(hidden)]
    pub width: Modes,
    /// NeighborMTU.
    #[doc(hidden)]
    pub mtu: u8,
    /// OperationalVLs.
    #[doc(hidden)]
    pub vls: u8,
    /// M_Key.
    pub m_key: u64,
    /// M_KeyLeasePeriod.
    #[doc(hidden)]
    pub m_key_lease: u16,
    /// M_KeyProtectBits.
    pub m_key_protect: u8,
    /// The counter values. A missing counter is 0. A value too large for its field reads as
    /// saturated.
    pub counters: BTreeMap<Counter, u64>,
    pub(super) link: Option<Link>,
}

/// The supported, enabled and active speeds or widths of a port.
#[derive(Clone, Copy, Debug, Default)]
pub struct Modes {
    /// What it can do.
    pub supported: u16,
    /// What it offers when the link next trains.
    pub enabled: u16,
    /// What the link last trained to.
    pub active: u16,
}

/// A port's end of a cable.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub(super) peer: Place,
    /// The speeds and widths that the cable carries.
    pub(super) carries: (u16, u16),
    pub(super) trained_at: Option<Duration>,
}

/// A node's index and one of its port numbers.
pub(super) type Place = (usize, u8);

/// A cable. Its speed and width become the highest that the ports at its ends support.
#[derive(Clone, Debug)]
pub struct Cable {
    pub(super) ends: [(String, u8); 2],
    pub(super) best: (Speed, u8),
    pub(super) degraded: Option<(Speed, u8)>,
}

pub(super) const DOWN: u8 = 1;
pub(super) const INIT: u8 = 2;
pub(super) const ARMED: u8 = 3;
pub(super) const ACTIVE: u8 = 4;
pub(super) const POLLING: u8 = 2;
pub(super) const DISABLED: u8 = 3;
pub(super) const LINK_UP: u8 = 5;
pub(super) const MASTER: u8 = 3;
pub(super) const NO_PORT: u8 = 255;
pub(super) const MELLANOX: u32 = 0x2c9;

/// Lanes and their width bit, narrowest first.
pub(super) const WIDTHS: [(u8, u16); 5] = [(1, 1), (2, 16), (4, 2), (8, 4), (12, 8)];

impl Node {
    /// A channel adapter.
    pub fn adapter(name: &str, ports: u8) -> Self {
        Self::new(name, 1, 0x101b, ports)
    }

    /// A switch.
    pub fn switch(name: &str, ports: u8) -> Self {
        Self::new(name, 2, 0xd2f0, ports)
    }

    /// A router.
    pub fn router(name: &str, ports: u8) -> Self {
        Self::new(name, 3, 0xc839, ports)
    }

    fn new(name: &str, kind: u8, device_id: u16, ports: u8) -> Self {
        let mut port =
            Port { state: DOWN, physical_state: POLLING, mtu: 5, vls: 4, ..Port::default() };
        port.support((Speed::Qdr, 4));
        let mut ports = vec![port; usize::from(ports) + 1];
        (ports[0].state, ports[0].physical_state) = (ACTIVE, LINK_UP);
        (ports[0].speed.active, ports[0].width.active) = (Speed::Qdr.bit(), 2);
        Self {
            name: name.into(),
            kind,
            description: name.into(),
            guid: 0,
            vendor_id: MELLANOX,
            device_id,
            ports,
            enhanced_port_0: true,
            port_state_change: false,
            unicast: Vec::new(),
            multicast: BTreeMap::new(),
            sm_state: None,
            pma_capabilities: 1 << 8 | 1 << 9 | 1 << 12,
            pma_capabilities_2: 0,
            silent: false,
            has_planes: false,
            planes_share_guid: false,
            subscriptions: BTreeSet::new(),
        }
    }

    /// Sets the LID of a switch, or of port 1.
    pub fn lid(self, lid: u16) -> Self {
        self.with(|node| node.first_port().lid = lid)
    }

    /// Sets the LMC of a switch, or of port 1.
    pub fn lmc(self, lmc: u8) -> Self {
        self.with(|node| node.first_port().lmc = lmc)
    }

    /// Makes an adapter's ports the planes of one XDR port, which get one LID. Give each a cable
    /// of one lane. Whether real ones give one port GUID in NodeInfo is not known.
    pub fn planes(self, share_guid: bool) -> Self {
        Self { has_planes: true, planes_share_guid: share_guid, ..self }
    }

    /// Changes any field.
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// The GUID of a port.
    pub fn port_guid(&self, port: u8) -> u64 {
        let port = if self.planes_share_guid { 1 } else { self.addressed(port) };
        self.guid.wrapping_add(port.into())
    }

    pub(super) fn is_switch(&self) -> bool {
        self.kind == 2
    }

    /// The port whose LID, keys and capabilities hold for `port`.
    pub(super) fn addressed(&self, port: u8) -> u8 {
        if self.is_switch() { 0 } else { port }
    }

    pub(super) fn port_count(&self) -> u8 {
        (self.ports.len() - 1) as u8
    }

    fn first_port(&mut self) -> &mut Port {
        let number = self.addressed(1);
        &mut self.ports[usize::from(number)]
    }
}

impl Port {
    /// Supports and enables all up to a speed and a number of lanes.
    pub(super) fn support(&mut self, best: (Speed, u8)) {
        (self.speed.supported, self.width.supported) = up_to(best);
        (self.speed.enabled, self.width.enabled) = up_to(best);
    }

    pub(super) fn lids(&self) -> std::ops::Range<usize> {
        let count = if self.lid == 0 { 0 } else { 1 << self.lmc };
        usize::from(self.lid)..usize::from(self.lid) + count
    }
}

/// The sets of speeds and of widths up to a speed and a number of lanes. 2x came with HDR.
pub(super) fn up_to((speed, lanes): (Speed, u8)) -> (u16, u16) {
    let has_2x = lanes == 2 || speed.bit() >= Speed::Hdr.bit();
    let widths = WIDTHS.iter().filter(|(n, _)| *n <= lanes && (*n != 2 || has_2x));
    (speed.bit() * 2 - 1, widths.map(|(_, bit)| bit).sum())
}

impl Speed {
    /// Its bit in a fake port's sets of speeds.
    #[doc(hidden)]
    pub fn bit(self) -> u16 {
        1 << self as u16
    }
}

impl Cable {
    /// A 4x HDR cable.
    pub fn new(a: End, b: End) -> Self {
        Self {
            ends: [a, b].map(|(node, port)| (node.into(), port)),
            best: (Speed::Hdr, 4),
            degraded: None,
        }
    }

    /// Sets the speed.
    pub fn speed(mut self, speed: Speed) -> Self {
        self.best.0 = speed;
        self
    }

    /// Sets the number of lanes: 1, 2, 4, 8 or 12.
    pub fn lanes(mut self, lanes: u8) -> Self {
        self.best.1 = lanes;
        self
    }

    /// Limits the link to this speed and number of lanes, although both ports have more enabled.
    pub fn degraded(mut self, speed: Speed, lanes: u8) -> Self {
        self.degraded = Some((speed, lanes));
        self
    }
}
