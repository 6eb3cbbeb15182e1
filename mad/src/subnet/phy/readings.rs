//! What a sweep of the physical layer yields.

use std::fmt;
use std::time::SystemTime;

use super::question::Question;
use crate::subnet::fabric::{NodeId, Port, PortId};
use crate::wire::vendor::GeneralInfo;
use crate::wire::vendor::register::{
    Ber, BitErrors, Cage, ErrorStage, FanLimits, FanSpeed, Hardware, Histogram, HistogramBins,
    LaneMapping, LastDown, LinkStatus, Module, PcieLink, PowerSupplies, Process, Product,
    Temperature, Trouble, printable,
};

/// The registers of a fabric's nodes and ports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PhyReadings {
    /// When the sweep began.
    pub time: SystemTime,
    /// The nodes that the sweep was about, in order, whether or not they could be asked.
    pub nodes: Vec<NodeReading>,
    /// Their ports, by node and then by number.
    pub ports: Vec<PortReading>,
}

impl PhyReadings {
    /// The reading of one node.
    pub fn node(&self, node: NodeId) -> Option<&NodeReading> {
        self.nodes.get(self.nodes.binary_search_by_key(&node, |reading| reading.node).ok()?)
    }

    /// The reading of one port.
    pub fn port(&self, port: PortId) -> Option<&PortReading> {
        self.ports.get(self.position(port)?)
    }

    /// The rate and the number of a port's bit errors at one stage, if its firmware keeps them.
    pub fn bit_errors(&self, port: PortId, stage: ErrorStage) -> Option<(Ber, u64)> {
        self.port(port)?.errors?.at(stage, self.process(port.node))
    }

    /// The process of a node's chip.
    pub(crate) fn process(&self, node: NodeId) -> Option<Process> {
        Some(self.node(node)?.hardware?.process())
    }

    /// Takes the labels that a sweep of [cages](super::Sweep::of_cages) has found.
    pub(crate) fn add_cages(&mut self, cages: &Self) {
        for found in &cages.ports {
            if let Some(index) = self.position(found.port) {
                self.ports[index].cage = found.cage;
            }
        }
    }

    fn position(&self, port: PortId) -> Option<usize> {
        self.ports.binary_search_by_key(&port, |reading| reading.port).ok()
    }
}

/// A firmware's major, minor and subminor version. It displays as NVIDIA writes it: `27.2010.6102`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub [u32; 3]);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, subminor] = self.0;
        f.pad(&format!("{major}.{minor}.{subminor:04}"))
    }
}

/// What was read of a whole node.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeReading {
    /// The node that was read.
    pub node: NodeId,
    /// Its firmware and PSID.
    pub general: Option<GeneralInfo>,
    /// Its chip.
    pub hardware: Option<Hardware>,
    /// Its serial and part number.
    pub product: Option<Product>,
    /// The temperature of a switch's chip.
    pub temperature: Option<Temperature>,
    /// A switch's fans, if it said which it has.
    pub fans: Option<Vec<Fan>>,
    /// A switch's power supplies.
    pub power: Option<Box<PowerSupplies>>,
    /// An adapter's link to its host.
    pub pcie: Option<PcieLink>,
    /// Why some or all of it was not read.
    pub gap: Option<String>,
    /// Whether the node stopped answering or stayed busy, so that another request would probably
    /// wait too.
    pub is_unresponsive: bool,
}

impl NodeReading {
    pub(crate) fn new(node: NodeId) -> Self {
        Self {
            node,
            general: None,
            hardware: None,
            product: None,
            temperature: None,
            fans: None,
            power: None,
            pcie: None,
            gap: None,
            is_unresponsive: false,
        }
    }

    /// The version of its firmware.
    pub fn firmware(&self) -> Option<Version> {
        Some(Version(self.general?.firmware_version())).filter(|version| version.0 != [0; 3])
    }

    /// The name of its board and configuration, in printable ASCII.
    pub fn psid(&self) -> Option<String> {
        printable(&self.general?.psid())
    }

    /// Why its PCIe link was not read, if that was asked for. Releases before 0.2 did not ask.
    pub(crate) fn pcie_gap(&self) -> Option<&str> {
        self.gap.as_deref().filter(|gap| gap.contains(Question::Pcie.subject()))
    }
}

/// One fan of a switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fan {
    /// Its number, as the firmware counts.
    pub number: u8,
    /// The fan's measured speed.
    pub speed: Option<FanSpeed>,
    /// The limits of the fan's speed.
    pub limits: Option<FanLimits>,
}

impl Fan {
    /// Fans count from 1, but snapshots of releases before 0.2 may hold a fan 0.
    pub(crate) fn exists(&self) -> bool {
        self.number > 0
    }
}

/// What was read of one port.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PortReading {
    /// The port that was read.
    pub port: PortId,
    /// The link's state and FEC. If this [contradicts](Self::contradicts) PortInfo, the port's
    /// other readings are discarded.
    pub status: Option<LinkStatus>,
    /// The errors of a link that is up.
    pub errors: Option<BitErrors>,
    /// The cable or transceiver that is plugged in. It is not read if the cage is empty.
    pub module: Option<Module>,
    /// The module's lanes that this port uses. A brief sweep reads them only if some lane is
    /// outside its limits.
    pub lanes: Option<LaneMapping>,
    /// Why a link that is down does not come up.
    pub trouble: Option<Box<Trouble>>,
    /// Why the link last went down. See [`Detail`](super::Detail) for this and the next three.
    pub last_down: Option<LastDown>,
    /// The port's position on the switch's front panel.
    pub cage: Option<Cage>,
    /// The FEC histogram of a link that is up.
    pub histogram: Option<Box<Histogram>>,
    /// What the histogram's counters stand for.
    pub bins: Option<Box<HistogramBins>>,
    /// Why some of it was not read or not kept, unless its [node's gap](NodeReading::gap) says so.
    pub gap: Option<String>,
}

impl PortReading {
    pub(crate) fn new(port: PortId) -> Self {
        Self {
            port,
            status: None,
            errors: None,
            module: None,
            lanes: None,
            trouble: None,
            last_down: None,
            cage: None,
            histogram: None,
            bins: None,
            gap: None,
        }
    }

    /// Whether the register and the port's PortInfo disagree on whether the link is up. Either it
    /// changed between the two, or the register is of another port.
    pub fn contradicts(&self, port: Port<'_>) -> bool {
        self.status.zip(port.info()).is_some_and(|(own, info)| own.is_up() != info.is_link_up())
    }
}
