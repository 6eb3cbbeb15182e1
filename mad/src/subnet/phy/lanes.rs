//! Which lanes of a module are a port's.

use std::ops::Range;

use super::planes::{self, PLANES};
use super::{PhyReadings, PortReading};
use crate::subnet::fabric::Port;
use crate::wire::vendor::register::{Gauge, LaneMapping, Module};

/// The most lanes that a module has. Ports that share one have numbers no further apart.
const MODULE_LANES: u8 = 8;
/// The form factors QSFP-DD and OSFP, which have room for that many.
const WIDE_MODULES: [u8; 2] = [6, 8];

/// The ports that may share a module with this port, including the port itself. Sweep them
/// together, so that [`PhyReadings::received_light`] can tell which lanes belong to which port.
pub fn module_neighbours(port: Port<'_>) -> impl Iterator<Item = Port<'_>> {
    port.node().ports().filter(move |other| other.number().abs_diff(port.number()) < MODULE_LANES)
}

impl PhyReadings {
    /// The milliwatts that a port receives on each lane, with the module's number of that lane,
    /// counted from 1. Empty while the link is down, or if the module does not measure them.
    ///
    /// A module may serve several ports. The port's lanes are those of its
    /// [register](PortReading::lanes). If that was not read, they follow from the port's place in
    /// its cage, or among the ports whose modules have the same serial number.
    pub fn received_light(&self, port: Port<'_>) -> Vec<(u8, Gauge)> {
        self.light(port, Module::rx_milliwatts, LaneMapping::rx_lanes).unwrap_or_default()
    }

    /// Like [`received_light`](Self::received_light), for the power that the port transmits.
    pub fn sent_light(&self, port: Port<'_>) -> Vec<(u8, Gauge)> {
        self.light(port, Module::tx_milliwatts, LaneMapping::tx_lanes).unwrap_or_default()
    }

    fn light(
        &self,
        port: Port<'_>,
        gauges: fn(&Module) -> Vec<Gauge>,
        mapped: fn(&LaneMapping) -> Vec<u8>,
    ) -> Option<Vec<(u8, Gauge)>> {
        let reading = self.port(port.id()).filter(|_| is_up(port))?;
        let (module, width) = (reading.module.as_ref()?, port.width()?.lanes());
        let mut lanes = match reading.lanes.as_ref().map(mapped).filter(|own| !own.is_empty()) {
            Some(lanes) => lanes,
            // A link that is up has light, so these cannot be its lanes if none has any.
            None => Some(self.lanes_by_place(port, reading, module))
                .filter(|lanes| {
                    module.is_in_dbm() || lanes.clone().any(|lane| is_lit(module, lane))
                })?
                .collect(),
        };
        // Firmware may answer for a plane with the lanes of the whole port.
        if let Some(plane) = planes::plane(port).filter(|_| lanes.len() > 1) {
            lanes = vec![*lanes.get(usize::from(plane).checked_sub(1)?)?];
        }
        // A dark lane may be why the link is narrower than it could be. Other spare lanes are idle.
        let ends = port.link().zip(port.peer().and_then(|peer| peer.link()));
        let best = ends.and_then(|(near, far)| near.best(&far).enabled.width);
        let best = best.map_or(0, |best| best.lanes());
        let is_judged = |&(at, lane): &(u8, u8)| at < width || (at < best && is_lit(module, lane));
        let gauges = gauges(module);
        let gauge = |(_, lane): (u8, u8)| Some((lane + 1, gauges.get(usize::from(lane))?.clone()));
        Some((0..).zip(lanes).filter(is_judged).filter_map(gauge).collect())
    }

    /// The module's lanes, counted from 0, that a port has by its place in the cage. They do not
    /// depend on the width of its link.
    fn lanes_by_place(&self, port: Port<'_>, own: &PortReading, module: &Module) -> Range<u8> {
        let shares = |other: &Port<'_>| self.port(other.id()).is_some_and(|it| shares(own, it));
        let sharing: Vec<_> = module_neighbours(port).filter(shares).collect();
        let widths = sharing.iter().map(|&port| port.width().filter(|_| is_up(port)));
        let total = lane_count(own, module, widths.map(|width| width.map_or(0, |own| own.lanes())));
        let part = |lanes: Range<u8>, index: u8, parts: u8| {
            let size = (lanes.len() as u8 / parts).max(1);
            let first = lanes.start + index % parts * size;
            first..first + size
        };
        let parts = |power: u8| 1 << power.min(3);
        let is_twin = total == MODULE_LANES;
        match own.cage {
            _ if planes::of_adapter(port).is_some() => 0..PLANES,
            Some(cage) if cage.splits() > 0 || (is_twin && cage.port_in_cage() > 0) => {
                let whole = match cage.port_in_cage().checked_sub(1).filter(|_| is_twin) {
                    Some(index) => part(0..total, index, parts(cage.ports().max(1))),
                    None => 0..total,
                };
                part(whole, cage.split(), parts(cage.splits()))
            }
            // A chip that is one plane has two ports in each cage, and the odd one is the first.
            _ if is_twin && planes::of_chip(port).is_some() => part(0..total, port.number() - 1, 2),
            _ => {
                let before = sharing.partition_point(|other| other.number() < port.number());
                part(0..total, before as u8, (sharing.len() as u8).next_power_of_two())
            }
        }
    }
}

/// Whether the verdict on a port's light depends on which lanes are its own, because some lane of
/// its module is outside the limits. `ports` are those of its node, with the widths of their links.
pub(super) fn need_mapping<'a>(
    own: &PortReading,
    ports: impl Iterator<Item = (&'a PortReading, u8)>,
) -> bool {
    own.module.as_ref().is_some_and(|module| {
        let widths = ports.filter(|(other, _)| shares(own, other)).map(|(_, width)| width);
        let total = lane_count(own, module, widths).into();
        let both = [module.rx_milliwatts(), module.tx_milliwatts()];
        both.iter().any(|lanes| lanes.iter().take(total).any(Gauge::is_alarm))
    })
}

/// Whether two ports of a node have the same module. The ends of one cable have the same serial
/// number too, so two modules of four lanes in different cages are told apart.
fn shares(own: &PortReading, other: &PortReading) -> bool {
    let cages = own.cage.zip(other.cage);
    let is_apart = cages.is_some_and(|(own, other)| own.number() != other.number());
    let is_same = |(module, far): (&Module, &Module)| {
        module.serial() == far.serial()
            && module.serial_text().is_some()
            && (!is_apart || has_upper_lanes(module))
    };
    own.port == other.port
        || own.port.number.abs_diff(other.port.number) < MODULE_LANES
            && own.module.as_ref().zip(other.module.as_ref()).is_some_and(is_same)
}

/// Four or eight. `widths` are those of the links of all ports that have this module.
fn lane_count(own: &PortReading, module: &Module, widths: impl Iterator<Item = u8>) -> u8 {
    let (ports, used) =
        widths.fold((0, 0), |(ports, used), own| (ports + 1, used + u32::from(own)));
    let is_shared = ports > 1 || own.cage.is_some_and(|cage| cage.port_in_cage() > 0);
    let is_wide = is_shared && WIDE_MODULES.contains(&module.identifier());
    if has_upper_lanes(module) || used > 4 || is_wide { MODULE_LANES } else { MODULE_LANES / 2 }
}

fn has_upper_lanes(module: &Module) -> bool {
    (MODULE_LANES / 2..MODULE_LANES).any(|lane| is_lit(module, lane))
}

/// Whether the module measures anything on a lane, in either direction.
fn is_lit(module: &Module, lane: u8) -> bool {
    let both = [module.rx_power(), module.tx_power()];
    both.iter().any(|power| power.get(usize::from(lane)).is_some_and(|&power| power != 0))
}

fn is_up(port: Port<'_>) -> bool {
    port.info().is_some_and(|info| info.is_link_up())
}
