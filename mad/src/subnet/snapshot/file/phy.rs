//! The physical layer in a file: the key `phy` of a node and of a port.

use serde::{Deserialize, Serialize};

use super::record::Attribute;
use crate::subnet::fabric::{NodeId, PortId};
use crate::subnet::phy::{self, NodeReading, PortReading};
use crate::wire::vendor::GeneralInfo;
use crate::wire::vendor::register::{
    BitErrors, Cage, FanLimits, FanSpeed, Hardware, Histogram, HistogramBins, LaneMapping,
    LastDown, LinkStatus, Module, PcieLink, PowerSupplies, Product, Temperature, Trouble,
};

#[derive(Serialize, Deserialize)]
pub(super) struct Node {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) general: Option<Attribute<GeneralInfo>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hardware: Option<Attribute<Hardware>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) product: Option<Attribute<Product>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<Attribute<Temperature>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fans: Option<Vec<Fan>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    power: Option<Attribute<PowerSupplies>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pcie: Option<Attribute<PcieLink>>,
    /// Version 1 had this in place of a gap record.
    #[serde(skip_serializing)]
    gap: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    unresponsive: bool,
}

#[derive(Serialize, Deserialize)]
struct Fan {
    number: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    speed: Option<Attribute<FanSpeed>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    limits: Option<Attribute<FanLimits>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Port {
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Attribute<LinkStatus>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    errors: Option<Attribute<BitErrors>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) module: Option<Attribute<Module>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lanes: Option<Attribute<LaneMapping>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trouble: Option<Attribute<Trouble>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_down: Option<Attribute<LastDown>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cage: Option<Attribute<Cage>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    histogram: Option<Attribute<Histogram>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bins: Option<Attribute<HistogramBins>>,
    /// Version 1 had this in place of a gap record.
    #[serde(skip_serializing)]
    gap: Option<String>,
}

fn inner<L, T: From<L>>(attribute: Option<Attribute<L>>) -> Option<T> {
    attribute.map(|attribute| attribute.0.into())
}

impl Node {
    pub(super) fn of(reading: &NodeReading) -> Box<Self> {
        let fan = |fan: &phy::Fan| Fan {
            number: fan.number,
            speed: fan.speed.map(Attribute),
            limits: fan.limits.map(Attribute),
        };
        Box::new(Self {
            general: reading.general.map(Attribute),
            hardware: reading.hardware.map(Attribute),
            product: reading.product.map(Attribute),
            temperature: reading.temperature.map(Attribute),
            fans: reading.fans.as_ref().map(|fans| fans.iter().map(fan).collect()),
            power: reading.power.as_deref().copied().map(Attribute),
            pcie: reading.pcie.map(Attribute),
            gap: None,
            unresponsive: reading.is_unresponsive,
        })
    }

    pub(super) fn into_reading(self, node: NodeId) -> NodeReading {
        let fan = |fan: Fan| phy::Fan {
            number: fan.number,
            speed: inner(fan.speed),
            limits: inner(fan.limits),
        };
        NodeReading {
            node,
            general: inner(self.general),
            hardware: inner(self.hardware),
            product: inner(self.product),
            temperature: inner(self.temperature),
            fans: self.fans.map(|fans| fans.into_iter().map(fan).collect()),
            power: inner(self.power),
            pcie: inner(self.pcie),
            gap: self.gap,
            is_unresponsive: self.unresponsive,
        }
    }
}

impl Port {
    pub(super) fn of(reading: &PortReading) -> Box<Self> {
        Box::new(Self {
            status: reading.status.map(Attribute),
            errors: reading.errors.map(Attribute),
            module: reading.module.map(Attribute),
            lanes: reading.lanes.map(Attribute),
            trouble: reading.trouble.as_deref().copied().map(Attribute),
            last_down: reading.last_down.map(Attribute),
            cage: reading.cage.map(Attribute),
            histogram: reading.histogram.as_deref().copied().map(Attribute),
            bins: reading.bins.as_deref().copied().map(Attribute),
            gap: None,
        })
    }

    pub(super) fn into_reading(self, port: PortId) -> PortReading {
        PortReading {
            port,
            status: inner(self.status),
            errors: inner(self.errors),
            module: inner(self.module),
            lanes: inner(self.lanes),
            trouble: inner(self.trouble),
            last_down: inner(self.last_down),
            cage: inner(self.cage),
            histogram: inner(self.histogram),
            bins: inner(self.bins),
            gap: self.gap,
        }
    }
}
