//! The requests that a sweep can make. It has no others.

use ib_umad::Address;

use crate::requests::request::Request;
use crate::wire::vendor::GeneralInfo;
use crate::wire::vendor::register::{
    BitErrors, Cage, FanLimits, FanSpeed, Fans, Hardware, Histogram, HistogramBins, LaneMapping,
    LastDown, LinkStatus, Module, PcieLink, PortIndex, PortMapping, PowerSupplies, Product,
    Temperature, Trouble,
};

/// The thermometer in the chip.
pub(super) const CHIP: u16 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    General,
    Hardware,
    Product,
    Temperature,
    Fans,
    FanSpeed(u8),
    FanLimits(u8),
    Power,
    Pcie,
    /// About a port of the chip, in its own numbering.
    Mapping(u8),
    Cage {
        chip_port: u8,
        port: PortIndex,
    },
    /// `in_chip` is the same port in the chip's own numbering.
    Lanes {
        in_chip: PortIndex,
        port: PortIndex,
    },
    Port(PortIndex, Page),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Page {
    Status,
    Errors,
    Module,
    Trouble,
    LastDown,
    Histogram,
    Bins,
}

impl Question {
    pub(super) fn request(self, to: Address) -> Request {
        match self {
            Self::General => Request::get::<GeneralInfo>(to, 0),
            Self::Hardware => Request::register::<Hardware>(to, ()),
            Self::Product => Request::register::<Product>(to, ()),
            Self::Temperature => Request::register::<Temperature>(to, CHIP),
            Self::Fans => Request::register::<Fans>(to, ()),
            Self::FanSpeed(fan) => Request::register::<FanSpeed>(to, fan),
            Self::FanLimits(fan) => Request::register::<FanLimits>(to, fan),
            Self::Power => Request::register::<PowerSupplies>(to, ()),
            Self::Pcie => Request::register::<PcieLink>(to, ()),
            Self::Lanes { in_chip, .. } => Request::register::<LaneMapping>(to, in_chip),
            Self::Mapping(chip_port) => Request::register::<PortMapping>(to, chip_port),
            Self::Cage { chip_port, .. } => Request::register::<Cage>(to, chip_port),
            Self::Port(port, Page::Status) => Request::register::<LinkStatus>(to, port),
            Self::Port(port, Page::Errors) => Request::register::<BitErrors>(to, port),
            Self::Port(port, Page::Module) => Request::register::<Module>(to, port),
            Self::Port(port, Page::Trouble) => Request::register::<Trouble>(to, port),
            Self::Port(port, Page::LastDown) => Request::register::<LastDown>(to, port),
            Self::Port(port, Page::Histogram) => Request::register::<Histogram>(to, port),
            Self::Port(port, Page::Bins) => Request::register::<HistogramBins>(to, port),
        }
    }

    /// What is asked for, with NVIDIA's name for it.
    pub(super) fn subject(self) -> &'static str {
        match self {
            Self::General => "the firmware (GeneralInfo)",
            Self::Hardware => "the chip (MGIR)",
            Self::Product => "the serial number (MSGI)",
            Self::Temperature => "the temperature (MTMP)",
            Self::Fans => "the fans (MFCR)",
            Self::FanSpeed(_) => "a fan's speed (MFSM)",
            Self::FanLimits(_) => "a fan's limits (MFSL)",
            Self::Power => "the power supplies (MSPS)",
            Self::Pcie => "the PCIe link (MPEIN)",
            Self::Lanes { .. } => "the port's lanes (PMLP)",
            Self::Mapping(_) => "the port numbers (PLIB)",
            Self::Cage { .. } => "the cage (PLLP)",
            Self::Port(_, Page::Status) => "the link's state (PDDR)",
            Self::Port(_, Page::Errors) => "the bit errors (PPCNT)",
            Self::Port(_, Page::Module) => "the module (PDDR)",
            Self::Port(_, Page::Trouble) => "why the link is down (PDDR)",
            Self::Port(_, Page::LastDown) => "why the link went down (PDDR)",
            Self::Port(_, Page::Histogram) => "the FEC histogram (PPCNT)",
            Self::Port(_, Page::Bins) => "the histogram's bins (PPHCR)",
        }
    }

    /// The port that it is about.
    pub(super) fn port(self) -> Option<PortIndex> {
        match self {
            Self::Port(port, _) | Self::Cage { port, .. } | Self::Lanes { port, .. } => Some(port),
            _ => None,
        }
    }
}
