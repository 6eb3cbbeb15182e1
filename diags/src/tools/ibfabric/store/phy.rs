//! Stores bit error rates, optical power and serial numbers. PhyReadings fluctuate, so only
//! significant changes are stored.

use ib_mad::fabric::Port;
use ib_mad::phy::PhyReadings;
use ib_mad::shape::Shape;
use ib_mad::snapshot::Snapshot;
use ib_mad::vendor::register::{Ber, ErrorStage};

use super::events::Event;
use super::fabric::Ids;
use super::parts::{Parts, Phy};
use crate::tools::ibfabric::phy::module;

/// A change is significant if a bit error rate changes by this factor, or light by this many dB.
const BER_FACTOR: f64 = 10.0;
const LIGHT_DB: f64 = 1.0;

impl Phy {
    /// What was read of a port, unless its registers were not.
    pub(crate) fn of(readings: &PhyReadings, port: Port<'_>) -> Option<Self> {
        readings.port(port.id()).filter(|own| own.status.is_some() && own.gap.is_none())?;
        let lanes = readings.received_light(port).into_iter().map(|(_, light)| light);
        let weakest = lanes.min_by(|a, b| a.value.total_cmp(&b.value));
        // No light at all counts as the least that a module can report, a tenth of a microwatt.
        let dbm = |milliwatts: f64| (100.0 * milliwatts.max(1e-4).log10()).round() / 10.0;
        let ber = |stage| Some(readings.bit_errors(port.id(), stage)?.0.0);
        Some(Self {
            serial: module(readings, port).and_then(|module| module.serial_text()),
            raw_ber: ber(ErrorStage::Raw),
            effective_ber: ber(ErrorStage::Effective),
            symbol_ber: ber(ErrorStage::Symbol),
            rx_dbm: weakest.as_ref().map(|light| dbm(light.value)),
            rx_limit_dbm: weakest.and_then(|light| Some(dbm(*light.limits?.start()))),
        })
    }

    pub(crate) fn rates(&self) -> [(&'static str, Option<f64>); 3] {
        [("symbol", self.symbol_ber), ("effective", self.effective_ber), ("raw", self.raw_ber)]
    }

    /// The significant changes since an earlier reading, each worded to follow the port's name.
    fn news(&self, old: &Self) -> Vec<String> {
        match (&old.serial, &self.serial) {
            (Some(old), Some(new)) if old != new => {
                return vec![format!("has the cable {new} instead of {old}")];
            }
            (None, Some(new)) => return vec![format!("has the cable {new}")],
            (Some(old), None) => return vec![format!("no longer has the cable {old}")],
            _ => {}
        }
        let rates =
            old.rates().into_iter().zip(self.rates()).filter_map(|((stage, old), (_, new))| {
                let (old, new) =
                    old.zip(new).filter(|&(a, b)| a != b && a.max(b) >= a.min(b) * BER_FACTOR)?;
                Some(format!("has the {stage} bit error rate {}, after {}", Ber(new), Ber(old)))
            });
        let light = old.rx_dbm.zip(self.rx_dbm).filter(|(old, new)| (old - new).abs() >= LIGHT_DB);
        let light = light
            .map(|(old, new)| format!("receives {new} dBm on its weakest lane, after {old} dBm"));
        rates.chain(light).collect()
    }
}

/// Updates the stored readings from a snapshot, and returns them with an event for each change.
pub(super) fn update(
    old: &Parts<Phy>,
    snapshot: &Snapshot,
    shape: &Shape<'_>,
) -> (Parts<Phy>, Vec<Event>) {
    let (ids, mut parts, mut events) = (Ids::of(&snapshot.fabric), old.clone(), Vec::new());
    for port in snapshot.fabric.ports() {
        let Some(new) = snapshot.phy.as_ref().and_then(|readings| Phy::of(readings, port)) else {
            continue;
        };
        let key = ids.key(port.id());
        let news = old.get(&key).map(|old| new.news(old)).unwrap_or_default();
        let known = |own: &Phy| (own.rates().map(|(_, rate)| rate.is_some()), own.rx_dbm.is_some());
        if !news.is_empty() || old.get(&key).is_none_or(|old| known(old) < known(&new)) {
            parts.insert(key, new);
        }
        events.extend(news.into_iter().map(|news| Event {
            kind: "phy",
            message: format!("{} port {} {news}", shape.label(port.node()), port.number()),
            places: vec![key],
        }));
    }
    (parts, events)
}
