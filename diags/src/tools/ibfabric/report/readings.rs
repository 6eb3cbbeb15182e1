//! What was read of a node or a port, in words.

use ib_mad::fabric::{Node, Port};
use ib_mad::phy::PhyReadings;
use ib_mad::snapshot::Snapshot;
use ib_mad::traffic::Traffic;
use ib_mad::vendor::register::{ErrorStage, Gauge};

use crate::tools::ibfabric::describe;
use crate::tools::ibfabric::phy::module;

/// The headings of a port's readings. The script knows some by name.
pub(super) const HEADINGS: [&str; 13] = [
    "Link",
    "Errors",
    "Sending",
    "Waiting",
    "Cable",
    "Serial",
    "Cage",
    "Raw BER",
    "Effective BER",
    "Symbol BER",
    "Temperature",
    "Light in",
    "Light out",
];

/// A text for each heading, up to the last that has one.
pub(super) fn of_port(
    snapshot: &Snapshot,
    traffic: Option<&Traffic>,
    port: Port<'_>,
) -> Vec<String> {
    let counters = snapshot.counters.get(port.id()).map(|read| &read.counters);
    let is_down = port.info().is_some_and(|info| info.is_down());
    let errors = describe::errors(counters).or_else(|| {
        (!is_down)
            .then(|| if counters.is_some() { "no errors" } else { "counters not read" }.into())
    });
    let rates = traffic.and_then(|traffic| traffic.get(port.id()));
    let mut texts = vec![
        Some(describe::link(port)),
        errors,
        rates.map(|rates| rates.share().percent()),
        rates.map(|rates| rates.waiting.percent()),
    ];
    texts.extend(snapshot.phy.as_ref().and_then(|phy| physical(phy, port)).into_iter().flatten());
    texts.truncate(texts.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
    texts.into_iter().map(Option::unwrap_or_default).collect()
}

pub(super) fn of_node(snapshot: &Snapshot, node: Node<'_>) -> Vec<String> {
    let Some(reading) = snapshot.phy.as_ref().and_then(|phy| phy.node(node.id())) else {
        return Vec::new();
    };
    let serial = reading.product.and_then(|product| product.serial_text());
    let firmware = reading.firmware().map(|version| format!("firmware {version}"));
    firmware.into_iter().chain(serial.map(|serial| format!("serial {serial}"))).collect()
}

/// The texts from `Cable` on.
fn physical(phy: &PhyReadings, port: Port<'_>) -> Option<[Option<String>; 9]> {
    let (reading, module) = (phy.port(port.id())?, module(phy, port));
    let cable = module.map(|module| {
        let length = module.metres().map(|metres| format!("{metres} m"));
        let kind = Some(module.cable_type().to_string());
        let facts = [module.vendor_text(), module.part_text(), kind, length];
        facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    });
    let rate = |stage| Some(phy.bit_errors(port.id(), stage)?.0.to_string());
    let celsius = module.and_then(|module| module.celsius());
    Some([
        cable,
        module.and_then(|module| module.serial_text()),
        reading.cage.and_then(|cage| cage.label()),
        rate(ErrorStage::Raw),
        rate(ErrorStage::Effective),
        rate(ErrorStage::Symbol),
        celsius.map(|gauge| format!("{:.0} °C{}", gauge.value, alarm(gauge.is_alarm()))),
        light(&phy.received_light(port)),
        light(&phy.sent_light(port)),
    ])
}

/// From the weakest lane to the strongest.
fn light(lanes: &[(u8, Gauge)]) -> Option<String> {
    let values = || lanes.iter().map(|(_, gauge)| gauge.value);
    let [least, most] = [values().reduce(f64::min)?, values().reduce(f64::max)?];
    let mut range = vec![format!("{least:.2}"), format!("{most:.2}")];
    range.dedup();
    let is_alarm = lanes.iter().any(|(_, gauge)| gauge.is_alarm());
    Some(format!("{} mW{}", range.join(" to "), alarm(is_alarm)))
}

fn alarm(is_alarm: bool) -> &'static str {
    if is_alarm { ", outside its limits" } else { "" }
}
