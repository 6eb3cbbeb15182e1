//! Which lanes of a module are a port's.

use std::ops::Range;

use super::Readings;
use crate::subnet::fabric::Port;
use crate::wire::vendor::register::{Gauge, Module};

/// Ports that share a module have numbers no further apart than it has lanes.
const MODULE_LANES: u8 = 8;

/// The ports that may share a module with this one, itself included. Read them with it, for
/// [`Readings::received_light`] to tell its lanes from theirs.
pub fn module_neighbours(port: Port<'_>) -> impl Iterator<Item = Port<'_>> {
    port.node().ports().filter(move |other| other.number().abs_diff(port.number()) < MODULE_LANES)
}

impl Readings {
    /// The milliwatts that a port receives on each lane, with the module's number of that lane,
    /// counted from 1. Empty while the link is down, or if the module does not measure them.
    ///
    /// Ports of a node whose modules have one serial number share that module, as in a cage of two
    /// ports, and are taken to use its lanes in the order of their numbers.
    pub fn received_light(&self, port: Port<'_>) -> Vec<(u8, Gauge)> {
        self.light(port, Module::rx_milliwatts)
    }

    /// The same for what it sends.
    pub fn sent_light(&self, port: Port<'_>) -> Vec<(u8, Gauge)> {
        self.light(port, Module::tx_milliwatts)
    }

    fn light(&self, port: Port<'_>, gauges: fn(&Module) -> Vec<Gauge>) -> Vec<(u8, Gauge)> {
        let (Some(module), Some(width)) = (self.module(port), port.width()) else {
            return Vec::new();
        };
        let lanes = self.lanes(port, module, width.lanes());
        (1..).zip(gauges(module)).filter(|(number, _)| lanes.contains(&(number - 1))).collect()
    }

    fn module(&self, port: Port<'_>) -> Option<&Module> {
        self.port(port.id())?.module.as_ref()
    }

    /// The module's lanes, counted from 0, that a port with a link of `width` lanes has.
    fn lanes(&self, port: Port<'_>, module: &Module, width: u8) -> Range<u8> {
        let is_measured = |lane: &u8| {
            let powers = [module.rx_power(), module.tx_power()];
            powers
                .iter()
                .any(|power| power.get(usize::from(*lane)).is_some_and(|&power| power != 0))
        };
        let shares = |other: &Port<'_>| {
            self.module(*other).is_some_and(|other| other.serial() == module.serial())
        };
        let sharing: Vec<_> = module_neighbours(port).filter(shares).collect();
        if sharing.len() > 1 {
            let widest = sharing.iter().filter_map(|other| Some(other.width()?.lanes())).max();
            let before = sharing.partition_point(|other| other.number() < port.number()) as u8;
            // Nothing is measured there if the firmware gives each port its own lanes first.
            let first = Some(before * widest.unwrap_or(width)).filter(is_measured).unwrap_or(0);
            return first..first + width;
        }
        // A dark lane may be why the link is narrower than it could be.
        let ends = port.link().zip(port.peer().and_then(|peer| peer.link()));
        let best = ends.and_then(|(near, far)| near.best(&far).enabled.width);
        let unused = width..best.map_or(0, |best| best.lanes());
        0..width + unused.take_while(is_measured).count() as u8
    }
}
